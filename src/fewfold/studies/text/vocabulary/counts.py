"""The words for a count."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from fewfold.data.facts import TableFacts
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.studies.text.numbers import ranged
from fewfold.studies.text.vocabulary.base import MetricWords, Ratio, Vocabulary

if TYPE_CHECKING:
    from fewfold.assessment.measures.calibration import Expected
    from fewfold.export.equation import EquationJson
    from fewfold.studies.result import Result, Validation


_METRICS = {
    "poisson_deviance": MetricWords(
        "Poisson deviance",
        "The mean misfit of the expected counts; 0 is perfect. Chance alone keeps it well above 0, "
        "so judge it beside that of using no feature.",
        "on new rows its Poisson deviance will be about {value}. That measures how far the counts "
        "fall from those that it expects.",
        on_screen=True,
    ),
    "observed_over_expected": MetricWords(
        meaning="The total count over the total that was expected; 1 is ideal.", on_screen=True
    ),
}


def _over(facts: TableFacts) -> str:
    return f' over the exposure "{facts["exposure"]}"' if "exposure" in facts else ""


class CountVocabulary(Vocabulary):
    metrics: ClassVar[Mapping[str, MetricWords]] = _METRICS
    same_outputs = "rate"
    squared_error = short_squared_error = _METRICS["poisson_deviance"].name
    ranking = "C statistic"
    miscalibrated, shifted = "its counts", "the rate has shifted"
    each_half_needs = "a count above 0"

    level_mean = "mean excess of the count over that expected"
    association_model = "Poisson model"
    claims_response = ", fitted to the residuals of a Poisson model"

    def target_on_screen(self, facts: TableFacts) -> str:
        return f"{facts['target']}, {self.target_in_header(facts)}"

    def target_in_check(self, facts: TableFacts, target: Target) -> str:
        return super().target_in_check(facts, target) + _over(facts)

    def target_in_header(self, facts: TableFacts) -> str:
        return f"a count{_over(facts)}"

    target_in_methods = target_in_header

    def guess(self, result: "Result") -> str:
        return "mean rate" if "exposure" in result else "mean"

    def expected_counts(
        self, one: "Expected", facts: "TableFacts | Validation", past: bool = False
    ) -> str:
        seen, due = one["observed"], one["expected"]
        return (
            f"the model expect{'ed' if past else 's'} a count of {due:,.1f} in all, against "
            f"{seen:,.0f} observed"
        )

    def left_side(self, equation: "EquationJson", target: str) -> str:
        each = f" / {equation['exposure']}" if "exposure" in equation else ""
        return f"log(expected {target}{each})"

    def ratio(self, equation: "EquationJson") -> Ratio:
        return Ratio(
            "rate_ratio",
            "A rate ratio is the factor by which the expected count changes when the term rises "
            "by 1 and the others stay the same. The ratios may be shrunk towards 1.",
        )

    def truth_columns(self, truth: Target, classes: Sequence[Label]) -> dict[str, list[Any]]:
        exposure = {} if truth.exposure is None else {"exposure": truth.exposure.tolist()}
        return {"truth": truth.y.astype(int).tolist(), **exposure}

    def table_methods(self, result: "Result") -> Iterator[str]:
        if "exposure" in result:
            yield "The logarithm of the exposure was an offset in every model."

    def measure_methods(self, result: "Result") -> Iterator[str]:
        if result["performance"] or "test" in result:
            yield (
                "The intervals rest on the observed spread of the errors, and so allow for "
                "overdispersion."
            )

    def result_methods(self, result: "Result") -> Iterator[str]:
        if not (measured := result["performance"]):
            return
        if ratio := measured["observed_over_expected"]:
            yield f"The ratio of observed to expected counts was {ranged(ratio)}."
        if slope := measured["calibration_slope"]:
            yield f"The calibration slope was {ranged(slope)}."
