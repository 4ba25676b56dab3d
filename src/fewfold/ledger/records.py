"""The facts that jobs record. Everything that a study prints is worked out from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Self, TypeAlias, TypedDict, TypeVar

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.facts import TableFacts
from fewfold.data.feature_info import FeatureInfo
from fewfold.data.notice import Notice
from fewfold.data.preprocessing.steps import Step
from fewfold.data.target import Target
from fewfold.data.task import Label, Shown
from fewfold.metrics import METRICS, Metric, Predictions
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.procedure.inner_losses import InnerLosses
from fewfold.procedure.model import Delivered
from fewfold.procedure.specification import Constraint, Role
from fewfold.selection.path import SelectionPath
from fewfold.storage import NOT_STORED, storable

FORMAT = 1
T = TypeVar("T")
Pick: TypeAlias = Literal["procedure"] | Role


class JobKind(StrEnum):
    """The kinds of job. The values name checkpoint files and make seeds, so they never change.

    cost: a job's usual time beside an outer fold's, used until one of its kind has been timed.
    """

    label: str
    cost: float

    FINAL = "final", "fit on all rows", 1.0
    OUTER = "outer", "outer fold", 1.0
    BOOTSTRAP = "bootstrap", "bootstrap sample", 0.9
    HALF_SAMPLE = "half", "half-sample"
    PERMUTATION = "permutation", "permutation", 0.8
    SELECT_THEN_VALIDATE = "naive", "optimistic cross-validation"
    PANEL = "panel", "check of a panel"
    TEST = "test", "test table"
    CORRELATIONS = "profile", "correlation of the chosen features"
    TABLE_STATISTICS = "table", "statistics of the table"
    HELD_OUT_STATISTICS = "unseen", "statistics of the chosen features"
    COMPARISON = "probe", "set of comparison models"
    LEARNING_CURVE = "lesson", "point of the learning curve", 0.4
    EFFECTS = "effects", "partial dependence"
    REGRESSION = "regression", "regression table"
    RECALIBRATION = "recalibration", "recalibration"
    BUDGET = "budget", "fit for the cost curve", 0.4
    BUNDLE = "bundle", "fit without a bundle", 0.7
    DISCOVERIES = "discoveries", "associations and claims", 0.5

    def __new__(cls, value: str, label: str = "", cost: float = 0.05) -> Self:
        kind = str.__new__(cls, value)
        kind._value_, kind.label, kind.cost = value, label, cost
        return kind

    @classmethod
    def of(cls, key: str) -> Self:
        return cls(key.partition("-")[0])

    def key(self, number: int | None = None) -> str:
        """`final`, or for one of many jobs `outer-0007`."""
        return self.value if number is None else f"{self.value}-{number:04d}"


class PlanFacts(TypedDict):
    """How much a study resampled. `assess` names the headline's method."""

    assess: str
    effort: str
    folds: int
    repeats: int
    replicates: int
    half_samples: int
    permutations: int
    inner_folds: int
    inner_repeats: int


@storable("entry")
@dataclass(frozen=True)
class Entry:
    """A contender, by name. One that is not `eligible` breaks the cap, or the constraint.

    members: the learners that its own is an average of.
    """

    selector: str
    learner: str
    role: Role
    sizes: tuple[int, ...]
    eligible: bool
    members: tuple[str, ...] = ()


