"""Read a follow-up time and the column of --event as a censored target."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.conventions import Conventions
from fewfold.data.decisions import stop
from fewfold.data.io.frame import Frame
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.conditions import Condition, find_conditions, possible_columns
from fewfold.data.reading.event_values import (
    competing_stop,
    looks_reversed,
    meaning_stop,
    misspelt_stops,
    usual_meaning,
)
from fewfold.data.reading.follow_up_names import CONTACT_NAME
from fewfold.data.reading.levels import match_levels
from fewfold.data.reading.naming import attached, find_column, is_name, names_among
from fewfold.data.reading.outcome import MISSING_LABELS, Outcome
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Roles

_FEWEST_UNTIMED = 5
_MOST_VALUES = 10
_OFTEN_UNTIMED, _MOST_SEARCHED = 0.2, 200
_LENGTH = "With --event, the target is the length of follow-up, such as days since diagnosis."


@dataclass(frozen=True)
class EventColumn:
    """The column of --event.

    meaning: the condition that the user gave, if any.
    censored_at, competing: the column and the values of those options.
    """

    name: str
    meaning: Condition | None = None
    censored_at: str | None = None
    competing: Sequence[str] = ()


@dataclass(frozen=True)
class FollowUp:
    """Times for the known rows, how each ended, and the column's values for each kind of end."""

    outcome: Outcome
    event: Bools
    competing: Bools | None
    ended: tuple[str, ...] = ()
    competes: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()
    censored_at: str | None = None


def event_names(given: Any) -> frozenset[str]:
    """The columns that --event may be about."""
    return names_among(given) | (possible_columns([given]) if is_name(given) else frozenset())


def with_event(roles: Roles) -> Roles:
    """The roles with the columns of --event and --censored-at among those to drop.

    That is for the join with --labels, which brings along the columns that some role names.
    """
    return replace(
        roles, drop=(*roles.drop, *event_names(roles.event), *names_among(roles.censored_at))
    )


def find_event(frame: Frame, given: Any, target: str) -> tuple[Frame, EventColumn]:
    if not is_name(given):
        frame, name = attached(frame, given, "event")
        return frame, EventColumn(name)
    if frame.find(str(given)) or "=" not in str(given):
        found = EventColumn(find_column(frame, given))
    else:
        (meaning,) = find_conditions(frame, [given], "--event")
        found = EventColumn(meaning.column, meaning)
    if found.name == target:
        raise InputError(
            f'"{target}" is given to both --target and --event. The target is the follow-up time.'
        )
    return frame, found


def read_follow_up(columns: Columns, target: str, column: EventColumn) -> FollowUp:
    """Read the follow-up times and their events.

    With a stop among the outcome's notices, the rest is a guess for the checks to go on with.
    """
    name = column.name
    codes, words = columns.levels(columns.frame.positions[name], MISSING_LABELS)
    if len(words) > _MOST_VALUES:
        raise InputError(
            f'--event names "{name}", which has {len(words):,} different values. It should '
            "say whether each row's follow-up ended in the event; the time itself is the --target."
        )
    means_event, competes, plain = _meanings(columns, column, codes, words)
    ended, rivals, censored, others = (
        tuple(np.array(words, object)[at])
        for at in (means_event, competes, ~means_event & ~competes, ~competes)
    )
    second, notices = column.censored_at, []
    if second is None and (untimed := _untimed(columns, target, codes, words)):
        second = second_time_column(columns, target, name, codes >= 0)
        notices.append(_untimed_stop(target, name, untimed, second))
    found = _follow_up(columns, target, second, codes, means_event, competes)
    if column.meaning is None and (not plain or looks_reversed(found.outcome.y, found.event)):
        notices.append(meaning_stop(name, others, bool(rivals)))
    else:
        note = f'{_either(ended)} in "{name}" is read as the event ({_rows(found.event)})'
        if found.competing is not None:
            note += f", {_either(rivals)} as a competing event ({_rows(found.competing)})"
        note += f", and {_either(censored)} as censored" * bool(censored)
        notices.append(Notice("event-value", f"{note}.", severity="note"))
        notices += misspelt_stops(name, (*ended, *rivals), censored)
        if len(censored) > 1 and not rivals:
            notices.append(competing_stop(name, ended, censored))
    outcome = replace(found.outcome, notices=(*found.outcome.notices, *notices))
    return FollowUp(outcome, found.event, found.competing, ended, rivals, censored, second)


def _meanings(
    columns: Columns, column: EventColumn, codes: Ints, words: list[str]
) -> tuple[Bools, Bools, bool]:
    """Which values mean the event, which compete with it, and whether the first is no guess."""
    each, competes = np.arange(len(words)), np.zeros(len(words), bool)
    for text in column.competing:
        named = Condition(text, column.name, text, "=").met(columns, "--competing")
        if not np.isin(each, codes[named]).any():
            raise InputError(f'--competing takes values of "{column.name}": {quoted(words)}.')
        competes |= np.isin(each, codes[named])
    if column.meaning is not None:
        means_event = np.isin(each, codes[column.meaning.met(columns, "--event")])
        if both := [words[at] for at in each[means_event & competes]]:
            raise InputError(f"{quoted(both)} is given to both --event and --competing.")
        return means_event, competes, True
    if column.competing and competes.all():
        raise InputError(f'--competing names every value of "{column.name}". Leave out the event.')
    others = each[~competes]
    usual = usual_meaning([words[at] for at in others], column.name)
    guess = others[-1:] if usual is None else others[usual]
    return np.isin(each, guess), competes, usual is not None


