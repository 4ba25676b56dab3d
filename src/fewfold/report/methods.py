"""A methods paragraph that says what this study did, fit to paste into a paper."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fewfold.citations import Citation, Paper
from fewfold.data.kinds import TaskKind
from fewfold.data.notice import Notice
from fewfold.data.preprocessing.fitting import MOST_INDICATORS
from fewfold.errors import counted, listed
from fewfold.learners import LEARNERS
from fewfold.ledger.records import Entry, Header
from fewfold.procedure.specification import PANEL
from fewfold.report import claims
from fewfold.report.meaning import settings_in_words
from fewfold.report.methods_results import results
from fewfold.selection import SELECTORS
from fewfold.studies.result import Result
from fewfold.studies.text.costs import budget_methods, cost_methods
from fewfold.studies.text.labels import by_file, labelled
from fewfold.studies.text.names import model_in_words
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.weights import weights_methods
from fewfold.studies.text.wording import (
    metric_name,
    picked_afterwards,
    sentence,
)

_PAPERS = (
    Paper(
        "Ambroise and McLachlan 2002",
        "Selection bias in gene extraction on the basis of microarray gene-expression data. "
        "Proceedings of the National Academy of Sciences.",
    ),
    Paper(
        "Varma and Simon 2006",
        "Bias in error estimation when using cross-validation for model selection. "
        "BMC Bioinformatics.",
    ),
    Paper(
        "Duan 1983",
        "Smearing estimate: a nonparametric retransformation method. "
        "Journal of the American Statistical Association.",
    ),
    Paper("Besag and Clifford 1991", "Sequential Monte Carlo p-values. Biometrika."),
    Paper(
        "Efron 1983",
        "Estimating the error rate of a prediction rule: improvement on cross-validation. "
        "Journal of the American Statistical Association.",
    ),
    Paper(
        "Efron and Tibshirani 1997",
        "Improvements on cross-validation: the .632+ bootstrap method. "
        "Journal of the American Statistical Association.",
    ),
    Paper("Kish 1965", "Survey Sampling. Wiley."),
    Paper("Nadeau and Bengio 2003", "Inference for the generalization error. Machine Learning."),
    Paper(
        "Nogueira, Sechidis and Brown 2018",
        "On the stability of feature selection algorithms. Journal of Machine Learning Research.",
    ),
)
_NOTES_OF_ACTIONS = ("missing-target", "unmatched-ids", "rows-left-out", "date-parts")
_MOST_NAMED = 50
_ADAPTATIONS = ("screened", "subsampled")
_SIZE_RULES = {
    "frugal": f"the smallest that paired differences showed to be within that margin, and was over "
    f"{PANEL} only if more were better by the margin and two standard errors",
    "charged": "that with the lowest error, after charging each doubling of the features at least "
    "1% of the best model's improvement, to favour short lists",
    "one-se": "the smallest whose error was within one standard error of the lowest",
    "best": "that with the lowest error",
}
# What an option did to the table, in the order in which it was done.
_DATA_OPTIONS: dict[str, Callable[[Any], str]] = {
    "where": lambda conditions: f"Only samples with {_listed(conditions)} were used.",
    "test_where": lambda conditions: (
        f"Samples with {_listed(conditions)} were set aside before any analysis, and scored once."
    ),
    "only": lambda names: f"Candidate columns were limited to {_listed(map(str, names))}.",
    "one_vs_rest": lambda _: "The positive class was compared with all others pooled.",
    "text": lambda names: (
        f"Each word, and each pair of adjacent words, of {_listed(map(str, names))} that occurred "
        "in at least two samples became a yes-or-no feature, without regard to the target."
    ),
    "expand": lambda names: f"Each level of {_listed(map(str, names))} became a yes-or-no feature.",
    "normalise": lambda _: "Each sample's counts were scaled to sum to the median sample's total.",
    "log": lambda formula: f"Numeric features that are not binary were transformed by {formula}.",
    "censored_at": lambda name: f"The censored samples' times were taken from {name}.",
    "raw": lambda names: f"No such transform was applied to {_listed(map(str, names))}.",
}
_BOOTSTRAPS = {
    "632": ".632 bootstrap (Efron 1983)",
    "632plus": ".632+ bootstrap (Efron and Tibshirani 1997)",
}


def methods_paragraph(result: Result, header: Header) -> str:
    """The data, the search, its assessment and the outcome, with a blank line between them."""
    paragraphs = (
        (_table, _files, _actions, _data_options, _preprocessing),
        (_procedure, _choice, budget_methods, _threshold, _adaptations, _failures),
        (_assessment,),
        (_delivered, results, cost_methods),
    )
    return "\n\n".join(
        " ".join(text for part in parts for text in part(result, header)) for parts in paragraphs
    )


def references(paragraph: str, header: Header) -> list[Paper]:
    """The papers that the paragraph cites, in alphabetical order."""
    kind, entries = header.target.kind, header.entries
    methods = [_selector(e.selector, kind) for e in entries] + [
        _learner(name, kind) for e in entries for name in (e.learner, *e.members)
    ]
    papers = {
        *_PAPERS,
        *vocabulary(header.facts).papers,
        *claims.PAPERS,
        *(p for one in methods for p in one.papers),
    }
    return sorted(paper for paper in papers if paper.cited in paragraph)


def _selector(name: str, kind: TaskKind) -> Citation:
    return SELECTORS[name].citation(kind) if name in SELECTORS else Citation(name)


def _learner(name: str, kind: TaskKind) -> Citation:
    """A learner's citation. A user's own estimator goes by its name."""
    return LEARNERS[name].citation(kind) if name in LEARNERS else Citation(name)


def _listed(names: Iterable[str], word: str = "and") -> str:
    *most, last = dict.fromkeys(names)
    return f"{', '.join(most)} {word} {last}" if most else last


def _table(result: Result, header: Header) -> Iterator[str]:
    words = vocabulary(result)
    size = f"{counted(result['features'], 'feature')} of {counted(result['rows'], 'sample')}"
    yield f"We predicted {result['target']} ({words.target_in_methods(result)}) from {size}."
    yield from words.table_methods(result)
    yield from weights_methods(result)


def _files(result: Result, header: Header) -> Iterator[str]:
    if files := result["files"]:
        sizes = (
            f"{f['name']} ({counted(f['features'], 'feature')}, {counted(f['samples'], 'sample')})"
            for f in files
        )
        yield f"The features came from tables that were matched by sample: {_listed(sizes)}."


def _actions(result: Result, header: Header) -> Iterator[str]:
    """What was done to the table unasked, and what --where and --expand did to it."""
    for notice in header.notices:
        done = notice.severity == "action" or notice.code in _NOTES_OF_ACTIONS
        if done and not notice.message.startswith("in the test table"):
            yield f"We {notice.finding}".replace("--labels does not list", "had no label")


def _data_options(result: Result, header: Header) -> Iterator[str]:
    levelled = (n for n in header.options.get("expand", ()) if _has_levels(header, str(n)))
    options = {**header.options, "expand": list(levelled)}
    files = result["files"] or ()
    scaled = {
        "log": [file["name"] for file in files if file["log"]],
        "normalise": [file["name"] for file in files if file["normalised"]],
    }
    for name, describe in _DATA_OPTIONS.items():
        if value := scaled.get(name) or options.get(name):
            text = describe(_logarithm(header.log_offset) if name == "log" else value)
            yield f"In {_listed(value)}, {text[0].lower()}{text[1:]}" if scaled.get(name) else text


def _has_levels(header: Header, name: str) -> bool:
    """Whether --expand took this column's levels, and not the parts of its dates."""
    return not any(n.code == "date-parts" and f'"{name}"' in n.message for n in header.notices)


