PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint package clean

## demo: set up a local environment, and train and predict on the bundled table
demo: $(VENV)/.base
	$(BIN)/steadystack demo
	$(BIN)/steadystack predict steadystack-demo.steady src/steadystack/data/breast-cancer.csv -o steadystack-demo.csv

## test: set up, with every optional feature, and run the tests
test: $(VENV)/.dev
	$(BIN)/python -m pytest -rs -n auto --dist loadfile

## lint: style and types
lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

## package: prove that the wheel, and the last commit as a git URL, work outside this folder
package: $(VENV)/.dev
	bash .ci/package $(abspath $(BIN))/python

clean:
	rm -rf $(VENV) dist steadystack-demo.*

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "steadystack needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@ $(VENV)/.base
