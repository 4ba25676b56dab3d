"""Which class counts as positive."""

import re
from collections.abc import Sequence
from typing import Any

from fewfold.arrays import Array
from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy
from fewfold.errors import unknown

# The metrics that depend on which class is positive.
ONE_SIDED = ("f1", "precision", "recall", "specificity", "average_precision")
_POSITIVE = re.compile(
    r"\+|true|yes|pos(itive)?|cases?|patients?|ill|sick|diseased?|affected|infected|abnormal|"
    r"unhealthy|tumou?rs?|cancer(ous)?|carcinoma|malignant|present|presence|detected|event|dead|"
    r"died|death|deceased|relapsed?|recurrence|fraud|spam"
)
_NEGATIVE = re.compile(
    r"-|false|no|none|neg(ative)?|controls?|ctrl|healthy|well|normal|benign|unaffected|"
    r"uninfected|absent|absence|undetected|alive|living|censored"
)
_NUMBERS = {"1": 1, "1.0": 1, "+1": 1, "0": -1, "0.0": -1, "-1": -1, "-1.0": -1}
_CODED = re.compile(r"([01]) ?[:=] ?(.+)")  # As in "1:DECEASED".
_DENIALS = ("non{}", "not{}", "no{}", "without{}", "{}free")


def positive_class(classes: Sequence[Any], counts: Array, wanted: Any = None) -> int:
    """The code of `wanted`; by default the one that two labels point to, else the rarest."""
    texts = [str(label) for label in classes]
    if wanted is None:
        named = named_condition(texts)
        return len(texts) - 1 - int(counts[::-1].argmin()) if named is None else named
    if str(wanted) in texts:
        return texts.index(str(wanted))
    if wanted in classes:
        return classes.index(wanted)
    raise unknown("class", wanted, texts)


def named_condition(labels: Sequence[str]) -> int | None:
    """Which of two labels plainly names the condition, such as 1, yes or dead; None if neither."""
    lean = _polarity(*labels) - _polarity(*labels[::-1]) if len(labels) == 2 else 0
    return int(lean < 0) if lean else None


def positive_notices(classes: Sequence[Any], wanted: Any) -> list[Notice]:
    """Say so if a positive class was named for a target that has none."""
    if wanted is None or len(classes) == 2:
        return []
    has = f"{len(classes)} classes" if classes else "amounts"
    message = (
        f'"{wanted}" was named as the positive class, which is ignored: the target has {has}, '
        "not two classes. To tell it from all the rest, pass --one-vs-rest."
    )
    return [Notice("positive-ignored", message, severity="note")]


def positive_stops(classes: Sequence[Any], wanted: Any, needing: str | None) -> list[Notice]:
    """A stop if the option `needing` depends on the positive class, which nothing settles."""
    labels = list(map(str, classes))
    if needing is None or wanted is not None or len(labels) != 2:
        return []
    if named_condition(labels) is not None:
        return []
    message = (
        f'{needing} depends on which class is positive, and the labels "{labels[0]}" and '
        f'"{labels[1]}" do not say.'
    )
    remedies = (Remedy(f'"{one}" is the class to detect', ("--positive", one)) for one in labels)
    return [stop("positive-class", message, (), *remedies)]


def _polarity(label: str, other: str) -> int:
    """1 if `label`, beside `other`, plainly names the condition; -1 if its absence; else 0."""
    if label in _NUMBERS:
        return _NUMBERS[label]
    if (coded := _CODED.fullmatch(label)) and (beside := _CODED.fullmatch(other)):
        # Words that contradict their number settle nothing.
        said = _polarity(coded[2], beside[2])
        return 0 if said * _NUMBERS[coded[1]] < 0 else _NUMBERS[coded[1]]
    words, others = _words(label), _words(other)
    if (words, others) == (["y"], ["n"]):
        return 1
    if "".join(words) in (denial.format("".join(others)) for denial in _DENIALS):
        # It outweighs the other label: "not healthy" is the condition, and "not ill" is not.
        return 2 if _sign(others) < 0 else -2
    return _sign([word for word in words if word not in others])


def _words(label: str) -> list[str]:
    return re.findall(r"[^\W_]+|[+-]$", label.casefold())


def _sign(words: list[str]) -> int:
    """1 if all the words name the condition, -1 if all name its absence, and else 0.

    They must all agree, since "triple negative" is a cancer.
    """
    if len(words) > 1 and words[0] in ("no", "non", "not", "without"):
        return -_sign(words[1:])
    return all(map(_POSITIVE.fullmatch, words)) - all(map(_NEGATIVE.fullmatch, words))
