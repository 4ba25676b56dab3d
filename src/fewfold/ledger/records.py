"""The facts that jobs record. Everything that a study prints is worked out from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.notice import Notice
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.metrics import METRICS, Metric, Predictions
from fewfold.procedure.model import Delivered
from fewfold.selection.path import Path
from fewfold.storage import storable

FORMAT = 1


@storable("entry")
@dataclass(frozen=True)
class Entry:
    """A contender, by name. One that is not `eligible` breaks the cap on features."""

    selector: str
    learner: str
    role: str
    sizes: tuple[int, ...]
    eligible: bool


@storable("header")
@dataclass(frozen=True)
class Header:
    """The task without its feature values, and what was asked.

    source: the data file's name, or None for a table from Python.
    facts: the table's size and classes, under the keys of result.json.
    options: those that differ from their defaults, as JSON values.
    plan: the numbers of folds, repeats and replicates that were used.
    """

    source: str | None
    target: Target
    target_name: str
    classes: tuple[Label, ...]
    ids: Array
    id_name: str | None
    features: Array
    facts: Mapping[str, Any]
    keep: Ints
    metric_name: str
    entries: tuple[Entry, ...]
    options: Mapping[str, Any]
    seed: int
    plan: Mapping[str, Any]
    versions: Mapping[str, str]
    notices: tuple[Notice, ...]

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_name]


@storable("scored")
@dataclass(frozen=True)
class Scored:
    """One fitted contender's predictions for a split's held-out rows."""

    contender: int
    size: int
    predictions: Predictions


@storable("resample")
@dataclass(frozen=True)
class Resample:
    """The procedure, run on `train` and scored on `test`.

    features: those of the procedure's choice.
    picks: that choice under "procedure", and the choice within each role under the role's name.
    contenders: each contender at its own chosen size; None where it failed.
    curves: for each contender, the metric's summed tallies at each size; NaN where it failed.
    apparent: the summed tallies of the procedure's choice on its own training rows.
    """

    train: Ints
    test: Ints
    features: Ints
    picks: Mapping[str, Scored]
    apparent: Floats
    contenders: tuple[Scored | None, ...] = ()
    curves: tuple[Floats, ...] = ()


@storable("final")
@dataclass(frozen=True)
class Final:
    """The procedure, run on all rows.

    sizes: each contender's chosen number of features; None where it failed.
    paths: by selector, or by "selector + learner" for a selector that wraps.
    """

    delivered: Delivered
    contender: int
    search_score: float
    apparent: Predictions
    sizes: tuple[int | None, ...]
    paths: Mapping[str, Path]


@storable("shard")
@dataclass(frozen=True)
class Shard:
    """One job's record, with its incidents, counted by (code, message), and its CPU time."""

    record: Any
    incidents: Mapping[tuple[str, str], int]
    seconds: float


@dataclass(frozen=True)
class Ledger:
    """shards: by job key, which is "kind" or "kind-0007"."""

    header: Header
    shards: dict[str, Shard] = field(default_factory=dict)

    @property
    def final(self) -> Final:
        final: Final = self.shards["final"].record
        return final

    def records(self, kind: str) -> list[Any]:
        """The records of one kind of job, in the plan's order."""
        keys = [key for key in self.shards if key.rsplit("-", 1)[0] == kind or key == kind]
        return [self.shards[key].record for key in sorted(keys, key=lambda key: (len(key), key))]


def job_key(kind: str, number: int) -> str:
    return f"{kind}-{number:04d}"
