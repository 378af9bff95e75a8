"""`steadystack compare`: the stacks against other classifiers on the same folds."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from steadystack.cli import options as shared
from steadystack.cli.options import listed, option, read_inputs
from steadystack.cli.terminal import plain, print_json, progress, say, show_notes
from steadystack.errors import SteadyError
from steadystack.tables.output import check_writable

if TYPE_CHECKING:
    from steadystack.api.findings import Findings

Tables = Annotated[list[str], Argument(metavar="DATA...", help="One table, or several with the same target.")]
Classifiers = Annotated[
    list[str] | None, option("Compare only these, such as auto,svm,random-forest.", "NAMES", "Comparison")
]
Folds = Annotated[int | None, option("The number of folds. 10 by default; 5 if large.", "N", "Comparison")]
Repeats = Annotated[int | None, option("How often the folds are drawn.", "N", "Comparison")]


def command(
    data: Tables,
    target: shared.Target,
    classifiers: Classifiers = None,
    folds: Folds = None,
    repeats: Repeats = None,
    report: shared.Report = None,
    json: shared.Json = False,
    positive: shared.Positive = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    drop: shared.Drop = None,
    keep: shared.Keep = None,
    categorical: shared.Categorical = None,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    cluster: shared.Cluster = None,
) -> None:
    """Compare the stacks with other classifiers on the same folds."""
    if report is not None:
        check_writable(report, inputs=data)
    if len({Path(path).resolve() for path in data}) < len(data):
        raise SteadyError("A table is given twice, and would count twice in the ranks.")
    if folds is not None and folds < 2:
        raise SteadyError(f"--folds must be at least 2, not {folds}.")

    from steadystack.api.cluster import on_cluster
    from steadystack.api.compare import choose, compare_studies
    from steadystack.api.training import seed_of
    from steadystack.threads import thread_count

    contenders, notes = choose(listed(classifiers) or None)
    seed, threads = seed_of(seed), thread_count(jobs)
    stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in data]
    with on_cluster(cluster), progress("Reading") as step:
        studies = {}
        for path, stem in zip(data, stems, strict=True):
            try:
                studies[stem if stems.count(stem) == 1 else path] = read_inputs(
                    path, target, sheet=sheet, encoding=encoding, decimal=decimal, positive=positive,
                    group=group, time=time, weight=weight, drop=drop, keep=keep, categorical=categorical,
                ).study()  # fmt: skip
            except SteadyError as error:
                raise SteadyError(f"{path}: {error}" if len(data) > 1 else str(error)) from error
        result = compare_studies(studies, contenders, notes, folds, repeats, seed, threads, step)
    show_findings(result, json, report)


def show_findings(result: "Findings", as_json: bool, report: Path | None) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        print("\n".join(map(plain, result.lines())), flush=True)
    show_notes(result.notes)
    if report is not None:
        result.to_html(report)
        say(f"Wrote {report}.")