def _untimed(columns: Columns, target: str, codes: Ints, words: list[str]) -> str | None:
    """The rows of one ending, in words, if they lack a time far more often than another's."""
    from scipy.special import bdtrc

    lacking = ~(_times(columns, target) > 0)
    by_value = {word: lacking[codes == code] for code, word in enumerate(words) if code in codes}
    shares = {word: (own.sum() + 0.5) / (len(own) + 1) for word, own in by_value.items()}
    for word, own in by_value.items():
        usual = min((share for other, share in shares.items() if other != word), default=1.0)
        material = own.mean() >= max(_OFTEN_UNTIMED, 2 * usual)
        if material and bdtrc(own.sum() - 1, len(own), usual) < 1e-4:
            return f'{own.sum():,} of the {len(own):,} rows with "{word}"'
    return None


def _untimed_stop(target: str, event: str, rows: str, second: str | None) -> Notice:
    message = (
        f'{rows} in "{event}" have no time in "{target}", or a time of 0. Without their true '
        "times, every risk would be wrong."
    )
    remedy = Remedy("another column has the censored rows' times, pass it as --censored-at", ())
    if second is not None:
        remedy = Remedy(f'"{second}" has the censored rows\' times', ("--censored-at", second))
    return stop("missing-times", message, (), remedy, unless="those rows were never followed")


def second_time_column(columns: Columns, target: str, event: str, told: Bools) -> str | None:
    """The likeliest column to hold the times that the target lacks, if it lacks many."""
    frame = columns.frame
    lacking = told & ~(
        columns.numbers(np.array([frame.positions[target]]), lambda _: _LENGTH)[:, 0] > 0
    )
    if lacking.sum() < max(_FEWEST_UNTIMED, _OFTEN_UNTIMED * told.sum() / 2):
        return None
    fits = {}
    for name in (
        frame.names
        if len(frame.names) <= _MOST_SEARCHED
        else filter(CONTACT_NAME.search, frame.names)
    ):
        with suppress(InputError):
            filled = columns.numbers(np.array([frame.positions[name]]), str)[:, 0] > 0
            # It is either called so, or filled just where the target is not.
            fit = bool(CONTACT_NAME.search(name)) + np.mean(~filled[told & ~lacking])
            if name not in (target, event) and filled[lacking].mean() >= 0.8 and fit > 0.5:
                fits[name] = fit
    return max(sorted(fits), key=fits.__getitem__, default=None)


def read_test_follow_up(columns: Columns, target: str, conventions: Conventions) -> FollowUp:
    """The times and events of test rows, with the values that the study's own had."""
    name, levels = conventions.event, conventions.event_values
    if name not in columns.frame.positions:
        raise InputError(f'there is no column "{name}", which says whose time ended in the event.')
    codes, strangers = match_levels(columns, columns.frame.positions[name], levels, MISSING_LABELS)
    if strangers:
        raise InputError(
            f'"{name}" has {quoted(strangers)}, but the training rows have only {quoted(levels)}. '
            "Write the events alike in both tables, or leave those rows out."
        )
    second = conventions.censored_at if conventions.censored_at in columns.frame.positions else None
    kinds = (np.isin(levels, values) for values in (conventions.ended, conventions.competing))
    found = _follow_up(columns, target, second, codes, *kinds)
    untimed = _untimed(columns, target, codes, list(levels)) if second is None else None
    stops = [_untimed_stop(target, name, untimed, None)] if untimed else []
    return replace(found, outcome=replace(found.outcome, notices=(*found.outcome.notices, *stops)))


def _rows(which: Bools) -> str:
    return counted(int(which.sum()), "row")


def _either(values: tuple[str, ...]) -> str:
    return " or ".join(f'"{value}"' for value in values)


def _follow_up(
    columns: Columns,
    target: str,
    censored_at: str | None,
    codes: Ints,
    means_event: Bools,
    competes: Bools,
) -> FollowUp:
    """`codes` are the rows' values of --event, -1 for a blank. The last two are by value."""
    event, competing = (np.isin(codes, np.flatnonzero(kind)) for kind in (means_event, competes))
    times = _times(columns, target)
    if censored_at is not None:
        # A competing event's time may stand in either column.
        last_seen = _times(columns, censored_at, ~(event | (competing & (times > 0))))
        times = np.where(np.isnan(last_seen), times, last_seen)
    known = (codes >= 0) & ~np.isnan(times)
    if not known.any():
        raise InputError(f'no row has both a time in "{target}" and a value for --event.')
    message = f"left out {counted(int((~known).sum()), 'row')} with no time, or no event value."
    notices = () if known.all() else (Notice("missing-target", message, severity="action"),)
    outcome = Outcome(times[known], known, (), notices)
    return FollowUp(outcome, event[known], competing[known] if competes.any() else None)


def _times(columns: Columns, name: str, used: Bools | bool = True) -> Floats:
    column, remedy = np.array([columns.frame.positions[name]]), _LENGTH
    if columns.kinds(column)[0] == Kind.DATE:
        raise InputError(f'the target "{name}" holds dates. {remedy}')
    times = np.where(used, columns.numbers(column, lambda _: remedy)[:, 0], np.nan)
    columns.refuse_infinite(int(column[0]), times)
    if (times < 0).any():
        raise columns.refuse_cell(int(column[0]), times < 0, "is a negative time", remedy)
    return times