def _logarithm(offset: float | None) -> str:
    if offset is not None:
        return "log2(1 + x)" if offset == 1 else f"log2(1 + x / {offset:g})"
    return (
        "log2(1 + x / c), where c is the feature's least value above 0, or a tenth of that if it "
        "has no zeros (with both signs, the lower quartile of its sizes, and the sign was kept)"
    )


def _preprocessing(result: Result, header: Header) -> Iterator[str]:
    current, low = header.robust_preprocessing, header.options.get("impute") == "low"
    steps = ["numeric features were centred and scaled"]
    steps += ["values far outside the others' range limited (winsorised)"] * current
    if result["missing_cells"]:
        marked = "with an indicator where there were three or more"
        marked += " and they went with the target" * header.target.shares_units
        fill = "half the smallest value" if low else "the median"
        steps.append(f"missing numbers replaced by {fill}" + f" ({marked})" * current)
    steps += ["each category coded as yes-or-no columns"] * bool(result["categorical"])
    yield f"Within each training set, {_listed(steps)}."
    if current and result["categorical"]:
        yield (
            "A category of six or more levels was also coded by the shrunken "
            f"{vocabulary(result).level_mean} at each level, where that predicted other training "
            "samples."
        )
    if header.weighs_every_level and any(w["code"] == "many-levels" for w in result["warnings"]):
        yield (
            f"Where more than {MOST_INDICATORS} levels recurred, logistic and ridge regression "
            "instead had a column for each of those, and one for all others."
        )
    if current:
        yield from vocabulary(result).preprocessing_methods(result)
    if header.options.get("log_target") or header.may_log:
        by_median = header.metric_name in ("mae", "mean_absolute_error")
        correction = "the median residual" if by_median else "the smearing estimate (Duan 1983)"
        where = " where that predicted better" * header.may_log
        yield (
            f"Models were fitted to the logarithm of the target{where}, and predictions were "
            f"returned to its unit with {correction} from validation within the training samples."
        )


