"""The posterior over subsets of features, in a linear model in which few of them matter.

Columns are standardised. Each coefficient of a subset is normal, with a quarter of the noise's
variance or more, and those of the covariates are free. k of p columns have the prior weight
0.7^k / choose(p, k), so a wider table needs stronger evidence. Classes are regressed as indicators,
and counts and follow-up times as the residuals of Poisson's or Cox's model on the covariates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.data.kinds import COUNT
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.table import blocks
from fewfold.kernels.columns import LEVEL_MEAN
from fewfold.kernels.subsets import draw_subsets
from fewfold.resampling import derive_seed
from fewfold.selection.discovery.design import ROUNDING, Design, basis, residuals, standardised
from fewfold.selection.discovery.extremes import two_valued, winsorised
from fewfold.selection.discovery.hazards import covariates_alone
from fewfold.selection.discovery.poisson import covariate_residuals

SLOTS, CHAINS = 20, 2
FEWEST_SWEEPS = 250
CACHED_CELLS = 2**23
_SIZE_ODDS = 0.7
_MOST_RIDGE, _LEAST_RIDGE = 4.0, 1e-3
# A kernel call is this long: short enough for Ctrl-C, and for rounding error not to build up.
_STRETCH = 50
_OFTEN_FULL = 0.05


@dataclass(frozen=True)
class Regression:
    """Candidates and responses, with the covariates taken out.

    columns: (columns, rows), in single precision.
    owner: each column's feature.
    responses: (rows, outputs), orthonormal.
    freedom: the rows, less the covariates' columns.
    known: (rows, columns), an orthonormal basis of the covariates.
    two_valued: for each column, whether it had two values, as an indicator has.
    """

    columns: Array
    owner: Ints
    responses: Floats
    freedom: int
    known: Floats
    two_valued: Bools

    @classmethod
    def of(cls, data: Encoded, design: Design, candidates: Ints) -> Self:
        """A feature that is constant, or that the covariates fix, gets no column."""
        wanted = data.columns(candidates)
        if data.level is not None:  # Level means have seen the target.
            wanted = wanted[data.level[wanted] != LEVEL_MEAN]
        known, rank = basis(design.arranged(design.covariates[None]))
        rows = known.shape[1]
        columns, real = np.empty((len(wanted), rows), np.float32), np.empty(len(wanted), bool)
        binary = np.empty(len(wanted), bool)
        for run in blocks(len(wanted), len(design.rows)):
            block = standardised(
                winsorised(data.X[np.ix_(design.rows, wanted[run])], design.starts)
            )[0]
            binary[run] = two_valued(block)
            left = residuals(design.arranged(block[None]), known)[0]
            columns[run], real[run] = left.T, np.square(left).mean(axis=0) > ROUNDING
        if design.target.kind == COUNT:
            outcome = design.arranged(standardised(covariate_residuals(design)[:, None])[0][None])
        elif design.target.event is None:
            outcome = design.arranged(standardised(design.outcome)[0][None])
        else:
            outcome = covariates_alone(design).martingale_residuals[None, :, None]
        responses, outputs = basis(residuals(outcome, known))
        freedom = design.count(np.ones((1, len(design.rows)), bool))[0] - rank[0]
        return cls(
            columns if real.all() else columns[real],
            data.owner[wanted[real]],
            responses[0, :, responses.shape[2] - outputs[0] :],
            int(freedom),
            known[0],
            binary[real],
        )


@dataclass(frozen=True)
class Draws:
    """Subsets from the posterior.

    columns: (chains, sweeps, slots), with -1 for an empty slot.
    owner: each column's feature.
    chances: each column's mean chance of being drawn, which orders those that never were.
    """

    columns: Ints
    owner: Ints
    chances: Floats

    def __len__(self) -> int:
        return int(self.columns.shape[0] * self.columns.shape[1])

    @cached_property
    def features(self) -> Ints:
        """Like `columns`. A feature with several columns in a subset stands in it once."""
        features = np.sort(np.append(self.owner, -1)[self.columns], axis=2)
        features[:, :, 1:][features[:, :, 1:] == features[:, :, :-1]] = -1
        return features

    @cached_property
    def full(self) -> bool:
        """Whether more columns seem to matter than a subset has room for."""
        often = (self.columns >= 0).all(axis=2).mean() > _OFTEN_FULL
        return bool(len(self.owner) > SLOTS and often)

    def by_chain(self, count: int) -> Floats:
        """(chains, count): the share of a chain's subsets that hold each feature."""
        tallies = [np.bincount(chain[chain >= 0], minlength=count) for chain in self.features]
        shares: Floats = np.array(tallies) / self.columns.shape[1]
        return shares

    def holding(self, features: Ints) -> Bools:
        """(chains, sweeps): whether the subset has at least one of these."""
        held: Bools = np.asarray(np.isin(self.features, features).any(axis=2))
        return held

    def merit(self, count: int) -> Floats:
        """The ranking score: each feature's probability, or NaN if it was no candidate."""
        chances = np.minimum(np.bincount(self.owner, self.chances, count), 1.0)
        # The second term is less than one draw's worth, so it only breaks ties.
        merit = self.by_chain(count).mean(axis=0) + chances / (2 * len(self))
        return np.where(np.bincount(self.owner, minlength=count) > 0, merit, np.nan)


