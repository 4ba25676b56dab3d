"""The options that say what a study tries and how it is assessed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from fewfold.errors import InputError, unknown
from fewfold.options.files import as_option

OPERATING_POINTS = ("specificity", "sensitivity", "threshold")
# Of several, the first here gives the headline: each flatters less than the next.
ASSESSMENTS = ("cv", "632plus", "632", "none")


@dataclass(frozen=True)
class Searching:
    """What the procedure may try, and how it chooses."""

    select: Sequence[str] = ()
    learn: Sequence[Any] = ()
    max_features: int | None = None
    size_rule: str = "frugal"
    metric: str | None = None
    effort: str = "standard"
    step: float | None = None
    impute: str = "median"
    log_target: bool = False
    size: int | None = None
    specificity: float | None = None
    sensitivity: float | None = None
    threshold: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if (most := self.budget) is not None:
            if isinstance(most, bool) or not (isinstance(most, Real) and 0 <= most < math.inf):
                raise InputError(f"--budget must be a number, 0 or more; got {most!r}.")
            object.__setattr__(self, "budget", float(most))
        given = [name for name in OPERATING_POINTS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(
                f"--{given[0]} and --{given[1]} both set the decision threshold. Pass only one."
            )
        for name in given:
            object.__setattr__(self, name, probability(name, getattr(self, name)))


@dataclass(frozen=True)
class Assessing:
    """How the procedure's performance is estimated.

    assess: one method, or several with commas between them. A list is taken too.
    """

    assess: str = "cv"
    repeats: int | None = None
    replicates: int = 200
    test: Any = None
    permutations: int = 0
    test_where: Sequence[str] = ()
    prevalence: float | None = None
    adjust: Sequence[str] = ()
    fdr: float | None = None
    test_join: Any = None
    test_labels: Any = None

    def __post_init__(self) -> None:
        for name in ("test_join", "test_labels"):
            object.__setattr__(self, name, as_option(getattr(self, name)))
            if self.test is None and getattr(self, name) is not None:
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} adds to the table of --test. Pass that too.")
        given = self.assess if isinstance(self.assess, list | tuple) else [self.assess]
        names = {name.strip() for item in given for name in str(item).split(",")}
        for name in sorted(names - {*ASSESSMENTS}) if names else [""]:
            raise unknown("assessment", name, ASSESSMENTS)
        if "none" in names and len(names) > 1:
            raise InputError("--assess none makes no estimate, so it goes with no other method.")
        object.__setattr__(self, "assess", ",".join(sorted(names, key=ASSESSMENTS.index)))
        for name in ("prevalence", "fdr"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, probability(name, getattr(self, name)))

    @property
    def headline(self) -> str:
        """The method that gives the study's estimate."""
        return self.assess.partition(",")[0]

    @property
    def bootstraps(self) -> bool:
        return "632" in self.assess


def probability(name: str, value: Any) -> float:
    number = float(value) if isinstance(value, Real) else 0.0
    if not 0 < number < 1:
        hint = f" For {number:g}%, write {number / 100:g}." * (
            1 < number < 100 or (number, name) == (1, "fdr")
        )
        raise InputError(f"--{name} must be above 0 and below 1; got {value!r}.{hint}")
    return number
