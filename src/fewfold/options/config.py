"""A study file: the table, the target and the options, in TOML."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeAlias

from fewfold.errors import InputError, near_keyword
from fewfold.options import Options
from fewfold.options.files import TableFile
from fewfold.options.flags import STUDY, Flag
from fewfold.options.method import OPERATING_POINTS

Settings: TypeAlias = dict[str, Any]

ANSWER = "answer"
_OWN = (
    Flag("data", str, "FILE", "The table."),
    Flag("target", str, "COL", "The column to predict."),
    Flag("out", str, "DIR", "The study's folder."),
)
KEYS = {flag.name: flag for flag in (*_OWN, *STUDY) if flag.name != "config"}
# Stops are answered with these. To replace the file's list would bring back what it had settled.
_ADDED = ("accept", "categorical", "drop", "keep", "missing", "raw", "where")
# The options that each of these rules out.
_RIVALS = dict.fromkeys(OPERATING_POINTS, OPERATING_POINTS) | {
    "test": ("test_where",),
    "test_where": tuple(key for key in KEYS if key.startswith("test")),
    "header_row": ("no_header",),
    "no_header": ("header_row",),
}
_WORDS_ONLY = {"data", "out"} | {
    field.name
    for group in vars(Options()).values()
    for field in (fields(group) if hasattr(group, "__dataclass_fields__") else ())
    if field.type in (str, str | None)
}
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    list: 'a list, such as ["a", "b"]',
    tuple: 'a list, such as ["a", "b"]',
}


@dataclass(frozen=True)
class PythonObject:
    """Stands for what a file cannot hold, such as an estimator or a data frame."""

    kind: str


def with_config(config: str | Path | None, given: Mapping[str, Any]) -> Settings:
    """The settings of the file, if there is one, with those `given` in their place."""
    settings = overridden(read_config(config) if config is not None else {}, given)
    refuse_objects(settings, config)
    return settings


def refuse_objects(settings: Mapping[str, Any], config: str | Path | None) -> None:
    if lost := [key for key, value in settings.items() if isinstance(value, PythonObject)]:
        again = ", ".join(f"{key}=..." for key in lost)
        raise InputError(
            f'"{config}" cannot hold {" or ".join(lost)}, which the study was given as a Python '
            f"object. Give it again, as in fewfold.study(config={str(config)!r}, {again})."
        )


def overridden(settings: Mapping[str, Any], given: Mapping[str, Any]) -> Settings:
    """The settings, where those `given` win. None is not given."""
    given = {key: value for key, value in given.items() if value is not None}
    beaten = {rival for key in given for rival in _RIVALS.get(key, ())}
    found = {key: value for key, value in settings.items() if key not in beaten}
    for key, other in (("drop", "keep"), ("keep", "drop")):
        if key in given and other in found:
            found[other] = tuple(n for n in _items(found[other]) if n not in _items(given[key]))
    for key, value in given.items():
        adds = key in _ADDED and key in found
        found[key] = tuple(dict.fromkeys((*_items(found[key]), *_items(value)))) if adds else value
    return found


def read_config(config: str | Path) -> Settings:
    """A file's settings, with paths that hold from the working directory.

    Each [[answer]] is added as flags would be, so that several may name the same option.
    """
    path = Path(config).expanduser()
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f'cannot read the study file "{config}": {error.strerror}.') from None
    except UnicodeDecodeError:
        raise InputError(f'the study file "{config}" is not UTF-8 text. Save it as that.') from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'the study file "{config}" is not valid TOML: {error}. Give each key once, as in '
            "target = \"y\" or log = true. Text with a backslash needs 'single quotes'."
        ) from None
    answers = document.pop(ANSWER, [])
    try:
        if not (isinstance(answers, list) and all(isinstance(one, dict) for one in answers)):
            raise InputError(f"write [[{ANSWER}]] on a line of its own, with its keys below it.")
        settings = _checked(document, path.parent)
        for answer in answers:
            settings = overridden(settings, _checked(answer, path.parent))
    except InputError as error:
        raise InputError(f'in "{config}", {error}') from None
    return settings


def _checked(document: Mapping[str, Any], home: Path) -> Settings:
    found = {}
    for key, value in document.items():
        if key not in KEYS:
            if isinstance(value, dict):
                raise InputError(f"a study file has no sections. Remove the line [{key}].")
            near = near_keyword(key.lower(), KEYS)
            hint = f'Did you mean "{near}"?' if near else "The keys are the options of study."
            raise InputError(f'there is no key "{key}". {hint}')
        found[key] = _value(KEYS[key], value, home)
    return found


def _value(flag: Flag, value: Any, home: Path) -> Any:
    if isinstance(value, dict) and value.keys() == {"python"}:
        return PythonObject(str(value["python"]))
    several = flag.kind in (list, tuple) or flag.name == "assess"
    items = value if several and isinstance(value, list) else [value]
    if flag.is_path:
        described = (isinstance(item, dict) and isinstance(item.get("data"), str) for item in items)
        items = [TableFile.of(i).spelt if d else i for i, d in zip(items, described, strict=True)]
    # A learner may be an ensemble, as in ["bagging", "tree"].
    if not all(
        type(i) in _types(flag) for i in (_leaves(items) if flag.name == "learn" else items)
    ):
        shown = json.dumps(value, ensure_ascii=False, default=str)
        shown = f"the date {value}" if hasattr(value, "isoformat") else shown
        raise InputError(f'"{flag.name}" takes {_KINDS[flag.kind]}, not {shown}.')
    if flag.is_path:
        items = [_within(home, item) for item in items]
    if flag.kind is tuple and isinstance(value, str):
        return flag.parse(items)
    return tuple(items) if several else items[0]


def _leaves(value: Any) -> list[Any]:
    return [leaf for part in value for leaf in _leaves(part)] if type(value) is list else [value]


def _types(flag: Flag) -> tuple[type, ...]:
    if flag.kind in (bool, int, float):
        return (int, float) if flag.kind is float else (flag.kind,)
    if flag.is_path or flag.name in _WORDS_ONLY:
        return (str,)
    # A column may be given by its number, and a label may be a number or a truth value.
    return (str, int, float, bool) if flag.metavar == "LABEL" else (str, int, float)


def from_words(words: Sequence[str]) -> Settings:
    """The settings that these words of a command line give."""
    flags, rest, found = {flag.spelt: flag for flag in KEYS.values()}, iter(words), Settings()
    for word in rest:
        spelt, sign, value = word.partition("=")
        flag = flags[spelt]
        if flag.kind is bool:
            found[flag.name] = True
        elif flag.kind in (list, tuple):
            more = flag.parse([value if sign else next(rest)])
            found[flag.name] = (*found.get(flag.name, ()), *more)
        else:
            found[flag.name] = flag.kind(value if sign else next(rest))
    return found


def toml_lines(settings: Mapping[str, Any], home: Path, start: Path) -> Iterator[str]:
    """A line for each setting, for a file in the folder `home`. Paths are read from `start`."""
    for key, flag in KEYS.items():
        if (value := settings.get(key)) is None:
            continue
        several = isinstance(value, list | tuple)
        items = list(value) if several else [bool(value) if flag.kind is bool else value]
        if flag.is_path and not isinstance(value, PythonObject):
            items = [_seen_from(home, start, str(item)) for item in items]
        spelt = ", ".join(map(_toml, items))
        yield f"{key} = [{spelt}]" if several else f"{key} = {spelt}"


def comment(text: str) -> str:
    """The text on one line, so that a user's name can neither end a comment nor spoil the file."""
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", " ", text)


def _toml(value: Any) -> str:
    """JSON's strings and truth values are TOML's too, but for the character DEL."""
    if isinstance(value, PythonObject):
        return f"{{ python = {_toml(value.kind)} }}"
    if isinstance(value, float):
        return repr(float(value))
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _seen_from(home: Path, start: Path, path: str) -> str:
    """A relative path stays one, so that a project can be moved as a whole."""
    if _within(start, path) == _within(Path(), path):
        return path
    file = TableFile.of(_within(start, path))
    # ".." leads out of a link's target, and not back to where the link is.
    whole = Path(file.source).parent.resolve() / Path(file.source).name
    with suppress(ValueError):  # It may be on another drive.
        whole = Path(os.path.relpath(whole, home.resolve()))
    return replace(file, source=whole.as_posix()).spelt


def _within(folder: Path, path: str) -> str:
    """The path, read from this folder. `Path` would respell any options that follow it."""
    if path.partition(":")[0] == "-" or folder == Path():
        return os.path.expanduser(path)  # noqa: PTH111
    return os.path.join(folder, os.path.expanduser(path))  # noqa: PTH111, PTH118


def _items(value: Any) -> tuple[Any, ...]:
    return (value,) if isinstance(value, str | int | float) else tuple(value)
