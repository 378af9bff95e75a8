"""Growing boosted trees with LightGBM (Ke et al., 2017), through its C interface.

Its Python package imports scikit-learn and pandas, which would take longer than most of our fits. So we load
only its compiled library, whose calls also release the GIL.
"""

import ctypes
import weakref
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.errors import SteadyError
from steadystack.core.progress import tick

_FLOAT32 = 0
"""`C_API_DTYPE_FLOAT32` in LightGBM's `c_api.h`."""
_ALWAYS = {"num_threads": 1, "deterministic": "true", "is_enable_sparse": "false", "verbosity": -1}
"""One thread, since our own run the models side by side, and the same trees every time. LightGBM's number of
threads is one setting for the whole process, so a model cannot borrow those that fall free."""
_TEXT_BYTES, _TEXT_BYTES_PER_LEAF = 2**19, 200
"""Budget: the room first offered for a model's text. With too little, LightGBM has to write it twice."""


@dataclass(frozen=True)
class Grown:
    """Some trees as LightGBM numbers them, one after another. A tree has one more leaf than splits."""

    n_leaves: Ints
    """(trees,)"""
    columns: Ints
    thresholds: Floats
    """(splits,) A value that is no larger goes left. Not used where `sets` has the split's levels."""
    children: Ints
    """(splits, 2) Left and right: a split of the same tree or, as `~leaf`, one of its leaves."""
    sets: Ints
    """(splits, 2) For a split of a category, the range of `bits` that marks the codes that go left."""
    bits: Ints
    split_values: Floats
    split_rows: Ints
    """(splits,) What each would predict as a leaf, and its training rows."""
    leaf_values: Floats
    leaf_rows: Ints
    """(leaves,)"""


class Booster:
    """A model that grows on request."""

    def __init__(self, x: Floats, y: Floats, weights: Floats, parameters: dict[str, Any]) -> None:
        # Left to choose how it sums the histograms, LightGBM would time both ways, and might choose either.
        way = "force_row_wise" if parameters.get("feature_fraction", 1) == 1 else "force_col_wise"
        chosen = parameters | _ALWAYS | {way: "true"}
        text = " ".join(f"{name}={value}" for name, value in chosen.items()).encode()
        x, data = np.ascontiguousarray(x, np.float32), ctypes.c_void_p()
        _call("DatasetCreateFromMat", _address(x), _FLOAT32, *x.shape, 1, text, None, ctypes.byref(data))
        weakref.finalize(self, _call, "DatasetFree", data)
        # Without weights, squared error has a constant second derivative, which saves LightGBM its sums.
        fields = {b"label": y} if (weights == 1).all() else {b"label": y, b"weight": weights}
        for field, given in fields.items():
            values = np.ascontiguousarray(given, np.float32)
            _call("DatasetSetField", data, field, _address(values), len(values), _FLOAT32)
        self._handle, self._rounds = ctypes.c_void_p(), 0
        self._leaves_per_round = parameters.get("num_leaves", 1) * parameters.get("num_class", 1)
        _call("BoosterCreate", data, text, ctypes.byref(self._handle))
        weakref.finalize(self, _call, "BoosterFree", self._handle)

    def grow(self, rounds: int) -> Grown:
        """The trees of this many more rounds; fewer once no split is left. A round has one per score."""
        flag = ctypes.c_int()
        # Its verbosity belongs to the thread, and is set by any call that reads parameters.
        _call("GetSampleCount", 1, b"verbosity=-1", ctypes.byref(flag))
        for _ in range(rounds):
            _call("BoosterUpdateOneIter", self._handle, ctypes.byref(flag))
            tick()
        _call("BoosterGetCurrentIteration", self._handle, ctypes.byref(flag))
        first, self._rounds = self._rounds, flag.value
        return _parse(self._text(first) if self._rounds > first else "")

    def _text(self, first_round: int) -> str:
        leaves = (self._rounds - first_round) * self._leaves_per_round
        needed, size = ctypes.c_int64(_TEXT_BYTES + leaves * _TEXT_BYTES_PER_LEAF), 0
        while size < needed.value:
            size = needed.value
            buffer = ctypes.create_string_buffer(size)
            room = ctypes.c_int64(size)
            _call(
                "BoosterSaveModelToString",
                self._handle,
                first_round,
                -1,
                0,
                room,
                ctypes.byref(needed),
                buffer,
            )
        return buffer.value.decode()


def _parse(text: str) -> Grown:
    """From LightGBM's model text, in which each tree has one line per field."""
    lines = defaultdict(list)
    for line in text.splitlines():
        name, _, values = line.partition("=")
        lines[name].append(values)

    def field(name: str, dtype: type = np.intp) -> np.ndarray:
        return np.fromstring(" ".join(lines[name]).strip(), dtype, sep=" ")

    n_leaves, thresholds = field("num_leaves"), field("threshold", float)
    # A categorical split's threshold numbers its set within the tree, and its set is a run of 32-bit words.
    n_sets, edges = field("num_cat"), field("cat_boundaries")
    words = np.delete(np.diff(edges), (n_sets[n_sets > 0] + 1).cumsum()[:-1] - 1)
    bounds = 32 * np.append(0, words.cumsum())
    categorical = field("decision_type") % 2 == 1
    first_set = np.repeat(n_sets.cumsum() - n_sets, n_leaves - 1)
    own_set = first_set[categorical] + thresholds[categorical].astype(int)
    sets = np.zeros((len(thresholds), 2), np.intp)
    sets[categorical] = bounds[own_set[:, None] + [0, 1]]
    bits = np.unpackbits(field("cat_threshold").astype("<u4").view(np.uint8), bitorder="little")
    children = np.column_stack([field("left_child"), field("right_child")])
    return Grown(
        n_leaves, field("split_feature"), thresholds, children, sets, bits, field("internal_value", float),
        field("internal_count"), field("leaf_value", float), field("leaf_count"),
    )  # fmt: skip


def _address(array: np.ndarray) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def _call(name: str, *arguments: object) -> None:
    library = _library()
    if getattr(library, f"LGBM_{name}")(*arguments):
        raise RuntimeError(f"LightGBM failed: {library.LGBM_GetLastError().decode()}")


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("lightgbm")
    files = sorted(Path(package.origin).parent.glob("*/lib_lightgbm.*")) if package and package.origin else []
    try:
        library = ctypes.CDLL(str(next((f for f in files if f.suffix != ".lib"), "lib_lightgbm")))
    except OSError as error:
        raise SteadyError(
            f"The trees need LightGBM, which cannot be loaded: {error}. Run pip install lightgbm. It needs "
            "OpenMP: brew install libomp on macOS, or apt install libgomp1 on Debian."
        ) from error
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library
