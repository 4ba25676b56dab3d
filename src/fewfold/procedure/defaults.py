"""The contenders that a study tries unless told otherwise. docs/benchmarks.md has their record.

They were picked by measurement, and go by a table's shape alone. Their order breaks ties.
"""

import math
from dataclasses import dataclass, replace

from fewfold.data.task import Task
from fewfold.learners import LEARNERS
from fewfold.learners.averaging import BOOSTED, Averaging
from fewfold.learners.base import Learner
from fewfold.learners.trees.bagging import Forest
from fewfold.procedure.budget import FEW_ROWS, LONG_ROWS, ORDINARY_ROWS, WIDE_FEATURES
from fewfold.procedure.specification import SizeRule
from fewfold.selection import SELECTORS
from fewfold.selection.base import Selector
from fewfold.selection.importance.measures import Impurity
from fewfold.selection.importance.ranking import Importance
from fewfold.selection.svm_rfe import SvmRfe

_WIDE_ON_MANY_ROWS = 100
_KERNEL_ROWS = 2_500

# These gain nothing from larger subsets, or pay dearly for them.
LARGEST_SIZES = {"averaging": 32, "knn": 32, "survival-forest": 32}


@dataclass(frozen=True)
class Defaults:
    """What is tried for one kind of outcome: here, its linear model after a filter and alone.

    filter: the selector that scores each feature by itself.
    """

    filter: str = "anova"

    def pairs(self, task: Task, effort: str) -> list[tuple[str, str]]:
        """The names of each contender's selector and learner."""
        linear = task.target.kind.linear_learner
        return [(self.filter, linear), ("none", linear)]

    def learners(self, task: Task, effort: str) -> list[str]:
        """The learners' names, for a user who names only selectors."""
        return [task.target.kind.linear_learner]

    def size_rule(self, rule: SizeRule) -> SizeRule:
        return rule


@dataclass(frozen=True)
class _ClassesOrNumbers(Defaults):
    """The default contenders for classification and regression.

    after_forest: the learners that follow the selector `forest` unless the table is long.
    """

    after_forest: tuple[str, ...] = ()

    def pairs(self, task: Task, effort: str) -> list[tuple[str, str]]:
        rows, linear = task.table.n_rows, task.target.kind.linear_learner
        pairs = [("forward-ridge", linear), ("forward-ridge", "averaging")]
        # On a tall table, the other linear learners would need a second copy of it.
        whole = ("none", linear if rows <= LONG_ROWS else "svm")
        if effort == "quick":
            return [*pairs, whole]
        pairs.append(("forest", "averaging"))
        if rows <= LONG_ROWS:
            pairs += [("forest", learner) for learner in self.after_forest]
        if effort == "thorough":
            pairs += [(self.filter, linear), ("svm-rfe", "svm")]
        return [*pairs, whole] + [("none", "averaging")] * _is_narrow(task)

    def learners(self, task: Task, effort: str) -> list[str]:
        return [*super().learners(task, effort), "svm", *[_trees(task)] * (effort != "quick")]


class _Counts(Defaults):
    def pairs(self, task: Task, effort: str) -> list[tuple[str, str]]:
        return [("forward-ridge", "poisson"), ("forward-ridge", "additive"), ("none", "poisson")]


class _Survival(Defaults):
    def pairs(self, task: Task, effort: str) -> list[tuple[str, str]]:
        forests = effort != "quick" and task.table.n_rows <= LONG_ROWS
        thorough = forests and effort == "thorough"
        wanted = {
            ("cox-score", "cox"): True,
            ("cox-lasso", "cox"): effort == "thorough",
            ("survival-forest", "cox"): thorough,
            ("cox-score", "survival-forest"): forests,
            ("none", "cox"): True,
            ("none", "survival-forest"): thorough or (forests and _is_narrow(task)),
        }
        return [pair for pair, tried in wanted.items() if tried]

    def size_rule(self, rule: SizeRule) -> SizeRule:
        # A censored loss varies mostly with who had the event, so its error dwarfs any gain.
        return rule._replace(proof=0.0)


DEFAULTS: dict[str, Defaults] = {
    "classification": _ClassesOrNumbers(after_forest=("knn",)),
    "regression": _ClassesOrNumbers(),
    "count": _Counts(),
    "survival": _Survival("cox-score"),
}


def defaults_for(task: Task) -> Defaults:
    return DEFAULTS[task.target.kind.name]


def default_pairs(task: Task, effort: str) -> list[tuple[Selector, Learner]]:
    selectors = SELECTORS | {"svm-rfe": _elimination(task.table.n_rows)}
    names = defaults_for(task).pairs(task, effort)
    return [(selectors[selector], LEARNERS[learner]) for selector, learner in names]


def _is_narrow(task: Task) -> bool:
    few_rows = task.table.n_rows <= ORDINARY_ROWS
    return task.table.n_features <= (WIDE_FEATURES if few_rows else _WIDE_ON_MANY_ROWS)


def sized_for(task: Task, selector: Selector) -> Selector:
    """The selector `forest`, with no more trees, and no wider draws, than this shape needs.

    A tree makes more splits on more rows, and a ranking needs some splits for every feature.
    """
    if not (isinstance(selector, Importance) and selector.name == "forest"):
        return selector
    rows, features = task.table.n_rows, task.table.n_features
    trees = 100 * min(math.ceil(8 * features / rows), 5)
    return replace(selector, measure=Impurity(Forest(members=trees, widest=3)))


def learner_for(task: Task, learner: Learner) -> Learner:
    """The learner for this table: on many rows, `averaging` swaps its kernel SVM for boosting.

    Boosting grows trees for every class, so with several the kernel stays the quicker for longer.
    """
    most = _KERNEL_ROWS if task.target.n_classes > 2 else ORDINARY_ROWS
    return Averaging(BOOSTED) if learner == Averaging() and task.table.n_rows > most else learner


def _elimination(rows: int) -> SvmRfe:
    """SVM-RFE for so many rows. On many, the large costs take most of the time and seldom win."""
    if rows <= FEW_ROWS:
        return SvmRfe()
    mild = SvmRfe(costs=(0.001, 0.01, 0.1, 1.0))
    return mild if rows <= ORDINARY_ROWS else replace(mild, step=0.3)


def _trees(task: Task) -> str:
    return "forest" if task.table.n_rows <= LONG_ROWS else "boosting"
