"""Methods that a table is too large for, or whose weights they cannot take.

Each is refused, or run within a limit that is stated.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from fewfold.data.notice import Notice
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.learners import LEARNERS
from fewfold.learners.base import Learner
from fewfold.metrics import METRICS, Metric
from fewfold.procedure.budget import Budget, note, svm_fits
from fewfold.procedure.defaults import defaults_for
from fewfold.procedure.specification import Contender
from fewfold.selection import SELECTORS
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures

_Method: TypeAlias = Selector | Learner | Metric


def refuse_unaffordable(
    task: Task, budget: Budget, pairs: Sequence[tuple[Selector, Learner]]
) -> None:
    rows, features = task.table.n_rows, task.table.n_features
    remedy = defaults_for(task).filter + ", or pass --learn svm" * svm_fits(task)
    selecting = any(selector != AllFeatures() for selector, _ in pairs)
    for _, learner in pairs:
        if rows > (most := learner.most_rows or rows):
            raise InputError(
                f'the learner "{learner.name}" takes time that grows with the square of the rows, '
                f"so it is limited to {most:,}; the table has {rows:,}. "
                "Pass --learn boosting or --learn forest, or study a sample of the rows."
            )
        if budget.width is not None and not selecting and learner.name != "svm":
            raise InputError(
                f"a table of {rows:,} rows and {features:,} features is too large for the learner "
                f'"{learner.name}" without selection. Add a selector, as in --select {remedy}.'
            )


def refuse_unweighted(
    target: Target, metric: Metric, pairs: Sequence[tuple[Selector, Learner]]
) -> None:
    """Under sampling weights, refuse any method that does not declare that it takes them."""
    if target.weights is None:
        return
    kind, selectors, learners = target.kind, SELECTORS.values(), LEARNERS.values()
    families: dict[str, tuple[Iterable[_Method], Iterable[_Method]]] = {
        "selector": ([s for s, _ in pairs], [s for s in selectors if kind in s.kinds]),
        "learner": ([one for _, one in pairs], [one for one in learners if kind in one.kinds]),
        "metric": ([metric], [one for one in METRICS.values() if one.kind == kind]),
    }
    for family, (used, fitting) in families.items():
        if refused := [one.name for one in used if not one.takes_weights]:
            raise InputError(
                f'the {family} "{refused[0]}" cannot take the weights of --weights. These can: '
                f"{', '.join(one.name for one in fitting if one.takes_weights)}."
            )


def limit_notices(
    task: Task, budget: Budget, contenders: Sequence[Contender]
) -> tuple[Notice, ...]:
    """What was cut for each selector in use, beyond what was cut for all."""
    largest = {c.selector.name: c.sizes[-1] for c in contenders if c.role == "selection"}
    cuts = (n for name in largest for n in _cuts(task, budget, name, largest[name]))
    return (*cuts, *(_stand_in(c) for c in contenders if c.selector.wraps and c.learner.raw))


def _stand_in(contender: Contender) -> Notice:
    selector = contender.selector.name
    return note(
        "stand-in-learner",
        f'the selector "{selector}" cannot search raw columns, so it chose features for '
        f"{contender.learner.name} with {'a forest' if selector == 'rfe' else 'ridge'}.",
    )


def _cuts(task: Task, budget: Budget, selector: str, largest: int) -> Iterator[Notice]:
    features = task.table.n_features
    width = max(budget.widths.get(selector, features), largest - len(task.keep))
    if width < (budget.width or features - len(task.keep)):
        yield note(
            "screened",
            f'the selector "{selector}" chose among the {width:,} of {features:,} features with '
            "the highest F statistic, found afresh in every training set.",
        )
    if selector in budget.row_caps:
        yield note(
            "subsampled",
            f'the selector "{selector}" saw at most about {budget.row_caps[selector]:,} rows of '
            "each training set, drawn at random.",
        )
