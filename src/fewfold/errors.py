"""How fewfold tells users that something is wrong, or worth knowing."""

import difflib
import inspect
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_SYNONYMS = {"n_jobs": "jobs", "random_state": "seed", "scoring": "metric"}


class InputError(ValueError):
    """The data or the options are at fault. The message gives the cause and a remedy."""


def listed(texts: Sequence[str], most: int) -> str:
    """`a, b, c and 4 more`."""
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def quoted(names: Iterable[object], most: int = 6) -> str:
    """List users' names in a message, cutting a long list short."""
    return listed([f'"{name}"' for name in names], most)


def command_line(words: Iterable[str]) -> str:
    """The words, quoted so that they can be pasted into this system's shell."""
    return " ".join(map(_for_windows, words)) if sys.platform == "win32" else shlex.join(words)


def _for_windows(word: str) -> str:
    """The word quoted for a Windows shell.

    cmd and PowerShell share only double quotes. Where they differ, PowerShell is served.
    """
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    word = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return '"' + re.sub("[$`\u201c-\u201e]", r"`\g<0>", word) + '"'


def unpadded(text: str) -> str:
    """The text with long runs of spaces cut. Names from fixed-width files can hold hundreds."""
    return re.sub(" {8,}", " ... ", text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def unknown(what: str, name: object, known: Sequence[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    return InputError(f'there is no {what} "{name}". {suggestion(name, known)}')


def suggestion(name: object, known: Sequence[str]) -> str:
    """A sentence with the known name that is nearest, or else with a list of them."""
    by_case = {option.casefold(): option for option in known}
    near = difflib.get_close_matches(str(name).casefold(), by_case, n=1)
    return f'Did you mean "{by_case[near[0]]}"?' if near else f"Choose from {quoted(known, 20)}."


class JobError(RuntimeError):
    """A job failed through no known fault of the input. `trace` is its traceback, as text."""

    def __init__(self, message: str, trace: str = ""):
        super().__init__(message, trace)
        self.message, self.trace = message, trace

    def __str__(self) -> str:
        return self.message


def near_keyword(name: str, known: Iterable[str]) -> str | None:
    """The keyword that is meant by one of scikit-learn's, or by a misspelt one."""
    return next(iter(difflib.get_close_matches(_SYNONYMS.get(name, name), known, n=1)), None)


def with_hints(function: Callable[P, T]) -> Callable[P, T]:
    """Answer a keyword of scikit-learn's, or a misspelt one, with the name that is meant."""

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        known = inspect.signature(checked).parameters
        for name in keywords.keys() - known.keys():
            hint = f" Use {near}= instead." if (near := near_keyword(name, known)) else ""
            raise TypeError(f"{function.__name__}() has no option {name!r}.{hint}")
        return function(*arguments, **keywords)

    return checked
