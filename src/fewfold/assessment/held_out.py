"""Held-out predictions over many splits, reduced to what estimates and intervals need."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from scipy.special import stdtrit

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import LEVEL
from fewfold.assessment.measures import measures_for
from fewfold.assessment.serial import serial_factor
from fewfold.data.target import Target
from fewfold.errors import counted
from fewfold.ledger.records import Final, Header, Ledger, Pick, Resample, Scored
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.plain_error import error_metric
from fewfold.procedure.links.classes import decide
from fewfold.procedure.specification import Constraint

# Each split's held-out rows, and the predictions for them.
Made: TypeAlias = Sequence[tuple[Ints, Predictions]]
# Whose predictions: the procedure's, its choice within a role or under a constraint, or those of a
# contender by its index. A list gives a contender for each split.
Key: TypeAlias = Pick | Constraint | int | list[int]

# Sites' scores err together, as each site trains the others' models. See benchmarks/sites.py.
_SITE_FACTOR = 1.5


@dataclass(frozen=True)
class HeldOutScores:
    """A metric's tallies on held-out rows, with an entry for each time that a unit was held out.

    tallies: (entries, the metric's tallies).
    errors: under time order, each entry's residual.
    """

    metric: Metric
    target: Target
    tallies: Floats
    units: Ints
    splits: Ints
    errors: Floats | None = None

    @classmethod
    def of(cls, metric: Metric, target: Target, made: Iterable[tuple[Ints, Predictions]]) -> Self:
        """From each split's held-out rows and the predictions for them."""
        made = list(made)
        tallied = (
            (rows, metric.tally_rows(target, rows, predictions)) for rows, predictions in made
        )
        return cls.of_tallies(metric, target, tallied).with_errors(made)

    def with_errors(self, made: Iterable[tuple[Ints, Predictions]]) -> Self:
        """From the predictions that were tallied."""
        if self.target.time is None:
            return self
        residuals = measures_for(self.target).residuals
        missed = [(rows, residuals(self.target.take(rows), part)) for rows, part in made]
        if self.metric.degree == 2:  # Pairs are formed within a split, whose level plays no part.
            missed = [(rows, errors - errors.mean()) for rows, errors in missed]
        return replace(self, errors=self.of_tallies(self.metric, self.target, missed).tallies)

    @classmethod
    def of_tallies(
        cls, metric: Metric, target: Target, tallied: Iterable[tuple[Ints, Floats]]
    ) -> Self:
        """From each split's held-out rows and those rows' tallies."""
        tallies, units = [], []
        for rows, by_row in tallied:
            order = np.argsort(target.units[rows], kind="stable")
            names, starts = np.unique(target.units[rows][order], return_index=True)
            tallies.append(np.add.reduceat(by_row[order], starts))
            units.append(names)
        splits = np.repeat(np.arange(len(units)), [len(names) for names in units])
        return cls(metric, target, np.concatenate(tallies), np.concatenate(units), splits)

    @cached_property
    def value(self) -> float:
        """The metric with all splits pooled, so that a small split need not hold every class."""
        return float(self.metric.value(self.tallies.sum(axis=0)))

    @cached_property
    def tested(self) -> Target:
        """The rows of the units that were ever held out."""
        return self.target.take(np.flatnonzero(np.isin(self.target.units, self.units)))

    @cached_property
    def n_units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.units)))

    @cached_property
    def influence(self) -> Floats:
        """Each entry's influence on the value: the metric's derivative along its tallies."""
        return self.metric.degree * self.metric.derivative(self.tallies.sum(axis=0), self.tallies)

    @property
    def by_split(self) -> Floats:
        """Each split's summed tallies."""
        starts = np.flatnonzero(np.diff(self.splits, prepend=-1))
        return np.add.reduceat(self.tallies, starts)

    def unit_variance(self, influence: Floats) -> float:
        """The variance that the value would have for one fixed model, tested once on each unit.

        It counts units, never entries, so more repeats do not shrink it. Where whole sites
        were held out, it counts those. Under time order it allows for autocorrelation.
        """
        if self.target.sites is not None:
            return self._site_variance(influence)
        least = measures_for(self.target).least_span(self.metric, self.target)
        serial = serial_factor(self.tested, influence, self.errors, self.units, least)
        return serial * self._between_units(influence)

    def _between_units(self, influence: Floats) -> float:
        repeats = np.bincount(self.units)[self.units]
        return float(repeats @ influence**2) * self.n_units / max(self.n_units - 1, 1)

    def split_variance(self, influence: Floats) -> float | None:
        """Nadeau and Bengio's corrected variance; None with a single split, and under sites."""
        if self.target.sites is not None:
            return None
        split_influence = np.bincount(self.splits, influence) / self.metric.degree
        return corrected_variance(
            split_influence, len(self.units) / len(split_influence) / self.target.n_units
        )

    def _site_variance(self, influence: Floats) -> float:
        """That between splits of whole sites, and no less than that between units.

        A large site draws the pooled value towards itself, which is allowed for as by Bell and
        McCaffrey (2002). The result is scaled so that a t quantile on the units gives the reach of
        one on the sites (Korn and Graubard 1998). A site without a score does not count.
        """
        scored = np.isfinite(self.metric.value(self.by_split))
        split_influence = np.bincount(self.splits, influence)[scored] / self.metric.degree
        sizes = np.bincount(self.splits, self.target.unit_weights[self.units])[scored]
        between = split_influence**2 @ (sizes.sum() / np.maximum(sizes.sum() - sizes, 1))
        few, many = stdtrit(np.maximum([len(sizes) - 1, self.n_units - 1], 1), (1 + LEVEL) / 2)
        extra = measures_for(self.target).few_sites_factor(self.metric)
        factor = _SITE_FACTOR + extra / max(len(sizes) - 1, 1)
        variance = factor * max(between, self._between_units(influence))
        return float(variance * (few / many) ** 2)


