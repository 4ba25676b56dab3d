"""For each kind of outcome, the link from a learner's scores to predictions."""

from fewfold.data.target import Target
from fewfold.procedure.links.base import LinkFitter
from fewfold.procedure.links.classes import ClassFitter
from fewfold.procedure.links.counts import RateFitter
from fewfold.procedure.links.numbers import NumberFitter
from fewfold.procedure.links.survival import HazardFitter

LINKS: dict[str, type[LinkFitter]] = {
    "classification": ClassFitter,
    "regression": NumberFitter,
    "count": RateFitter,
    "survival": HazardFitter,
}


def as_fitted(target: Target, logged: bool = False) -> Target:
    """Training rows' target as learners see it. `logged` is --log-target."""
    return LINKS[target.kind.name].as_fitted(target, logged)
