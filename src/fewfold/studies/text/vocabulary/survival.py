"""The words for a censored time to an event."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from fewfold.citations import Paper
from fewfold.data.facts import SurvivalFacts, TableFacts
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import counted
from fewfold.studies.text.numbers import moment, number, p_value_text, percent, ranged
from fewfold.studies.text.vocabulary.base import MetricWords, Ratio, Vocabulary

if TYPE_CHECKING:
    from fewfold.assessment.measures.calibration import Expected
    from fewfold.assessment.sites import SiteRow
    from fewfold.diagnostics.more_rows import MoreRows
    from fewfold.export.equation import EquationJson
    from fewfold.studies.result import Result, Validation

_PAPERS = (
    Paper(
        "Blanche et al. 2013",
        "Estimating and comparing time-dependent areas under receiver operating characteristic "
        "curves for censored event times with competing risks. Statistics in Medicine.",
    ),
    Paper(
        "Graf et al. 1999",
        "Assessment and comparison of prognostic classification schemes for survival data. "
        "Statistics in Medicine.",
    ),
    Paper(
        "Grambsch and Therneau 1994",
        "Proportional hazards tests and diagnostics based on weighted residuals. Biometrika.",
    ),
    Paper("Harrell et al. 1982", "Evaluating the yield of medical tests. JAMA."),
    Paper(
        "Kaplan and Meier 1958",
        "Nonparametric estimation from incomplete observations. "
        "Journal of the American Statistical Association.",
    ),
    Paper(
        "Uno et al. 2011",
        "On the C-statistics for evaluating overall adequacy of risk prediction procedures with "
        "censored survival data. Statistics in Medicine.",
    ),
    Paper(
        "Van Houwelingen and le Cessie 1990",
        "Predictive value of statistical models. Statistics in Medicine.",
    ),
)
_CONCORDANT = (
    "it will give the higher risk to the one whose event comes first about {n} times in {base} "
    "{among}. A coin toss gets half."
)
_METRICS = {
    "harrell_c": MetricWords(
        "Harrell's C",
        "How often, of two rows, the one whose event came first had the higher risk score; 0.5 is "
        "chance. Pairs whose order is hidden by censoring do not count.",
        "of two new rows, " + _CONCORDANT,
        on_screen=True,
    ),
    "uno_c": MetricWords(
        "Uno's C",
        "The same for events up to the horizon, weighted to allow for censoring.",
        "of two new rows, at least one with the event by {horizon}, " + _CONCORDANT,
    ),
    "horizon_auc": MetricWords(
        "AUC at the horizon",
        "How often a row that had the event by the horizon had a higher risk score than one that "
        "did not; 0.5 is chance. Also called the time-dependent AUC.",
        "of two new rows, one with the event by {horizon} and one without, it will give "
        "the first the higher risk about {n} times in {base} {among}. A coin toss gets half.",
        on_screen=True,
    ),
    "horizon_brier": MetricWords(
        "Brier score at the horizon",
        "The mean squared error of the risk by the horizon; 0 is perfect.",
        "on new rows the squared gap between its risk of the event by {horizon} and the "
        "outcome (0 or 1) will average about {value}, where 0 is perfect.",
        on_screen=True,
    ),
    "integrated_brier": MetricWords(
        "integrated Brier score",
        "The same, averaged over five times up to the horizon.",
        "on new rows the squared gap between its risk of the event and the outcome (0 or 1) will "
        "average about {value} over times up to {horizon}, where 0 is perfect.",
    ),
    "observed_over_expected": MetricWords(
        meaning="The Kaplan-Meier risk by the horizon, over the mean predicted risk; 1 is ideal."
    ),
}


def either(values: Sequence[str]) -> str:
    return " or ".join(f'"{value}"' for value in values)


def _event(facts: SurvivalFacts) -> str:
    """`"status" is "dead"`."""
    return f'"{facts["event"]}" is {either(facts["values"])}'


def _events(facts: "TableFacts | Validation") -> str:
    return counted(facts["follow_up"]["events"], "event")


def horizon_text(facts: "TableFacts | Validation") -> str:
    """`years = 5`: the horizon with its column, which is all that is known of its unit."""
    return f"{facts['target']} = {moment(facts['follow_up']['horizon'])}"


class SurvivalVocabulary(Vocabulary):
    """Beside the common words, it has those that differ under competing risks."""

    metrics: ClassVar[Mapping[str, MetricWords]] = _METRICS
    papers: tuple[Paper, ...] = _PAPERS
    evidence = "events"  # A censored row tells little.
    same_outputs = "survival curve"
    squared_error = "error of the predicted survival (integrated Brier score)"
    short_squared_error = "Brier score"
    ranking = _METRICS["harrell_c"].name
    miscalibrated, shifted = "its risks", "the event is more or less common"
    each_half_needs = "enough events"
    wide_gap = math.inf  # The report counts the events, in place of weighing bias and variance.
    fit_template = "events.html"

    level_mean = "mean martingale residual"
    stratified = "event-stratified "
    association_model = "Cox model"
    claims_response = ", fitted to martingale residuals"

    estimator, hazard, regression = "Kaplan-Meier", "hazard", "Cox"
    hazard_meaning = "the rate of events among the rows still followed"
    baseline = "survival"

    def endings(self, facts: "TableFacts | Validation") -> str:
        return f"{_events(facts)}, where {_event(facts['follow_up'])}"

    def censored(self, facts: TableFacts) -> int:
        return facts["rows"] - facts["follow_up"]["events"]

    def other_endings(self, facts: TableFacts) -> str:
        return f"{self.censored(facts):,} censored"

    def horizon_note(self, facts: TableFacts) -> str:
        return f"The horizon is {horizon_text(facts)}."

    def subject(self, target: str) -> str:
        return f"survival ({target})"

    def outcome(self, target: str) -> str:
        return "survival"

    def target_on_screen(self, facts: TableFacts) -> str:
        endings = f"{self.endings(facts)}, and {self.censored(facts):,} censored"
        return f"{facts['target']}, a follow-up time: {endings}"

    def target_in_check(self, facts: TableFacts, target: Target) -> str:
        return ""

    def target_in_header(self, facts: TableFacts) -> str:
        return self.endings(facts)

    def target_in_notebook(self, facts: TableFacts) -> str:
        return f", with {self.endings(facts)}"

    def target_in_methods(self, facts: TableFacts) -> str:
        return "a right-censored time to an event"

    def tested_rows(self, result: "Validation") -> str:
        return f"{super().tested_rows(result)} with {_events(result)}"

    def tested_facts(self, result: "Validation") -> list[str]:
        return [self.endings(result), f"horizon {horizon_text(result)}"]

    def guess(self, result: "Result") -> str:
        return f"same {self.same_outputs}"

    def placeholders(self, facts: TableFacts) -> dict[str, str]:
        return {"horizon": horizon_text(facts)}

    def interval_note(self, result: "Result") -> str:
        note = f"Its width depends on the {_events(result)} more than on the number of rows."
        return "" if result["sites"] else note

    def measures_note(self, facts: TableFacts) -> str:
        return (
            f"{self.horizon_note(facts)} A censored row is one whose follow-up ended before any "
            "event. It is taken to be at the same risk as the rows still followed; competing "
            "events and late entry are not modelled."
        )

    def site_counts(self, facts: TableFacts, site: "SiteRow") -> dict[str, int]:
        return {"Events": site["events"]}

    def evidence_counts(self, facts: TableFacts) -> dict[str, int]:
        return {"Events": facts["follow_up"]["events"]}

    def data_needed(self, more: "MoreRows") -> tuple[str, str]:
        rows = counted(more["half_width_rows"], "row")
        return counted(more["half_width_events"], "event"), f", or {rows} followed as long as these"

    def expected_counts(
        self, one: "Expected", facts: "TableFacts | Validation", past: bool = False
    ) -> str:
        seen, due = one["observed"], one["expected"]
        shown = "{:.1%}".format if percent(due) == percent(seen) else percent
        return (
            f"the model expect{'ed' if past else 's'} {shown(due)} to have the event by "
            f"{horizon_text(facts)}, against {shown(seen)} observed ({self.estimator})"
        )

    def left_side(self, equation: "EquationJson", target: str) -> str:
        return "risk score"

    def ratio(self, equation: "EquationJson") -> Ratio:
        return Ratio(
            "hazard_ratio",
            "A hazard ratio is the factor by which the rate of events changes when the term rises "
            "by 1 and the others stay the same. If there are few events for each feature, the "
            "ratios are shrunk, and so differ from those of an ordinary Cox fit.",
        )

    def raised(self, target: str) -> str:
        return "the risk"

    def peak(self, facts: TableFacts, curve: str) -> str:
        return "the highest risk"

    def effect_axis(self, curve: str, short: str) -> str:
        return curve

    def truth_columns(self, truth: Target, classes: Sequence[Label]) -> dict[str, list[Any]]:
        return {"truth": truth.y.tolist(), "event": truth.events.astype(int).tolist()}

    def table_methods(self, result: "Result") -> Iterator[str]:
        facts = result["follow_up"]
        seen = counted(facts["events"], "sample")
        yield f"The event ({_event(facts)}) was seen in {seen}, with {self.other_endings(result)}."
        if (median := facts["median_follow_up"]) is not None:
            yield f"The median follow-up was {number(median)} (reverse Kaplan-Meier)."
        yield from self.ending_methods(result)

    def ending_methods(self, result: "Result") -> Iterator[str]:
        yield (
            "Censoring was taken to be independent of the outcome; competing risks and delayed "
            "entry were not modelled."
        )

    def calibration_methods(self, scoring: Sequence[str]) -> Iterator[str]:
        yield (
            f"That validation also gave the baseline {self.baseline} and, unless an ordinary "
            f"{self.regression} model did about as well, a shrinkage of the risk scores (after Van "
            "Houwelingen and le Cessie 1990)."
        )

    def measure_methods(self, result: "Result") -> Iterator[str]:
        if result["performance"] or "test" in result:
            yield (
                "Discrimination was measured within each held-out set by Harrell's C (Harrell et "
                f"al. 1982) and, up to {horizon_text(result)}, by Uno's C (Uno et al. "
                "2011) and the time-dependent AUC (Blanche et al. 2013)."
            )
            yield from self.scoring_methods()
        if (found := result["diagnostics"]["survival"]) and found["proportionality"]:
            yield (
                f"Proportional {self.hazard}s were tested on held-out scores (Grambsch and "
                "Therneau 1994)."
            )

    def scoring_methods(self) -> Iterator[str]:
        yield (
            "Predicted survival at that horizon was judged by the censoring-weighted Brier score "
            "(Graf et al. 1999) and against that observed (Kaplan and Meier 1958)."
        )

    def result_methods(self, result: "Result") -> Iterator[str]:
        found, measured = result["diagnostics"]["survival"], result["performance"]
        if not (found and measured):
            return
        if (own := measured["horizon_brier"]) and (plain := found["baseline"]["horizon_brier"]):
            yield (
                f"At the horizon, the held-out Brier score was {number(own['value'])}, against "
                f"{number(plain['value'])} for the {self.estimator} curve alone."
            )
        if ratio := measured["observed_over_expected"]:
            yield f"The ratio of observed to predicted risk was {ranged(ratio)}."
        if slope := measured["calibration_slope"]:
            yield f"The calibration slope was {ranged(slope)}."
        if drift := found["proportionality"]:
            clear = any(warning["code"] == "non-proportional" for warning in result["warnings"])
            yield (
                f"The test of proportional {self.hazard}s gave {p_value_text(drift['p_value'])}"
                f"{', so each effect should be read as an average over time' * clear}."
            )