def corrected_variance(split_influence: Floats, held_out: float) -> float | None:
    """Nadeau and Bengio's variance, from each split's influence on the pooled value.

    held_out: the share of units that a split holds out.
    Splits beyond three passes over the rows earn no credit, as they bring no new rows.
    """
    count = len(split_influence)
    if count < 2 or held_out >= 1:
        return None
    between_splits = float(split_influence @ split_influence) * count**2 / (count - 1)
    return between_splits * (max(1 / count, held_out / 3) + held_out / (1 - held_out))


def held_out(
    ledger: Ledger,
    key: Key,
    metric: Metric | None = None,
    resamples: Sequence[Resample] | None = None,
) -> HeldOutScores | None:
    """By default, in the study's metric on `ledger.resamples`. None where it is undefined."""
    made = predictions_of(ledger.resamples if resamples is None else resamples, key)
    if not made:
        return None
    scores = HeldOutScores.of(metric or ledger.header.metric, ledger.header.target, made)
    return scores if np.isfinite(scores.value) else None


def predictions_of(resamples: Sequence[Resample], key: Key = "procedure") -> Made:
    """Empty if the fit failed in any split: a score on the easier splits alone would flatter."""
    fits = zip(resamples, fits_of(resamples, key), strict=True)
    made = [(resample.test, fit.predictions) for resample, fit in fits if fit is not None]
    return made if len(made) == len(resamples) else []


def fits_of(resamples: Sequence[Resample | Final], key: Key) -> list[Scored | None]:
    """Each split's fit, or None where it failed or was not kept."""
    keys = key if isinstance(key, list) else [key] * len(resamples)
    return [_fit(resample, one) for resample, one in zip(resamples, keys, strict=True)]


def _fit(resample: Resample | Final, key: Pick | Constraint | int) -> Scored | None:
    if isinstance(key, str):
        return resample.picks.get(key)
    if not isinstance(key, Constraint):
        return resample.contenders[key] if resample.contenders else None
    if (found := resample.alternatives.get(key)) is None or found.predictions is None:
        return None
    return Scored(found.contender, key.size or 0, found.predictions)


def pooled(resamples: Sequence[Resample]) -> tuple[Ints, Predictions]:
    """Every held-out prediction, with its row. A row appears once for each time it was held out."""
    return joined(predictions_of(resamples))


def joined(made: Made) -> tuple[Ints, Predictions]:
    """All splits' rows and predictions, end to end."""
    rows, parts = zip(*made, strict=True)
    scores = None if parts[0].scores is None else np.concatenate([part.scores for part in parts])
    return np.concatenate(rows), Predictions(np.concatenate([p.values for p in parts]), scores)


def once_each(rows: Ints) -> Floats:
    """Weights under which each row counts once, however often it was held out."""
    weights: Floats = 1 / np.bincount(rows)[rows]
    return weights


def once_by_weight(target: Target, rows: Ints) -> Floats:
    """`once_each`, times the rows' sampling weights."""
    return once_each(rows) * target.row_weights[rows]


def resampling_method(ledger: Ledger) -> str:
    """How `ledger.resamples` were made, in words."""
    repeats, splits = ledger.header.plan["repeats"], len(ledger.outer)
    if not splits:
        return "out-of-bag"
    nested = "nested " * bool(ledger.header.plan["inner_folds"])  # A recalibration tunes nothing.
    if ledger.header.target.time is not None:
        return f"{nested}validation on {counted(splits, 'later window')}"
    if sites := len(ledger.header.site_names):
        how = "one at a time" if sites == splits else f"in {splits} folds"
        return f"nested cross-validation, {sites:,} sites held out {how}"
    return f"{nested}cross-validation, {repeats} x {splits // repeats} folds"


def plain_errors(header: Header, made: Made) -> HeldOutScores:
    """The scores by the loss and decision rule under which diagnostics compare models."""
    plain = ((rows, untuned(header, part)) for rows, part in made)
    return HeldOutScores.of(error_metric(header.metric), header.target, plain)


def untuned(header: Header, made: Predictions) -> Predictions:
    """The predictions under the plain decision rule, where the study's own favours a class.

    Otherwise a threshold set for F1 would pass for a poor model when errors are counted.
    """
    if not (header.metric.tuned or header.metric.operating_point) or made.scores is None:
        return made
    return decide(made.scores, header.target.balancing ** float(header.metric.balanced))
