"""The names and sentences that the screen, the report and the advice share."""

import unicodedata

from fewfold.assessment.baselines import Baseline
from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.assessment.leaderboard import LeaderboardRow
from fewfold.assessment.signal import CHANCE, Evidence
from fewfold.studies.result import Result, Validation
from fewfold.studies.text.numbers import bracketed, percent, ranged
from fewfold.studies.text.vocabulary import metric_words, vocabulary

_BASELINES: dict[Baseline, str] = {
    "guessing": "guessing",
    "kept features": "the kept features alone",
    "last value": "repeating the last value",
    "recent mean": "repeating the recent mean",
}
# Halves have half the rows, so even a feature that new rows would choose misses one now and then.
_ALWAYS, _SELDOM = 0.9, 0.3
_MODELS = {
    "bagging": "bagged trees",
    "boosting": "boosted trees",
    "knn-selected": "nearest neighbours",
}


def metric_name(name: str) -> str:
    return metric_words(name).name or name.replace("_", " ")


def the(measure: str) -> str:
    """A measure's name with its article, which one such as Harrell's C does without."""
    return measure if measure.split()[0].endswith("'s") else f"the {measure}"


def comparison_name(name: str) -> str:
    return _MODELS[name]


def contender_name(row: LeaderboardRow) -> str:
    """The name of the contender in a row of the leaderboard."""
    if row["role"] == "baseline":
        return "no feature" if row["learner"] == "baseline" else f"kept features + {row['learner']}"
    return f"{'all features' if row['role'] == 'all' else row['selector']} + {row['learner']}"


def precision_of_none(result: Result) -> bool:
    """Whether the metric is precision, and is 0 only because no held-out row was flagged."""
    measures = result["performance"] or {}
    found, spared = measures.get("sensitivity"), measures.get("specificity")
    none = found and spared and found["value"] == 0 and spared["value"] == 1
    return result["metric"] == "precision" and bool(none)


def measure_name(result: Result | Validation, name: str | None = None) -> str:
    """The study's metric, or another measure, with the class that it is about."""
    name, classes, positive = name or result["metric"], result["classes"] or {}, result["positive"]
    if positive is None or not metric_words(name).of_one_class:
        return metric_name(name)
    other = next(label for label in classes if label != positive)
    return f'{metric_name(name)} for "{other if name == "specificity" else positive}"'


def baseline_name(baseline: Baseline) -> str:
    return _BASELINES[baseline]


def fixed_signature(result: Result) -> bool:
    """Whether --keep left no room for any other feature."""
    kept = len(result["model"]["kept"])
    rows = result["leaderboard"]
    return kept > 0 and not any(
        r["eligible"] and r["role"] != "baseline" and r["size"] != kept for r in rows
    )


def baseline_in_words(result: Result) -> str:
    """What `references["baseline"]` is the score of."""
    if fixed_signature(result):
        return "guessing"
    if result["model"]["kept"]:
        return baseline_name("kept features")
    return f"always predicting the {vocabulary(result).guess(result)}"


def auc_in_words(result: Result, test: bool = False, brief: bool = False) -> str:
    """`ROC AUC 0.91 (95% interval ...)`, where there are two classes and another metric."""
    measures = result.get("test_performance") if test else result["performance"]
    name = metric_name("roc_auc")
    if result["positive"] is None or metric_name(result["metric"]) == name or not measures:
        return ""
    if (auc := measures.get("roc_auc")) is None:
        return ""
    how = "out-of-bag " * bool(out_of_bag(auc))
    return f"{how}{name} {(bracketed if brief else ranged)(auc)}"


def delivered_rates(result: Result) -> dict[str, float]:
    """The selection rate of each feature that was selected; none without a stability."""
    model, rates = result["model"], result["selection_rates"]
    selected = [name for name in model["features"] if name not in model["kept"]]
    return {name: rates.get(name, 0.0) for name in selected} if result["stability"] else {}


def how_often(rate: float) -> str:
    return "always" if rate >= _ALWAYS else "sometimes" if rate > _SELDOM else "seldom"


def selection_groups(result: Result) -> dict[str, list[str]]:
    """The selected features under "always", "sometimes" and "seldom", less any empty group."""
    groups: dict[str, list[str]] = {"always": [], "sometimes": [], "seldom": []}
    for name, rate in delivered_rates(result).items():
        groups[how_often(rate)].append(name)
    return {word: names for word, names in groups.items() if names}