@storable("header")
@dataclass(frozen=True)
class Header:
    """The task without its feature values, and what was asked.

    source: the data file's name, or None for a table from Python.
    facts: the table's size and classes, under the keys of result.json.
    options: those that differ from their defaults, as JSON values.
    fingerprint: digests of the data, the options and the method, which say whether to resume.
    table_digest: that of the table alone, the same in every release; empty if not stored.
    contender: the one that `choose` was told to deliver, as an index into `entries`.
    revision: how the records were made. Only `upgrade_header` reads it.
    info: the files, labels, bundles and costs of `features`.
    shown: for each column of --show, each row's text.
    site_names: under --site, the names of the target's sites, in code order.
    comparisons: after `choose`, how many scores the delivered point could have been picked from.
    directory: the one that the study's relative paths start from; None if not stored.
    target_as_values: whether the target was given as a value for each row, and not by name.
    may_log: whether the target has a long tail, so that the search also tried its logarithm.
    steps: those of preprocessing that apply to this table.

    The rest are not stored. Their defaults hold for a new study, and loading sets an older one's.

    paired_halves: whether half-samples come in complementary pairs.
    permutes_beside_kept: whether, under --keep, a permutation tests only what other features add.
    robust_preprocessing: whether it limits outliers, marks blanks and codes levels by their means.
    weighs_every_level: whether linear models have a weight for each level of a long category.
    default_log_offset: that of --log; None where each feature's comes from its values.
    by_margin: whether contenders and sizes were compared by paired differences and a margin.
    """

    source: str | None
    target: Target
    target_name: str
    classes: tuple[Label, ...]
    ids: Array
    id_name: str | None
    features: Array
    facts: TableFacts
    keep: Ints
    metric_name: str
    entries: tuple[Entry, ...]
    options: Mapping[str, Any]
    seed: int
    plan: PlanFacts
    versions: Mapping[str, str]
    notices: tuple[Notice, ...]
    fingerprint: Mapping[str, str] = field(default_factory=dict)
    revision: int = 1
    table_digest: str = ""
    contender: int | None = None
    shown: Shown = field(default_factory=dict)
    site_names: tuple[str, ...] = ()
    comparisons: int = 1
    directory: str | None = None
    target_as_values: bool = False
    info: FeatureInfo = field(default_factory=FeatureInfo)
    may_log: bool = False
    steps: tuple[Step, ...] = ()
    paired_halves: bool = field(default=True, metadata=NOT_STORED)
    permutes_beside_kept: bool = field(default=True, metadata=NOT_STORED)
    robust_preprocessing: bool = field(default=True, metadata=NOT_STORED)
    default_log_offset: float | None = field(default=None, metadata=NOT_STORED)
    weighs_every_level: bool = field(default=True, metadata=NOT_STORED)
    by_margin: bool = field(default=True, metadata=NOT_STORED)

    @property
    def constraint(self) -> Constraint:
        return Constraint(self.options.get("size"), self.contender)

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_name].at(OperatingPoint.among(self.options))

    @property
    def log_offset(self) -> float | None:
        """The offset of --log, where all features have the same."""
        offset: float | None = self.options.get("log_offset", self.default_log_offset)
        return offset

    @property
    def adds_to_kept(self) -> bool:
        """Whether features are kept, and the model may use others beside them."""
        kept = len(self.keep)
        return kept > 0 and any(e.eligible and e.sizes[-1] > kept for e in self.entries)


@storable("scored")
@dataclass(frozen=True)
class Scored:
    """One fitted contender's predictions for a split's held-out rows."""

    contender: int
    size: int
    predictions: Predictions


@storable("alternative")
@dataclass(frozen=True)
class Alternative:
    """What the procedure delivers under some constraint.

    features: best first; None for all of them.
    predictions: for a split's held-out rows. On all rows, for those rows, where a bootstrap
        needs them.
    apparent: the summed tallies on its own training rows, where `choose` can use them.
    """

    contender: int
    features: Ints | None
    predictions: Predictions | None = None
    apparent: Floats | None = None


@storable("resample")
@dataclass(frozen=True)
class Resample:
    """The procedure, run on `train` and scored on `test`.

    features: those of the procedure's choice.
    picks: that choice under "procedure", and the choice within each role under the role's name.
    contenders: each contender at its own chosen size; None where it failed.
    curves: for each contender, the metric's summed tallies at each size; NaN where it failed.
    apparent: the summed tallies of the procedure's choice on its own training rows.
    inner: by contender, the inner losses behind the choice; empty if they were not stored.
    alternatives: by `Constraint`. Every size is there; contenders, as far as room allows.
    importance: for leading features of the procedure's choice, the rise in held-out loss when
        that one is permuted; None where it was not measured.
    """

    train: Ints
    test: Ints
    features: Ints
    picks: Mapping[Pick, Scored]
    apparent: Floats
    contenders: tuple[Scored | None, ...] = ()
    curves: tuple[Floats, ...] = ()
    inner: Mapping[int, InnerLosses] = field(default_factory=dict)
    alternatives: Mapping[Constraint, Alternative] = field(default_factory=dict)
    importance: Mapping[int, float] | None = None


