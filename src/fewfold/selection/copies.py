"""Find near-copies among features, so that a panel holds only one of each set."""

from dataclasses import replace

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.ridge import responses
from fewfold.selection.path import SelectionPath

NEAR_COPY = 0.99
_INFORMATIVE_SHARE = 0.25
# In a sample of so many rows, a near-copy all but surely correlates by this much.
_SAMPLED_ROWS, _SUSPICIOUS = 1_000, 0.7


def near_copies(some: Encoded, others: Encoded) -> Bools:
    """Which of the `others` are near-copies of each of `some` features, on the same rows.

    Two columns are, if they correlate by 0.99 or more, unless their difference explains a quarter
    of what the first leaves of the target, as with a start and an end date. Two categories are,
    if they match level for level.
    """
    U, V = _unit_columns(some.X), _unit_columns(others.X)
    correlations = U.T @ V
    alike = np.abs(correlations) >= NEAR_COPY
    first, second = np.nonzero(alike)
    Y = responses(some.target)
    Y = Y - Y.mean(axis=0)
    Y /= np.linalg.norm(Y) or 1.0
    own, r = (U.T @ Y)[first], correlations[first, second]
    added = np.square((V.T @ Y)[second] - r[:, None] * own).sum(axis=1) / (1 - r**2 + 1e-12)
    alike[first, second] = added < _INFORMATIVE_SHARE * (1 - np.square(own).sum(axis=1)) + 1e-9
    if alike.shape == (some.n_features, others.n_features):
        return alike
    alike[:, others.extra] = False
    matched = np.logical_or.reduceat(alike, others.starts[:-1], axis=1) | some.extra[:, None]
    own_widths, widths = (
        data.per_feature(np.where(data.extra, 0.0, 1.0)) for data in (some, others)
    )
    same_width = own_widths[:, None] == widths
    copies: Bools = np.logical_and.reduceat(matched, some.starts[:-1], axis=0) & same_width
    return copies


def without_copies(path: SelectionPath, data: Encoded, keep: Ints, limit: int) -> SelectionPath:
    """A nested path in which no subset of up to `limit` holds a near-copy of a better feature.

    Such copies go to the end of the ranking. Where too few others are left, the path stops short.
    """
    ranking = path.ranking
    panel, seen = ranking[: len(keep)], len(keep)
    copies: list[int] = []
    while len(panel) < limit and seen < len(ranking):
        batch = ranking[seen : seen + limit]
        both = np.concatenate([panel, batch])
        alike = np.triu(_copies_among(data, both)[:, len(panel) :], 1 - len(panel))
        stays = np.ones(len(both), bool)
        for at in np.flatnonzero(alike.any(axis=0)):
            stays[len(panel) + at] = not (alike[:, at] & stays).any()
        panel, seen = both[stays], seen + len(batch)
        copies += both[~stays].tolist()
    if not copies:
        return path
    ranking = np.concatenate([panel, ranking[seen:], copies])
    sizes = np.arange(max(len(keep), 1), min(len(panel), limit) + 1)
    subsets = tuple(ranking[:size] for size in sizes) if len(panel) < limit else None
    return replace(path, ranking=ranking, sizes=sizes, subsets=subsets, scores=None, params={})


def _copies_among(data: Encoded, features: Ints) -> Bools:
    """`near_copies` of each pair. On many rows, a sample first clears most of the features."""
    alike, at = np.zeros((len(features), len(features)), bool), np.arange(len(features))
    if (step := len(data.X) // _SAMPLED_ROWS) > 2:
        at = _suspects(data.take_rows(np.arange(0, len(data.X), step)).take(features))
    if len(at):
        suspects = data.take(features[at])
        alike[np.ix_(at, at)] = near_copies(suspects, suspects)
    return alike


def _suspects(sample: Encoded) -> Ints:
    """The features whose most varied column resembles another's, or does not vary here at all."""
    spreads, unit = np.where(sample.extra, 0.0, sample.X.std(axis=0)), _unit_columns(sample.X)
    leads = np.lexsort((-spreads, sample.owner))[sample.starts[:-1]]
    close = np.abs(unit[:, leads].T @ unit) >= _SUSPICIOUS
    features, columns = np.nonzero(close & (sample.owner != sample.owner[leads, None]))
    steady = np.flatnonzero(spreads[leads] < 1e-9)
    return np.unique(np.concatenate([features, sample.owner[columns], steady]))


def _unit_columns(X: Floats) -> Floats:
    centred = X - X.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    centred /= np.where(lengths > 1e-9, lengths, np.inf)
    unit: Floats = centred
    return unit
