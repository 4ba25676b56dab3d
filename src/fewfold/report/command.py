"""The commands that reproduce a study, or deliver another of its models."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewfold.data.notice import Notice
from fewfold.errors import command_line
from fewfold.ledger.records import Header
from fewfold.options.flags import COHORT
from fewfold.studies.validation import RECALIBRATE

_COMMA_SEPARATED = ("select", "learn", "missing", "long")
_STUDY, _CHOSEN = "fewfold-study", "fewfold-chosen"
_OBJECT = re.compile(r"<(\w+)>")


def reproduce(header: Header) -> str:
    """Shell commands or, where the table or an option was a Python object, a call."""
    if not any(notice.code == "chosen-point" for notice in header.notices):
        return _study(header, header.options)
    size, at = header.constraint
    entry = None if at is None else header.entries[at]
    return study_and_choose(header, size, f"{entry.selector}+{entry.learner}" if entry else None)


def study_and_choose(header: Header, size: int | None, contender: str | None) -> str:
    """Run the search, then deliver one of its points. The page cannot know its own folder."""
    options = {name: value for name, value in header.options.items() if name != "size"}
    if not _needs_python(header):
        choice = choose_command(_STUDY, header, size, contender, _CHOSEN)
        return f"{_study(header, options)} --out {_STUDY}\n{choice}"
    again = {name: value for name, value in options.items() if _holds_object(value)}
    keywords = _keywords(_point(header, size, contender) | again)
    return f"{_study(header, options)}.choose({', '.join([_table(header), *keywords])})"


def choose_command(
    folder: str, header: Header, size: int | None, contender: str | None, out: str
) -> str:
    flags = _flags(_point(header, size, contender) | {"out": _path(out)})
    return command_line(["fewfold", "choose", _path(folder), _path(str(header.source)), *flags])


def recalibrate_command(study: Path, data: Any, options: Mapping[str, Any]) -> str:
    """`options` are those with which the new table is read."""
    out = f"{study.resolve() if study.name in ('', '..') else study}-recalibrated"
    flags = _flags({**options, "out": _path(out)})
    return command_line(["fewfold", "recalibrate", _path(str(study)), _path(str(data)), *flags])


def reproduce_recalibration(name: str | None, header: Header) -> str:
    """`name` is that of the original study's folder."""
    options = {
        flag.name: header.options[flag.name] for flag in COHORT if flag.name in header.options
    }
    if name is None or _needs_python(header):
        return f"study.recalibrate({', '.join([_table(header), *_keywords(options)])})"
    return recalibrate_command(Path(name), header.source, options)


def recalibrate_on_test(study: Path, header: Header) -> str:
    """The command that recalibrates a saved study to its own test table."""
    stored = header.options
    if "test_where" in stored:
        data, given = header.source, {"where": "test_where", "join": "join", "labels": "labels"}
    else:
        data, given = stored.get("test"), {"join": "test_join", "labels": "test_labels"}
    options = {name: stored[own] for name, own in given.items() if own in stored}
    if "accept" in stored:
        options["accept"] = stored["accept"]
    if data is None or any(map(_holds_object, (data, *options.values()))):
        return RECALIBRATE
    return recalibrate_command(study, data, options)


def with_command(notices: Iterable[Notice], command: str) -> list[Notice]:
    """The notices, with this command where they advise a recalibration."""
    return [replace(one, message=one.message.replace(RECALIBRATE, command)) for one in notices]


def _point(header: Header, size: int | None, contender: str | None) -> dict[str, Any]:
    """What is picked. Where that is neither a size nor a contender, it is the budget."""
    given = {"size": size, "contender": contender}
    picked = {name: value for name, value in given.items() if value is not None}
    return picked or {"budget": header.options["budget"]}


def _study(header: Header, options: Mapping[str, Any]) -> str:
    options = {"target": header.target_name, **options, "seed": header.seed}
    options |= {"log_offset": header.log_offset} if header.log_offset else {}
    if _needs_python(header):
        return f"fewfold.study({', '.join([_table(header), *_keywords(options)])})"
    return command_line(["fewfold", "study", _path(str(header.source)), *_flags(options)])


def _needs_python(header: Header) -> bool:
    options = header.options
    commas = any("," in str(item) for name in _COMMA_SEPARATED for item in options.get(name, ()))
    values = (header.target_name, *options.values())
    return header.source is None or commas or any(map(_holds_object, values))


def _holds_object(value: Any) -> bool:
    return any(_OBJECT.fullmatch(str(item)) for item in _items(value))


def _table(header: Header) -> str:
    return "table" if header.source is None else repr(header.source)


def _path(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _keywords(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_python(value)}" for name, value in options.items()]


def _flags(options: Mapping[str, Any]) -> list[str]:
    return [word for name, value in options.items() for word in _flag(name, value)]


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
    """An option's value as Python source.

    An object that the ledger could not keep shows as its kind, for the reader to fill in.
    """
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_python, value))}]"
    return str(value) if _OBJECT.fullmatch(str(value)) else repr(value)