class Sampler:
    """Chains that start empty, discard their first sweeps, and can be continued."""

    def __init__(self, regression: Regression, seed: int):
        self._regression, columns = regression, regression.columns
        width, rows = columns.shape
        slots = min(SLOTS, width)
        # A feature's columns share one feature's prior, so that many levels are no advantage.
        widths = np.bincount(regression.owner)
        priors = width / max(np.count_nonzero(widths), 1) / widths[regression.owner]
        sizes = np.arange(slots)
        odds = _SIZE_ODDS * (sizes + 1) / ((width - sizes) * (slots - sizes))
        squares, products = np.empty(width), np.empty((regression.responses.shape[1], width))
        for run in blocks(width, rows):
            block = columns[run].astype(np.float64)
            squares[run] = np.square(block).sum(axis=1)
            products[:, run] = (block @ regression.responses).T
        cached = min(width, max(CACHED_CELLS // max(width, 1), SLOTS))
        ridge, freedom = _ridge(regression, squares, products), float(regression.freedom)
        self._model = (columns, squares, products, ridge, freedom, priors, odds)
        self._cache = np.empty((cached, width)), np.full(cached, -1), np.zeros(cached, np.int64)
        self._slots = np.full((CHAINS, slots), -1)
        self._generators = [np.random.default_rng(derive_seed(seed, c)) for c in range(CHAINS)]
        self._stretches: list[Ints] = []
        self._chances = np.zeros(width)

    def run(self, sweeps: int) -> Draws:
        """The draws after this many sweeps of each chain in all, the discarded ones included."""
        while len(self._stretches) * _STRETCH < sweeps:
            drawn = np.empty((CHAINS, _STRETCH, self._slots.shape[1]), np.int64)
            chances = self._chances if self._stretches else np.zeros(len(self._chances))
            for slots, generator, out in zip(self._slots, self._generators, drawn, strict=True):
                uniforms = generator.random(out.shape)
                draw_subsets(*self._model, *self._cache, slots, uniforms, out, chances)
            self._stretches.append(drawn)
        kept = np.concatenate(self._stretches[1:], axis=1)
        return Draws(kept, self._regression.owner, self._chances / (CHAINS * kept.shape[1]))


def _ridge(regression: Regression, squares: Floats, products: Floats) -> float:
    """The ridge penalty, which is the noise's variance over the prior's.

    The prior's standard deviation must reach half-way to the largest coefficient.
    Under a narrower prior, correlated features would be drawn in to share a strong one's load.
    The coefficients are those of least squares, after forward selection by an extended BIC.
    """
    X, Y, freedom = regression.columns, regression.responses, regression.freedom
    outputs, chosen, pivots, covariances = (
        len(products),
        list[int](),
        squares.copy(),
        products.copy(),
    )
    axes, left = np.empty((len(Y), 0)), np.eye(outputs)
    for _ in range(min(SLOTS, len(X), (freedom - outputs) // 4)):
        usable = np.where(pivots > 1e-5 * squares, pivots, np.inf)
        gains = (covariances * np.linalg.solve(left, covariances)).sum(axis=0) / usable
        best = int(gains.argmax())
        if gains[best] < -np.expm1(-(outputs * np.log(freedom) + 2 * np.log(len(X))) / freedom):
            break
        axis = residuals(X[best], axes)
        axis /= np.linalg.norm(axis)
        along, fitted = X @ axis.astype(np.float32), axis @ Y
        pivots, covariances = pivots - np.square(along), covariances - np.outer(fitted, along)
        axes, chosen = np.column_stack([axes, axis]), [*chosen, best]
        unfitted = residuals(Y, axes)
        left = unfitted.T @ unfitted + 1e-9 * np.eye(outputs)
    if not chosen:
        return _MOST_RIDGE
    slopes = np.linalg.lstsq(X[chosen].T, Y)[0].T
    largest = (slopes * np.linalg.solve(left, slopes)).mean(axis=0).max() * (freedom - len(chosen))
    # Rounded, so that a machine's last digits do not steer the chains.
    return float(np.clip(np.exp(np.log(4 / largest).round(1)), _LEAST_RIDGE, _MOST_RIDGE))
