"""What a vocabulary is. Its defaults suit any outcome that is one number for each row."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.citations import Paper
from fewfold.data.facts import TableFacts
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import counted
from fewfold.studies.text.numbers import number

if TYPE_CHECKING:
    from fewfold.assessment.measures.calibration import Expected
    from fewfold.assessment.sites import SiteRow
    from fewfold.diagnostics.more_rows import MoreRows
    from fewfold.export.equation import EquationJson
    from fewfold.studies.result import Result, Validation


def _with_limits(estimate: EstimateJson) -> str:
    value, low, high = value_and_limits(estimate)
    return "{} ({} to {})".format(*(number(one, high - low) for one in (value, low, high)))


@dataclass(frozen=True)
class MetricWords:
    """How a metric, or another measure of performance, is named and explained.

    name: by default its key, with spaces for underscores.
    meaning: its line in the table of measures.
    sentence: what an estimate means for new rows; a template, or a function that chooses one.
        A share is "{n} of {base}", with its limits in {among}. Any other score is {value}. There
        are also {metric}, {target} and the vocabulary's `placeholders`.
    value: gives the text of {value}.
    of_one_class: whether its name should say which class it is about.
    on_screen: whether `validate` prints it beside the study's own metric.
    """

    name: str = ""
    meaning: str = ""
    sentence: str | Callable[["Result", EstimateJson], str] = (
        "on new rows its {metric} will be about {value}."
    )
    value: Callable[[EstimateJson], str] = _with_limits
    of_one_class: bool = False
    on_screen: bool = False


class Ratio(NamedTuple):
    """What a term's exponentiated coefficient is: its key in the equation, and its meaning."""

    key: str
    meaning: str


class Vocabulary:
    """The words of one kind of outcome. A new kind overrides those that do not suit it.

    metrics: the words for its metrics and measures, by name.
    papers: those that its methods sentences cite.
    evidence: what a study needs more of.
    outputs, same_outputs: what a model gives rows; and what a constant one gives every row.
    squared_error, short_squared_error: the names of the kind's `squared_error`.
    ranking: the name of the measure of how well rows are put in order.
    miscalibrated, shifted: what is too high or too low in a test table, and a likely cause.
    each_half_needs: what a half of the sites must hold for a search to run on it.
    wide_gap, narrow_gap: the excess of the held-out error over the training one, as a share of
        the first, from which advice blames variance, and under which it blames the features.
    fit_template: the part of the report that says what limits the fit.
    The rest are phrases of the methods paragraph.
    """

    metrics: ClassVar[Mapping[str, MetricWords]] = {}
    papers: tuple[Paper, ...] = ()
    evidence = "rows"
    outputs = same_outputs = "predictions"
    squared_error = short_squared_error = "squared error"
    ranking = "share of pairs of rows in the right order"
    miscalibrated, shifted = "they", "the target has shifted"
    each_half_needs = "a target that varies"
    wide_gap, narrow_gap = 0.25, 0.125
    fit_template = "bias-variance.html"

    level_mean = "mean of the target"
    stratified = ""
    association_model = "linear model"
    claims_response = ""

    # The target

    def subject(self, target: str) -> str:
        """What is predicted, for a heading."""
        return target

    def outcome(self, target: str) -> str:
        """What is predicted, within a sentence."""
        return target

    def target_on_screen(self, facts: TableFacts) -> str:
        return f"{facts['target']}, a number"

    def target_in_check(self, facts: TableFacts, target: Target) -> str:
        """What follows the target's name and kind in `fewfold check`."""
        return f", from {target.y.min():.6g} to {target.y.max():.6g}"

    def target_in_header(self, facts: TableFacts) -> str:
        return "a numeric target"

    def target_in_notebook(self, facts: TableFacts) -> str:
        """What follows the table's size."""
        return ""

    def target_in_methods(self, facts: TableFacts) -> str:
        return "a number"

    def tested_rows(self, result: "Validation") -> str:
        """The size of the table that `validate` scored."""
        return counted(result["rows"], "row")

    def tested_facts(self, result: "Validation") -> list[str]:
        """What the header of validation.html says after the number of rows."""
        return []

    # The scores

    def guess(self, result: "Result") -> str:
        """What a model without features predicts."""
        return "mean"

    def baseline_note(self, result: "Result") -> str:
        """What follows the baseline's score on the screen."""
        return ""

    def placeholders(self, facts: TableFacts) -> dict[str, str]:
        """Further fields for its metrics' sentences."""
        return {}

    def interval_note(self, result: "Result") -> str:
        """A sentence on what the width of the headline's interval depends on."""
        return ""

    def measures_note(self, facts: TableFacts) -> str:
        """Sentences that a reader needs before the table of measures."""
        return ""

    def site_counts(self, facts: TableFacts, site: "SiteRow") -> dict[str, int]:
        """What is counted at a site besides its rows, by heading."""
        return {}

    def evidence_counts(self, facts: TableFacts) -> dict[str, int]:
        """What is set against the number of features besides the rows, by heading."""
        return {}

    def data_needed(self, more: "MoreRows") -> tuple[str, str]:
        """The amount that would halve the interval, and a clause to follow it."""
        return counted(more["half_width_rows"], "row"), ""

    def expected_counts(
        self, one: "Expected", facts: "TableFacts | Validation", past: bool = False
    ) -> str:
        """What the model expects of a test table in all, against what was observed."""
        seen, due = one["observed"], one["expected"]
        mean, truth = (number(value, abs(seen - due)) for value in (due, seen))
        return f"the predictions average{'d' * past} {mean} and the true values {truth}"

    def least_gap(self, facts: TableFacts) -> float:
        """The gap between the training and held-out errors under which advice ignores it."""
        return 0.0

    # The model

    def method(self, title: str) -> str:
        """The name of a selector or a learner, as it applies to this outcome."""
        return title

    def left_side(self, equation: "EquationJson", target: str) -> str:
        """What the equation's sum equals."""
        return f"log({target})" if equation["link"] == "log" else target

    def ratio(self, equation: "EquationJson") -> Ratio | None:
        return None

    def raised(self, target: str) -> str:
        """What a feature raises or lowers."""
        return target

    def peak(self, facts: TableFacts, curve: str) -> str:
        """What a category's level gives, where an effect's curve is highest."""
        return f"the highest {curve}"

    def effect_axis(self, curve: str, short: str) -> str:
        """The label for an effect's curve, given its name in full and shortened."""
        return f"predicted {short}"

    def truth_columns(self, truth: Target, classes: Sequence[Label]) -> dict[str, list[Any]]:
        """The observed outcome, by heading, for a file of predictions."""
        return {"truth": truth.y.tolist()}

    # The methods paragraph: each hook's sentences follow the common ones on the same subject.

    def table_methods(self, result: "Result") -> Iterable[str]:
        return ()

    def calibration_methods(self, scoring: Sequence[str]) -> Iterable[str]:
        """`scoring` names the models whose scores are no probabilities."""
        return ()

    def measure_methods(self, result: "Result") -> Iterable[str]:
        return ()

    def result_methods(self, result: "Result") -> Iterable[str]:
        return ()
