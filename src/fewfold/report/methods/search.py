"""The second paragraph of the methods: how features and a model were chosen."""

from collections.abc import Iterator

from fewfold.data.notice import Notice
from fewfold.errors import counted
from fewfold.learners import LEARNERS
from fewfold.ledger.records import Entry, Header
from fewfold.procedure.links import LINKS
from fewfold.procedure.specification import PANEL
from fewfold.studies.result import Result
from fewfold.studies.text.costs import budget_methods
from fewfold.studies.text.names import (
    joined,
    learner_citation,
    learner_name,
    named,
    selector_citation,
    selector_name,
)
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.wording import fixed_signature, metric_name, picked_afterwards, sentence

_MOST_NAMED = 20
_ENDS = {"all": "all", "baseline": "none"}
_SIZE_RULES = {
    "frugal": "the smallest that paired differences showed to be within that margin",
    "charged": "that with the lowest error, where twice as many features had to gain at least 1% "
    "of the best model's improvement on guessing",
    "one-se": "the smallest whose error was within one standard error of the lowest",
    "best": "that with the lowest error",
}


def _rivals(header: Header) -> list[Entry]:
    """The contenders that could be delivered. The others were scored only for comparison."""
    return [entry for entry in header.entries if entry.eligible]


def _features(result: Result, header: Header) -> Iterator[str]:
    kept, rivals, words = result["model"]["kept"], _rivals(header), vocabulary(result)
    if fixed_signature(result):
        yield f"The features were prespecified, and none was selected: {named(kept, _MOST_NAMED)}."
        return
    if kept:
        yield f"We prespecified {named(kept, _MOST_NAMED)}, which every model kept."
    selectors = [
        words.method(str(selector_citation(entry.selector, header.target.kind)))
        for entry in rivals
        if entry.role == "selection"
    ]
    if not selectors:
        yield "No subset of the features was sought."
        return
    ends = [_ENDS[role] for role in _ENDS if any(entry.role == role for entry in rivals)]
    whole = f", and compared with {'adding' if kept else 'using'} {' or '.join(ends)}" * bool(ends)
    start = "Further features" if kept else "Features"
    yield f"{start} were selected by {joined(selectors, 'or by')}{whole}."


def _models(result: Result, header: Header) -> Iterator[str]:
    kind, cited = header.target.kind, set()

    def name(learner: str) -> str:
        """The full name and the papers, the first time only."""
        if learner in cited:
            return "the additive model" if learner == "additive" else learner_name(result, learner)
        cited.add(learner)
        return vocabulary(result).method(str(learner_citation(learner, kind)))

    members = {entry.learner: entry.members for entry in _rivals(header) if entry.sizes[-1]}
    titles = [
        f"a weighted mean of {joined(map(name, parts))}" if parts else name(learner)
        for learner, parts in members.items()
    ]
    if len(titles) > 1:
        mark = "; " if len(titles) > 2 else ", "
        yield f"The candidate models were {mark.join(titles[:-1])}{mark}and {titles[-1]}."
    elif titles:
        yield f"The model was {titles[0]}."
    if header.metric.balanced:
        yield "Classes were weighted inversely to their sizes in fitting and tuning."


def _choice(result: Result, header: Header) -> Iterator[str]:
    rivals, kind = _rivals(header), header.target.kind
    sized = result["constraint"]["size"] is None and any(e.role == "selection" for e in rivals)
    compared = sum(entry.sizes[-1] > 0 for entry in rivals) > 1
    chosen = ["the method"] * compared + ["its settings" if compared else "the model's settings"]
    chosen += ["the number of features"] * sized
    loss = metric_name(kind.tuning_loss(header.metric_name))
    yield (
        f"We chose {joined(chosen)} by the {loss} in {_inner_folds(header)} within the training "
        "samples."
    )
    margin = "one standard error"
    if header.by_margin:
        widest = f"{100 * LINKS[kind.name].widest_margin:g}% of the error of guessing"
        margin = f"a margin ({widest}, or one standard error if less)"
    if compared:
        yield f"The simplest method within {margin} of the best was taken."
    if not sized:
        return
    name = header.options.get("size_rule", "frugal" if header.by_margin else "charged")
    rule, cap = _SIZE_RULES[name], header.options.get("max_features")
    if name == "frugal":
        rule = rule if compared else rule.replace("that margin", f"{margin} of the best")
        if any(entry.sizes[-1] > (limit := PANEL + len(header.keep)) for entry in rivals):
            rule += f", and exceeded {limit} only if more were clearly better"
    yield f"The number of features{f' (at most {cap})' if cap else ''} was {rule}."


