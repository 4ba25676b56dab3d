"""The result of `validate`, and the sentences that it shares with `--test`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from fewfold.arrays import Array
from fewfold.assessment.estimate import EstimateJson, as_json
from fewfold.assessment.external import fixed_scores, scored
from fewfold.assessment.intervals import estimate
from fewfold.assessment.measures import measures_for
from fewfold.assessment.measures.calibration import Expected
from fewfold.assessment.operating_point import Achieved, operating_point
from fewfold.assessment.performance import Performance
from fewfold.data.checks.fingerprints import fingerprints
from fewfold.data.checks.new_columns import test_column_notices
from fewfold.data.checks.overlap import equal_rows_stop
from fewfold.data.checks.rows import NEGLIGIBLE_SHARE
from fewfold.data.decisions import settled
from fewfold.data.facts import TableFacts, table_facts
from fewfold.data.notice import Notice, gravest_first
from fewfold.data.task import Task
from fewfold.diagnostics.training_rows import TestRows, row_hashes, training_rows
from fewfold.diagnostics.validation import TestDetails, test_details
from fewfold.errors import counted, quoted
from fewfold.fit_warnings import collecting
from fewfold.ledger.manifest import Manifest
from fewfold.ledger.records import Header, Ledger, Tested
from fewfold.metrics import Predictions
from fewfold.studies.result import Result, StudyName, Validation
from fewfold.studies.text.labels import feature_info
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.vocabulary import Vocabulary, vocabulary
from fewfold.studies.verdict import verdict

# A page holds no path. The terminal puts the user's own command in the place of this one.
RECALIBRATE = "fewfold recalibrate STUDY DATA --out DIR"
# Training rows with no twin still leave room for about so many, at 95%.
_UNSEEN_TWINS = 3
# Two sorted tables can start alike, but hardly through so many changes from row to row.
_FEWEST_CHANGES = 20
# The measures on which guessing gives a half, each with what would be reversed, and its name.
_RANKINGS = {"roc_auc": ("labels", "ROC AUC"), "harrell_c": ("events", "Harrell's C")}


def build_validation(
    ledger: Ledger,
    study: Result,
    test: Task,
    tested: Tested,
    prevalence: float | None = None,
    name: str | None = None,
) -> Validation:
    """The result of `validate`.

    `test` has the delivered model's features, and `tested` its predictions. Raises any stops.
    """
    assert test.matching is not None
    header, training = ledger.header, training_rows(ledger)
    columns = test_column_notices(test, np.arange(test.table.n_features))
    checked = (*test.notices, *_equal_rows(ledger, test, tested.predictions), *columns)
    notices = list(settled(checked, test.matching.accept))
    score, measures = scored(header, tested)
    with collecting() as failures:
        rows = (
            TestRows.of(test.table, test.target, ledger.final.delivered, training.kept)
            if training
            else None
        )
        details = test_details(ledger, tested, rows)
    notices += [
        *_absent_classes(details),
        *score_notices(
            details,
            measures,
            study["performance"],
            (score, study["estimate"]),
            header,
        ),
        *(Notice(*failure) for failure in failures),
    ]
    if training is None and test.groups is not None:
        message = (
            "the study does not hold its groups' names, so it cannot tell whether these groups "
            "are new. Run the study again to have that checked."
        )
        notices.append(Notice("test-groups-unchecked", message, severity="note"))
    found: Validation = {
        "study": study_name(header, name),
        "verdict": {"score": "undefined", "calibration": "unchecked", "sentences": []},
        "target": header.target_name,
        "rows": len(test.target),
        "classes": {row["class"]: row["rows"] for row in details["confusion"] or ()} or None,
        "positive": header.facts["positive"],
        "metric": header.metric_name,
        "greater_is_better": header.metric.greater_is_better,
        "estimate": score,
        "study_estimate": study["estimate"],
        "performance": measures,
        "operating_point": operating_point(ledger, [], tested, prevalence),
        "details": details,
        "warnings": [notice.as_json() for notice in gravest_first(notices)],
    }
    if "follow_up" in header.facts:
        found["follow_up"] = table_facts(test)["follow_up"]
    if info := feature_info(ledger, found):
        found["feature_info"] = info
    order = fixed_scores(measures_for(test.target).ranking, test.target, tested.predictions)
    ranking = as_json(estimate(order, "pairs of rows", fixed_model=True))
    found["verdict"] = verdict(found, ranking, vocabulary(header.facts))
    return found


def study_name(header: Header, name: str | None) -> StudyName:
    return {"name": name, "key": Manifest.of(header).key[:8], "rows": len(header.target)}


def study_in_words(study: StudyName, target: str) -> str:
    return f'the study "{study["name"]}"' if study["name"] else f'the study of "{target}"'


def expected_in_words(one: Expected, words: Vocabulary, facts: TableFacts | Validation) -> str:
    """The expected and observed counts, and whether the predictions are too high or too low."""
    counts, what = words.expected_counts(one, facts), words.miscalibrated
    counts = "by weight, " * ("total_weight" in one) + counts
    if one["verdict"] == "undefined":
        return counts
    if one["verdict"] == "within chance":
        return f"{counts}, a gap that chance can explain"
    return f"{counts}, so {what} are {'' if one['notable'] else 'a little '}{one['verdict']} here"


def missed_in_test(point: Achieved) -> str:
    """A sentence if the test table clearly falls short of the rate that was asked for."""
    fixed, asked, test = point["fixed"], point["asked"], point["test"]
    if not (test and asked) or fixed == "threshold":
        return ""
    rate = test["specificity"] if fixed == "specificity" else test["sensitivity"]
    if rate is None or rate["high"] >= asked:
        return ""
    return (
        f"In the test table the {fixed} is clearly under the {asked:g} that the threshold was set "
        "for. Report the rate achieved there."
    )


def _far_notices(
    test: EstimateJson | None, estimate: EstimateJson | None, greater_is_better: bool
) -> Iterator[Notice]:
    """A warning if the test score's interval misses the estimate's, as chance seldom has it."""
    if not (test and estimate) or (
        test["low"] <= estimate["high"] and estimate["low"] <= test["high"]
    ):
        return
    worse = (test["value"] < estimate["value"]) == greater_is_better
    cause = (
        "The test rows differ from the training rows, or this model is worse than those that the "
        "splits gave"
        if worse
        else "The test rows may be easier than the training rows, or overlap with them"
    )
    yield Notice(
        "test-far-from-estimate",
        f"the test score, {number(test['value'])}, is far {'worse' if worse else 'better'} than "
        f"the study's estimate of {number(estimate['value'])}: their intervals do not overlap. "
        f"{cause}. Report both.",
    )


def score_notices(
    details: TestDetails,
    test: Performance,
    study: Performance | None,
    headlines: tuple[EstimateJson | None, EstimateJson | None],
    header: Header,
) -> Iterator[Notice]:
    """What a test table's scores show, beside the `study`'s held-out ones.

    headlines: the test score and the study's estimate. Reversed labels would explain every other
        gap, so they are reported alone.
    """
    name = next((name for name in _RANKINGS if name in test), "")
    scores = cast("dict[str, EstimateJson | None]", test)
    found, usual = scores.get(name), cast("dict[str, EstimateJson | None]", study or {}).get(name)
    # A model without signal falls below a half by chance.
    if not found or found["high"] >= 0.5 or (usual and usual["low"] <= 0.5):
        yield from _far_notices(*headlines, header.metric.greater_is_better)
        yield from _calibration_notices(details["observed_expected"], header.facts)
        return
    what, measure = _RANKINGS[name]
    yield Notice(
        "test-reversed",
        f"the test table's {what} look reversed: the {measure} is {ranged(found)}, where guessing "
        "gives 0.5. Check that each code means the same in both tables, in the target and in the "
        "features. If so, the model fails on these rows.",
        severity="serious",
    )


def _calibration_notices(found: Sequence[Expected], facts: TableFacts) -> Iterator[Notice]:
    """One warning, about the largest notable gap."""
    words = vocabulary(facts)
    if notable := [one for one in found if one["notable"]]:
        worst = max(notable, key=lambda one: abs(one["observed"] - one["expected"]))
        yield Notice(
            "test-miscalibrated",
            f"in the test table, {expected_in_words(worst, words, facts)}. That happens where "
            f"{words.shifted}, or the features were measured differently, than in training. The "
            "order of the rows may still be right, but recalibrate before relying on the values "
            f"for rows like these: {RECALIBRATE}",
        )


def _absent_classes(details: TestDetails) -> Iterator[Notice]:
    if absent := [row["class"] for row in details["confusion"] or () if not row["rows"]]:
        yield Notice(
            "undefined-score",
            f"the test table has no row of {quoted(absent)}, so its scores say nothing of how "
            "well such rows are found. Balanced accuracy leaves them out of its mean.",
        )


def _equal_rows(ledger: Ledger, test: Task, made: Predictions) -> Iterator[Notice]:
    """Rows that equal a training row more often than training rows equal one another."""
    if training := training_rows(ledger):
        then, now, how = training.hashes, row_hashes(test.table), "every feature of the model"
    else:
        then, now = _prediction_hashes(ledger.final.apparent), _prediction_hashes(made)
        how = "their prediction, to nine decimals"
    seen, counts = np.unique(then, return_counts=True)
    repeats = int(np.isin(now, seen).sum())
    due = len(now) * (counts[counts > 1].sum() + _UNSEEN_TWINS) / len(then)
    message = f"{repeats:,} of {counted(len(now), 'test row')} equal a training row in {how}."
    whole = _same_table(now, test.target.y, then, ledger.header.target.y)
    if whole or repeats > max(1.5 * due + 3 * np.sqrt(due), NEGLIGIBLE_SHARE * len(now), 1):
        yield equal_rows_stop(message)
    elif repeats > 1 and test.table.n_features:
        doubt = "That may be chance, so it cannot show whether they are the same rows."
        yield Notice("test-overlap-rows", f"{message} {doubt}", severity="note")


def _same_table(now: Array, outcomes: Array, then: Array, own: Array) -> bool:
    """Whether these are the training rows in any order, or one table is the start of the other.

    Coarse features repeat by chance, but not like that and with the same outcomes.
    """
    rows = list(zip(now.tolist(), outcomes.tolist(), strict=True))
    trained = list(zip(then[: len(own)].tolist(), own.tolist(), strict=True))
    if rows == trained or (len(set(now)) > 1 and Counter(rows) == Counter(trained)):
        return True
    shared = min(len(rows), len(trained))
    changes = np.count_nonzero(now[1:shared] != now[: shared - 1])
    return bool(changes >= _FEWEST_CHANGES) and rows[:shared] == trained[:shared]


def _prediction_hashes(made: Predictions) -> Array:
    return fingerprints((made.values[:, None] if made.scores is None else made.scores).round(9))[0]
