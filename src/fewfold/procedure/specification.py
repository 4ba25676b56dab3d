"""What the procedure may try, and how it chooses."""

from dataclasses import dataclass, field

from fewfold.learners.base import Learner
from fewfold.metrics import Metric
from fewfold.procedure.scale import Scale
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures, KeptOnly


@dataclass(frozen=True)
class Contender:
    """A selector with a learner, and the subset sizes to choose among, ascending."""

    selector: Selector
    learner: Learner
    sizes: tuple[int, ...]

    @property
    def name(self) -> str:
        return f"{self.selector.name} + {self.learner.name}"

    @property
    def role(self) -> str:
        """ "baseline" (the empty subset, or the kept features), "all", or "selection"."""
        if isinstance(self.selector, KeptOnly):
            return "baseline"
        return "all" if isinstance(self.selector, AllFeatures) else "selection"


@dataclass(frozen=True)
class Specification:
    """contenders: simplest first. A contender larger than `max_features` is scored but cannot win.

    slack: how many standard errors of inner loss a smaller subset may give up and still win.
    scale: what was adapted to the table's shape.
    """

    contenders: tuple[Contender, ...]
    metric: Metric
    max_features: int
    slack: float = 1.0
    inner_folds: int = 5
    inner_repeats: int = 1
    scale: Scale = field(default_factory=Scale)
