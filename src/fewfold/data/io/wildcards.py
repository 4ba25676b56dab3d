"""Names with wildcards, such as `diag_*`."""

import re
from collections.abc import Collection, Iterable
from fnmatch import translate

from fewfold.errors import InputError, command_line, suggestion

_WILDCARD = re.compile(r"[*?]|\[.+\]")


def is_pattern(text: str, names: Collection[str]) -> bool:
    """Whether the text has a wildcard, and is not itself one of the names."""
    return bool(_WILDCARD.search(text)) and text not in names


def matching(text: str, names: Collection[str]) -> list[str]:
    """The names that the text stands for, in their own order.

    Brackets more often hold a unit than a set of characters, so they are first taken as they are.
    """
    if not is_pattern(text, names):
        return [text] * (text in names)
    literal = list(filter(re.compile(translate(text.replace("[", "[[]"))).match, names))
    return literal or list(filter(re.compile(translate(text)).match, names))


def matching_any(texts: Iterable[str], names: Iterable[str]) -> set[str]:
    known = set(names)
    return {name for text in texts for name in matching(text, known)}


def no_match(option: str, pattern: str, what: str, names: Collection[str]) -> InputError:
    """The error for a pattern that matches none of the names, with the nearest one."""
    start = f"--{option} {command_line([pattern])} matches no {what}."
    folded = {name.casefold(): name for name in names}
    if other_case := matching(pattern.casefold(), folded):
        return InputError(f'{start} Case matters: did you mean "{folded[other_case[0]]}"?')
    return InputError(f"{start} {suggestion(_WILDCARD.sub('', pattern), list(names))}")
