"""Classes too small to learn from or to test on."""

from fewfold.data.notice import Notice
from fewfold.data.task import Task
from fewfold.errors import counted, listed

_FEWEST = 5
_LOPSIDED = 0.8


def class_notices(task: Task) -> list[Notice]:
    target, notices = task.target, []
    if target.regression:
        return []
    unit = "row" if task.groups is None else "group"
    sizes = (target.counts if task.groups is None else target.unit_counts).tolist()
    rare = sorted((size, k) for k, size in enumerate(sizes) if size < _FEWEST)
    if rare:
        named = listed([f'"{task.classes[k]}" ({counted(size, unit)})' for size, k in rare], 6)
        lone = (
            f" A class of one {unit} is never in training when it is tested, so is always missed."
        )
        message = (
            f"{counted(len(rare), 'class is', 'classes are')} very rare: {named}. How well "
            "a model finds so rare a class (its recall, precision or AUC) cannot be estimated."
            f"{lone * (rare[0][0] == 1)} Merge such classes with others, or leave their rows out."
        )
        notices.append(Notice("rare-class", message, severity="note"))
    share = target.totals.max() / len(target)
    if share >= _LOPSIDED:
        whole = "rows" if target.weights is None else "weight"
        message = (
            f'the class "{task.classes[target.totals.argmax()]}" has {share:.0%} of the {whole}, '
            "so always guessing it has that accuracy. Judge by balanced_accuracy or roc_auc "
            "instead."
        )
        notices.append(Notice("imbalance", message, severity="note"))
    return notices
