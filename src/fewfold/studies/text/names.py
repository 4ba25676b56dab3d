"""Models and selectors, named for a reader. The methods text has their full names."""

from collections.abc import Iterable, Mapping, Sequence

from fewfold.citations import Citation
from fewfold.data.kinds import KINDS, TaskKind
from fewfold.errors import counted, listed
from fewfold.learners import LEARNERS
from fewfold.selection import SELECTORS
from fewfold.studies.result import Result
from fewfold.studies.text.vocabulary import vocabulary

# Where the full name is more than a reader needs.
_LEARNERS = {
    "logistic": "logistic regression",
    "poisson": "Poisson regression",
    "cox": "Cox regression",
    "lda": "linear discriminant analysis",
    "knn": "nearest neighbours",
    "adaboost": "AdaBoost",
    "boosting": "gradient-boosted trees",
    "survival-forest": "a random survival forest",
    "averaging": "a blend of models",
}
_SELECTORS = {
    "forward-ridge": "forward selection",
    "cox-forward": "forward selection",
    "anova": "a test of each feature",
    "cox-score": "a test of each feature",
    "stability": "stability selection",
    "svm-rfe": "SVM-RFE",
    "posterior": "a sparse Bayesian model",
    "forest": "a random forest",
    "survival-forest": "a random forest",
    "boosting": "boosted trees",
}
_MOST_KEPT_NAMED = 4


def joined(names: Iterable[str], word: str = "and") -> str:
    """`a, b and c`, with each name once."""
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} {word} {last}" if most else last


def named(names: Sequence[str], most: int) -> str:
    """`a, b and c`, or `a, b and 4 more`."""
    return joined(names) if len(names) <= most else listed(names, most)


def selector_citation(name: str, kind: TaskKind) -> Citation:
    return SELECTORS[name].citation(kind) if name in SELECTORS else Citation(name)


def learner_citation(name: str, kind: TaskKind) -> Citation:
    """A user's own estimator goes by its name."""
    return LEARNERS[name].citation(kind) if name in LEARNERS else Citation(name)


def learner_name(result: Result, name: str) -> str:
    if name == "baseline":
        return f"the {vocabulary(result).guess(result)}"
    if name == "additive":
        linear = learner_name(result, KINDS[result["task"]].linear_learner)
        return f"additive {linear.removeprefix('ridge ')}"
    title = _LEARNERS.get(name) or learner_citation(name, KINDS[result["task"]]).title
    return vocabulary(result).method(title)


def selector_name(result: Result, name: str) -> str:
    """What follows "features chosen by"."""
    title = _SELECTORS.get(name) or selector_citation(name, KINDS[result["task"]]).title
    return vocabulary(result).method(title)


def model_name(result: Result, row: Mapping[str, object] | None = None) -> str:
    """`logistic regression`: the delivered model, or that of a leaderboard's or a curve's row."""
    if row is not None:
        return learner_name(result, str(row["learner"]))
    names = [learner_name(result, name) for name in _members(result)]
    return f"a blend of {joined(names)}" if len(names) > 1 else names[0]


def model_title(result: Result) -> str:
    """The delivered model in a few words, for a heading."""
    if not result["model"]["features"]:
        return "None"
    if (count := len(_members(result))) > 1:
        return f"Blend of {count} models"
    name = model_name(result).removeprefix("a ").removeprefix("an ")
    return name[0].upper() + name[1:]


def _members(result: Result) -> list[str]:
    model = result["model"]
    members = model["member_weights"] if model["learner"] == "averaging" else None
    return list(members or [model["learner"]])


def model_in_words(result: Result) -> str:
    """`logistic regression on 5 features chosen by forward selection`."""
    model = result["model"]
    size, kept = len(model["features"]), model["kept"]
    if not size:
        return f"the {vocabulary(result).guess(result)}, which uses no feature"
    name = model_name(result)
    if model["logged_target"]:
        name += f", fitted to the logarithm of {result['target']}"
    start = f"{name}{',' * (len(_members(result)) > 1 or bool(model['logged_target']))} on"
    if size == len(kept):
        return f"{start} {counted(size, 'feature')} fixed in advance"
    if model["selector"] == "none":
        return f"{start} {'all ' * (size > 1)}{counted(size, 'feature')}"
    chosen = f"chosen by {selector_name(result, model['selector'])}"
    if not kept:
        return f"{start} {counted(size, 'feature')} {chosen}"
    fixed = f"{joined(kept)}, which" if len(kept) <= _MOST_KEPT_NAMED else f"{len(kept):,} that"
    return (
        f"{start} {counted(size, 'feature')}: {fixed} {'was' if len(kept) == 1 else 'were'} kept "
        f"in every model, and {size - len(kept):,} {chosen}"
    )


def contender_in_words(result: Result, row: Mapping[str, object]) -> str:
    """`logistic regression, on all features`, for a row of the leaderboard or of a curve."""
    if row["learner"] == "baseline":
        return "no feature"
    name = model_name(result, row)
    if row["role"] == "selection":
        return f"{name}, on features chosen by {selector_name(result, str(row['selector']))}"
    return f"{name}, on {'all features' if row['role'] == 'all' else 'the kept features alone'}"


def unselected_learners(result: Result) -> str:
    """What precedes "on all features". Of several, each split picked its own."""
    names = [model_name(result, row) for row in result["leaderboard"] if row["role"] == "all"]
    return names[0] if len(names) == 1 else "a model"
