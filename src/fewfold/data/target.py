"""What is known about each row apart from its features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints, distinct
from fewfold.data.censoring import HORIZON_SHARES, LEAST_FOLLOWED, SurvivalCurve, censoring_curve
from fewfold.data.kinds import CLASSIFICATION, COUNT, KINDS, REGRESSION, SURVIVAL, TaskKind
from fewfold.data.risk_sets import RiskSets
from fewfold.data.weighting import effective_size
from fewfold.storage import storable

_BY_ROW = ("y", "units", "time", "sites", "event", "weights", "competing", "exposure")


@storable("target")
@dataclass(frozen=True)
class Target:
    """The target, with the structure that every split at every depth must respect.

    y: class codes, or numbers where `n_classes` is 0.
    units: rows that share a unit never sit on both sides of a split. A unit is a group where
        there are groups, and else an original row, which keeps a bootstrap's copies together.
    time: where given, a model is only ever tested on rows later than those it was trained on.
    sites: where given, a model is assessed only on sites that it has not seen, and tuned so where
        there are enough. Each unit lies within one site.
    event: where given, y is a follow-up time, which ended in the event or else was censored.
    horizon: the time at which survival is predicted and scored.
    censoring: the chance of still being followed, which weighs rows in a score and in no fit.
    kind_name: a key of `KINDS`. Without one, the kind follows from `event` and `n_classes`.
    weights: where given, how much of the population each row stands for. All are above 0, and only
        their ratios matter.
    competing: where given, the rows whose follow-up ended in a way that rules the event out.
    exposure: where given, the time or size, above 0, over which each row's count was made.
    """

    y: Array
    n_classes: int
    units: Ints
    time: Floats | None = None
    positive: int = 1
    sites: Ints | None = None
    event: Bools | None = None
    horizon: float | None = None
    censoring: SurvivalCurve | None = None
    kind_name: str = ""
    weights: Floats | None = None
    competing: Bools | None = None
    exposure: Floats | None = None

    @classmethod
    def of(cls, y: Array, n_classes: int, groups: Array | None = None) -> Self:
        """A target without time, from class codes or numbers and any kind of group label."""
        units = np.arange(len(y)) if groups is None else first_seen_codes(groups)
        return cls(np.asarray(y, np.int64 if n_classes else np.float64), n_classes, units)

    @classmethod
    def censored(cls, times: Array, event: Array) -> Self:
        """Independent follow-up times, and whether each ended in the event."""
        return replace(cls.of(times, 0), event=np.asarray(event, bool))

    def at_horizon(self, horizon: float) -> Self:
        """Ready to be scored at that time, with the censoring of these rows."""
        return replace(self, horizon=horizon, censoring=censoring_curve(self.y, self.ended))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def regression(self) -> bool:
        """Whether y holds amounts. A learner or selector sees only the `kinds` that it declares."""
        return self.kind.holds == "amounts"

    @property
    def kind(self) -> TaskKind:
        if self.kind_name:
            return KINDS[self.kind_name]
        if self.event is not None:
            return SURVIVAL
        return CLASSIFICATION if self.n_classes else REGRESSION

    @property
    def events(self) -> Bools:
        """For each row, whether its outcome was seen, as it is wherever nothing is censored."""
        return np.ones(len(self), bool) if self.event is None else self.event

    @property
    def ended(self) -> Bools:
        """For each row, whether it was not censored: it had the event, or a competing one."""
        return self.events if self.competing is None else self.events | self.competing

    @property
    def endings(self) -> Ints:
        """For each row, 0 if it was censored, 1 for the event, and 2 for a competing event."""
        return 2 * self.ended.astype(np.int64) - self.events

    @cached_property
    def row_weights(self) -> Floats:
        """The weights with a mean of 1 in these rows; or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights / self.weights.mean()

    @cached_property
    def exposures(self) -> Floats:
        """Each row's exposure; or ones."""
        return np.ones(len(self)) if self.exposure is None else self.exposure

    @cached_property
    def rate(self) -> float:
        """The count for a unit of exposure. Rows that counted nothing are given half an event."""
        weights = self.row_weights
        return float((weights @ self.y or 0.5) / (weights @ self.exposures))

    def weighted_as(self, other: "Target") -> bool:
        """Whether a target of as many rows gives them the same weights."""
        return np.allclose(self.row_weights, other.row_weights, rtol=1e-6, atol=0)

    def weights_at(self, rows: Array | slice) -> Floats | None:
        return None if self.weights is None else self.row_weights[rows]

    @property
    def score_times(self) -> Floats:
        """The times at which predictions give survival. The last is the horizon."""
        return HORIZON_SHARES * (self.horizon or 0.0)

    @property
    def followed_to_horizon(self) -> bool:
        """Whether censoring leaves enough rows to judge predictions at the horizon."""
        if self.censoring is None or self.horizon is None:
            return False
        return bool(self.censoring.just_before(self.horizon) >= LEAST_FOLLOWED)

    @cached_property
    def amounts(self) -> Floats:
        """A number for each row to correlate with: the target, or its excess over the expected."""
        if self.kind == COUNT:
            return self.y - self.rate * self.exposures
        if self.event is None:
            return self.y
        return RiskSets.of(self).at(np.zeros(len(self))).martingale_residuals

    @cached_property
    def strata(self) -> "Target":
        """These rows, with their strata as classes."""
        codes = self.kind.strata(self)
        return Target(codes, int(codes.max(initial=0)) + 1, self.units)

    @cached_property
    def counts(self) -> Ints:
        """Rows in each class or, without classes, in each stratum."""
        return np.bincount(self.kind.strata(self), minlength=self.n_classes)

    @cached_property
    def totals(self) -> Floats:
        """`counts`, with each row counted by its weight. They add up to the number of rows."""
        return np.bincount(self.kind.strata(self), self.row_weights, self.n_classes).astype(float)

    @cached_property
    def effective_counts(self) -> Floats:
        """`counts`, as the numbers of equally weighted rows that would be as informative."""
        if self.weights is None:
            return self.counts.astype(float)
        return replace(self, units=np.arange(len(self))).effective_unit_counts

    @cached_property
    def effective_unit_counts(self) -> Floats:
        """`unit_counts` likewise."""
        if self.weights is None:
            return self.unit_counts.astype(float)
        strata = self.kind.strata(self)
        parts = (np.flatnonzero(strata == code) for code in range(len(self.counts)))
        return np.array([self.take(rows).effective_units if len(rows) else 0.0 for rows in parts])

    @cached_property
    def effective_units(self) -> float:
        """`n_units` likewise."""
        return self.n_units if self.weights is None else effective_size(self.unit_weights)

    @cached_property
    def unit_weights(self) -> Floats:
        """The mean of each unit's `row_weights`; 0 for a unit that has no row here."""
        return np.bincount(self.units, self.row_weights) / np.maximum(np.bincount(self.units), 1)

    @cached_property
    def present(self) -> Ints:
        """The classes that have a row."""
        return np.flatnonzero(self.counts)

    @cached_property
    def unit_counts(self) -> Ints:
        """Units that have a row in each class, or stratum."""
        count = len(self.counts)
        pairs = distinct(self.units * count + self.kind.strata(self))
        return np.bincount(pairs % count, minlength=count)

    @cached_property
    def n_units(self) -> int:
        return len(distinct(self.units))

    @cached_property
    def by_site(self) -> "Target":
        """These rows with their sites as units; or as they are, without sites."""
        return self if self.sites is None else replace(self, units=self.sites, sites=None)

    @property
    def shares_units(self) -> bool:
        """Whether some rows belong together, as a group's or as copies of one row."""
        return self.n_units < len(self)

    @property
    def lacks_a_class(self) -> bool:
        return self.kind.has_classes and len(self.present) < self.n_classes

    @property
    def scarcest(self) -> tuple[Ints, str]:
        """The rows that limit how many coefficients can be fitted, and what to call them."""
        if self.kind.has_classes:
            rarest = self.y == self.effective_counts.argmin()
            return np.flatnonzero(rarest), "rows of the rarest class"
        if self.kind == COUNT:
            return np.flatnonzero(self.y), "rows with a count above 0"
        return np.flatnonzero(self.events), "rows" if self.event is None else "events"

    @property
    def balancing(self) -> Floats:
        """The weight for each class that gives all classes the same total, with a mean of 1."""
        weights: Floats = len(self) / (len(self.present) * np.where(self.counts, self.totals, 1))
        return weights

    def take(self, rows: Ints) -> Self:
        given = ((name, getattr(self, name)) for name in _BY_ROW)
        return replace(self, **{name: each[rows] for name, each in given if each is not None})

    def with_outcomes_of(self, rows: Ints) -> Self:
        """Each row with the outcome of another, and its own unit, time and site."""
        other = self.take(rows)
        outcome = ("y", "event", "competing", "exposure")
        return replace(self, **{name: getattr(other, name) for name in outcome})

    def compact(self) -> Self:
        """Renumber the classes so that each has a row."""
        last = len(self.present) - 1
        positive = min(int(np.searchsorted(self.present, self.positive)), last)
        y = np.searchsorted(self.present, self.y)
        return replace(self, y=y, n_classes=last + 1, positive=positive)


def first_seen_codes(labels: Array) -> Ints:
    """Number labels by first appearance, so that renaming them changes nothing."""
    _, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes]
