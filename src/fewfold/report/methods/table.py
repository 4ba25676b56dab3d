"""The first paragraph of the methods: the table, and what was done to it before selection."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from fewfold.citations import Paper
from fewfold.data.notice import Notice
from fewfold.data.preprocessing.fitting import MOST_INDICATORS
from fewfold.errors import counted
from fewfold.ledger.records import Header
from fewfold.procedure.links import as_fitted
from fewfold.studies.result import Result
from fewfold.studies.text.names import joined
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.weights import weights_methods

PAPERS = (
    Paper(
        "Duan 1983",
        "Smearing estimate: a nonparametric retransformation method. "
        "Journal of the American Statistical Association.",
    ),
)
_NOTES_OF_ACTIONS = ("missing-target", "unmatched-ids", "rows-left-out", "date-parts")
_ROWS = re.compile(r"(?<=\d )row(?=s?\b)")
_REWORDED = {
    "--labels does not list": "had no label",
    "--labels spells": "the table of labels spells",
    ", where nearly every row has its own value, like an id": " as identifying the samples",
}
# What an option did to the table, in the order in which it was done.
_OPTIONS: dict[str, Callable[[Any], str]] = {
    "test_where": lambda conditions: (
        f"Samples with {joined(conditions)} were set aside for testing before any analysis."
    ),
    "only": lambda names: f"Candidate columns were limited to {joined(map(str, names))}.",
    "one_vs_rest": lambda _: "The positive class was compared with all others pooled.",
    "text": lambda names: (
        f"Each word, and each pair of adjacent words, of {joined(map(str, names))} that occurred "
        "in at least two samples became a yes-or-no feature, without regard to the target."
    ),
    "expand": lambda names: f"Each level of {joined(map(str, names))} became a yes-or-no feature.",
    "censored_at": lambda name: f"The censored samples' times were taken from {name}.",
    "normalise": lambda _: "Each sample's counts were scaled to sum to the median sample's total.",
    "log": lambda formula: f"Numeric features that are not binary were transformed by {formula}.",
    "raw": lambda names: f"This was not applied to {joined(map(str, names))}.",
}


def _size(result: Result, header: Header) -> Iterator[str]:
    words = vocabulary(result)
    size = f"{counted(result['features'], 'feature')} of {counted(result['rows'], 'sample')}"
    yield f"We predicted {result['target']} ({words.target_in_methods(result)}) from {size}."
    yield from words.table_methods(result)
    yield from weights_methods(result)
    if files := result["files"]:
        sizes = (
            f"{f['name']} ({counted(f['features'], 'feature')}, {counted(f['samples'], 'sample')})"
            for f in files
        )
        yield f"The features came from tables that were matched by sample: {joined(sizes)}."


def _actions(result: Result, header: Header) -> Iterator[str]:
    """What was done to the table unasked, and what --where and --expand did to it."""
    for notice in header.notices:
        done = notice.severity == "action" or notice.code in _NOTES_OF_ACTIONS
        if done and not notice.message.startswith("in the test table"):
            yield f"We {_for_a_paper(notice, header)}"


def _for_a_paper(notice: Notice, header: Header) -> str:
    text = notice.finding
    if notice.code == "rows-left-out":
        conditions = joined(header.options["where"])
        text = f"{text.partition(', by --where')[0].rstrip('.')}, keeping those with {conditions}."
    for phrase, words in _REWORDED.items():
        text = text.replace(phrase, words)
    return _ROWS.sub("sample", text)


def _options(result: Result, header: Header) -> Iterator[str]:
    levelled = (n for n in header.options.get("expand", ()) if _has_levels(header, str(n)))
    options = {**header.options, "expand": list(levelled)}
    files = result["files"] or ()
    scaled = {
        "log": [file["name"] for file in files if file["log"]],
        "normalise": [file["name"] for file in files if file["normalised"]],
    }
    if not any(scaled.get(name) or options.get(name) for name in scaled):
        options.pop("raw", None)
    for name, describe in _OPTIONS.items():
        if value := scaled.get(name) or options.get(name):
            text = describe(_logarithm(header) if name == "log" else value)
            yield f"In {joined(value)}, {text[0].lower()}{text[1:]}" if scaled.get(name) else text


def _has_levels(header: Header, name: str) -> bool:
    """Whether --expand took this column's levels, and not the parts of its dates."""
    return not any(n.code == "date-parts" and f'"{name}"' in n.message for n in header.notices)


def _logarithm(header: Header) -> str:
    if (offset := header.log_offset) is not None:
        return "log2(1 + x)" if offset == 1 else f"log2(1 + x / {offset:g})"
    signed = " (with both signs, the lower quartile of its sizes, and the sign was kept)"
    return (
        "log2(1 + x / c), where c is the feature's least value above 0, or a tenth of that if it "
        f"has no zeros{signed * ('signed-log' in header.steps)}"
    )


def _preprocessing(result: Result, header: Header) -> Iterator[str]:
    steps, low = header.steps, header.options.get("impute") == "low"
    fill = "half the smallest value" if low else "the median"
    marked = "and marked by an indicator in features with three or more"
    marked += " that went with the target" * header.target.shares_units
    clauses = {
        "limited": "any outliers were winsorised",
        "filled": f"missing numbers were replaced by {fill}" + f" ({marked})" * ("marked" in steps),
        "scaled": "numeric features were centred and scaled",
        "indicators": "categories were coded as yes-or-no columns"
        + ", with missing as a level" * ("blank-level" in steps),
    }
    done = [text for step, text in clauses.items() if step in steps]
    yield f"Within each training set, {joined(done) if len(done) != 2 else ', and '.join(done)}."
    if "level-means" in steps:
        yield (
            "Any category of six or more levels was also coded by the shrunken "
            f"{vocabulary(result).level_mean} at each level, where that predicted other training "
            "samples."
        )
    linear = any(entry.learner in ("logistic", "ridge") for entry in header.entries)
    if (
        linear
        and header.weighs_every_level
        and any(n.code == "many-levels" for n in header.notices)
    ):
        yield (
            f"Where more than {MOST_INDICATORS} levels recurred, the linear model instead had a "
            "column for each of those, and one for all others."
        )


def _target(result: Result, header: Header) -> Iterator[str]:
    logged, target = bool(header.options.get("log_target")), header.target
    if header.robust_preprocessing and not logged and (as_fitted(target).y != target.y).any():
        yield "Outliers of the target were winsorised for fitting, but not for scoring."
    if logged or header.may_log:
        by_median = header.metric_name in ("mae", "mean_absolute_error")
        correction = "the median residual" if by_median else "the smearing estimate (Duan 1983)"
        where = " where that predicted better" * header.may_log
        yield (
            f"Models were fitted to the logarithm of the target{where}, and predictions were "
            f"returned to its unit with {correction} from validation within the training samples."
        )


PARTS = (_size, _actions, _options, _preprocessing, _target)