def _inner_folds(header: Header) -> str:
    folds, rounds = header.plan["inner_folds"], header.plan["inner_repeats"]
    if header.target.time is not None:
        return "validation on later time windows"
    if folds == 1:
        return "validation on a held-out third"
    if header.site_names:
        return "cross-validation (over whole sites, where at least three allowed it)"
    return f"{rounds} rounds of " * (rounds > 1) + f"{folds}-fold cross-validation"


def _calibration(result: Result, header: Header) -> Iterator[str]:
    learners = dict.fromkeys(entry.learner for entry in _rivals(header) if entry.sizes[-1])
    scoring = [n for n in learners if n not in LEARNERS or LEARNERS[n].output != "probability"]
    names = ["the weighted mean" if n == "averaging" else learner_name(result, n) for n in scoring]
    if learners:
        yield from vocabulary(result).calibration_methods(names)
    point = header.metric.operating_point
    start = "The probability above which a sample is called positive was"
    if point and point.fixed == "threshold":
        yield f"{start} fixed at {point.value:g}."
    elif point:
        yield f"{start} set in that validation too, for a {point.fixed} of {point.value:g}."
    elif header.metric.tuned:
        yield "The probability at which a class is called was tuned there too."


def _constraint(result: Result, header: Header) -> Iterator[str]:
    size, at = header.constraint
    if not picked_afterwards(result):
        if size is not None and not fixed_signature(result):
            yield f"The number of features was fixed at {size:,} in advance."
        return
    picks = ["this method"] * (at is not None)
    picks += [f"a size of {counted(size, 'feature')}"] if size is not None else []
    allowance = (
        f"the estimate may be a little optimistic, and the worse limit of its interval allows "
        f"for a pick among {header.comparisons} scores (Bonferroni)"
        if header.comparisons > 1
        else "the estimate does not allow for that choice, and may be a little optimistic"
    )
    yield (
        f"We picked {joined(picks or ['the budget'])} afterwards, having seen the results of a "
        f"first analysis; {allowance}."
    )


def _adaptations(result: Result, header: Header) -> Iterator[str]:
    """What was cut for a large table, unless it was cut for a search that could not win."""
    selectors = {e.selector for e in _rivals(header) if e.role == "selection"}
    for notice in header.notices:
        text = {"screened": notice.finding, "subsampled": notice.message}.get(notice.code)
        if text and text.startswith('the selector "'):
            _, name, rest = text.split('"', 2)
            if name in selectors:
                yield f"Selection by {selector_name(result, name)}{rest}"
        elif text and (selectors or notice.code == "subsampled"):
            yield sentence(text)


def _failures(result: Result, header: Header) -> Iterator[str]:
    """Sentences on failed fits, since a method that is named may not have been compared."""
    actions = [Notice.from_json(w) for w in result["warnings"] if w["severity"] == "action"]
    for notice in actions:
        if notice.code == "failed-learner":
            yield sentence(f"{notice.message.partition(' failed ')[0]} failed, so it was left out")
    if any(notice.code == "failed-fit" for notice in actions):
        yield "Some fits failed with an error, and the choice was made among the others."


PARTS = (
    _features,
    _models,
    _choice,
    _calibration,
    budget_methods,
    _constraint,
    _adaptations,
    _failures,
)
