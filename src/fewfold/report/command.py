"""The command that reproduces a study."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from fewfold.ledger.records import Header

_COMMA_SEPARATED = ("select", "learn", "missing")
_OBJECT = re.compile(r"<(\w+)>")


def reproduce(header: Header) -> str:
    """A shell command or, where the table or an option was a Python object, a call."""
    options = {"target": header.target_name, **header.options, "seed": header.seed}
    values = [item for value in options.values() for item in _items(value)]
    commas = any("," in str(item) for name in _COMMA_SEPARATED for item in options.get(name, ()))
    if header.source is None or commas or any(_OBJECT.fullmatch(str(item)) for item in values):
        table = "table" if header.source is None else repr(header.source)
        keywords = (f"{name}={_python(value)}" for name, value in options.items())
        return f"fewfold.study({', '.join([table, *keywords])})"
    source = f"./{header.source}" if header.source.startswith("-") else header.source
    flags = (word for name, value in options.items() for word in _flag(name, value))
    return shlex.join(["fewfold", "study", source, *flags])


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _flag(name: str, value: Any) -> Iterator[str]:
    flag = f"--{name.replace('_', '-')}"
    if value is True and name != "positive":
        yield flag
    elif name in _COMMA_SEPARATED:
        yield from (flag, ",".join(map(str, value)))
    else:
        for item in _items(value):
            yield from (flag, "tab" if item == "\t" else str(item))


def _python(value: Any) -> str:
    """An object that the ledger could not keep shows as its kind, for the reader to fill in."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    return str(value) if _OBJECT.fullmatch(str(value)) else repr(value)
