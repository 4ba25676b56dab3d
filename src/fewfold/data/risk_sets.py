"""Risk sets, and Cox's partial likelihood on them, with Efron's rule for tied times.

Under competing risks they are Fine and Gray's (1999), so all that fits or tests a Cox model on
them is about the cumulative incidence of the event.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.censoring import censoring_curve
from fewfold.data.kinds import Outcomes
from fewfold.kernels.cox import (
    EXPECTED,
    INVERSE,
    TERMS,
    WEIGHT,
    partial_likelihood,
    risk_set_means,
)

# A risk further than this below the highest is raised to it, so that no sum underflows.
_WIDEST_SPREAD = 600.0


@dataclass(frozen=True)
class RiskSets:
    """The rows in order of time, events first at ties. A row's risk set is itself and those after.

    order: the target's row at each place. Everything else here is in that order.
    tied: at the first event of each event time, the number of events then; 0 elsewhere.
    """

    order: Ints
    events: Bools
    tied: Ints

    @classmethod
    def of(cls, target: Outcomes) -> "RiskSets":
        order = np.lexsort((~target.events, target.y))
        events, tied = target.events[order], np.zeros(len(order), np.int64)
        times = target.y[order]
        firsts = np.searchsorted(times, times[events])
        np.add.at(tied, firsts, 1)
        competing = target.ended[order] & ~events
        if not competing.any():
            return RiskSets(order, events, tied)
        followed = censoring_curve(target.y, target.ended).just_before(times)
        return SubdistributionSets(order, events, tied, followed, competing / followed)

    def only(self, counted: Bools) -> Self:
        """With the events of these rows alone, which must not split a tie."""
        return replace(self, events=self.events & counted, tied=self.tied * counted)

    @cached_property
    def firsts(self) -> Ints:
        """The place of the first event at each event time."""
        return np.flatnonzero(self.tied)

    @property
    def last_at_each_time(self) -> Ints:
        """Counting events alone, the place of the last one at each event time."""
        return np.cumsum(self.tied[self.firsts]) - 1

    def sums(self, values: Floats) -> Floats:
        """Efron's sums of `values`, (..., rows), one for each event: (..., events).

        Each is over the rows at risk, less a rising share of those whose event is at the same time.
        """
        starts, ends, gone = self._ties
        later = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        later[..., -2::-1] = np.cumsum(values[..., ::-1], axis=-1)
        sums: Floats = (1 - gone) * later[..., starts] + gone * later[..., ends]
        return sums

    def received(self, values: Floats) -> Floats:
        """The transpose of `sums`: for each row, its total of the events' `values`, (events,)."""
        starts, ends, gone = self._ties
        places, shares = np.append(starts, ends), np.append((1 - gone) * values, gone * values)
        return np.cumsum(np.bincount(places, shares, len(self.order) + 1)[:-1], dtype=np.float64)

    @cached_property
    def _ties(self) -> tuple[Ints, Ints, Floats]:
        """For each event, where the events at its time start and end, and the share before it."""
        counts = self.tied[self.firsts]
        starts, tied = np.repeat(self.firsts, counts), np.repeat(counts, counts)
        return starts, starts + tied, (np.flatnonzero(self.events) - starts) / tied

    def at(self, risks: Floats) -> "Likelihood":
        """The likelihood of these risks, which are in `order`."""
        terms = np.empty((TERMS, len(risks)))
        return Likelihood(self, partial_likelihood(risks, self.tied, terms), terms)


@dataclass(frozen=True)
class SubdistributionSets(RiskSets):
    """A row stays at risk after a competing event, weighed by its chance of still being followed.

    followed: the chance of being followed up to each row's time.
    staying: 1 over that for a row with a competing event, and else 0.
    """

    followed: Floats
    staying: Floats

    def sums(self, values: Floats) -> Floats:
        earlier = np.cumsum(values * self.staying, axis=-1)[..., self.events]
        return super().sums(values) + earlier * self.followed[self.events]

    def received(self, values: Floats) -> Floats:
        by_row = np.zeros(len(self.order))
        by_row[self.events] = values * self.followed[self.events]
        return super().received(values) + self.staying * np.cumsum(by_row[::-1])[::-1]

    def at(self, risks: Floats) -> "Likelihood":
        risks = np.maximum(risks - risks.max(), -_WIDEST_SPREAD)
        weights = np.exp(risks)
        totals, terms = self.sums(weights), np.empty((TERMS, len(risks)))
        terms[WEIGHT], terms[INVERSE, self.events] = weights, 1 / totals
        terms[EXPECTED] = weights * self.received(1 / totals)
        value = float(risks[self.events].sum() - np.log(totals).sum())
        return _SubdistributionLikelihood(self, value, terms)


@dataclass(frozen=True)
class Likelihood:
    """The log partial likelihood at some risks, and its derivatives. Rows are in `sets.order`."""

    sets: RiskSets
    value: float
    terms: Floats

    @property
    def expected(self) -> Floats:
        """The events expected of each row."""
        expected: Floats = self.terms[EXPECTED]
        return expected

    @cached_property
    def residuals(self) -> Floats:
        """Events less those expected. The gradient in the slopes is `residuals @ X`."""
        return self.sets.events - self.expected

    @property
    def martingale_residuals(self) -> Floats:
        """`residuals` in the target's own order of rows. An early event has a high one."""
        return self.residuals[np.argsort(self.sets.order)]

    def means(self, X: Floats) -> Floats:
        """For each event, the columns' means over its risk set: (events, columns)."""
        means = np.empty((np.count_nonzero(self.sets.events), X.shape[1]))
        risk_set_means(np.ascontiguousarray(X), self.sets.tied, self.terms, means)
        return means

    def information(self, X: Floats) -> Floats:
        """Minus the second derivatives in the slopes: (columns, columns)."""
        weighted, means = X * np.sqrt(self.expected)[:, None], self.means(X)
        information: Floats = weighted.T @ weighted
        information -= means.T @ means
        return information


class _SubdistributionLikelihood(Likelihood):
    def means(self, X: Floats) -> Floats:
        sums = self.sets.sums(X.T * self.terms[WEIGHT])
        return np.ascontiguousarray((sums * self.terms[INVERSE, self.sets.events]).T)
