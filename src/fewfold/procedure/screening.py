"""Cheap cuts ahead of costly work: the most promising features, and a share of the rows."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.preprocessing.blockwise import Blockwise
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.data.weighting import mean_and_variance
from fewfold.resampling import subsample
from fewfold.selection.path import SelectionPath

# Groups are drawn whole only if this many fit, since a few groups would not represent the table.
_FEWEST_UNITS = 100


def screen_scores(data: Encoded) -> Floats:
    """The share of each feature's variance that the target explains; 0 for a constant feature.

    It orders features as the F statistic does, and one with extra columns by its best part.
    `data.X` may be dense, blockwise or sparse.
    """
    X, basis, weights = data.X, _target_basis(data.target), data.target.weights_at(slice(None))
    if isinstance(X, Blockwise):
        explained, total = np.concatenate([_sums(run, basis, weights) for run in X], axis=1)
    else:
        explained, total = (_sparse_sums if isinstance(X, csr_array) else _sums)(X, basis, weights)
    parts, owner = data.apart()
    explained, total = parts.per_feature(explained), parts.per_feature(total)
    # Rounding error must not decide between features with the same counts.
    shares: Floats = (explained / np.where(total > 1e-9, total, np.inf)).round(12)
    if parts is data:
        return shares
    return np.maximum.reduceat(shares, np.searchsorted(owner, np.arange(data.n_features)))


def passing(scores: Floats, width: int, keep: Ints) -> Ints:
    """The kept features and the best `width` others, in the table's order."""
    others = scores.copy()
    others[keep] = np.inf
    count = min(width + len(keep), len(scores))
    bar = np.partition(others, -count)[-count]
    above = np.flatnonzero(others > bar)
    return np.union1d(above, np.flatnonzero(others == bar)[: count - len(above)])


def widened(path: SelectionPath, features: Ints, scores: Floats) -> SelectionPath:
    """A path over the `features` that passed a screen, as a path over all that were scored."""
    rest = np.setdiff1d(np.arange(len(scores)), features, assume_unique=True)
    rest = rest[np.argsort(-scores[rest], kind="stable")]
    return replace(
        path.renumbered(features),
        ranking=np.concatenate([features[path.ranking], rest]),
        statistics={name: _spread(v, features, len(scores)) for name, v in path.statistics.items()},
        settings={**path.settings, "screened_to": len(features)},
    )


def capped_rows(target: Target, cap: int | None, seed: int) -> Ints:
    """About `cap` rows, stratified; all of them where there are no more.

    Units are taken whole, unless that would leave few of them: then each is thinned instead.
    """
    if cap is None or len(target) <= cap:
        return np.arange(len(target))
    share = cap / len(target)
    if target.n_units * share < _FEWEST_UNITS:
        target = replace(target, units=np.arange(len(target)))
    return subsample(target, share, seed).train


def _target_basis(target: Target) -> Floats:
    """Rows whose products with a column, squared and summed, are what the target explains."""
    weights = target.row_weights
    if not target.kind.has_classes:
        centred = target.amounts - np.average(target.amounts, weights=weights)
        basis: Floats = weights * centred[None] / (np.sqrt(weights @ centred**2) or 1.0)
        return basis
    totals = target.totals[target.present, None]
    contrasts: Floats = ((target.y == target.present[:, None]) - totals / len(target)) / totals**0.5
    return contrasts * weights


def _sums(X: Floats, basis: Floats, weights: Floats | None) -> Floats:
    """Each centred column's explained and total sums of squares."""
    total = np.einsum("ij,ij->j", X, X) if weights is None else weights @ np.square(X)
    return np.stack([np.square(basis @ X).sum(axis=0), total])


def _sparse_sums(X: csr_array, basis: Floats, weights: Floats | None) -> Floats:
    total = X.shape[0] * mean_and_variance(X, weights)[1]
    return np.stack([np.square(X.T @ basis.T).sum(axis=1), total])


def _spread(values: Array, features: Ints, count: int) -> Array:
    """The values placed among all features. Unseen ones get NaN, or 0 where the type has none."""
    spread = np.zeros((count, *values.shape[1:]), values.dtype)
    if values.dtype.kind == "f":
        spread[:] = np.nan
    spread[features] = values
    return spread
