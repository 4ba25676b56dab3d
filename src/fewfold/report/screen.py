"""A study on one screen of plain text."""

import math
import textwrap
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from pathlib import Path

from fewfold.assessment.leaderboard import bootstrap_columns
from fewfold.assessment.operating_point import Rates, one_class_only
from fewfold.data.notice import Notice
from fewfold.errors import counted, listed, quoted, unpadded
from fewfold.execution.memory import amount
from fewfold.export.privacy import needs_care
from fewfold.ledger.records import Ledger
from fewfold.procedure.specification import PANEL
from fewfold.report.claims import backing
from fewfold.report.command import choose_command
from fewfold.report.equation import best_linear, linear_in_words
from fewfold.report.meaning import (
    how_estimated,
    other_choices,
    score_in_words,
    settings_in_words,
    why_this_size,
)
from fewfold.report.outputs import COEFFICIENTS
from fewfold.report.recalibration import recalibration_lines
from fewfold.studies.result import Result
from fewfold.studies.text.advice import nothing_fitted
from fewfold.studies.text.costs import (
    bundles_in_words,
    cheaper_in_words,
    cost_in_words,
    over_budget,
)
from fewfold.studies.text.labels import by_file, labelled_list
from fewfold.studies.text.names import model_in_words, selector_name, unselected_learners
from fewfold.studies.text.numbers import bracketed, number, percent, ranged, span
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.vocabulary.survival import horizon_text
from fewfold.studies.text.weights import population_in_words
from fewfold.studies.text.wording import (
    auc_in_words,
    baseline_in_words,
    baseline_name,
    contender_name,
    far_from_estimate,
    fixed_signature,
    measure_name,
    out_of_bag,
    proved_by_another_measure,
    selection_groups,
    sentence,
    shortened,
    stability_in_words,
)
from fewfold.studies.validation import missed_in_test


class _Spare(IntEnum):
    """What gives way on a full screen, first to last. The report has all of it."""

    THIRD_ADVICE, STABLE_NAMES, SETTINGS, HOW_ESTIMATED, SECOND_ADVICE = range(5)
    VALUES_IN_TABLE, OPTIMISTIC, EQUATION, UNSELECTED, CLAIMS, STABILITY, SIZES = range(5, 12)


# A label, its text and, if it can be spared, when.
Line = tuple[str, str] | tuple[str, str, _Spare]

_WIDTH, _INDENT = 100, 14
_MOST_LINES = 27  # Of 30, since the command adds where the files are.
_MOST_NAMES, _MOST_SITES, _MOST_ROWS = 20, 10, 4
_HEADINGS = {"training": "training", "out_of_bag": "out of bag", "632": ".632", "632plus": ".632+"}


def screen(result: Result, serious: bool = True) -> str:
    """The study's summary as plain text.

    serious: lead with the serious warnings. A failed learner leads in any case.
    """
    parts: tuple[Callable[[Result], Iterable[Line]], ...]
    parts = (_choice, _estimates, _risk_groups, _sites, _operating_point, _sizes, _cautions)
    if result["recalibration"]:
        parts = (recalibration_lines, _risk_groups, _operating_point)
    blocks = [list(_alarms(result, serious)), *(list(part(result)) for part in parts)]
    for spared in range(len(_Spare) + 1):
        texts = ["\n".join(_shown(block, spared)) for block in blocks]
        if len("\n\n".join(filter(None, texts)).splitlines()) <= _MOST_LINES:
            break
    texts.insert(-2, _comparison(result))
    return "\n\n".join(filter(None, texts))


def _shown(block: list[Line], spared: int) -> Iterator[str]:
    """The lines that are left once so many kinds have been spared."""
    return (_wrapped(*line[:2]) for line in block if len(line) == 2 or line[2] >= spared)


def equation_lines(result: Result, ledger: Ledger, out: Path) -> str:
    """Where the saved study's equation is, or the command for a model that has one."""
    header = ledger.header
    if result["equation"]:
        return f"Equation: {out / COEFFICIENTS}"
    if (best := best_linear(result)) is None or header.source is None:
        return ""
    linear = f"{out.resolve() if out.name in ('', '..') else out}-linear"
    command = choose_command(str(out), header, best.size, best.contender, linear)
    return f"For the model with an equation: {command}"