def stability_in_words(result: Result) -> str:
    """`On 20 halves of the rows, 9 of the 11 features were always chosen again, and 2 seldom.`"""
    halves, total = result["half_samples"], len(delivered_rates(result))
    if not (halves and total):
        return ""
    (word, first), *others = ((w, len(names)) for w, names in selection_groups(result).items())
    features = "selected feature" if result["model"]["kept"] else "feature"
    subject = f"{first:,} of the {total:,} {features}s" if others else f"all {total:,} {features}s"
    subject = (
        f"the {features}" if total == 1 else f"both {features}s" if first == total == 2 else subject
    )
    rest = " and ".join(f"{count:,} {other}" for other, count in others)
    rest = f"{', and' if len(others) == 1 else ','} {rest}" if others else ""
    limits = {
        "always": f"always means in at least {_ALWAYS:.0%} of them",
        "seldom": f"seldom means in at most {_SELDOM:.0%}",
    }
    key = "; ".join(text for one, text in limits.items() if one in selection_groups(result))
    return (
        f"On {halves['count']} halves of the rows, {subject} {'was' if first == 1 else 'were'} "
        f"{word} chosen again{rest}{f' ({key})' * bool(key)}."
    )


def far_from_estimate(result: Result | Validation) -> str:
    """The warning that the test score is far from the estimate, if there is one."""
    found = (w["message"] for w in result["warnings"] if w["code"] == "test-far-from-estimate")
    return next(found, "")


def proved_by_another_measure(result: Result) -> str:
    """A sentence where the signal is clear, though the headline's gain over the baseline is not."""
    signal, gain = result["signal"], result["gains"]["over_baseline"]
    if not (signal and gain and signal_proved(result)) or gain["low"] > 0:
        return ""
    if result["gains"]["baseline"] == "kept features":  # That gain is a matter of added value.
        return ""
    if (ranking := signal["ranking"]) and ranking["low"] > CHANCE:
        proof = f"{the(vocabulary(result).ranking)} is {ranged(ranking)}, where chance is {CHANCE}"
    elif signal["skill"]["low"] > 0:
        proof = skill_in_words(result, signal)
    else:
        return ""
    finder = "model" if result["model"]["features"] else "search"
    return (
        f"The {finder} has found a signal: {proof}. Its gain in {measure_name(result)} over "
        f"{baseline_name(result['gains']['baseline'] or 'guessing')} is not proved."
    )


def out_of_bag(estimate: EstimateJson | None) -> str:
    """Words to follow a pessimistic score that stands beside a bootstrap's blend."""
    return ", out of bag" * bool(estimate and estimate["method"].startswith("out-of-bag"))


def skill_in_words(result: Result, evidence: Evidence) -> str:
    """`the held-out squared error is 3% better than that of guessing (95% interval ...)`."""
    skill = evidence["skill"]
    value, low, high = (
        f"{percent(abs(v))} {'worse' if v < 0 else 'better'}" for v in value_and_limits(skill)
    )
    loss = vocabulary(result).squared_error
    return (
        f"the held-out {loss} is {value} than that of {baseline_name(evidence['baseline'])} "
        f"({skill['level']:.0%} interval {low} to {high})"
    )


def evidence_in_words(result: Result, evidence: Evidence, over_kept: bool = False) -> str:
    """The skill and the ranking, since a verdict can rest on either."""
    skill, ranking = skill_in_words(result, evidence), evidence["ranking"]
    if ranking is None:
        return skill
    name = vocabulary(result).ranking
    if over_kept:
        return f"{skill}, and the gain in {name} is {ranged(ranking)}"
    return f"{skill}, and {the(name)} is {ranged(ranking)}, where chance is {CHANCE}"


def fewer_are_worse(result: Result) -> bool:
    """Whether the held-out score was worse at every smaller size."""
    enough = result["curve"]["enough"] if result["curve"] else None
    return enough is not None and enough["verdict"] == "no_fewer"


def signal_proved(result: Result) -> bool:
    return result["signal"] is not None and result["signal"]["verdict"] == "clear"


def is_serious(result: Result, code: str) -> bool:
    return any(w["code"] == code and w["severity"] == "serious" for w in result["warnings"])


def picked_afterwards(result: Result) -> bool:
    """Whether `choose` made this study from a finished one."""
    return any(warning["code"] == "chosen-point" for warning in result["warnings"])


def sentence(text: str) -> str:
    """A message with a capital and a full stop."""
    # The first word may be a name of the user's, or a method's, whose case matters.
    first = text.split(" ", 1)[0]
    opening = text[:1].upper() if first.isalpha() and first.islower() else text[:1]
    return opening + text[1:] + ("" if text.endswith((".", "?")) else ".")


def shortened(name: str, most: int) -> str:
    """For a plot: one line, cut in the middle, since long names often differ only at the end."""
    name = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in name)
    if len(name) <= most:
        return name
    tail = most // 3
    return f"{name[: most - tail - 1]}…{name[-tail:]}"
