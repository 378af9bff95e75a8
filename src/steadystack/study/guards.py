"""Finding the rows that belong together or in order, and deciding whether the folds keep them so."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from steadystack.core.arrays import Ints
from steadystack.core.parallel import parallel_map
from steadystack.sampling.linking import count_of, joined
from steadystack.study.copies import (
    copied_rows,
    frequency_patterns,
    may_repeat,
    oversampled_rows,
    with_copied_texts,
)
from steadystack.study.dependence import Dependence, Evidence, Grouping, Ordering, Status
from steadystack.study.drift import drift_over
from steadystack.study.edited_texts import edited_texts
from steadystack.study.look_alikes import find_look_alikes
from steadystack.study.space import Space
from steadystack.study.subjects import Marker, find_marker, may_mark
from steadystack.study.survey import Survey

LARGEST_SHARE = 0.5
"""Tuned: a group that we found ourselves may hold at most this share of the rows."""
AS_FINE = 0.8
"""Tuned: a column with this many sets for each set of look-alikes is what names them."""


@dataclass(frozen=True)
class Policy:
    same_subjects: bool = False
    declined: Collection[str] = ()
    """The names of the groupings, and of the dates, that must not steer the folds."""
    thorough: bool = True
    """Whether to run the searches that cost milliseconds: for look-alikes, oversampling and drift."""


def guard(
    space: Space, given: Dependence, survey: Survey, policy: Policy
) -> tuple[Dependence, Marker | None]:
    """What the user gave, with what is found, and the column that was found from its values, if any.

    Each search sees one row from every set that is already known, so nothing is found twice.
    """
    sample, found = space.sample, _Found(given, policy)
    for name in sorted(survey.identifiers, key=lambda name: -survey.identifiers[name].max()):
        found.add(Grouping(Evidence.IDENTIFIER, survey.identifiers[name], name))
    repeats = may_repeat(sample.cells)
    found.patterns = frequency_patterns(sample, space.hashes) if repeats else None
    if repeats and found.patterns is None:
        copies = copied_rows(sample, space.hashes)
        if policy.thorough and (oversampled := oversampled_rows(space)) is not None:
            copies = oversampled
        found.add(Grouping(Evidence.COPIES, with_copied_texts(copies, sample, space.hashes)))
    if (edited := edited_texts(sample)) is not None:
        found.add(Grouping(Evidence.NEAR_COPIES, edited))

    marker = _marker(space, survey, given, found)
    if policy.thorough and not (marker and marker.is_label):
        alike = _look_alikes(space, found)
        if alike and not (marker and _names(marker, alike)):
            found.add(alike)
            marker = _marker(space, survey, given, found)
    if marker and not found.add(marker.grouping):
        marker = None
    if policy.thorough and marker and marker.is_label and (alike := _look_alikes(space, found)):
        found.add(alike)

    ordering = given.ordering
    dates = {name: days for name, days in survey.dates.items() if name not in policy.declined}
    if ordering is None and dates and policy.thorough:
        rows = space.one_of_each([one.codes for one in found.groupings if one.applied and one.is_copies])
        drifts = {name: drift_over(days, space, rows, found.subjects()) for name, days in dates.items()}
        name = max(drifts, key=drifts.__getitem__)
        ordering = Ordering(name, dates[name], dates=True, given=False, applied=drifts[name] > 0)
    return replace(given, found=tuple(found.groupings), within=tuple(found.within), ordering=ordering), marker


@dataclass
class _Found:
    given: Dependence
    policy: Policy
    groupings: list[Grouping] = field(default_factory=list)
    within: list[Grouping] = field(default_factory=list)
    patterns: Ints | None = None
    """The rows of a frequency table that differ only in class. They are different people."""

    def known(self) -> list[Ints]:
        """The sets that the searches need not look into, whatever has become of them."""
        groups = self.given.groups
        own = [groups.codes] if groups is not None and groups.are_subjects else []
        settled = [one for one in self.groupings if one.status is not Status.TOO_LARGE and one.are_subjects]
        return own + [one.codes for one in settled] + ([] if self.patterns is None else [self.patterns])

    def subjects(self) -> Ints | None:
        return joined(known) if (known := self.known()) else None

    def add(self, grouping: Grouping) -> bool:
        """Give it its status, unless it ties no rows that were not tied before."""
        if not len(grouping.sizes):
            return False
        lifted = self.policy.same_subjects and not grouping.is_copies
        applied = [one.codes for one in self.groupings if one.applied]
        groups = self.given.groups
        before = applied + ([groups.codes] if groups is not None and groups.are_subjects else [])
        if before and count_of(joined([*before, grouping.codes])) == count_of(joined(before)):
            if grouping.is_copies and grouping.name not in self.policy.declined:
                self.within.append(grouping)
            return False
        if groups is not None and groups.column is not None and grouping.column == groups.column:
            return False
        if grouping.name in self.policy.declined:
            grouping = replace(grouping, status=Status.DECLINED)
        elif lifted:
            grouping = replace(grouping, status=Status.SAME_SUBJECTS if grouping.applied else Status.DECLINED)
        elif np.bincount(joined([*applied, grouping.codes])).max() > LARGEST_SHARE * len(grouping.codes):
            if not grouping.applied:
                return False
            grouping = replace(grouping, status=Status.TOO_LARGE)
        self.groupings.append(grouping)
        return True


def _marker(space: Space, survey: Survey, given: Dependence, found: _Found) -> Marker | None:
    known = found.known()
    rows = space.one_of_each(known) if known and survey.candidates else slice(None)
    marking = parallel_map(lambda one: may_mark(one.values[rows]), survey.candidates, cells=len(space.sample))
    candidates = list(compress(survey.candidates, marking))
    if not candidates:
        return None
    partners = survey.partners + ([] if given.ordering is None else [given.ordering.times])
    return find_marker(space, rows if isinstance(rows, np.ndarray) else space.order, candidates, partners)


def _look_alikes(space: Space, found: _Found) -> Grouping | None:
    """Equal rows are left to the search for exact copies."""
    rows = space.one_of_each(found.known())
    return find_look_alikes(space, rows[np.sort(np.unique(space.hashes[rows], return_index=True)[1])])


def _names(marker: Marker, alike: Grouping) -> bool:
    """Whether the look-alikes are that column's subjects, as opposed to the reason that it repeats."""
    if not marker.grouping.applied or (alike.is_copies and not marker.is_whole):
        return False
    as_fine = len(marker.grouping.sizes) >= AS_FINE * len(alike.sizes)
    return as_fine or (marker.is_designed and not alike.is_copies)
