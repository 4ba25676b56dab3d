"""Find the columns that options name, and attach those that were given as values."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewfold.arrays import Array
from fewfold.data.io.formats.memory import as_column, column_words, follow_up_fields
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.layout import clean_name
from fewfold.data.io.wildcards import is_pattern
from fewfold.data.kinds import find_kind
from fewfold.data.reading.choosing import labels_first, pattern_columns
from fewfold.data.reading.groups import source_of_group
from fewfold.data.reading.identifiers import subject_name
from fewfold.data.reading.pairing import check_pairing
from fewfold.errors import InputError, counted, quoted, unknown
from fewfold.options import Roles

SINGLE_ROLES = ("id", "group", "time", "batch", "site", "weights", "exposure")


@dataclass(frozen=True)
class RoleColumns:
    """The name in the frame of each role's column.

    drop: with the columns that --only leaves out.
    only: what that option names without a wildcard. It, `keep` and `drop` may also name the
        features of --text and --expand; it and `drop` may do so by a pattern.
    idle: columns that only serve to choose rows.
    """

    target: str
    id: str | None
    group: str | None
    time: str | None
    batch: str | None
    site: str | None
    weights: str | None
    exposure: str | None
    drop: tuple[str, ...]
    keep: tuple[str, ...]
    categorical: tuple[str, ...]
    raw: tuple[str, ...]
    text: tuple[str, ...]
    expand: tuple[str, ...]
    show: tuple[str, ...]
    only: tuple[str, ...] = ()
    idle: tuple[str, ...] = ()

    @property
    def not_plain(self) -> set[str]:
        """The columns that are no features as they stand."""
        return {*self.not_features, *self.text, *self.expand, *self.show, *self.idle}

    @property
    def not_features(self) -> dict[str, str]:
        """The option that takes each such column away from the features."""
        single = {getattr(self, role): role for role in (*SINGLE_ROLES, "target")}
        single.pop(None, None)
        return dict.fromkeys(self.drop, "drop") | single


def is_name(given: Any) -> bool:
    return isinstance(given, str | int | float | np.generic)


def names_among(*given: Any) -> frozenset[str]:
    return frozenset(clean_name(str(name)) for name in given if is_name(name))


def wanted_for(target: Any, roles: Roles) -> ExpectedColumns:
    spelt = names_among(target, roles.id, roles.group, roles.batch, roles.site)
    spelt |= names_among(source_of_group(roles.group))
    spelt |= names_among(*roles.categorical, *roles.text, *roles.expand, *roles.show)
    label = clean_name(str(target)) if is_name(target) else None
    return ExpectedColumns(
        names_among(target, roles.id),
        spelt,
        label,
        group=min(names_among(source_of_group(roles.group)), default=None),
        dropped=names_among(*roles.drop),
        categorical=names_among(*roles.categorical),
        only=names_among(*roles.only),
        amounts=roles.task is not None and find_kind(roles.task).holds == "amounts",
    )


def find_column(frame: Frame, given: Any) -> str:
    name = clean_name(str(given))
    if found := frame.find(name):
        return found
    if frame.first is not None:
        raise InputError(
            f'there is no column "{name}": the columns have no names. Give a number from '
            f"{frame.first} to {frame.first + frame.numbered_count - 1}."
        )
    if f"{name}__2" in frame.positions:
        raise InputError(
            f'several columns are called "{name}". Say which: "{name}__1", "{name}__2" and so on.'
        )
    files = (frame.file, *(file.name for file in frame.joined))
    if apart := [f"{file}:{name}" for file in files if f"{file}:{name}" in frame.positions]:
        raise InputError(f'several files have a column "{name}". Say which: {quoted(apart)}.')
    if len(frame.names) == 1:
        raise InputError(
            f'there is no column "{name}": the table was read as the single column '
            f'"{frame.names[0][:60]}". Pass --separator if it has more.'
        )
    if frame.slots[0] < 0 and (frame.text(0).cells == name).sum() == 1:
        raise InputError(
            f'there is no column "{name}", but there is such a row. Pass --transpose if the '
            "features are in rows, or --header-row if that row is the header."
        )
    raise unknown("column", name, frame.names)


def find_role_columns(
    frame: Frame, rows: Any, target: Any, roles: Roles
) -> tuple[Frame, RoleColumns]:
    """Find each role's column. `rows` holds the rows' labels, for `check_pairing`."""
    if target is None:
        raise InputError("there is no target. Name the column to predict, or give the labels.")
    given = {"target": target} | {role: getattr(roles, role) for role in SINGLE_ROLES}
    check_pairing(rows, **given)
    single: dict[str, Any] = {}
    for role, value in given.items():
        if value is None or is_name(value):
            single[role] = None if value is None else find_column(frame, value)
        else:
            frame, single[role] = attached(frame, value, role)
    role_columns = RoleColumns(**single, **_listed_columns(frame, roles, {*single.values()}))
    _refuse_conflicts(role_columns)
    if role_columns.id is None and frame.id_name not in (
        role_columns.target,
        *role_columns.keep,
        *role_columns.text,
        *role_columns.expand,
    ):
        role_columns = replace(role_columns, id=frame.id_name)
    if role_columns.id is not None:
        _check_against_ids(frame, role_columns.id, rows, given)
    return frame, role_columns


def _listed_columns(frame: Frame, roles: Roles, single: set[str]) -> dict[str, Any]:
    """The columns of each option that takes several. `single` are those of the other roles."""
    lists = {
        role: tuple(dict.fromkeys(find_column(frame, name) for name in getattr(roles, role)))
        for role in ("text", "expand", "show")
    }
    sources = (*lists["text"], *lists["expand"])
    starts = (*(f"{n}:" for n in sources), *(f"{n}=" for n in lists["expand"]))

    def find(role: str, spared: Collection[str] | None) -> tuple[str, ...]:
        """A wildcard passes over the `spared` columns. None is for an option without wildcards."""
        found = []
        for name in (clean_name(str(name)) for name in getattr(roles, role)):
            if name.startswith(starts) and role in ("drop", "keep", "only"):
                found.append(name)
            elif spared is not None and is_pattern(name, frame.positions):
                found += labels_first(frame, pattern_columns(frame, role, name, spared))
            else:
                found.append(find_column(frame, name))
        return tuple(dict.fromkeys(found))

    lists["keep"] = find("keep", None)
    spared = {*single, *sources, *lists["keep"]}
    lists |= {"raw": find("raw", single), "drop": find("drop", spared)}
    # To name such a column makes it a feature, which a wildcard must not do by accident.
    no_features = {*frame.annotations, *filter(subject_name, frame.names * bool(roles.categorical))}
    lists["categorical"] = find("categorical", {*single, *sources, *no_features})
    if only := find("only", single):
        spared |= {*only, *lists["show"], *lists["drop"], frame.id_name or ""}
        lists["drop"] += tuple(labels_first(frame, frame.positions.keys() - spared))
        spelt = names_among(*roles.only)
        lists["only"] = tuple(name for name in only if name in spelt)
    return lists


def _check_against_ids(frame: Frame, name: str, rows: Any, given: dict[str, Any]) -> None:
    """Check the pairing of any series that is indexed by the ids in the table's column."""
    frame = frame if frame.unjoined is None else replace(frame, rows=frame.unjoined)
    for role, values in given.items():
        if not isinstance(values, pd.Series | pd.DataFrame):
            continue
        ids, index = _cells(frame, name), values.index
        inherited = isinstance(rows, pd.DataFrame) and rows.index.equals(index)
        bare = index.name is None and index.equals(pd.RangeIndex(len(index)))
        if not (inherited or bare) and set(map(str, index)) == set(ids):
            check_pairing(pd.Index(ids), **{role: values})


