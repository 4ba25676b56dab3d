"""The contenders that a study tries unless told otherwise. docs/benchmarks.md has their record.

They were picked by measurement, and go by a table's shape alone. None holds a training row. They
are in the order of how easily a model is read, which settles near ties.
"""

import math
from dataclasses import dataclass, replace

from fewfold.data.task import Task
from fewfold.learners import LEARNERS
from fewfold.learners.averaging import Averaging, LongAveraging
from fewfold.learners.base import Learner
from fewfold.learners.trees.bagging import Forest
from fewfold.procedure.budget import FEW_ROWS, ORDINARY_ROWS, svm_fits
from fewfold.selection import SELECTORS
from fewfold.selection.base import Selector
from fewfold.selection.importance.measures import Impurity
from fewfold.selection.importance.ranking import Importance
from fewfold.selection.svm_rfe import SvmRfe

# Only the linear model is tried on more features than this: the others gain little and pay dearly.
MOST_BENT = 50
BENDING = ("additive", "averaging")
# With fewer rows than this, and than features, trees rank no better than forward selection.
_ROWS_FOR_TREES = 150
# Beyond this, `svm` reads all features, since the other linear learners need a copy of the table.
_COPIED_CELLS = 50_000_000
# On more rows a forest is too slow, and too large to ship, wherever boosting can take its place.
_FOREST_ROWS = 3_000


@dataclass(frozen=True)
class Defaults:
    """What is tried for one kind of outcome: a linear model, an additive one and their mixture.

    filter: the selector that scores each feature by itself.
    by_trees: a selector that sees curves and interactions.
    thorough: further pairs of a selector and a learner, for that effort.
    boosted_from: boosting is worth its time on more rows than these, for each output.
    """

    filter: str = "anova"
    by_trees: str | None = None
    thorough: tuple[tuple[str, str], ...] = ()
    boosted_from: int = FEW_ROWS

    def pairs(self, task: Task, effort: str) -> list[tuple[str, str]]:
        """The names of each contender's selector and learner."""
        rows, features, kind = task.table.n_rows, task.table.n_features, task.target.kind
        linear, needed = kind.linear_learner, min(features, _ROWS_FOR_TREES)
        quick, long = effort == "quick", is_long(task)
        if quick and not long:
            needed = features  # On a wider table, a forest's ranking would take most of the time.
        pairs = [("forward-ridge", linear)]
        if effort == "thorough":
            pairs += [(self.filter, linear), *self.thorough]
        selectors, by_trees = ["forward-ridge"], "boosting" if long else self.by_trees
        if by_trees and (rows >= needed or effort == "thorough"):
            selectors = [by_trees] if quick else [*selectors, by_trees]
        bent = [(selector, learner) for learner in BENDING for selector in selectors]
        unselected: tuple[str, ...] = BENDING * (features <= MOST_BENT)
        if quick and long:
            unselected = unselected[-1:]
        whole = "svm" if rows * features > _COPIED_CELLS and svm_fits(task) else linear
        pairs += bent + [("none", name) for name in (whole, *unselected)]
        return [(s, learner) for s, learner in pairs if kind in LEARNERS[learner].kinds]

    def learners(self, task: Task, effort: str) -> list[str]:
        """The learners' names, for a user who names only selectors."""
        kind = task.target.kind
        others = ["svm"] * (kind in LEARNERS["svm"].kinds) + ["averaging"] * (effort != "quick")
        return [kind.linear_learner, *others]


DEFAULTS = {
    "classification": Defaults(by_trees="forest", thorough=(("svm-rfe", "svm"),)),
    "regression": Defaults(by_trees="forest", thorough=(("svm-rfe", "svm"),)),
    "count": Defaults(by_trees="boosting"),
    "survival": Defaults("cox-score", "survival-forest", (("cox-lasso", "cox"),), _FOREST_ROWS),
}


def defaults_for(task: Task) -> Defaults:
    return DEFAULTS[task.target.kind.name]


def default_pairs(task: Task, effort: str) -> list[tuple[Selector, Learner]]:
    selectors = SELECTORS | {"svm-rfe": _elimination(task.table.n_rows)}
    names = defaults_for(task).pairs(task, effort)
    return [(selectors[selector], LEARNERS[learner]) for selector, learner in names]


def sized_for(task: Task, selector: Selector) -> Selector:
    """The selector `forest`, with no more trees, and no wider draws, than this shape needs.

    A tree makes more splits on more rows, and a ranking needs some splits for every feature.
    """
    if not (isinstance(selector, Importance) and selector.name == "forest"):
        return selector
    rows, features = task.table.n_rows, task.table.n_features
    trees = 100 * min(math.ceil(8 * features / rows), 5)
    return replace(selector, measure=Impurity(Forest(members=trees, widest=3)))


def is_long(task: Task) -> bool:
    """Whether boosting takes the forest's place, as a ranking and in `averaging`."""
    many = task.table.n_rows > _FOREST_ROWS or _rows_an_output(task) > ORDINARY_ROWS
    return many and _is_boosted(task)


def learner_for(task: Task, learner: Learner) -> Learner:
    """The learner for this table: on many rows, `averaging` takes in boosting."""
    if learner != Averaging():
        return learner
    return LongAveraging() if is_long(task) else Averaging(_is_boosted(task))


def _is_boosted(task: Task) -> bool:
    able = task.target.kind in LEARNERS["boosting"].kinds
    return able and _rows_an_output(task) > defaults_for(task).boosted_from


def _rows_an_output(task: Task) -> float:
    """Boosting grows trees for every class, so with several it takes more rows to be worth it."""
    return task.table.n_rows / (task.target.n_classes if task.target.n_classes > 2 else 1)


def _elimination(rows: int) -> SvmRfe:
    """SVM-RFE for so many rows. On many, the large costs take most of the time and seldom win."""
    if rows <= FEW_ROWS:
        return SvmRfe()
    mild = SvmRfe(costs=(0.001, 0.01, 0.1, 1.0))
    return mild if rows <= ORDINARY_ROWS else replace(mild, step=0.3)
