"""Which values of the column of --event mean the event."""

import re
from collections.abc import Sequence

import numpy as np

from fewfold.arrays import Bools, Floats
from fewfold.data.decisions import for_each, stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.positive import named_condition
from fewfold.data.reading.levels import likeness, loosely
from fewfold.errors import quoted

# Under such a name, 1 has meant the event in some files and its absence in others.
_EITHER_WAY = re.compile(
    r"(?i)cens|cnsr|alive|living|surviv(ed|or)|free|lost|ongoing|active|remission|^(no|non|not)[\W_]"
)
_CENSORED = re.compile(r"(?i)cens(or(ed|ing)?)?|alive|living|none|no event|event.free")
# So many rows on the last day of follow-up are those who were still followed when the study ended.
_FEWEST_AT_THE_END, _SHARE_AT_THE_END = 5, 0.05


def usual_meaning(words: Sequence[str], name: str) -> int | None:
    """The value that plainly means the event, if one does. 1 and 2 have been coded both ways."""
    if len(words) == 2 and len(endings := _endings(words)) == 1 and not any(map(_is_zero, words)):
        return words.index(endings[0])
    code = named_condition([*words, "0"] if len(words) == 1 else words)
    keys = [loosely(word, ignore_case=True) for word in words]
    coded = all(isinstance(key, float) or key in ("yes", "no", "y", "n") for key in keys)
    doubtful = any(isinstance(key, float) and key not in (0, 1) for key in keys)
    return None if doubtful or (coded and _EITHER_WAY.search(name)) else code


def looks_reversed(times: Floats, event: Bools) -> bool:
    """Whether the many rows that lasted to the very end are all marked as events."""
    last = times == times.max()
    crowded = last.sum() >= max(_FEWEST_AT_THE_END, _SHARE_AT_THE_END * len(times))
    by_chance = np.mean(event[~last]) ** last.sum() if not last.all() else 1.0
    return bool(crowded and event[last].all() and by_chance < 1e-3)


def event_remedies(name: str, words: Sequence[str], told: bool = False) -> list[Remedy]:
    """For each value that could be the event. `told`: --competing has named the rest."""
    remedies = []
    for word in (word for word in words if len(words) < 3 or not _CENSORED.fullmatch(word)):
        when, event = f'"{word}" is the event', ("--event", f"{name}={word}")
        rest = [other for other in words if other != word]
        endings = _endings(rest)
        # Where several values could be the censoring, `competing_stop` asks next.
        if told or len(rest) < 2 or len(endings) == len(rest) > 2:
            remedies.append(Remedy(when, event))
            continue
        rivals = [[other] for other in rest] if endings == rest else [endings] * bool(endings)
        remedies += [
            Remedy(f"{when}, and {_rule_out(some)}", (*event, *for_each("--competing", some)))
            for some in rivals
        ]
        censoring = (*event, "--accept", "competing-risks")
        remedies.append(Remedy(f"{when}, and the others only end follow-up", censoring))
    return remedies


def meaning_stop(name: str, words: Sequence[str], told: bool) -> Notice:
    message = (
        f'"{name}" has the values {quoted(words)}{" beside those of --competing" * told}, and it '
        "is not plain which means the event. Read the wrong way round, every risk would be wrong."
    )
    return stop("event-value", message, [name], *event_remedies(name, words, told))


def competing_stop(name: str, ended: Sequence[str], censored: Sequence[str]) -> Notice:
    message = (
        f'{quoted(censored)} in "{name}" all count as censored. If one of them rules the event '
        "out, as another cause of death does, the risks given are too high."
    )
    endings = _endings(censored)
    choices = [[word] for word in endings] + [endings] * (1 < len(endings) < len(censored))
    remedies = [Remedy(_rule_out(words), for_each("--competing", words)) for words in choices]
    remedies += [
        Remedy(
            f'"{word}" counts as an event too', ("--event", f"{name}={','.join((*ended, word))}")
        )
        for word in endings
        if len(censored) == 2
    ]
    unless = "they only end follow-up, or you want the risk as if no other ending existed"
    return stop("competing-risks", message, (), *remedies, unless=unless)


def misspelt_stops(name: str, endings: Sequence[str], censored: Sequence[str]) -> list[Notice]:
    """A stop if a value that counts as censored is another spelling of one that does not."""
    meant = {likeness(word): word for word in endings}
    if not (slips := {word: meant[key] for word in censored if (key := likeness(word)) in meant}):
        return []
    message = (
        f'{quoted(slips)} in "{name}" would count as censored, and not as '
        f"{quoted(dict.fromkeys(slips.values()))}."
    )
    remedy = Remedy("they mean the same, spell them alike in the table", ())
    if all(word.casefold() == other.casefold() for word, other in slips.items()):
        remedy = Remedy("they mean the same", ("--ignore-case",))
    return [stop("case-variants", message, (name,), remedy, unless="they differ")]


def _endings(words: Sequence[str]) -> list[str]:
    """The values other than those that usually stand for censoring."""
    return [word for word in words if not (_CENSORED.fullmatch(word) or _is_zero(word))]


def _is_zero(word: str) -> bool:
    return loosely(word, ignore_case=True) == 0


def _rule_out(words: Sequence[str]) -> str:
    return f"{quoted(words, len(words))} rule{'s' * (len(words) == 1)} the event out"