def attached(frame: Frame, values: Any, role: str) -> tuple[Frame, str]:
    """The frame with a value for each row as one more column, and that column's name."""
    if role == "target" and (follow_up := follow_up_fields(values)):
        frame, time = attached(frame, follow_up[0], role)
        frame, event = attached(frame, follow_up[1], "event")
        return replace(frame, events={**frame.events, time: f"{event}=True"}), time
    column = as_column(values, role)
    if frame.unjoined is not None and len(column) == len(frame.unjoined):
        column = column.iloc[np.searchsorted(frame.unjoined, frame.rows)]
    if len(column) != len(frame):
        raise InputError(
            f"{role} has {counted(len(column), 'value')} but the table has "
            f"{counted(len(frame), 'row')}. Give one for each row, or a column's name."
        )
    name = clean_name(column.name) if isinstance(column.name, str) and column.name else role
    words, kind = column_words(column)
    added = frame.free_name(name)
    wider = frame.with_text(added, words, kind)
    if added != name and np.array_equal(_cells(wider, name), _cells(wider, added)):
        return replace(frame, types={**frame.types, name: kind}), name
    if isinstance(column.dtype, pd.CategoricalDtype):
        wider = replace(wider, declared=wider.declared | {added})
    return wider, added


def _cells(frame: Frame, name: str) -> Array:
    return frame.text(frame.positions[name]).cells


def _refuse_conflicts(role_columns: RoleColumns) -> None:
    for role in SINGLE_ROLES:
        if getattr(role_columns, role) == role_columns.target:
            raise _conflict(role_columns.target, "target", role)
    if role_columns.target in role_columns.drop:
        raise _conflict(role_columns.target, "target", "drop")
    taken = role_columns.not_features
    for role in ("keep", "text", "expand"):
        for name in getattr(role_columns, role):
            if name in taken and not (taken[name] == "time" and name in role_columns.expand):
                raise _conflict(name, role, taken[name])
    for name in role_columns.keep:
        if name in role_columns.show and name not in (*role_columns.text, *role_columns.expand):
            raise _conflict(name, "keep", "show")


def _conflict(name: str, one: str, other: str) -> InputError:
    return InputError(f'"{name}" is given to both --{one} and --{other}. Choose one role for it.')
