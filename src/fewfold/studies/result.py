"""The types of what `study` and `validate` find. `Result` is that of result.json."""

from typing import Literal, NotRequired, TypeAlias, TypedDict

from fewfold.assessment.bootstrap import BootstrapJson
from fewfold.assessment.comparisons import Gains, References
from fewfold.assessment.delivered import ImportancesJson, ModelJson
from fewfold.assessment.estimate import EstimateJson
from fewfold.assessment.features import FeatureJson
from fewfold.assessment.leaderboard import LeaderboardRow
from fewfold.assessment.measures.calibration import Expected
from fewfold.assessment.operating_point import Achieved
from fewfold.assessment.optimism import Optimistic
from fewfold.assessment.performance import Performance
from fewfold.assessment.permutation import PermutationJson
from fewfold.assessment.permutation_importance import PermutationImportanceJson
from fewfold.assessment.signal import SignalJson
from fewfold.assessment.sites import SiteRow
from fewfold.assessment.size_curve import CurveJson
from fewfold.data.facts import SurvivalFacts, TableFacts
from fewfold.data.feature_info import FeatureInfoJson, FileJson
from fewfold.data.notice import NoticeJson
from fewfold.diagnostics.bayes_error import BayesJson
from fewfold.diagnostics.bundles import BundleJson
from fewfold.diagnostics.costs import CostJson
from fewfold.diagnostics.discoveries import DiscoveriesJson
from fewfold.diagnostics.effects import EffectsJson
from fewfold.diagnostics.more_rows import MoreRows
from fewfold.diagnostics.summary import Diagnostics
from fewfold.diagnostics.validation import TestDetails, TestJson
from fewfold.export.equation import EquationJson
from fewfold.export.privacy import PrivacyJson
from fewfold.ledger.records import PlanFacts
from fewfold.studies.regression_table import RegressionJson

ScoreVerdict: TypeAlias = Literal[
    "as expected",
    "better",
    "worse",
    "maybe worse",
    "no estimate",
    "unproved",
    "reversed",
    "undefined",
]
CalibrationVerdict: TypeAlias = Literal[
    "no clear error",
    "slightly off",
    "too high",
    "too low",
    "too extreme",
    "too cautious",
    "unchecked",
]


class Advice(TypedDict):
    code: str
    message: str


class ConstraintJson(TypedDict):
    """What `--size` or `choose` fixed by hand; None where the search chose."""

    size: int | None
    contender: str | None


class StudyName(TypedDict):
    """A study, without its path.

    name: that of its folder; None where it was never saved.
    key: the start of the key in its manifest, which tells it from another of that name.
    """

    name: str | None
    key: str
    rows: int


class RecalibrationJson(TypedDict):
    """How `recalibrate` changed the model of another `study`.

    slope, intercepts: the new log-odds, log rate, prediction or risk score is the slope times the
        old, plus the intercept. The slope is None where it stayed 1. Three classes or more have an
        intercept each, and survival has none.
    evidence: the independent events, or rows of the rarest class, in the new cohort.

    The rest are of the original model, on the new cohort.
    """

    study: StudyName
    slope: float | None
    intercepts: list[float]
    evidence: int
    estimate_before: EstimateJson | None
    performance_before: Performance
    expected_before: list[Expected]
    threshold_before: float | None


class Result(TableFacts, TestJson, PermutationJson, SignalJson, FeatureJson, DiscoveriesJson):
    """The contents of result.json.

    Every key is released. Each part's type stands beside the function that makes it.
    """

    format: int
    metric: str
    greater_is_better: bool
    estimate: EstimateJson | None
    model: ModelJson
    equation: EquationJson | None
    regression_table: RegressionJson | None
    privacy: PrivacyJson
    constraint: ConstraintJson
    references: References
    gains: Gains
    optimistic: Optimistic | None
    bootstrap: BootstrapJson | None
    performance: Performance | None
    sites: list[SiteRow] | None
    operating_point: Achieved | None
    leaderboard: list[LeaderboardRow]
    plan: PlanFacts
    seed: int
    versions: dict[str, str]
    warnings: list[NoticeJson]
    importances: ImportancesJson | None
    bayes: BayesJson | None
    diagnostics: Diagnostics
    curve: CurveJson | None
    permutation_importance: PermutationImportanceJson | None
    effects: EffectsJson | None
    more_rows: MoreRows | None
    advice: list[Advice]
    files: list[FileJson] | None
    feature_info: dict[str, FeatureInfoJson] | None
    cost: CostJson | None
    bundles: list[BundleJson] | None
    recalibration: RecalibrationJson | None


class Verdict(TypedDict):
    """What a validation shows of the score and of the calibration, with a sentence for each."""

    score: ScoreVerdict
    calibration: CalibrationVerdict
    sentences: list[str]


class Validation(TypedDict):
    """A stored model on a labelled table.

    estimate, performance, details: as a study's `test`, `test_performance` and `test_details`.
    study_estimate: what the study led one to expect.
    operating_point: as a study's, with these rows as its `test` and no `held_out`.
    follow_up: only for survival; that of these rows.
    """

    study: StudyName
    verdict: Verdict
    target: str
    rows: int
    classes: dict[str, int] | None
    positive: str | None
    follow_up: NotRequired[SurvivalFacts]
    metric: str
    greater_is_better: bool
    estimate: EstimateJson | None
    study_estimate: EstimateJson | None
    performance: Performance
    operating_point: Achieved | None
    details: TestDetails
    feature_info: NotRequired[dict[str, FeatureInfoJson]]
    warnings: list[NoticeJson]
