"""What a study's scores, settings and methods mean, for a reader who is no statistician."""

from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.errors import counted
from fewfold.learners.base import Params
from fewfold.studies.result import Result
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.vocabulary import Vocabulary, metric_words, vocabulary
from fewfold.studies.text.wording import (
    fewer_are_worse,
    fixed_signature,
    metric_name,
    precision_of_none,
)

_WEIGHTED_SUM = "It gives each feature a weight, and adds them up."
_LEARNERS = {
    **dict.fromkeys(("logistic", "ridge", "lda", "svm", "poisson", "cox"), _WEIGHTED_SUM),
    "additive": "It gives each feature a line that may bend, and adds them up.",
    "naive-bayes": "It weighs each feature's evidence separately.",
    "knn": "It goes by the most similar training rows.",
    "svm-rbf": "It goes by a row's similarity to training rows, and can follow curves.",
    "tree": "It asks a series of yes-or-no questions about the features.",
    "bagging": "It averages many trees of yes-or-no questions about the features.",
    "forest": "It averages many trees of yes-or-no questions about the features.",
    "survival-forest": "It averages many trees of yes-or-no questions about the features.",
    "adaboost": "It combines small decision trees, each aimed at the errors of those before.",
    "boosting": "It adds up small decision trees, each aimed at the errors of those before.",
    "averaging": "It blends the predictions of several models.",
    "stacking": "It blends the predictions of several models.",
}
_SETTINGS = {
    "cost": "cost C = {} (the lower, the more its weights are shrunk against overfitting)",
    "penalty": "penalty {} (the higher, the more its weights are shrunk against overfitting)",
    "shrinkage": "shrinkage {} (at 1, correlations between features are ignored)",
    "smoothing": "smoothing {} (the higher, the less it trusts rare values)",
    "neighbours": "the {} most similar rows",
    "trees": "{} trees",
    "features_per_split": "{} of the features tried for each question",
    "depth": "trees at most {} deep",
    "rounds": "{} rounds of adding trees",
    "leaf_rows": "at least {} rows in a tree's leaf",
    "sharpness": "sharpness {} (the higher, the more tightly it can bend)",
    "gamma": "kernel gamma {}",
    "members": "a blend of {}",
    "loss": "errors counted by the {} loss",
}
_GROUPS = (
    ("all",),
    ("lower", "higher"),
    ("low", "middle", "high"),
    ("lowest", "low", "high", "highest"),
)
_HIGH_INDEX = 0.75  # From here on, a stability index needs no excuse.


def stability_index_in_words(result: Result) -> str:
    if not (index := result["stability"]):
        return ""
    kept = len(result["model"]["kept"])
    size, among = len(result["model"]["features"]) - kept, result["features"] - kept
    crowded = (
        f" It counts only agreement beyond chance, and any two lists of {size:,} out of {among:,} "
        "have much in common."
    )
    return (
        f"The stability index is {index['value']:z.2f}, where 1 is always the same list and 0 is "
        f"chance.{crowded * (2 * size > among and index['value'] < _HIGH_INDEX)}"
    )


def score_in_words(result: Result, estimate: EstimateJson) -> str:
    """`It will be right for about 81 of 100 new rows (62 to 93).`, for whichever metric."""
    if precision_of_none(result):
        return (
            f'It called no held-out row "{result["positive"]}", so it has no precision, which is '
            "scored as 0. To find a set share of that class, such as half, pass --sensitivity 0.5."
        )
    words = vocabulary(result)
    said = metric_words(result["metric"], words)
    template = said.sentence if isinstance(said.sentence, str) else said.sentence(result, estimate)
    value, low, high = value_and_limits(estimate)
    # 0.998 must not read as 100 of 100.
    base = 1_000 if 0 < min(value, 1 - value) <= 0.005 else 100
    text = template.format(
        n=f"{base * value:,.0f}",
        base=f"{base:,}",
        among=f"({base * low:,.0f} to {base * high:,.0f})",
        value=said.value(estimate),
        metric=metric_name(result["metric"]),
        target=result["target"],
        **words.placeholders(result),
    )
    if any(
        w["severity"] == "serious" and w["code"] != "constant-model" for w in result["warnings"]
    ):
        return f"If the serious warning proves harmless, {text}"
    return text[0].upper() + text[1:]


