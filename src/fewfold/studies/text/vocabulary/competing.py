"""The words for a time to an event that other events can rule out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from fewfold.citations import Paper
from fewfold.data.facts import TableFacts
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import counted
from fewfold.studies.text.vocabulary.base import MetricWords, Ratio
from fewfold.studies.text.vocabulary.survival import SurvivalVocabulary, either

if TYPE_CHECKING:
    from fewfold.export.equation import EquationJson
    from fewfold.studies.result import Result, Validation

_PAPERS = (
    Paper(
        "Aalen and Johansen 1978",
        "An empirical transition matrix for non-homogeneous Markov chains based on censored "
        "observations. Scandinavian Journal of Statistics.",
    ),
    Paper(
        "Fine and Gray 1999",
        "A proportional hazards model for the subdistribution of a competing risk. "
        "Journal of the American Statistical Association.",
    ),
    Paper(
        "Wolbers et al. 2009",
        "Prognostic models with competing risks: methods and application to coronary risk "
        "prediction. Epidemiology.",
    ),
    Paper(
        "Wolbers et al. 2014",
        "Concordance for prognostic models with competing risks. Biostatistics.",
    ),
)
_OUTLASTED = (
    "it will give a row that has the event a higher risk than one that has it later or never, "
    "about {n} times in {base} {among}. A coin toss gets half."
)
_USUAL = SurvivalVocabulary.metrics
_METRICS = {
    **_USUAL,
    "harrell_c": replace(
        _USUAL["harrell_c"],
        meaning="How often a row that had the event had a higher risk score than one that had it "
        "later or never; 0.5 is chance. Pairs whose order is hidden by censoring do not count.",
        sentence=f"among new rows, {_OUTLASTED}",
    ),
    "uno_c": replace(
        _USUAL["uno_c"], sentence=f"for new rows' events by {{horizon}}, {_OUTLASTED}"
    ),
    "horizon_auc": replace(
        _USUAL["horizon_auc"],
        meaning="How often a row that had the event by the horizon had a higher risk score than "
        "one that did not, with or without a competing event; 0.5 is chance.",
    ),
    "observed_over_expected": MetricWords(
        meaning="The Aalen-Johansen risk by the horizon, over the mean predicted risk; 1 is ideal."
    ),
}


def _competing(facts: "TableFacts | Validation") -> str:
    found = facts["follow_up"]["competing"]
    return f"{counted(found['events'], 'competing event')} ({either(found['values'])})"


class CompetingVocabulary(SurvivalVocabulary):
    metrics: ClassVar[Mapping[str, MetricWords]] = _METRICS
    papers = (*SurvivalVocabulary.papers, *_PAPERS)
    same_outputs = "cumulative incidence"
    squared_error = "error of the predicted risks (integrated Brier score)"
    association_model = "Fine-Gray model"

    estimator, hazard, regression = "Aalen-Johansen", "subdistribution hazard", "Fine-Gray"
    hazard_meaning = "the rate of events among the rows yet to have one, even if they no longer can"
    baseline = "cumulative incidence"

    def subject(self, target: str) -> str:
        return f"the risk of an event ({target})"

    def outcome(self, target: str) -> str:
        return "the risk of the event"

    def endings(self, facts: "TableFacts | Validation") -> str:
        return f"{super().endings(facts)}, {_competing(facts)}"

    def censored(self, facts: TableFacts) -> int:
        return super().censored(facts) - facts["follow_up"]["competing"]["events"]

    def target_in_methods(self, facts: TableFacts) -> str:
        return "a right-censored time to an event with competing risks"

    def measures_note(self, facts: TableFacts) -> str:
        return (
            f"{self.horizon_note(facts)} A risk is a cumulative incidence: the chance that the "
            "event comes by then, before any competing event. A censored row is one whose "
            "follow-up ended before either. It is taken to be at the same risk as the rows still "
            "followed; late entry is not modelled."
        )

    def method(self, title: str) -> str:
        return title.replace("Cox regression", "Fine-Gray regression")

    def ratio(self, equation: "EquationJson") -> Ratio:
        return Ratio(
            "subdistribution_hazard_ratio",
            "A subdistribution hazard ratio above 1 means that the cumulative incidence rises with "
            "the term, when the others stay the same. It is no ordinary hazard ratio: a term can "
            "lower it just by making a competing event come first. If there are few events for "
            "each feature, the ratios are shrunk, and so differ from those of an ordinary "
            "Fine-Gray fit.",
        )

    def truth_columns(self, truth: Target, classes: Sequence[Label]) -> dict[str, list[Any]]:
        competing = (truth.ended & ~truth.events).astype(int).tolist()
        return {**super().truth_columns(truth, classes), "competing_event": competing}

    def ending_methods(self, result: "Result") -> Iterator[str]:
        yield (
            "The cumulative incidence of the event was predicted. Fine-Gray regression (Fine and "
            "Gray 1999) took the place of Cox regression throughout: a sample stayed at risk after "
            "a competing event, weighted by its chance of still being followed."
        )
        methods = {
            row[part]
            for row in result["leaderboard"]
            if row["eligible"]
            for part in ("selector", "learner")
        }
        if methods & {"survival-forest", "averaging"}:
            yield "In any forest, such a sample stayed at risk until its median time of censoring."
        yield (
            "Censoring was taken to be independent of the outcome and the features; delayed entry "
            "was not modelled."
        )

    def scoring_methods(self) -> Iterator[str]:
        yield (
            "A sample with a competing event counted as never having the event (Wolbers et al. "
            "2009; Wolbers et al. 2014). Predicted risks were scored by the Brier score, weighted "
            "for censoring (Graf et al. 1999), and compared with the observed cumulative incidence "
            "(Aalen and Johansen 1978) at that horizon."
        )

    def other_endings(self, facts: TableFacts) -> str:
        return f"{_competing(facts)} and {super().other_endings(facts)}"
