"""What holds a model back. Each rule reads the diagnostics, and gives a sentence or None."""

from fewfold.data.facts import class_shares
from fewfold.diagnostics.bias_variance import FitGap
from fewfold.diagnostics.remedies import Contrast, FlexibleModel
from fewfold.errors import counted
from fewfold.metrics import METRICS
from fewfold.studies.result import Result
from fewfold.studies.text.costs import over_budget
from fewfold.studies.text.numbers import number, percent, rounded
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.vocabulary.classes import FEW_ROWS
from fewfold.studies.text.wording import (
    comparison_name,
    fewer_are_worse,
    is_serious,
    measure_name,
    metric_name,
    signal_proved,
    skill_in_words,
    the,
)

_SOLVED = 0.05  # Of the error of guessing: so little is left that nothing needs a remedy.
_SLIGHT = 0.02  # Of the same: a gain that many rows can prove, and that changes little.
_WORTH_SAYING = 0.15  # Of the error, for a remedy's gain.
_FAIR_TRIAL_ROWS = 1_400  # Models that lose on a small sample might win on all rows.
_LEARNERS = {"bagging": "forest", "boosting": "boosting", "knn-selected": "knn"}


def _fit(result: Result) -> FitGap:
    fit = result["diagnostics"]["fit"]
    assert fit is not None
    return fit


def _error(result: Result) -> str:
    name = metric_name(result["diagnostics"]["error"])
    return f"{name} rate" if result["classes"] else name


def _held_out(result: Result) -> str:
    """A bootstrap's headline blends this score with another, so the two must not share a name."""
    return "held-out rows" if result["plan"]["repeats"] else "out-of-bag rows"


def _solved(result: Result) -> bool:
    fit = _fit(result)
    return bool(fit["held_out"] <= _SOLVED * fit["guessing"])


def _gap(result: Result) -> float:
    fit = _fit(result)
    return float((fit["held_out"] - fit["training"]) / max(fit["held_out"], 1e-300))


def _clear(contrast: Contrast | None) -> bool:
    """Whether a gain is both beyond doubt and large enough to matter."""
    gain = contrast["gain"] if contrast else None
    return bool(
        contrast and gain and gain["low"] > 0 and gain["value"] > _WORTH_SAYING * contrast["before"]
    )


def flexible(result: Result) -> FlexibleModel | None:
    """A comparison model of another family than the delivered one, if it is clearly better."""
    remedies = result["diagnostics"]["remedies"]
    contrast = remedies["flexible_model"] if remedies else None
    if (
        contrast is None
        or over_budget(result)  # The comparison models paid for nothing.
        or not _clear(contrast)
        or _LEARNERS[contrast["model"]] == result["model"]["learner"]
    ):
        return None
    reach = contrast["gain"]["value"] - contrast["gain"]["low"] if contrast["gain"] else 0.0
    guessing = _fit(result)["guessing"]
    if result["diagnostics"]["error"] == "error":  # Of even classes, a split's guess is unlucky.
        guessing = min(guessing, 1 - max(class_shares(result).values()))
    learnt = contrast["after"] + reach < guessing
    return contrast if learnt and not (_rests_on_few(result) or _drifts(result)) else None


def _drifts(result: Result) -> bool:
    return any(warning["code"] == "autocorrelation" for warning in result["warnings"])


def _rests_on_few(result: Result) -> bool:
    """Whether the error is balanced over a class so small that luck alone can swing it."""
    balanced = result["diagnostics"]["error"] == "balanced_error"
    return bool(balanced and result["classes"] and min(result["classes"].values()) < FEW_ROWS)


def bias(result: Result) -> str | None:
    contrast, fit = flexible(result), _fit(result)
    if contrast is None or _solved(result) or fit["training"] <= contrast["after"]:
        return None
    return (
        f"The model is too rigid: its {_error(result)} is {number(fit['training'])} even on "
        f"its training rows, while {comparison_name(contrast['model'])} reached "
        f"{number(contrast['after'])} on held-out ones. Try --learn {_LEARNERS[contrast['model']]}."
    )


def other_learner(result: Result) -> str | None:
    contrast = flexible(result)
    if contrast is None or _solved(result) or bias(result):
        return None
    return (
        f"Another kind of model should do better: in a trial on held-out rows, "
        f"{comparison_name(contrast['model'])} lowered the {_error(result)} by "
        f"{number(contrast['before'] - contrast['after'])}. "
        f"Try --learn {_LEARNERS[contrast['model']]}."
    )


def variance(result: Result) -> str | None:
    fit, words = _fit(result), vocabulary(result)
    wide = _gap(result) >= words.wide_gap
    least = max(2 * _SOLVED * fit["guessing"], words.least_gap(result))
    if fit["averages"] or _drifts(result) or not wide or fit["held_out"] - fit["training"] < least:
        return None
    if not result["model"]["features"]:  # The gap is that of the splits which took some.
        return None
    if result["sites"]:
        return (
            f"The model does worse at a new site: its {_error(result)} is "
            f"{number(fit['training'])} on its training rows, and {number(fit['held_out'])} at "
            "held-out sites. The sites may differ, or it may overfit. Rows from more sites should "
            "narrow the gap."
        )
    spare = len(result["model"]["features"]) > max(len(result["model"]["kept"]), 1)
    spare = spare and not (selection_costs(result) or fewer_are_worse(result))
    cures = "More rows" + " or fewer features" * spare
    return (
        f"The model overfits: its {_error(result)} is {number(fit['training'])} on its training "
        f"rows, and {number(fit['held_out'])} on {_held_out(result)}. "
        f"{cures} should narrow the gap."
    )


