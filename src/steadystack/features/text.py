"""Free text as its length and a score: a ridge regression of the targets on tf-idf weights of its terms.

A term's weight in a text is its weight in each token, times 1 + log(the token's count), times the inverse
document frequency 1 + log(subjects / subjects who use it) (Salton and Buckley, 1988). A text is scaled by the
length that it would have if no two of its tokens shared a term. Only terms that five subjects use count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from steadystack.core.arrays import Floats, Ints
from steadystack.core.disclosure import FEWEST_SUBJECTS
from steadystack.core.jit import compiled
from steadystack.core.parallel import parallel_map, row_blocks
from steadystack.core.records import Array, Sizes, record
from steadystack.features.crossfit import CrossFit
from steadystack.features.terms import SCHEME, TermScheme
from steadystack.sampling.texts import Bag, places_of
from steadystack.solvers.sparse_ridge import Product, ridge_path

MOST_TERMS = 100_000
"""Budget: the terms that a model keeps for one column, those of the most subjects first."""
MOST_COEFFICIENTS = 1_000_000
"""Budget: and fewer terms where there are so many classes."""
PENALTIES = (27.0, 9.0, 3.0, 1.0, 0.3)
"""Tuned: for texts of unit length and weights of mean 1."""
LEAST_GAIN = 0.005
"""Tuned: the share by which a smaller penalty must raise what is explained for the next to be tried."""
_TINY = np.finfo(np.float32).tiny
_COLUMNS_AT_ONCE = 16
"""Budget: the regressions that share a pass over the texts."""


@record
@dataclass(frozen=True)
class TextScore:
    """Gives log(1 + words), and then the scores. It has none where the text said nothing of the outcome."""

    hashes: Annotated[Ints, Array("terms", dtype="int64")]
    """Ascending."""
    rarities: Annotated[Floats, Array("terms", dtype="float32")]
    """The inverse document frequencies."""
    coefficients: Annotated[Floats, Array("terms", "outputs", dtype="float32")]
    terms_cut: int = 0
    """How many more terms five subjects used, for which there was no room."""
    scheme: TermScheme = SCHEME

    @property
    def levels(self) -> tuple[int, ...]:
        return (0,) * (1 + self.coefficients.shape[1])

    def derive(self, cells: Floats) -> Floats:
        assert np.isnan(cells).all(), "Only a stack that is reading some texts can score them."
        return np.zeros((len(cells), len(self.levels)))

    def reading(self, texts: Bag | Sequence[str]) -> "ScoredTexts":
        from steadystack.features.words import bags_of

        bags = [texts] if isinstance(texts, Bag) else bags_of(texts, self.scheme)
        keys, values = zip(*((bag.keys, self._values(bag)) for bag in bags), strict=True)
        return ScoredTexts(np.concatenate(keys), np.concatenate([*values, np.zeros((1, len(self.levels)))]))

    def _values(self, bag: Bag) -> Floats:
        after = np.searchsorted(self.hashes, bag.hashes, side="right")
        known = np.flatnonzero(after > np.searchsorted(self.hashes, bag.hashes))
        places = after[known] - 1
        design = _design(bag, known, self.rarities[places], np.arange(len(bag.keys)))
        scores = design.weights.times(self.coefficients[places])
        return np.column_stack([np.log1p(bag.lengths), scores])

    def is_consistent(self, sizes: Sizes) -> bool:
        return bool((self.hashes[1:] > self.hashes[:-1]).all() and (self.rarities >= 1).all())


@dataclass(frozen=True)
class ScoredTexts:
    """What a `TextScore` makes of some texts. It is no record, so no model file can hold one."""

    keys: Floats
    values: Floats
    """(texts + 1, outputs) The last row is for a missing cell, which reads as a text without words."""

    @property
    def levels(self) -> tuple[int, ...]:
        return (0,) * self.values.shape[1]

    def derive(self, cells: Floats) -> Floats:
        return self.values[places_of(cells, self.keys)]


def fit_text(cells: Floats, bag: Bag, subjects: Ints | None, cross: CrossFit) -> tuple[TextScore, Floats]:
    """The record, and its cross-fitted columns for these rows."""
    texts = places_of(cells, bag.keys)
    lengths = np.log1p(np.append(bag.lengths, 0)[texts])[:, None]
    owners = np.arange(len(texts)) if subjects is None else subjects
    rows = np.argsort(owners, kind="stable")
    rows = rows[texts[rows] >= 0]
    users = _count_users(
        texts[rows], owners[rows], bag.tokens.indptr, bag.tokens.indices, bag.terms.indptr, bag.terms.indices,
        len(bag.hashes),
    )  # fmt: skip
    shared = np.flatnonzero(users >= FEWEST_SUBJECTS)
    room = min(MOST_TERMS, MOST_COEFFICIENTS // cross.targets.shape[1])
    terms = np.sort(shared[np.argsort(-users[shared], kind="stable")[:room]])
    if len(terms):
        rarities = (1 + np.log(len(np.unique(owners[rows])) / users[terms])).astype(np.float32)
        design = _design(bag, terms, rarities, texts)
        penalty, scores = _tuned(design, cross)
        if cross.is_informative(scores):
            order = np.argsort(bag.hashes[terms])
            coefficients = _coefficients(design, cross, penalty)
            fitted = TextScore(
                bag.hashes[terms][order], rarities[order], coefficients[order], len(shared) - len(terms)
            )
            return fitted, np.column_stack([lengths, scores])
    return TextScore(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros((0, 0), np.float32)), lengths


@dataclass(frozen=True)
class _Design:
    weights: Product
    """(rows, terms) Each term's weight in each row's text."""
    squares: Product
    """Their squares, as if no two tokens of a text shared a term."""


def _design(bag: Bag, terms: Ints, rarities: Floats, texts: Ints) -> _Design:
    """For rows that hold these `texts`, of which -1 is missing. The folds of a fit share the bag's tokens."""
    from scipy.sparse import csr_array

    of_tokens = bag.terms[:, terms]
    of_tokens.data *= rarities[of_tokens.indices]
    squared = csr_array((of_tokens.data**2, of_tokens.indices, of_tokens.indptr), of_tokens.shape)
    rows = np.flatnonzero(texts >= 0)
    tokens, squared_tokens, held = bag.tokens, bag.squared_tokens, texts[rows]
    if 2 * len(rows) < len(bag.keys):
        tokens, squared_tokens, held = tokens[held], squared_tokens[held], np.arange(len(rows))
    lengths = np.sqrt(squared_tokens @ (squared @ np.ones(len(terms), np.float32)))[held]
    scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    scaled = csr_array((scales, (rows, held)), (len(texts), tokens.shape[0]))
    return _Design(Product((scaled, tokens, of_tokens)), Product((scaled.power(2), squared_tokens, squared)))