def _wrapped(label: str, text: str) -> str:
    return textwrap.fill(
        unpadded(text),
        _WIDTH,
        initial_indent=label.ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _alarms(result: Result, serious: bool) -> Iterator[Line]:
    for warning in result["warnings"]:
        if warning["code"] == "failed-learner":
            yield "Error", sentence(warning["message"])
        elif serious and warning["severity"] == "serious":
            yield "WARNING", sentence(warning["message"])
        elif warning["severity"] == "accepted":
            yield "Accepted", Notice.from_json(warning).finding


def _choice(result: Result) -> Iterator[Line]:
    model, words = result["model"], vocabulary(result)
    size = f"{counted(result['rows'], 'row')}, {counted(result['features'], 'feature')}"
    yield "Table", size + (f", from {len(files)} files" if (files := result["files"]) else "")
    for warning in result["warnings"]:
        if warning["severity"] == "action":
            yield "", sentence(Notice.from_json(warning).finding)
    yield "Target", words.target_on_screen(result)
    if weights := result.get("weights"):
        yield "Population", f"by {weights['column']}: {population_in_words(weights)}"
    names = model["features"]
    if not names:
        cause = "no model could be fitted" if nothing_fitted(result) else why_this_size(result)
        yield "Features", f"none: {cause}"
        yield "Model", f"always predict the {words.guess(result)}"
        return
    everything = len(names) == result["features"]
    named = labelled_list(names, result, _MOST_NAMES)
    yield "Features", f"{'all ' * everything}{len(names):,}: {named}"
    if result["files"]:
        yield "  By file", by_file(names, result)
    if result["cost"]:
        yield "  Cost", cost_in_words(result)
    if len(names) > PANEL + len(model["kept"]) and result["constraint"]["size"] is None:
        yield "", _shorter_list(result, PANEL + len(model["kept"]))
    stored = f" ({amount(model['bytes'])} on disk)" if model["bytes"] else ""
    yield "Model", model_in_words(result) + stored
    if model["params"]:
        yield "  Settings", settings_in_words(model["params"]), _Spare.SETTINGS
    if not result["equation"]:
        yield "  Equation", f"This model has none. {linear_in_words(result)}", _Spare.EQUATION
    if needs_care(result["privacy"]):
        yield "  Privacy", result["privacy"]["message"]


def _shorter_list(result: Result, size: int) -> str:
    points = result["curve"]["points"] if result["curve"] else []
    if not (own := next((p["estimate"] for p in points if p["size"] == size), None)):
        return "For a shorter list, pass --max-features."
    return f"With {size} (--size {size}), {measure_name(result)} would be {ranged(own)}."


def _estimates(result: Result) -> Iterator[Line]:
    headline, references, metric = result["estimate"], result["references"], measure_name(result)
    words = vocabulary(result)
    if headline:
        yield "Estimate", f"{metric} {ranged(headline)}{_auc(result)}"
        yield "", score_in_words(result, headline)
        yield "", how_estimated(result), _Spare.HOW_ESTIMATED
        if others := other_choices(result):
            yield "", others
        baseline = baseline_in_words(result) + words.baseline_note(result)
        baseline += out_of_bag(references["baseline"])
        yield "  Baseline", f"{ranged(references['baseline'])}: {baseline}"
        if last := references["last_value"]:
            yield "  Last value", f"{ranged(last)}: repeating the last training row's target"
        yield from _gain(result)
        # A model of all features has the estimate for its score.
        selected = len(result["model"]["features"]) < result["features"]
        if selected and (whole := references["all_features"]):
            what = f"{unselected_learners(result)} on all features{out_of_bag(whole)}"
            over = " (over the budget)" * over_budget(result)
            yield "  Unselected", f"{ranged(whole)}: {what}{over}", _Spare.UNSELECTED
    else:
        yield "Estimate", "none was made" if result["plan"]["assess"] == "none" else "undefined"
    if proof := proved_by_another_measure(result):
        yield "Signal", proof
    if boot := result["bootstrap"]:
        parts = {
            "out of bag (pessimistic)": boot["out_of_bag"],
            ".632": boot["632"],
            ".632+": boot["632plus"],
        }
        shown = [f"{label} {number(part['value'])}" for label, part in parts.items() if part]
        yield "Bootstrap", f"training (optimistic) {number(boot['training'])}, {', '.join(shown)}"
    if test := result.get("test"):
        details = result.get("test_details")
        tested = (
            f" (weighted: {population_in_words(details['weights'])})"
            if details and "weights" in details
            else ""
        )
        yield (
            "Test",
            f"{metric} {ranged(test)}{_auc(result, True)}, on the {test['method']}{tested}",
        )
        if far := far_from_estimate(result):
            yield "", sentence(far)
        for row in (details["over_kept"] or [])[:1] if details else ():
            yield "  Gain", f"{ranged(row['gain'])} over the kept features alone"
    elif "test" in result:
        yield "Test", f"{metric} is undefined on the separate test table"
    if result["permutations"]:
        runs = counted(result["permutations"]["run"], "permutation")
        added = " for what is added to the kept features" * (
            result["permutations"]["tests"] == "added value"
        )
        luck = f"how often the search did as well with the target shuffled, in {runs}"
        yield "Permutation", f"p = {result['p_value']:.2g}{added}: {luck}"


def _auc(result: Result, test: bool = False) -> str:
    return f", {auc}" if (auc := auc_in_words(result, test, brief=True)) else ""


def _gain(result: Result) -> Iterator[Line]:
    """What other features add to the kept ones."""
    if (
        result["model"]["kept"]
        and not fixed_signature(result)
        and (beaten := result["gains"]["baseline"])
    ):
        how = ", out of bag" * (not result["plan"]["repeats"])
        luck = ", which the kept features alone fell short of" * (beaten != "kept features")
        gain = ranged(result["gains"]["over_baseline"])
        yield "  Gain", f"{gain} over {baseline_name(beaten)}{how}{luck}"


def _comparison(result: Result) -> str:
    """Every contender by every method, where a bootstrap was run."""
    rows = result["leaderboard"]
    if not (figures := bootstrap_columns(rows)):
        return ""
    columns = {
        "": [f"{'*' if r['chosen'] else ' '} {shortened(contender_name(r), 28)}" for r in rows],
        "features": ["" if r["size"] is None else f"{r['size']:,}" for r in rows],
    }
    if result["plan"]["repeats"]:
        columns["cross-validated"] = [
            f"{number(own['value'])} ({span(own)})" if own else "-"
            for own in (r["estimate"] for r in rows)
        ]
    for name, values in figures.items():
        columns[_HEADINGS[name]] = ["-" if math.isnan(v) else number(v) for v in values]
    padded = []
    for heading, cells in columns.items():
        width = max(map(len, (heading, *cells)))
        padded.append([c.rjust(width) if heading else c.ljust(width) for c in (heading, *cells)])
    intervals = ", with the 95% interval in brackets" * bool(result["plan"]["repeats"])
    lead = (
        f"Each one's {measure_name(result)}{intervals}. The star marks the delivered one. Training "
        "scores are optimistic, and so is the top row for being the top: report the estimate above."
    )
    return "\n".join([_wrapped("Contenders", lead), *map("  ".join, zip(*padded, strict=True))])


def _risk_groups(result: Result) -> Iterator[Line]:
    if not (found := result["diagnostics"]["survival"]) or len(found["groups"]) < 2:
        return
    groups = found["groups"]
    due = ", ".join(percent(group["predicted"]) for group in groups)
    seen = ", ".join(
        percent(g["observed"]["value"]) if g["observed"] else "unknown" for g in groups
    )
    by = f"risk of the event by {horizon_text(result)}"
    yield "Risk groups", f"{by}, in {len(groups)} groups of held-out rows"
    yield "  Predicted", due
    yield "  Observed", f"{seen} ({found['estimator']})"


def _sites(result: Result) -> Iterator[Line]:
    if not (sites := result["sites"]) or not result["plan"]["repeats"]:
        return
    values = [site["estimate"]["value"] for site in sites if site["estimate"]]
    if len(sites) > _MOST_SITES and values:
        spread = f"from {number(min(values))} to {number(max(values))}"
        yield "By site", f"{spread} at the {counted(len(values), 'site')} with a score"
        return
    scores = [
        f"{site['site']} {number(site['estimate']['value'])}"
        if site["estimate"]
        else f"{site['site']} none ({site['undefined']})"
        for site in sites
    ]
    yield "By site", listed(scores, _MOST_SITES)


def _operating_point(result: Result) -> Iterator[Line]:
    if not (point := result["operating_point"]):
        return
    aim = ""
    if point["fixed"] in ("specificity", "sensitivity"):
        aim = f", set on training rows for a {point['fixed']} of {point['asked']:g}"
    yield (
        "Threshold",
        f'"{result["positive"]}" above a probability of {point["threshold"]:.3g}{aim}',
    )
    if unattainable := one_class_only(point):
        yield "", unattainable
    for label, rates in (("  Held out", point["held_out"]), ("  Test", point["test"])):
        if rates:
            yield from _rates(label, rates)
    if missed := missed_in_test(point):
        yield "", missed


def _rates(label: str, rates: Rates) -> Iterator[Line]:
    sensitivity, specificity = bracketed(rates["sensitivity"]), bracketed(rates["specificity"])
    yield label, f"sensitivity {sensitivity}, specificity {specificity}"
    values = rates["at_prevalence"] or rates["in_table"]
    right = f"positive {bracketed(values['positive'])}, negative {bracketed(values['negative'])}"
    text = f"predictive values where {100 * values['prevalence']:.3g}% are positive: {right}"
    yield ("", text) if rates["at_prevalence"] else ("", text, _Spare.VALUES_IN_TABLE)


def _sizes(result: Result) -> Iterator[Line]:
    if cheaper := cheaper_in_words(result):
        yield "By cost", cheaper
    if result["bundles"]:
        yield "What adds", bundles_in_words(result)
    if (curve := result["curve"]) is None or nothing_fitted(result):
        return
    if curve["enough"] and curve["enough"]["verdict"] != "fixed":
        yield "How many", curve["enough"]["sentence"], _Spare.SIZES
    best = curve["best_subset"]
    if best and best["features"] and curve["delivered_size"] == result["features"]:
        named = labelled_list(best["features"], result, _MOST_NAMES)
        yield (
            "Best subset",
            f"{best['size']:,} by {selector_name(result, best['selector'])}: {named}",
        )


def _cautions(result: Result) -> Iterator[Line]:
    selected = len(result["model"]["features"]) < result["features"]
    if selected and (optimistic := result["optimistic"]) and (optimistic["gap"] or 0) > 0:
        naive = optimistic["select_then_validate"]
        claim = f"choosing features before holding rows out would claim {number(naive)}"
        yield "Optimistic", claim, _Spare.OPTIMISTIC
    if groups := selection_groups(result):
        yield "Stability", stability_in_words(result), _Spare.STABILITY
        for word, names in groups.items() if len(groups) > 1 else ():
            yield f"  {word.capitalize()}", listed(names, _MOST_NAMES), _Spare.STABLE_NAMES
    if (claims := result["claims"]) and not claims["reason"]:
        yield "Claims", backing(result), _Spare.CLAIMS
    texts = [
        advice["message"] + _suspects(result) * (advice["code"] == "suspect-rows")
        for advice in result["advice"]
    ]
    yield from (("Advice", text) for text in texts[:1])
    for text, spare in zip(texts[1:], (_Spare.SECOND_ADVICE, _Spare.THIRD_ADVICE), strict=False):
        yield "", text, spare


def _suspects(result: Result) -> str:
    """The rows that the advice counts. An older study's advice names them itself."""
    missed = result["diagnostics"].get("missed")
    if not (missed and (count := missed["suspects"])):
        return ""
    worst = [row["row"] for row in missed["rows"][: min(count, _MOST_ROWS)]]
    return (
        f" {'See' if count <= _MOST_ROWS else 'Start with'} row{'s' * (count > 1)} {quoted(worst)}."
    )