def _procedure(result: Result, header: Header) -> Iterator[str]:
    selectors = [e.selector for e in header.entries if e.role == "selection"]
    if selectors:
        names = (
            vocabulary(result).method(str(_selector(name, header.target.kind)))
            for name in selectors
        )
        yield f"Features were selected by {_listed(names, 'or')}."
    if kept := result["model"]["kept"]:
        yield f"Every subset held {_listed(kept)}."
    fitted = (_with_members(e, header.target.kind) for e in header.entries if e.sizes[-1])
    yield f"Models were fitted by {_listed(map(vocabulary(result).method, fitted), 'or')}."
    if header.metric.balanced:
        yield "Classes were weighted inversely to their sizes in fitting and tuning."


def _with_members(entry: Entry, kind: TaskKind) -> str:
    members = "; ".join(str(_learner(name, kind)) for name in entry.members)
    return f"{_learner(entry.learner, kind)}{f' [{members}]' * bool(members)}"


def _choice(result: Result, header: Header) -> Iterator[str]:
    cap, rounds = header.options.get("max_features"), header.plan["inner_repeats"]
    folds = f"{rounds} rounds of " if rounds > 1 else ""
    folds += f"{header.plan['inner_folds']}-fold cross-validation"
    if header.plan["inner_folds"] == 1:
        folds = "validation on a held-out third"
    folds = folds if header.target.time is None else "validation on later time windows"
    if header.site_names:
        folds = "cross-validation (over whole sites, where at least three allowed it)"
    loss = metric_name(header.target.kind.tuning_loss(header.metric_name))
    by = vocabulary(result).tuning_error(loss)
    near = "within one standard error of the best"
    if header.by_margin:
        near = "within a margin of 2% of the error of guessing, or one standard error if less"
    yield (
        f"We compared {len(header.entries)} contenders, each a choice of features with a model, "
        f"and tuned their settings, by {folds} within the training samples{by}. Contenders far "
        f"behind were dropped early, and near ties ({near}) were settled by a fixed order of "
        "preference."
    )
    size, contender = result["constraint"]["size"], result["constraint"]["contender"]
    if size is None:
        usual = "frugal" if header.by_margin else "charged"
        rule = _SIZE_RULES[header.options.get("size_rule", usual)]
        yield f"The number of features{f' (at most {cap})' if cap else ''} was {rule}."
    if picked_afterwards(result):
        picks = [f"the contender {contender}"] * bool(contender)
        picks += [f"a size of {counted(size, 'feature')}"] if size is not None else []
        picks = picks or ["the budget"]
        allowance = (
            f"the estimate may be a little optimistic, and the worse limit of its interval allows "
            f"for a pick among {header.comparisons} scores (Bonferroni)"
            if header.comparisons > 1
            else "the estimate does not allow for that choice, and may be a little optimistic"
        )
        yield (
            f"We picked {_listed(picks)} afterwards, having seen the results of a first analysis; "
            f"{allowance}."
        )
    elif size is not None:
        yield f"The number of features was fixed at {size:,}, and was not chosen by the search."
    yield from vocabulary(result).calibration_methods(result)
    if header.metric.tuned:
        yield "The probability at which a class is called was tuned there too."


