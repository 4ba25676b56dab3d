"""Say in words which way a ranked feature goes with the target."""

from collections.abc import Sequence

from fewfold.arrays import Ints
from fewfold.data.task import Task
from fewfold.kernels.columns import MISSING_LEVEL
from fewfold.procedure.training import TrainingSet
from fewfold.selection.filters.trends import trends


def directions_in_words(
    task: Task, training: TrainingSet, features: Ints, signs: Sequence[float]
) -> list[str]:
    """Such as `higher in tumour` or `G rarer in EI`; nothing for a sign of 0 or NaN."""
    found, words = trends(training.data), []
    for feature, place, sign in zip(features, training.places(features), signs, strict=True):
        if sign not in (1, -1):
            words.append("")
            continue
        level = None
        if (levels := task.table.schema.levels.get(feature)) is not None:
            code = training.encoder.level[found.columns[place]]
            level = "(blank)" if code == MISSING_LEVEL else levels[int(code)]
        if task.target.regression:
            words.append(_with_number(task.target_name, level, sign > 0))
        else:
            words.append(_with_class(task, found.classes[place], level, sign > 0))
    return words


def _with_number(target: str, level: str | None, up: bool) -> str:
    if level is None:
        return f"{'rises' if up else 'falls'} with {target}"
    return f"{target} {'higher' if up else 'lower'} with {level}"


def _with_class(task: Task, code: int, level: str | None, up: bool) -> str:
    label = task.classes[code]
    where = f"in {label}" if isinstance(label, str) else f"in class {label}"
    if level is None:
        return f"{'higher' if up else 'lower'} {where}"
    return f"{level} {'commoner' if up else 'rarer'} {where}"
