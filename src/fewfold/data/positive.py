"""Which class counts as positive."""

from collections.abc import Sequence
from typing import Any

from fewfold.arrays import Ints
from fewfold.errors import unknown

_AFFIRMATIVE = ("1", "1.0", "true", "yes")


def positive_class(classes: Sequence[Any], counts: Ints, wanted: Any = None) -> int:
    """The code of `wanted`; by default that of 1, true or yes, and else of the rarest class."""
    texts = [str(label) for label in classes]
    if wanted is None:
        affirmative = [at for at, text in enumerate(texts) if text.lower() in _AFFIRMATIVE]
        return affirmative[0] if affirmative else len(texts) - 1 - int(counts[::-1].argmin())
    if str(wanted) in texts:
        return texts.index(str(wanted))
    if wanted in classes:
        return classes.index(wanted)
    raise unknown("class", wanted, texts)