def _threshold(result: Result, header: Header) -> Iterator[str]:
    point = header.metric.operating_point
    start = "The probability above which a sample is called positive was"
    if point and point.fixed == "threshold":
        yield f"{start} fixed at {point.value:g}."
    elif point:
        yield f"{start} set in that validation too, for a {point.fixed} of {point.value:g}."


def _adaptations(result: Result, header: Header) -> Iterator[str]:
    for notice in result["warnings"]:
        if notice["code"] in _ADAPTATIONS:
            yield sentence(notice["message"])


def _failures(result: Result, header: Header) -> Iterator[str]:
    """Sentences on failed fits, since a method that is named may not have been compared."""
    actions = [Notice.from_json(w) for w in result["warnings"] if w["severity"] == "action"]
    for notice in actions:
        if notice.code == "failed-learner":
            yield sentence(f"{notice.message.partition(' failed ')[0]} failed, so it was left out")
    if any(notice.code == "failed-fit" for notice in actions):
        yield "Some fits failed with an error, and the choice was made among the others."


def _assessment(result: Result, header: Header) -> Iterator[str]:
    plan, target = header.plan, header.target
    if plan["assess"] == "none":
        yield "Performance was not estimated by resampling."
    else:
        yield (
            "Scoring a model on samples that helped to choose its features overstates its "
            "performance (Ambroise and McLachlan 2002; Varma and Simon 2006). We therefore "
            f"repeated all of these steps {_splits(header)}, and scored each resulting model on "
            "the samples held out from it."
        )
    if plan["assess"] == "cv" and plan["replicates"]:
        yield (
            f"We also repeated them in {counted(plan['replicates'], 'bootstrap sample')}, for the "
            f"{_BOOTSTRAPS['632']} and the {_BOOTSTRAPS['632plus']}."
        )
    if plan["assess"] == "632":
        yield (
            "Since that estimate flatters a close fit, its interval was extended to the worse "
            f"limit of the {_BOOTSTRAPS['632plus']}."
        )
    if plan["assess"] != "none" and header.site_names:
        yield (
            "The 95% intervals are approximate. They count sites, not samples, with a fixed safety "
            "margin, and are for the average performance at new sites."
        )
    elif plan["assess"] != "none":
        evidence = vocabulary(result).independent_evidence
        evidence += ", given their autocorrelation," * (target.time is not None)
        yield (
            f"The 95% intervals are approximate. They allow for the limited number of {evidence} "
            "and for the overlap between training sets (after Nadeau and Bengio 2003), with a "
            "fixed safety margin."
        )
        shape = plan["assess"], plan["folds"], plan["repeats"]
        simulated = shape == ("cv", 10, 3) and target.time is None
        yield (
            f"How often they hold the true value has {'' if simulated else 'not '}been checked by "
            "simulation for this resampling plan."
        )
    if target.n_units < len(target):
        yield f"The samples of each of {target.n_units:,} groups were kept together in every split."
    yield from vocabulary(result).measure_methods(result)


def _splits(header: Header) -> str:
    plan = header.plan
    if plan["assess"] in _BOOTSTRAPS:
        samples = counted(plan["replicates"], "bootstrap sample")
        return f"in {samples}, for the {_BOOTSTRAPS[plan['assess']]}"
    if header.target.time is not None:
        return "for each of several time windows, training only on earlier samples"
    if sites := len(header.site_names):
        left = "each" if sites == plan["folds"] else f"each of {plan['folds']} parts"
        return f"leaving out {left} of the {sites:,} sites in turn (nested cross-validation)"
    kind = f"{vocabulary(header.facts).stratified}{plan['folds']}-fold cross-validation"
    rounds = f"{plan['repeats']} rounds of " if plan["repeats"] > 1 else "a "
    rounds = "an " if rounds == "a " and kind[0] in "aeiou" else rounds
    return f"in every training set of {rounds}{kind} (nested cross-validation)"


def _delivered(result: Result, header: Header) -> Iterator[str]:
    yield f"Run on all samples, the procedure delivered {model_in_words(result)}."
    if 0 < len(names := result["model"]["features"]) < result["features"]:
        named = listed([labelled(name, result) for name in names], _MOST_NAMED)
        yield f"{'These were' if len(names) > 1 else 'That was'} {named}."
        if result["files"]:
            yield f"Among the model's features there were {by_file(names, result)}."
    if params := result["model"]["params"]:
        yield f"The model's settings were: {settings_in_words(params)}."