def _tuned(design: _Design, cross: CrossFit) -> tuple[float, Floats]:
    """The best penalty, and its (rows, scores) held-out scores."""
    best, explained = (PENALTIES[0], np.zeros(cross.targets.shape)), 0.0
    for penalty, scores in zip(PENALTIES, _held_out(design, cross), strict=True):
        before, explained = explained, cross.explained(scores)
        if explained > before:
            best = penalty, scores
        if explained <= before * (1 + LEAST_GAIN):
            break
    return best


def _held_out(design: _Design, cross: CrossFit) -> Iterator[Floats]:
    """The (rows, scores) held-out scores at each penalty in turn."""
    n_rows, n_scores = cross.targets.shape
    problems = [(split, score) for split in range(len(cross.splits)) for score in range(n_scores)]
    batches = [problems[block] for block in row_blocks(len(problems), _COLUMNS_AT_ONCE)]
    centred = [cross.centred(train).astype(np.float32) for train, _ in cross.splits]
    paths = []
    for batch in batches:
        z, w = np.zeros((2, n_rows, len(batch)), np.float32)
        for column, (split, score) in enumerate(batch):
            train = cross.splits[split][0]
            z[:, column], w[train, column] = centred[split][:, score], cross.weights[train]
        paths.append(ridge_path(design.weights, z, w, _prior_variances(design, z, w), PENALTIES))
    for _ in PENALTIES:
        scores = np.zeros((n_rows, n_scores))
        for batch, (_, found) in zip(batches, parallel_map(next, paths, cells=n_rows), strict=True):
            for (split, score), predictions in zip(batch, found.T, strict=True):
                test = cross.splits[split][1]
                scores[test, score] = predictions[test]
        yield scores


def _coefficients(design: _Design, cross: CrossFit, penalty: float) -> Floats:
    """(terms, scores) Of the fit to all rows."""
    targets, parts = cross.centred(), []
    for block in row_blocks(targets.shape[1], _COLUMNS_AT_ONCE):
        z, w = targets[:, block].astype(np.float32), cross.weights[:, None].astype(np.float32)
        variances = _prior_variances(design, z, w)
        dual, _ = next(ridge_path(design.weights, z, w, variances, [penalty]))
        parts.append(variances * design.weights.transposed_times(dual))
    return np.hstack(parts)


def _prior_variances(design: _Design, z: Floats, w: Floats) -> Floats:
    """(terms, columns) 1 + the |z-score| of each term's own tie to the target, scaled to a mean of 1.

    A plain ridge would drown one telling word among thousands of idle ones. Wang and Manning (2012) scale
    terms to the same end.
    """
    noise = (w * z**2).sum(axis=0) / w.sum(axis=0)
    errors = np.sqrt(design.squares.transposed_times(w**2) * noise)
    variances = 1 + np.abs(design.weights.transposed_times(w * z)) / np.maximum(errors, _TINY)
    mass = design.squares.transposed_times(w)
    return variances * (mass.sum(axis=0) / np.maximum((mass * variances).sum(axis=0), _TINY))


@compiled
def _count_users(
    texts: Ints, owners: Ints, text_starts: Ints, tokens: Ints, token_starts: Ints, terms: Ints, n_terms: int
) -> Ints:
    """(terms,) How many subjects use each term. The rows of one subject come together."""
    users, last = np.zeros(n_terms, np.int32), np.full(n_terms, -1, np.int32)
    for row, text in enumerate(texts):
        for token in tokens[text_starts[text] : text_starts[text + 1]]:
            for at in range(token_starts[token], token_starts[token + 1]):
                users[terms[at]] += last[terms[at]] != owners[row]
                last[terms[at]] = owners[row]
    return users