def how_estimated(result: Result) -> str:
    """How the headline was made, in a sentence that also says what "held out" means."""
    plan, estimate = result["plan"], result["estimate"]
    redone = "model refitted" if fixed_signature(result) else "search redone"
    if plan["assess"] in ("632", "632plus"):
        caveat, boot = "", result["bootstrap"]
        close = any(warning["code"] == "632-flatters" for warning in result["warnings"])
        if plan["assess"] == "632" and close and boot and boot["632plus"]:
            plus = number(boot["632plus"]["value"])
            caveat = f" That flatters a model which fits as closely as this: .632+ gives {plus}."
        return (
            f"The whole search was redone on {plan['replicates']:,} random draws of the rows, and "
            "scored on those held out of each draw (out of bag). That is pessimistic, so it is "
            f"blended with the training score (the .{plan['assess'].replace('plus', '+')} "
            f"bootstrap).{caveat}"
        )
    if estimate and "later window" in estimate["method"]:
        return (
            f"Later periods were held out in turn, and predicted by a {redone} on earlier rows "
            "alone."
        )
    if sites := result["sites"]:
        parts = "Each" if len(sites) == plan["folds"] else f"In {plan['folds']} parts, each"
        return (
            f"{parts} of the {len(sites):,} sites was held out in turn, and predicted by a "
            f"{redone} without it. The estimate is the average to expect at new sites."
        )
    again = f", {plan['repeats']} times over" * (plan["repeats"] > 1)
    return (
        f"Each of {counted(plan['folds'], 'part')} of the rows was held out in turn, and predicted "
        f"by a {redone} without it{again} (nested cross-validation)."
    )


def other_choices(result: Result) -> str:
    """Why a model without chosen features does not have the baseline's score, if it does not."""
    rows, estimate, baseline = (
        result["leaderboard"],
        result["estimate"],
        result["references"]["baseline"],
    )
    others = sum(row["wins"] for row in rows if row["role"] != "baseline")
    bare = len(result["model"]["features"]) == len(result["model"]["kept"])
    if not (bare and others and estimate and baseline) or ranged(estimate) == ranged(baseline):
        return ""
    took = "further features" if result["model"]["kept"] else "some features"
    return (
        f"The estimate is not the baseline's, since the search took {took} in {others:,} of "
        f"{sum(row['wins'] for row in rows):,} splits."
    )


def group_names(count: int) -> tuple[str, ...]:
    """For risk groups, lowest first."""
    return _GROUPS[count - 1]


def measure_meaning(name: str, words: Vocabulary) -> str:
    return metric_words(name, words).meaning


def learner_meaning(name: str) -> str:
    return _LEARNERS.get(name, "")


def settings_in_words(params: Params, explained: bool = True) -> str:
    """A learner's hyperparameters, each with what it does unless that is not wanted."""
    texts = (_setting(name, value) for name, value in params.items())
    return "; ".join(text if explained else text.partition(" (")[0] for text in texts)


def _setting(name: str, value: object) -> str:
    if name == "depth" and not value:
        return "trees of any depth"
    if name == "neighbours" and value == 1:
        return "the most similar row"
    shown = f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)
    return _SETTINGS.get(name, f"{name.replace('_', ' ')} {{}}").format(shown)


def why_this_size(result: Result) -> str:
    """A clause that says why the model has no feature, or all of them.

    The search never sees the held-out scores by size, so those may tell another story.
    """
    if any(value is not None for value in result["constraint"].values()) or fixed_signature(result):
        return "this was fixed by hand"
    curve, size = result["curve"], len(result["model"]["features"])
    losses = {p["size"]: p["loss"] for p in (curve["points"] if curve else ()) if p["loss"]}
    if not size:
        if any(loss["high"] < 0 for loss in losses.values()):
            return "the search took none, though some lists did better on held-out rows"
        return "no subset was shown to do better than using no feature"
    if not any(row["role"] == "selection" for row in result["leaderboard"]):
        return "no selection was tried"
    enough = curve["enough"] if curve else None
    if enough and enough["size"] is not None:
        return f"the search took them all, though {enough['size']:,} would be enough"
    if fewer_are_worse(result):
        return "every shorter list did worse"
    return "the search took them all, as no shorter list was shown to be enough"
