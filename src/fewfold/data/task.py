"""The task: a table, a target, and the roles of the other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.data.notice import Notice
from fewfold.data.prices import Prices
from fewfold.data.table import Table
from fewfold.data.target import Target

Label: TypeAlias = str | int | float | bool
Shown: TypeAlias = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class TextTally:
    """One new column of levels, sentences or dates.

    blank, like_blank, unseen: numbers of rows, as their cells were written.
    strangers: the words that are no level.
    respelt: the level that other words were read as, where "" is a blank.
    without_time, zones: the number of dates without a time, and the others' offsets from UTC.
    """

    blank: int
    like_blank: int = 0
    unseen: int = 0
    strangers: tuple[str, ...] = ()
    respelt: Mapping[str, str] = field(default_factory=dict)
    without_time: int = 0
    zones: tuple[int, ...] = ()


@dataclass(frozen=True)
class Matching:
    """How new rows' columns were matched to a schema, for the checks of any of its features.

    filled: the rows that have a value in any column.
    texts: by the column's name.
    by_order: the columns that shared a name, under a header that may not be the study's.
    accept: the stops that the user goes past.
    """

    filled: Bools
    texts: Mapping[str, TextTally]
    by_order: frozenset[str]
    accept: tuple[str, ...]


@dataclass(frozen=True)
class Task:
    """Everything that a study knows about its data.

    The table's features are sorted by name. That is what makes a result independent of the file's
    column order: below this layer, ties go to the earlier position.

    classes: the labels, sorted, in code order; empty for regression.
    ids: text that names each row: its id, or else its number in the file, from 1.
    keep: positions of the features that every subset must hold.
    batch: each row's batch as a code, where there are batches.
    groups: each row's group as text, where there are groups. A row that is a group of its own
        for want of a name has "".
    shown: for each column of --show, each row's text.
    site_names: the names of the target's sites, in code order.
    matching: only for a test table.
    """

    table: Table
    target: Target
    target_name: str
    classes: tuple[Label, ...]
    ids: Array
    id_name: str | None = None
    keep: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    batch: Ints | None = None
    notices: tuple[Notice, ...] = ()
    groups: Array | None = None
    shown: Shown = field(default_factory=dict)
    site_names: tuple[str, ...] = ()
    matching: Matching | None = None

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.target))

    @cached_property
    def prices(self) -> Prices | None:
        return Prices.of(self.table.schema.info)

    @property
    def kept_names(self) -> set[str]:
        return {self.table.schema.names[j] for j in self.keep}


@dataclass(frozen=True)
class NewRows:
    """Rows to predict, with a model's features in its order. An unseen level has the code -3."""

    table: Table
    ids: Array | None
    notices: tuple[Notice, ...] = ()
    shown: Shown = field(default_factory=dict)
    exposure: Floats | None = None


UNSEEN_LEVEL = -3.0


def narrowed(task: Task, features: Ints) -> Task:
    table = Table(task.table.dense(features=features), task.table.schema.take(features))
    return replace(task, table=table, keep=np.empty(0, np.int64))
