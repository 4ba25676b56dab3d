"""What features cost to measure, and which of them a budget can pay for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.feature_info import FeatureInfo

# So that a budget of 0.3 pays for 0.1 and 0.2.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Prices:
    """Each feature's bundle, and each bundle's cost. A feature without a bundle is one by itself.

    bundle: for each feature, an index into `costs`.
    costs: NaN where none was given.
    """

    bundle: Ints
    costs: Floats

    @classmethod
    def of(cls, info: FeatureInfo) -> Self | None:
        """None if no feature has a cost."""
        if all(cost is None for cost in info.cost):
            return None
        codes: dict[str | int, int] = {}
        names = info.bundle or (None,) * len(info.cost)
        bundle = np.array([codes.setdefault(name or j, len(codes)) for j, name in enumerate(names)])
        costs = np.empty(len(codes))
        costs[bundle] = np.array(info.cost, float)
        return cls(bundle, costs)

    @property
    def unpriced(self) -> Ints:
        return np.flatnonzero(np.isnan(self.costs[self.bundle]))

    def total(self, features: Ints | slice = slice(None)) -> float:
        """What these features cost together; NaN if one of them has no cost."""
        return float(f"{self.costs[np.unique(self.bundle[features])].sum():.13g}")

    def take(self, features: Ints) -> Self:
        used, bundle = np.unique(self.bundle[features], return_inverse=True)
        return type(self)(bundle, self.costs[used])

    def within(self, budget: float, keep: Ints) -> "Purse":
        """What is left of a budget, and still to pay for, once the kept features are paid."""
        costs = self.costs.copy()
        costs[self.bundle[keep]] = 0.0
        return Purse(replace(self, costs=costs), budget * (1 + _ROUNDING) - self.total(keep))


@dataclass(frozen=True)
class Purse:
    """The money that a selector may spend, and the prices that it meets."""

    prices: Prices
    money: float

    @cached_property
    def affordable(self) -> Bools:
        """For each feature, whether the money would pay for it alone."""
        return self.prices.costs[self.prices.bundle] <= self.money

    @property
    def most_features(self) -> int:
        """No affordable panel is larger. It is what a part of a bundle, if sold, would allow."""
        costs, members = self.prices.costs, np.bincount(self.prices.bundle)
        each = np.sort((costs / members)[self.prices.bundle][self.affordable])
        most = int((np.cumsum(each) <= self.money * (1 + 1e-9)).sum())
        return most if costs.sum() <= self.money else min(most, len(self.prices.bundle) - 1)

    def take(self, features: Ints) -> Self:
        return replace(self, prices=self.prices.take(features))

    def paid_for(self, features: Ints) -> Ints:
        """The features in their order, passing over each that the money left does not cover."""
        owed, left, paid = self.prices.costs.copy(), self.money, []
        for feature, bundle in zip(features, self.prices.bundle[features].tolist(), strict=True):
            if owed[bundle] <= left:
                left, owed[bundle] = left - owed[bundle], 0.0
                paid.append(feature)
        return np.array(paid, np.int64)

    def promise(self, scores: Floats) -> Floats:
        """A merit for a shortlist: above 0 for each affordable feature, and 0 for the others.

        A feature's place is the best of three: by score, by score for cost, and with the bundles
        taking turns. So neither the dear features nor one large bundle can fill the list.
        """
        bundle, scores = self.prices.bundle, np.where(self.affordable, scores, -1.0)
        price = self.prices.costs[bundle] + 1e-3 * (self.money or 1.0)
        by_bundle = np.lexsort((-scores, bundle))
        turn = np.argsort(by_bundle) - np.searchsorted(bundle[by_bundle], bundle)
        orders = (
            np.argsort(-scores, kind="stable"),
            np.argsort(-scores / price, kind="stable"),
            np.lexsort((-scores, turn, ~self.affordable)),
        )
        place = np.min([np.argsort(order) for order in orders], axis=0)
        return np.where(self.affordable, 1 / (1 + place), 0.0)
