"""What the procedure may try, and how it chooses."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from fewfold.data.preprocessing.fitting import Impute
from fewfold.learners.base import Learner
from fewfold.metrics import Metric
from fewfold.procedure.budget import Budget
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures, KeptOnly

# The empty subset or the kept features alone; a selector's subsets; all features.
Role: TypeAlias = Literal["baseline", "selection", "all"]
SizeRule: TypeAlias = Literal["frugal", "one-se", "best"]

# A list that can still be read, and measured in a clinic.
PANEL = 20


@dataclass(frozen=True)
class Contender:
    """A selector with a learner, and the subset sizes to choose among, ascending.

    distinct: whether its subsets pass over the near-copies of better features.
    """

    selector: Selector
    learner: Learner
    sizes: tuple[int, ...]
    distinct: bool = False

    @property
    def name(self) -> str:
        return f"{self.selector.name} + {self.learner.name}"

    @property
    def role(self) -> Role:
        if isinstance(self.selector, KeptOnly):
            return "baseline"
        return "all" if isinstance(self.selector, AllFeatures) else "selection"


class Constraint(NamedTuple):
    """What the procedure is held to: a number of features, a contender's index, both or neither."""

    size: int | None = None
    contender: int | None = None


@dataclass(frozen=True)
class Specification:
    """All that defines the procedure.

    contenders: baselines, those that select, and those on all features; each group in the order
        that breaks ties. One that is larger than `max_features` is scored but cannot win.

    budget: what was adapted to the table's shape.
    constraint: it binds the last choice only. The inner folds run as they would without it, so
        one study holds the answer under every constraint.
    may_log: whether each training set settles `log_target` for itself.
    max_cost: the user's --budget. It shapes every path, so it is no constraint. `max_features` is
        then no more than it can pay for.
    """

    contenders: tuple[Contender, ...]
    metric: Metric
    max_features: int
    size_rule: SizeRule
    budget: Budget
    constraint: Constraint = field(default_factory=Constraint)
    impute: Impute = "median"
    log_target: bool = False
    may_log: bool = False
    max_cost: float | None = None

    @property
    def largest_panel(self) -> int:
        """The most features that the rule `frugal` takes unless more are clearly better."""
        return PANEL + max((c.sizes[0] for c in self.contenders if c.role == "baseline"), default=0)

    @property
    def sizes(self) -> list[int]:
        """Every number of features that some contender tries, ascending."""
        return sorted({size for contender in self.contenders for size in contender.sizes})

    def may_win(self, at: int) -> bool:
        (size, only), sizes = self.constraint, self.contenders[at].sizes
        return sizes[-1] <= self.max_features and size in (None, *sizes) and only in (None, at)

    def on_leaderboard(self, at: int) -> Constraint:
        """The constraint that shows a contender: the required size if it has that, else its own."""
        size = self.constraint.size
        return Constraint(size if size in self.contenders[at].sizes else None, at)

    def by_role(self, among: Iterable[int]) -> dict[Role, list[int]]:
        roles: dict[Role, list[int]] = {}
        for at in sorted(among):
            roles.setdefault(self.contenders[at].role, []).append(at)
        return roles
