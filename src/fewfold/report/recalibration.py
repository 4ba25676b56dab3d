"""What a recalibrated study says, on the screen and in its report."""

from collections.abc import Iterator
from pathlib import PurePath

from fewfold.assessment.recalibration import FEWEST_FOR_SLOPE
from fewfold.errors import counted
from fewfold.ledger.records import Header
from fewfold.studies.recalibration import UNCHANGED
from fewfold.studies.result import RecalibrationJson, Result
from fewfold.studies.text.labels import labelled_list
from fewfold.studies.text.names import model_name
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.weights import population_in_words
from fewfold.studies.text.wording import measure_name, sentence
from fewfold.studies.validation import expected_in_words, study_in_words

_MOST_NAMES = 12
# By the kind of outcome: what is refitted, by which regression, and a measure that shows the gain.
_SUMS = {
    "classification": ("log-odds", "logistic", "brier"),
    "regression": ("prediction", "linear", "rmse"),
    "count": ("log rate", "Poisson", "poisson_deviance"),
    "survival": ("risk score", "Cox", "horizon_brier"),
}


def _found(result: Result) -> RecalibrationJson:
    assert result["recalibration"] is not None
    return result["recalibration"]


def origin_in_words(result: Result) -> str:
    return study_in_words(_found(result)["study"], result["target"])


def fault_in_words(result: Result) -> str:
    """What the original model expected of the cohort; empty where that cannot be said."""
    if not (expected := _found(result)["expected_before"]):
        return ""
    worst = max(expected, key=lambda one: abs(one["observed"] - one["expected"]))
    return f"Without the refit, {expected_in_words(worst, vocabulary(result), result)}."


def refit_in_words(result: Result) -> str:
    """The change from the original model, as a formula where it is one."""
    found, what = _found(result), _sum(result)
    slope, intercepts = found["slope"], found["intercepts"]
    old = f"{'' if slope is None else f'{number(slope)} * '}old {what}"
    if len(intercepts) == 1:
        told = (
            f"New {what} = {old} {'-' if intercepts[0] < 0 else '+'} {number(abs(intercepts[0]))}."
        )
    elif intercepts:
        told = f"New {what} = {old} + an intercept for each class."
    else:
        curve = "cumulative incidence" if _competes(result) else "survival"
        level = f"The baseline {curve} was refitted"
        told = (
            f"{level}."
            if slope is None
            else f"{level}, and the score multiplied by {number(slope)}."
        )
    if slope is not None:
        return told
    if found["evidence"] >= FEWEST_FOR_SLOPE:
        return f"{told} The slope stays at 1, since these rows give it no finite value."
    unit = {"classification": "rows of each class", "count": "rows with a count"}.get(
        result["task"], vocabulary(result).evidence
    )
    return (
        f"{told} The slope stays at 1: refitting it needs {FEWEST_FOR_SLOPE} independent {unit}, "
        f"and this cohort has {found['evidence']}."
    )


def _sum(result: Result) -> str:
    return "log " * bool(result["model"]["logged_target"]) + _SUMS[result["task"]][0]


def _competes(result: Result) -> bool:
    return "competing" in result.get("follow_up", {})


def is_unchanged(result: Result, name: str) -> bool:
    """Whether a measure is the original model's too, as those of the rows' order are."""
    return name in UNCHANGED and len(result["classes"] or ()) <= 2


def how_assessed(result: Result) -> str:
    if is_unchanged(result, result["metric"]):
        return "The order of the rows is unchanged, so this is the original model's score here too."
    method = result["estimate"]["method"] if result["estimate"] else "cross-validation"
    return f"Each row was predicted by a refit that had not seen it ({method})."


def recalibration_lines(result: Result) -> Iterator[tuple[str, str]]:
    """The summary's lines, each after its label."""
    found, names = _found(result), result["model"]["features"]
    yield "Recalibrated", f"{origin_in_words(result)}, on {counted(result['rows'], 'new row')}"
    yield "Target", vocabulary(result).target_on_screen(result)
    if weights := result.get("weights"):
        yield "Population", f"by {weights['column']}: {population_in_words(weights)}"
    yield "Features", f"{len(names):,}: {labelled_list(names, result, _MOST_NAMES)}"
    yield "Model", f"the same score, from {model_name(result)}"
    yield "Refit", f"{fault_in_words(result)} {refit_in_words(result)}".strip()
    yield "Estimate", f"{measure_name(result)} {ranged(result['estimate'])}"
    yield "", how_assessed(result)
    if not is_unchanged(result, result["metric"]):
        yield "  Before", f"{ranged(found['estimate_before'])}: the original model, on these rows"
    yield "  Baseline", f"{ranged(result['references']['baseline'])}: guessing"
    after, before = dict(result["performance"] or {}), dict(found["performance_before"])
    for name in dict.fromkeys(("roc_auc", _SUMS[result["task"]][2])):
        if name != result["metric"] and name in after:
            told = f"{measure_name(result, name)} {ranged(after[name])}"  # type: ignore[arg-type]
            was = before[name] and before[name]["value"]  # type: ignore[index]
            change = "as before" if is_unchanged(result, name) else f"from {number(was)} before"  # type: ignore[arg-type]
            yield "  Also", f"{told}, {change}"
    if not result["operating_point"] and (moved := threshold_in_words(result)):
        yield "Threshold", moved


def threshold_in_words(result: Result) -> str:
    """Where two classes are now told apart; empty for any other outcome."""
    now, then = result["model"]["threshold"], _found(result)["threshold_before"]
    if now is None or then is None:
        return ""
    rule = f'It predicts "{result["positive"]}" above a probability of {now:.3g}'
    if f"{now:.3g}" == f"{then:.3g}":
        return f"{rule}, as before. The probabilities have moved, so some rows change sides."
    return f"{rule}, set again on these rows. It was {then:.3g}."


def recalibration_methods(result: Result, header: Header) -> str:
    """The paragraph for a paper."""
    found, what = _found(result), _sum(result)
    fit = "Fine-Gray" if _competes(result) else _SUMS[result["task"]][1]
    fit = "multinomial " * (len(header.classes) > 2) + fit
    level = "baseline" if not found["intercepts"] else "intercept" + "s" * (len(header.classes) > 2)
    parts = (
        f"{level}, with the slope held at 1," if found["slope"] is None else f"{level} and slope"
    )
    cohort = f' ("{PurePath(header.source).name}")' if header.source else ""
    target, named = header.target, sentence(model_name(result)).removesuffix(".")
    sentences = [
        f"{named} on {counted(len(header.features), 'feature')}, from {origin_in_words(result)} of "
        f"{counted(found['study']['rows'], 'sample')}, was recalibrated to a new cohort{cohort} of "
        f"{counted(result['rows'], 'sample')} with fewfold {header.versions['fewfold']}.",
        f"We kept its score, and refitted the {parts} by {fit} regression on its {what}.",
        "Samples counted by their sampling weights." * (target.weights is not None),
        "The decision threshold was set again." * ("set again" in threshold_in_words(result)),
        f"We assessed the refit by {_method(result)}, repeating it in each training set"
        f"{' and keeping each group on one side' * target.shares_units}.",
        "Measures of discrimination are unchanged by it, and were taken without refitting."
        * any(is_unchanged(result, name) for name in result["performance"] or ()),
    ]
    return " ".join(filter(None, sentences))


def _method(result: Result) -> str:
    guess = result["references"]["baseline"]
    method = guess["method"] if guess else "cross-validation"
    return f"{method.replace(', ', ' (', 1)})" if ", " in method else method
