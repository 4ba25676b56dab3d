"""The results, as a paragraph for a paper."""

from collections.abc import Iterator

from fewfold.assessment.operating_point import Rates, one_class_only
from fewfold.assessment.performance import Performance
from fewfold.errors import counted, listed
from fewfold.ledger.records import Header
from fewfold.report import claims
from fewfold.report.meaning import settings_in_words
from fewfold.studies.result import Result
from fewfold.studies.text.advice import nothing_fitted
from fewfold.studies.text.costs import cost_findings
from fewfold.studies.text.labels import by_file, labelled
from fewfold.studies.text.names import model_in_words, named
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.wording import (
    auc_in_words,
    baseline_in_words,
    evidence_in_words,
    is_serious,
    measure_name,
    out_of_bag,
    picked_afterwards,
    precision_of_none,
    proved_by_another_measure,
    sentence,
    signal_proved,
    skill_in_words,
    stability_in_words,
    the,
)

_MOST_SITES, _MOST_NAMED = 10, 50


def _delivered(result: Result, header: Header) -> Iterator[str]:
    yield f"The final model was {model_in_words(result)}."
    if 0 < len(names := result["model"]["features"]) < result["features"]:
        panel = named([labelled(name, result) for name in names], _MOST_NAMED)
        yield f"{'These were' if len(names) > 1 else 'That was'} {panel}."
        if result["files"]:
            yield f"There were {by_file(names, result)}."
    if params := result["model"]["params"]:
        yield f"Its settings were: {settings_in_words(params, explained=False)}."


def _estimate(result: Result, header: Header) -> Iterator[str]:
    metric = measure_name(result)
    if result["estimate"]:
        whose = "Its" if result["model"]["features"] else "The whole search's"
        yield f"{whose} estimated {metric} on new samples was {ranged(result['estimate'])}."
        if is_serious(result, "worse-panel"):
            yield (
                "That interval was extended to cover the worse score of the delivered features, "
                "refitted in the same splits."
            )
        if precision_of_none(result):
            yield "No held-out sample was called positive, and that was scored as 0."
        if auc := auc_in_words(result):
            yield f"Its {auc.replace('AUC', 'AUC was', 1)}."
        yield from _baselines(result)
    yield from vocabulary(result).result_methods(result)


def _held_out(result: Result, header: Header) -> Iterator[str]:
    if result["sites"] and result["estimate"]:
        scores = {s["site"]: s["estimate"]["value"] for s in result["sites"] if s["estimate"]}
        start = f"By held-out site, {the(measure_name(result))}"
        if len(scores) > _MOST_SITES:
            least, most = min(scores.values()), max(scores.values())
            yield f"{start} ran from {number(least)} to {number(most)}."
        elif scores:
            each = [f"{number(value)} ({site})" for site, value in scores.items()]
            yield f"{start} was {listed(each, _MOST_SITES)}."
        if unscored := len(result["sites"]) - len(scores):
            yield f"No score of its own was defined for {counted(unscored, 'site')}."
    if point := result["operating_point"]:
        yield f"The threshold was a probability of {point['threshold']:.3g}."
        yield from filter(None, [one_class_only(point)])
        if point["held_out"]:
            yield from _rates("On held-out samples", point["held_out"])


def _test(result: Result, header: Header) -> Iterator[str]:
    if test := result.get("test"):
        once = "" if picked_afterwards(result) else ", scored once"
        yield f"On a {test['method']}{once}, its {measure_name(result)} was {ranged(test)}."
    if auc := auc_in_words(result, test=True):
        yield f"There its {auc.replace('AUC', 'AUC was', 1)}."
    if (details := result.get("test_details")) is None:
        return
    for row in (details["over_kept"] or [])[:1]:
        if row["gain"]:
            yield f"Its gain there over the kept features alone was {ranged(row['gain'])}."
    yield from _calibration(result["test_performance"])
    if len(expected := details["observed_expected"]) == 1:
        yield sentence(vocabulary(result).expected_counts(expected[0], result, past=True))
    if (point := result["operating_point"]) and point["test"]:
        yield from _rates("On the test samples", point["test"])


def _calibration(measures: Performance) -> Iterator[str]:
    found = {
        "intercept": measures.get("calibration_intercept"),
        "slope": measures.get("calibration_slope"),
    }
    if parts := [f"the calibration {name} was {ranged(it)}" for name, it in found.items() if it]:
        yield f"In the test table, {' and '.join(parts)}."


def _rates(where: str, rates: Rates) -> Iterator[str]:
    yield (
        f"{where}, the sensitivity was {ranged(rates['sensitivity'])} and the specificity "
        f"{ranged(rates['specificity'])}."
    )
    if values := rates["at_prevalence"]:
        yield (
            f"At a prevalence of {100 * values['prevalence']:.3g}%, these give a positive "
            f"predictive value of {ranged(values['positive'])} and a negative one of "
            f"{ranged(values['negative'])}."
        )


def _checks(result: Result, header: Header) -> Iterator[str]:
    if result["permutations"]:
        yield f"The permutation test gave p = {result['p_value']:.2g}."
    if stability := result["stability"]:
        yield stability_in_words(result).replace(" rows", " samples", 1)
        yield (
            f"The stability index was {stability['value']:z.2f}, where 1 is the same list each "
            "time and 0 is chance."
        )


def _baselines(result: Result) -> Iterator[str]:
    references = result["references"]
    if baseline := references["baseline"]:
        yield sentence(
            f"{baseline_in_words(result)} scored {ranged(baseline)}{out_of_bag(baseline)}"
        )
    if references["last_value"]:
        yield f"Repeating the last value scored {ranged(references['last_value'])}."
    for evidence, over_kept in ((result["signal"], False), (result["added_value"], True)):
        # A clear signal shows in the figures above.
        shown = not over_kept and signal_proved(result) and not proved_by_another_measure(result)
        if evidence and not shown and not nothing_fitted(result):
            repeated = not over_kept and result["positive"] is not None  # The AUC stands above.
            said = (
                skill_in_words(result, evidence)
                if repeated
                else evidence_in_words(result, evidence, over_kept)
            )
            yield sentence(said.replace(" is ", " was "))


PARTS = (_delivered, _estimate, _held_out, _test, _checks, cost_findings, claims.findings)
