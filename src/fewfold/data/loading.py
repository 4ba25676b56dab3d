"""Read a user's table as a task, as a test set, or as new rows for a model."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewfold.arrays import Floats
from fewfold.data.notice import Notice
from fewfold.data.table import Schema, Table, signed_log
from fewfold.data.target import Target, first_seen_codes
from fewfold.data.task import UNSEEN_LEVEL, Label, NewRows, Task
from fewfold.errors import InputError, counted, quoted, unknown
from fewfold.options import Reading, Roles


def read_task(source: Any, target: Any, reading: Reading, roles: Roles) -> Task:
    """The task that `roles` make of a file or a data frame."""
    frame = _read_frame(source, reading)
    others = [n for n in (target, roles.id, roles.group, roles.time, roles.batch) if n is not None]
    for name in (*others, *roles.drop, *roles.keep, *roles.categorical):
        if name not in frame.columns:
            raise unknown("column", name, list(frame.columns))
    notices = []
    if blank := int(frame[target].isna().sum()):
        notices.append(Notice("missing-target", f"left out {counted(blank, 'row')} with no target"))
        frame = frame[frame[target].notna()]
    names = tuple(sorted(set(frame.columns) - {*others, *roles.drop}))
    outcome, classes = _read_target(frame, target, roles)
    return Task(
        _read_features(frame, names, roles),
        outcome,
        target,
        classes,
        np.asarray(frame[roles.id] if roles.id else frame.index + 1, str),
        roles.id,
        np.array(sorted(names.index(name) for name in roles.keep), np.int64),
        notices=tuple(notices),
    )


def read_new_rows(source: Any, reading: Reading, schema: Schema, id_name: str | None) -> NewRows:
    """The features that `schema` names, matched by name."""
    frame = _read_frame(source, reading)
    if absent := [name for name in schema.names if name not in frame.columns]:
        raise InputError(f"the model needs {quoted(absent)}, which the table lacks.")
    values = _values(frame, schema.names, dict(schema.levels))
    values[:, schema.logged] = signed_log(values[:, schema.logged])
    ids = np.asarray(frame[id_name], str) if id_name in frame.columns else None
    return NewRows(Table(values, schema), ids)


def read_test_task(source: Any, reading: Reading, roles: Roles, task: Task) -> Task:
    """Labelled rows with the features and class codes of `task`."""
    frame = _read_frame(source, reading).dropna(subset=task.target_name)
    new = read_new_rows(frame, reading, task.table.schema, task.id_name)
    labels = frame[task.target_name]
    y = np.array([task.classes.index(v) for v in labels]) if task.classes else labels.to_numpy()
    groups = frame[roles.group].to_numpy() if roles.group in frame.columns else None
    target = replace(Target.of(y, len(task.classes), groups), positive=task.target.positive)
    ids = np.asarray(frame.index + 1, str) if new.ids is None else new.ids
    return replace(task, table=new.table, target=target, ids=ids, notices=new.notices)


def _read_frame(source: Any, reading: Reading) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        frame = source.rename(columns=str).reset_index(drop=True)
    elif not Path(source).is_file():
        raise InputError(f'there is no file "{source}". Check the path.')
    else:
        try:
            frame = pd.read_csv(source, na_values=list(reading.missing))
        except pd.errors.EmptyDataError:
            frame = pd.DataFrame()
    if frame.empty:
        raise InputError("the table has no rows. It needs a header and a row for each sample.")
    return frame


def _read_features(frame: pd.DataFrame, names: tuple[str, ...], roles: Roles) -> Table:
    kinds = frame.dtypes.to_dict()
    levels = {
        j: tuple(sorted(frame[name].dropna().astype(str).unique()))
        for j, name in enumerate(names)
        if name in roles.categorical or not pd.api.types.is_numeric_dtype(kinds[name])
    }
    values = _values(frame, names, levels)
    logged = np.zeros(len(names), bool)
    if roles.log:
        logged = ((values > np.fmin.reduce(values)) & (values < np.fmax.reduce(values))).any(axis=0)
        logged[list(levels)] = False
        values[:, logged] = signed_log(values[:, logged])
    return Table.of(values, names, levels, logged)


def _values(
    frame: pd.DataFrame, names: tuple[str, ...], levels: dict[int, tuple[str, ...]]
) -> Floats:
    values = np.empty((len(frame), len(names)))
    numeric = [j for j in range(len(names)) if j not in levels]
    values[:, numeric] = frame[[names[j] for j in numeric]].to_numpy(float)
    for j, known in levels.items():
        codes = pd.Index(known).get_indexer(pd.Index(frame[names[j]].astype(str)))
        values[:, j] = np.where(codes < 0, UNSEEN_LEVEL, codes)
        values[frame[names[j]].isna(), j] = np.nan
    return values


def _read_target(frame: pd.DataFrame, name: str, roles: Roles) -> tuple[Target, tuple[Label, ...]]:
    column = frame[name]
    if column.nunique() < 2:
        raise InputError(f'the target "{name}" has only one value. It needs at least two.')
    units = first_seen_codes(frame[roles.group].to_numpy() if roles.group else frame.index.values)
    time = frame[roles.time].to_numpy(float) if roles.time else None
    many_numbers = pd.api.types.is_numeric_dtype(column) and column.nunique() > 10
    if roles.task == "regression" or (roles.task is None and many_numbers):
        return Target(column.to_numpy(float), 0, units, time), ()
    labels, y, counts = np.unique(column.to_numpy(), return_inverse=True, return_counts=True)
    texts = [str(label).lower() for label in labels]
    wanted = ("1", "true", "yes") if roles.positive is None else (str(roles.positive).lower(),)
    positive = next((k for k, text in enumerate(texts) if text in wanted), int(counts.argmin()))
    return Target(y, len(labels), units, time, positive), tuple(labels.tolist())
