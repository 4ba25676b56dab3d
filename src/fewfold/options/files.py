"""A table with options of its own, as in `genes.tsv:transpose:log`."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from fewfold.errors import InputError, unknown

# The options that say how one file is written. A joined file takes none of them from the first.
LAYOUT = ("transpose", "long", "sheet", "no_header", "header_row", "separator", "decimal")
SCALING = ("log", "normalise")
INFO_COLUMNS = ("feature", "label", "bundle", "cost")
TABLE_OPTIONS = ("labels", "join", "feature_info", "test", "test_join", "test_labels")
_KNOWN = (*LAYOUT, "encoding", "name", "id", *SCALING, *INFO_COLUMNS)
_SWITCHES = ("transpose", "no_header", "log")
_WITH_OPTIONS = re.compile(r"(.+?)((?::[a-z][a-z_-]*(?:=[^:]*)?)+)", re.DOTALL)


@dataclass(frozen=True)
class TableFile:
    """A path or a table in memory, and the options that hold for it alone.

    It is given as `PATH:OPTION:OPTION=VALUE`, or as a mapping with the table under `data`.
    """

    source: Any
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any) -> Self:
        if isinstance(given, cls):
            return given
        if _is_described(given):
            own = {name: value for name, value in given.items() if name != "data"}
            inner = cls.of(given["data"])
            return cls(inner.source, {**inner.options, **_checked(own)})
        match = _WITH_OPTIONS.fullmatch(str(given)) if is_path(given) else None
        if match is None or os.path.lexists(Path(given).expanduser()):
            return cls(given)
        parts = (part.partition("=") for part in match[2].split(":")[1:])
        return cls(
            match[1], _checked({name: value if sign else True for name, sign, value in parts})
        )

    @property
    def path(self) -> Path | None:
        return Path(self.source).expanduser() if is_path(self.source) else None

    @property
    def spelt(self) -> str:
        """As it is written on the command line. Only for a path."""
        own = (
            name.replace("_", "-")
            + f"={'false' if value is False else value}" * (value is not True)
            for name, value in self.options.items()
        )
        return ":".join((str(self.source), *own))

    def taking(self, allowed: Collection[str], flag: str) -> Self:
        """Itself, if it has no options but those of reading and the `allowed` ones."""
        for name in self.options.keys() - {*LAYOUT, "encoding", *allowed}:
            remedy = f"Pass --{name}." if flag == "DATA" and name in SCALING else "Leave it out."
            raise InputError(f'":{name}" does not apply to {flag}. {remedy}')
        return self


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def each_table(given: Any) -> tuple[Any, ...]:
    """The tables of an option that takes one or a list. A list of rows is one table."""
    several = isinstance(given, list | tuple) and all(
        _is_table(item) or _is_described(item) for item in given
    )
    return tuple(given) if several else () if given is None else (given,)


def as_option(given: Any) -> Any:
    """None, one table or a list, with each file as text, so that a study can store it."""
    files = [(table, TableFile.of(table)) for table in each_table(given)]
    tables = [file.spelt if file.options and file.path else table for table, file in files]
    return tables if len(tables) > 1 else next(iter(tables), None)


def tables_among(options: Mapping[str, Any]) -> list[Any]:
    """The values of those options that name tables."""
    return [options[name] for name in TABLE_OPTIONS if name in options]


def paths_of(*given: Any) -> list[Path]:
    """The files that these options name."""
    files = (TableFile.of(table) for option in given for table in each_table(option))
    return [file.path for file in files if file.path]


def _is_table(given: Any) -> bool:
    return is_path(given) or hasattr(given, "shape") or hasattr(given, "read")


def _is_described(given: Any) -> bool:
    """Whether a mapping holds a table and its options, and is not itself a table's columns."""
    if not isinstance(given, Mapping) or not _is_table(given.get("data")):
        return False
    return getattr(given["data"], "ndim", 2) == 2


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for spelt, value in given.items():
        name = str(spelt).replace("-", "_")
        if name not in _KNOWN:
            raise unknown("option of a file", spelt, [known.replace("_", "-") for known in _KNOWN])
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        if name in _SWITCHES:
            if text.lower() not in ("true", "false"):
                raise InputError(f'":{spelt}" takes true, false or no value, not "{text}".')
            options[name] = text.lower() == "true"
        elif isinstance(value, bool) or not text or ":" in text:
            raise InputError(f'":{spelt}" needs a value without a colon, as in :{spelt}=VALUE.')
        elif name == "header_row" and not text.isdecimal():
            raise InputError(f'":{spelt}" takes the number of a line, not "{text}".')
        elif name == "normalise" and text != "total":
            raise unknown("--normalise", text, ["total"])
        elif value is not None:
            options[name] = int(text) if name == "header_row" else text
    return options
