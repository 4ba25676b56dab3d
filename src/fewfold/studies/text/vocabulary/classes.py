"""The words for an outcome that is one of several classes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.data.facts import TableFacts, class_shares
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import listed
from fewfold.studies.text.numbers import whole_percent
from fewfold.studies.text.vocabulary.base import MetricWords, Ratio, Vocabulary

if TYPE_CHECKING:
    from fewfold.assessment.measures.calibration import Expected
    from fewfold.assessment.sites import SiteRow
    from fewfold.diagnostics.more_rows import MoreRows
    from fewfold.export.equation import EquationJson
    from fewfold.studies.result import Result, Validation

FEW_ROWS = 5
_ANSWERS = ("yes", "no", "true", "false")
_MOST_CLASSES, _MOST_IN_HEADER = 6, 4


def class_counts(facts: "TableFacts | Validation") -> str:
    """`ill: 30 (positive), well: 45`, where a page's header has room for every class."""
    classes = facts["classes"] or {}
    counts = (
        f"{name}: {rows:,}{' (positive)' * (name == facts['positive'])}"
        for name, rows in classes.items()
    )
    return ", ".join(counts) if len(classes) <= _MOST_IN_HEADER else ""


def class_name(facts: "TableFacts | Validation", label: str) -> str:
    """`tumour`; or `grade = 3`, for a label that means nothing by itself."""
    telling = sum(map(str.isalpha, label)) > 1 and label.casefold() not in _ANSWERS
    return label if telling else f"{facts['target']} = {label}"


def _sizes(facts: TableFacts) -> dict[str, int]:
    assert facts["classes"] is not None
    return facts["classes"]


def _roc_auc(result: "Result", estimate: EstimateJson) -> str:
    pair, averaged = 'one new "{positive}" row and one "{negative}" row', ""
    if len(_sizes(result)) > 2:
        pair = "one new row of a class and one from outside it"
        averaged = ", averaged over the classes"
    return (
        f"given {pair}, it will rank them rightly about {{n}} times in {{base}} {{among}}"
        f"{averaged}. A coin toss gets half."
    )


def _probability_of_truth(log_loss: EstimateJson) -> str:
    value, high, low = (whole_percent(math.exp(-one)) for one in value_and_limits(log_loss))
    return f"{value} ({low} to {high})"


_BALANCED_ACCURACY = MetricWords(
    meaning="The same, with each class counting equally.",
    sentence="given equally many of each class, it will be right for about {n} of {base} new rows "
    "{among}.",
)
_ROC_AUC = MetricWords(
    "ROC AUC",
    "How often a row of a class is ranked above one outside it; 0.5 is chance.",
    _roc_auc,
    on_screen=True,
)
_BRIER = MetricWords(
    "Brier score",
    "The mean squared error of the probabilities; 0 is perfect.",
    "on new rows the squared gap between its probability and the outcome (0 or 1){summed} will "
    "average about {value}, where 0 is perfect.",
)
_METRICS = {
    "accuracy": MetricWords(
        meaning="The share of rows predicted correctly.",
        sentence="it will be right for about {n} of {base} new rows {among}.",
    ),
    "error": MetricWords(sentence="it will be wrong for about {n} of {base} new rows {among}."),
    "balanced_accuracy": _BALANCED_ACCURACY,
    "recall_macro": _BALANCED_ACCURACY,
    "recall": MetricWords(
        sentence='it will find about {n} of {base} new rows that are truly "{positive}" {among}.',
        of_one_class=True,
    ),
    "sensitivity": MetricWords(
        meaning="The share of this class that is found.", of_one_class=True, on_screen=True
    ),
    "specificity": MetricWords(
        meaning="The share of this class that raises no false alarm.",
        sentence='it will be right for about {n} of {base} new rows that are truly "{negative}" '
        "{among}.",
        of_one_class=True,
        on_screen=True,
    ),
    "precision": MetricWords(
        sentence='it will be right for about {n} of {base} new rows that it calls "{positive}" '
        "{among}.",
        of_one_class=True,
    ),
    "roc_auc": _ROC_AUC,
    "roc_auc_ovr": _ROC_AUC,
    "average_precision": MetricWords(
        meaning="The area under the precision-recall curve; chance is the class's share.",
        sentence='going down new rows from the likeliest "{positive}", about {n} of {base} rows so '
        "far will truly be so {among}, on average over the points where one is found.",
        of_one_class=True,
    ),
    "f1": MetricWords(
        "F1",
        sentence="on new rows its F1 will be about {value}, where 1 is perfect. F1 is high only if "
        'it finds most "{positive}" rows, and most rows that it calls "{positive}" truly are.',
        of_one_class=True,
    ),
    "f1_macro": MetricWords(
        "macro F1",
        "High if each class is mostly found, with few false alarms; 1 is perfect.",
        "on new rows its macro F1 will be about {value}, where 1 is perfect. That is high only if, "
        "for each class, it finds most rows and raises few false alarms.",
    ),
    "matthews_corrcoef": MetricWords(
        "Matthews correlation",
        sentence="on new rows its calls will correlate with the true classes at about {value}, "
        "where 1 is perfect and 0 is guessing.",
    ),
    "brier": _BRIER,
    "brier_score": _BRIER,
    "log_loss": MetricWords(
        meaning="An error of the probabilities that punishes confident mistakes; 0 is perfect.",
        sentence="it will typically give a new row's true class a probability of about {value}, "
        "as a geometric mean.",
        value=_probability_of_truth,
    ),
    "observed_over_expected": MetricWords(
        meaning="Positive rows, over the number that the probabilities add up to; 1 is ideal."
    ),
}


