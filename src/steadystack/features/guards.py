"""Guards against an estimate that is too good: repeated subjects, copied rows and columns that give it away."""

from dataclasses import replace

import numpy as np

from steadystack.arrays import Ints
from steadystack.errors import SteadyError
from steadystack.features.copies import copied_rows
from steadystack.folds import make_folds
from steadystack.notes import Note, counted
from steadystack.sample import Sample, row_hashes
from steadystack.tables.identifiers import Hint, hint_of
from steadystack.tables.names import listed, quoted

_LEAK = 0.12
"""The share of chance disagreement that a leak leaves: a copy of a balanced target with 3% of errors."""
_SCREEN_ROWS = 1000


def guard(sample: Sample, names: list[str], subjects: dict[str, Ints]) -> tuple[Sample, list[Note]]:
    """The sample with the groups that keep subjects and copies together, and what was found."""
    hashes = row_hashes(sample.cells)
    ties: list[tuple[Ints, str, str]] = []
    if sample.groups is None:
        for name in sorted(subjects, key=lambda name: hint_of(name) is not Hint.SUBJECT):
            if shared := _rows_sharing(subjects[name]):
                found = f"The identifier {quoted(name)} repeats: {counted(shared, 'row')} share a value with another"
                ties.append((subjects[name], "repeated-subjects", found))
    copies = copied_rows(sample.cells, hashes)
    if shared := _rows_sharing(copies):
        ties.append(
            (copies, "copied-rows", f"{counted(shared, 'row')} have an exact copy in every predictor")
        )
    notes = []
    for codes, kind, found in ties:
        joined = replace(sample, groups=_join(sample, codes, hashes))
        if _can_split(joined, sample):
            if sample.groups is None or (joined.groups != sample.groups).any():
                notes.append(Note(kind, f"{found}. Such rows stay together in every split."))
            sample = joined
        else:
            advice = (
                "Keeping them together would leave too little to train on, so the estimate may be too high"
            )
            notes.append(Note(kind, f"{found}. {advice} for new subjects.", warning=True))
    if leaks := [names[column] for column in _leaking_columns(sample, hashes)]:
        subject = f"{listed(leaks)} {'predicts' if len(leaks) == 1 else 'each predict'}"
        text = (
            f"Likely leak: {subject} the target almost perfectly. If that is recorded after the outcome or "
            "derived from it, leave it out with --drop: the estimate will not hold for new rows."
        )
        notes.append(Note("leak", text, warning=True))
    return sample, notes


def _rows_sharing(codes: Ints) -> int:
    counts = np.bincount(codes + 1)[1:]
    return int(counts[counts > 1].sum())


def _join(sample: Sample, codes: Ints, hashes: Ints) -> Ints:
    """The finest groups that keep together both the sample's groups and rows with equal codes (not -1)."""
    if sample.groups is None:
        groups = np.empty(len(sample), np.intp)
        groups[np.lexsort((sample.weights, sample.y, hashes, codes))] = np.arange(len(sample))
    else:
        groups = sample.groups
    tied = codes >= 0
    parent = np.arange(groups.max() + 1)
    while True:  # Hook each group to the least one that shares a code with it, then flatten the chains.
        roots = parent[groups[tied]]
        least = np.full(codes.max() + 1, len(parent))
        np.minimum.at(least, codes[tied], roots)
        if (least[codes[tied]] == roots).all():
            return np.unique(parent[groups], return_inverse=True)[1]
        np.minimum.at(parent, roots, least[codes[tied]])
        while (parent[parent] != parent).any():
            parent = parent[parent]


def _can_split(joined: Sample, before: Sample) -> bool:
    """Whether groups that we found ourselves still leave folds worth having."""
    assert joined.groups is not None
    largest = 1 if before.groups is None else np.bincount(before.groups).max()
    if np.bincount(joined.groups).max() > max(largest, len(joined) / 2):
        return False
    if joined.time is None:
        return True
    try:
        trained = [
            sum(len(train) for train, _ in make_folds(each, 5, 0).splits()) for each in (joined, before)
        ]
    except SteadyError:
        return False
    return trained[0] >= trained[1] / 4


def _leaking_columns(sample: Sample, hashes: Ints) -> Ints:
    """Columns along which neighbouring rows hardly ever differ in class.

    Sorting with ties in a scrambled order makes that the Gini impurity of a category, and it treats
    missing as one more value. Classes are capped for a first look, so a tall table sorts few columns.
    """
    order = np.lexsort((sample.y, hashes))[np.random.default_rng(0).permutation(len(sample))]
    columns = np.arange(sample.cells.shape[1])
    if len(sample) > 2 * _SCREEN_ROWS:
        labels = sample.y[order]
        first = [np.flatnonzero(labels == label)[:_SCREEN_ROWS] for label in range(sample.n_classes)]
        columns = columns[_impurity(sample, order[np.sort(np.concatenate(first))], columns) < 0.5]
    step = max(1, 2**20 // len(sample))
    parts = [columns[start : start + step] for start in range(0, len(columns), step)]
    return np.concatenate([columns[:0], *(part[_impurity(sample, order, part) < _LEAK] for part in parts)])


def _impurity(sample: Sample, rows: Ints, columns: Ints) -> np.ndarray:
    """How often neighbours from different groups differ in class, as a share of what chance would give."""
    cells = sample.cells.T[columns][:, rows] if len(rows) == len(sample) else sample.cells[rows].T[columns]
    ranked = rows[np.argsort(np.where(np.isnan(cells), np.inf, cells), axis=1, kind="stable")]
    labels = sample.y[ranked]
    flips, pairs = labels[:, 1:] != labels[:, :-1], np.full(len(columns), len(rows) - 1)
    if sample.groups is not None:
        groups = sample.groups[ranked]
        apart = groups[:, 1:] != groups[:, :-1]
        flips, pairs = flips & apart, apart.sum(axis=1)
    expected = pairs * (1 - ((np.bincount(sample.y[rows]) / len(rows)) ** 2).sum())
    needless = flips.sum(axis=1) - (sample.n_classes - 1)
    return np.where(expected >= 8, needless / np.maximum(expected, 1), 1.0)
