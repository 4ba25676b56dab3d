"""Resolve --only, and the wildcards of --drop, --raw and --categorical."""

from collections.abc import Collection, Sequence

from fewfold.data.io.frame import Frame
from fewfold.data.io.wildcards import is_pattern, matching, no_match
from fewfold.errors import InputError, command_line, quoted, unknown


def pattern_columns(frame: Frame, option: str, pattern: str, spared: Collection[str]) -> list[str]:
    """The columns that a pattern matches, less the `spared` ones, which have another role."""
    found = matching(pattern, frame.positions)
    if not found:
        raise no_match(option, pattern, "column", frame.names)
    if free := [name for name in found if name not in spared]:
        return free
    raise InputError(
        f"--{option} {command_line([pattern])} matches only {quoted(found)}, and a wildcard "
        "passes over columns that have another role. Change the pattern, or leave it out."
    )


def labels_first(frame: Frame, names: Collection[str]) -> list[str]:
    """These columns, with any that could name subjects first.

    Only the first few columns that are left out are checked for hidden subjects.
    """

    def rank(name: str) -> tuple[bool, bool, str]:
        is_number = bool(frame.slots[frame.positions[name]] >= 0)
        # Measurements come in numbered families, such as g1, g2, ...
        return is_number, any(map(str.isdigit, name)), name

    return sorted(names, key=rank)


def made_features(option: str, texts: Sequence[str], names: Sequence[str]) -> set[str]:
    """The words, levels or parts of dates that these names and patterns stand for."""
    known, found = dict.fromkeys(names), set[str]()
    for text in texts:
        if not (own := matching(text, known)):
            if is_pattern(text, known):
                raise no_match(option, text, "feature", names)
            raise unknown("feature", text, names)
        found.update(own)
    return found