class ClassVocabulary(Vocabulary):
    metrics: ClassVar[Mapping[str, MetricWords]] = _METRICS
    outputs = same_outputs = "probabilities"
    squared_error, short_squared_error = "error of the probabilities (Brier score)", _BRIER.name
    ranking = _ROC_AUC.name
    miscalibrated, shifted = "its probabilities for that class", "a class is more or less common"
    wide_gap, narrow_gap = 0.5, 0.25
    stratified, each_half_needs = "class-stratified ", "two classes"

    def target_on_screen(self, facts: TableFacts) -> str:
        counts = [
            f"{name} ({count:,}{', positive' * (name == facts['positive'])})"
            for name, count in _sizes(facts).items()
        ]
        return f"{facts['target']}: {listed(counts, _MOST_CLASSES)}"

    def target_in_check(self, facts: TableFacts, target: Target) -> str:
        return f', with "{facts["positive"]}" as positive' if facts["positive"] else ""

    def target_in_header(self, facts: TableFacts) -> str:
        return f"{len(_sizes(facts))} classes"

    def target_in_methods(self, facts: TableFacts) -> str:
        positive = f", positive: {facts['positive']}" if facts["positive"] else ""
        return self.target_in_header(facts) + positive

    def tested_facts(self, result: "Validation") -> list[str]:
        return [counts] if (counts := class_counts(result)) else []

    def guess(self, result: "Result") -> str:
        """A tuned threshold may favour a rarer class."""
        from fewfold.metrics import METRICS  # `fewfold check` has no other use for them

        if (point := result["operating_point"]) and point["fixed"]:
            return "same class"
        return "best single class" if METRICS[result["metric"]].tuned else "majority class"

    def baseline_note(self, result: "Result") -> str:
        """Of near even classes, a split's majority tends to be its held-out rows' minority."""
        baseline, metric = result["references"]["baseline"], result["metric"]
        if metric not in ("accuracy", "error") or result["model"]["kept"] or not baseline:
            return ""
        share = max(class_shares(result).values())
        score = share if metric == "accuracy" else 1 - share
        differs = abs(score - baseline["value"]) >= 0.01
        if result["sites"]:
            return " of the other sites, which may be rare at the new one" * differs
        return " of the training rows, which may not be that of the held-out ones" * differs

    def placeholders(self, facts: TableFacts) -> dict[str, str]:
        return {
            "positive": facts["positive"] or "",
            "negative": next(label for label in _sizes(facts) if label != facts["positive"]),
            "summed": ", summed over the classes," * (len(_sizes(facts)) > 2),
        }

    def site_counts(self, facts: TableFacts, site: "SiteRow") -> dict[str, int]:
        counts, labels = site["classes"] or {}, _sizes(facts)
        return {label: counts[label] for label in labels} if len(labels) <= _MOST_CLASSES else {}

    def data_needed(self, more: "MoreRows") -> tuple[str, str]:
        return super().data_needed(more)[0], ", with the same mix of classes"

    def expected_counts(
        self, one: "Expected", facts: "TableFacts | Validation", past: bool = False
    ) -> str:
        seen, due, label = one["observed"], one["expected"], one["label"]
        if total := one.get("total_weight"):
            due_share, share = (f"{100 * part / total:.3g}%" for part in (due, seen))
            verb = "expected" if past else "expects"
            return f'the model {verb} {due_share} to be "{label}", against {share} observed'
        many = f"{due:,.0f}" if due >= 9.95 else f"{due:.1f}"
        if past:
            return f'the model expected {many} samples of "{label}", against {seen:,.0f} observed'
        there = f"there {'is' if seen == 1 else 'are'} {seen:,.0f}"
        return f'the model expects {many} rows of "{label}" and {there}'

    def least_gap(self, facts: TableFacts) -> float:
        return FEW_ROWS / facts["rows"]

    def left_side(self, equation: "EquationJson", target: str) -> str:
        return f'log-odds of "{equation["positive"]}"' if equation["link"] == "logit" else target

    def ratio(self, equation: "EquationJson") -> Ratio | None:
        meaning = (
            f"An odds ratio is the factor by which the odds of “{equation['positive']}” change "
            "when the term rises by 1 and the others stay the same."
        )
        return Ratio("odds_ratio", meaning) if equation["link"] == "logit" else None

    def peak(self, facts: TableFacts, curve: str) -> str:
        return f"the highest chance of {class_name(facts, curve)}"

    def effect_axis(self, curve: str, short: str) -> str:
        return f"chance of {short}"

    def truth_columns(self, truth: Target, classes: Sequence[Label]) -> dict[str, list[Any]]:
        return {"truth": [classes[code] for code in truth.y.tolist()]}

    def calibration_methods(self, scoring: Sequence[str]) -> Iterator[str]:
        if scoring:
            models = scoring[0] if len(scoring) == 1 else "models that give no probabilities"
            yield f"The scores of {models} were calibrated by a logistic fit in that validation."