def ceiling(result: Result) -> str | None:
    bayes, fit = result["bayes"], _fit(result)
    if not bayes or result["diagnostics"]["error"] != "error":
        return None
    if not bayes["forced_errors"] or bayes["floor"] < fit["held_out"] / 2:
        return None
    return (
        f"Some rows have the same features and different classes, which forces "
        f"{counted(bayes['forced_errors'], 'error')} ({percent(bayes['floor'])}) on any model; "
        f"this one misses {percent(fit['held_out'])}. Only new features can lift that ceiling."
    )


def irrelevant_features(result: Result) -> str | None:
    shape = result["diagnostics"]["dimensionality"]
    knn = shape["knn"] if shape else None
    if not _clear(knn) or knn is None or knn["after"] > knn["before"] / 2:
        return None
    return (
        "Most features only add noise. If each row is predicted from the rows most like it, the "
        f"{_error(result)} is {number(knn['before'])} with all {result['features']:,}, and "
        f"{number(knn['after'])} with {knn['features']:,} selected. Select features before using "
        "any method that compares rows."
    )


def selection_costs(result: Result) -> str | None:
    """Advice that selection costs accuracy, if all features beat both procedure and baseline."""
    gain = result["gains"]["selection_over_all_features"]
    whole, own = result["references"]["all_features"], result["estimate"]
    if (
        not (gain and whole and own)
        or gain["high"] >= 0
        or len(result["model"]["features"]) == result["features"]
    ):
        return None
    sign, guessing = 1 if result["greater_is_better"] else -1, result["references"]["baseline"]
    surely = whole["low"] if sign > 0 else whole["high"]
    if METRICS[result["metric"]].two_classes_only and not signal_proved(result):
        return None  # Guessing more often would raise such a metric too.
    if sign * (whole["value"] - own["value"]) <= 0 or (
        guessing and sign * (surely - guessing["value"]) <= 0
    ):
        return None
    scores = f"{the(measure_name(result))} is {rounded(whole)}, against {rounded(own)}"
    if over_budget(result):
        return (
            f"With all features, which are over the budget, {scores}. A larger --budget may help."
        )
    return (
        f"Selection has a price here: with all features {scores}. If a short list is not a must, "
        "allow more features, or pass --select none."
    )


def _last_step(result: Result) -> tuple[float, float, str] | None:
    curve = result["diagnostics"]["learning_curve"]
    if curve is None or (error := curve["last_step"]["standard_error"]) is None or _solved(result):
        return None
    step, end = curve["last_step"], curve["points"][-1]
    start = next(point for point in curve["points"] if point["rows"] == step["from_rows"])
    if not (start["estimate"] and end["estimate"]):
        return None
    change = f"{number(abs(step['gain']))} {'better' if step['gain'] > 0 else 'worse'}"
    rows = f"with {end['rows']:,} training rows than with {start['rows']:,}"
    return step["gain"], error, f"{the(measure_name(result))} is {change} {rows}"


def more_rows(result: Result) -> str | None:
    found, whole = _last_step(result), result["gains"]["over_baseline"]
    if found is None or whole is None or found[0] <= max(1.28 * found[1], whole["value"] / 50):
        return None
    more = vocabulary(result).evidence
    return f"More {more} should help: {found[2]}."


def enough_rows(result: Result) -> str | None:
    """Advice that more rows will do little, if the learning curve is flat.

    Flat means that even a gain at the top of its range would be small beside the model's.
    """
    found, whole = _last_step(result), result["gains"]["over_baseline"]
    if found is None or whole is None or more_rows(result) or variance(result):
        return None
    if found[0] + 2 * found[1] > whole["value"] / 10:
        return None
    more = vocabulary(result).evidence
    return f"More {more} alone will do little: {found[2]}."


def better_features(result: Result) -> str | None:
    remedies = result["diagnostics"]["remedies"]
    if not (remedies and remedies["probes"] and remedies["bagging"]):
        return None
    tried = None if over_budget(result) else remedies["flexible_model"]
    narrow = _gap(result) < vocabulary(result).narrow_gap
    if not tried or not narrow or _solved(result) or flexible(result) or ceiling(result):
        return None
    fair = remedies["probes"]["training_rows"] >= min(result["rows"] / 2, _FAIR_TRIAL_ROWS)
    if not fair or more_rows(result):
        return None
    return (
        "The features look like the limit: the model hardly overfits, and other kinds of model did "
        "not clearly do better. Look for more telling features."
    )


def suspect_rows(result: Result) -> str | None:
    """It names no row, since advice goes on the page that is passed around."""
    missed = result["diagnostics"]["missed"]
    if not (missed and (count := missed["suspects"])) or bias(result):
        return None
    usually = "usually " * any(row["held_out"] > 1 for row in missed["rows"])
    some = f"{count:,} of them " * (count < missed["count"])
    start = "Counted without weights, the" if "weights" in result else "The"
    return (
        f"{start} model {usually}got {counted(missed['count'], 'row')} wrong, {some}with "
        f"confidence. That can be chance. Check {'that label' if count == 1 else 'those labels'}, "
        "but drop no row just for being missed: that would flatter the estimate."
    )


def nothing_clear(result: Result, after_others: bool = False) -> str:
    opening = f"No {'other' if after_others else 'single'} limit stands out."
    if _solved(result):
        opening = "Little error is left."
    if (
        signal_proved(result)
        and (signal := result["signal"])
        and signal["skill"]["value"] < _SLIGHT
    ):
        opening = f"The signal is weak: {skill_in_words(result, signal)}."
    tested = "test" in result or result["sites"] or is_serious(result, "test-withheld")
    return opening if tested else f"{opening} The next step is a test on rows from another source."