@storable("final")
@dataclass(frozen=True)
class Final:
    """The procedure, run on all rows.

    sizes: each contender's chosen number of features; None where it failed.
    leader, leader_features: the best selecting contender and its choice. That is the delivered
        model unless a reference won; None and empty where there is no such contender.
    paths: by selector, or by "selector + learner" for a selector that wraps.
    inner, alternatives: as in `Resample`.
    picks, contenders: as in `Resample`, but for these same rows; only where a bootstrap needs them.
    """

    delivered: Delivered
    contender: int
    search_score: float
    apparent: Predictions
    sizes: tuple[int | None, ...]
    paths: Mapping[str, SelectionPath]
    leader: int | None
    leader_features: Ints
    inner: Mapping[int, InnerLosses] = field(default_factory=dict)
    alternatives: Mapping[Constraint, Alternative] = field(default_factory=dict)
    picks: Mapping[Pick, Scored] = field(default_factory=dict)
    contenders: tuple[Scored | None, ...] = ()


@storable("predicted")
@dataclass(frozen=True)
class Predicted:
    """Predictions for the rows of several splits."""

    rows: tuple[Ints, ...]
    predictions: tuple[Predictions, ...]


@storable("tested")
@dataclass(frozen=True)
class Tested:
    """The delivered model's predictions for the separate test table, with its truth."""

    target: Target
    ids: Array
    predictions: Predictions
    notices: tuple[Notice, ...] = ()


@storable("profile")
@dataclass(frozen=True)
class FeatureCorrelations:
    """How the leading features relate to the target and to each other, on all rows.

    features: the chosen ones, then any other that a half-sample chose.
    directions: for each, the class in which it is highest or, for regression, the sign of its
        correlation with the target; NaN for a categorical feature.
    correlations: (chosen features, features); the strongest between any two of their columns.
    """

    features: Ints
    directions: Floats
    correlations: Floats
    notices: tuple[Notice, ...] = ()


@storable("shard")
@dataclass(frozen=True)
class Checkpoint:
    """One job's record, its fit warnings (`incidents`) by (code, message), and its CPU time."""

    record: Any
    incidents: Mapping[tuple[str, str], int]
    seconds: float


@dataclass(frozen=True)
class Ledger:
    """A study's header, and the checkpoint of each finished job by its key."""

    header: Header
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)

    @property
    def final(self) -> Final:
        return self.records(JobKind.FINAL, Final)[0]

    @property
    def outer(self) -> list[Resample]:
        return self.records(JobKind.OUTER, Resample)

    @property
    def bootstrap(self) -> list[Resample]:
        return self.records(JobKind.BOOTSTRAP, Resample)

    @property
    def resamples(self) -> list[Resample]:
        """The resamples behind the leaderboard and the diagnostics; none under `--assess none`."""
        return self.outer or self.bootstrap

    def record(self, key: str, cls: type[T]) -> T | None:
        """One job's record; None where it was not run, or was a diagnostic that failed."""
        record = self.checkpoints[key].record if key in self.checkpoints else None
        assert record is None or isinstance(record, cls), key
        return record

    def records(self, kind: JobKind, cls: type[T]) -> list[T]:
        """The records of one kind of job, in the plan's order."""
        keys = [key for key in self.checkpoints if key.partition("-")[0] == kind]
        found = (self.record(key, cls) for key in sorted(keys, key=lambda key: (len(key), key)))
        return [record for record in found if record is not None]
