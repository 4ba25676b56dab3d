"""report.html, details.html, validation.html, and the summary that a notebook shows."""

import base64
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup, escape

from fewfold.assessment.operating_point import one_class_only
from fewfold.diagnostics.guard import guarded
from fewfold.errors import counted
from fewfold.export.equation import why_no_equation
from fewfold.fit_warnings import collecting
from fewfold.ledger.records import Ledger
from fewfold.ledger.upgrade import NOT_HELD
from fewfold.procedure.spending import money
from fewfold.report import meaning, recalibration
from fewfold.report.alerts import alerts
from fewfold.report.calculator.form import calculator
from fewfold.report.claims import backing
from fewfold.report.command import reproduce, reproduce_recalibration, study_and_choose
from fewfold.report.downloads import data_address
from fewfold.report.equation import (
    best_linear,
    brief_equation,
    coefficient,
    linear_in_words,
    over_the_cap,
    segment_text,
    term_ratio,
    term_rows,
    written_out,
)
from fewfold.report.html_tables import laid_out
from fewfold.report.methods import methods_paragraph, references, results_paragraph
from fewfold.report.screen import screen
from fewfold.report.sharing import for_the_reader, nameable
from fewfold.report.sizes import size_verdicts
from fewfold.report.tables import feature_rows
from fewfold.report.word_limit import Part, WordLimit
from fewfold.studies.regression_table import to_one_precision
from fewfold.studies.result import Result, Validation
from fewfold.studies.text import costs, labels, names, numbers, wording
from fewfold.studies.text.advice import nothing_fitted
from fewfold.studies.text.vocabulary import Vocabulary, vocabulary
from fewfold.studies.text.vocabulary.classes import class_counts
from fewfold.studies.text.vocabulary.survival import horizon_text
from fewfold.studies.text.weights import population_in_words, weights_in_words
from fewfold.studies.validation import expected_in_words, missed_in_test, study_in_words

if TYPE_CHECKING:
    from fewfold.report.figures import Plot

# matplotlib numbers its groups from 1 in every figure, and one page must not repeat an id.
_GROUP_ID = re.compile(r'<g id="[^"]*"')
_FLAG = re.compile(r"(?<= )--[a-z][a-z-]{0,20}")
_SVG = "image/svg+xml"
_MOST_FEATURES = 12
# For these, the report has the confusion matrix. Of two, sensitivity and specificity say the same.
_FEW_CLASSES = range(3, 7)
_FILTERS = (
    backing,
    class_counts,
    counted,
    coefficient,
    horizon_text,
    laid_out,
    size_verdicts,
    expected_in_words,
    missed_in_test,
    one_class_only,
    term_ratio,
    segment_text,
    term_rows,
    written_out,
    population_in_words,
    weights_in_words,
    costs.bundles_in_words,
    costs.cost_in_words,
    costs.over_budget,
    money,
    labels.by_file,
    labels.fact,
    labels.labelled,
    meaning.group_names,
    meaning.how_estimated,
    meaning.learner_meaning,
    meaning.measure_meaning,
    meaning.other_choices,
    meaning.score_in_words,
    meaning.settings_in_words,
    meaning.stability_index_in_words,
    meaning.why_this_size,
    wording.picked_afterwards,
    wording.baseline_name,
    wording.contender_name,
    wording.fixed_signature,
    wording.measure_name,
    wording.far_from_estimate,
    wording.proved_by_another_measure,
    wording.how_often,
    wording.out_of_bag,
    wording.stability_in_words,
    wording.auc_in_words,
    wording.baseline_in_words,
    names.contender_in_words,
    names.joined,
    names.learner_name,
    names.model_name,
    names.model_title,
    names.selector_name,
    names.unselected_learners,
    nothing_fitted,
    wording.metric_name,
    numbers.moment,
    numbers.number,
    numbers.p_value_text,
    numbers.percent,
    wording.comparison_name,
    numbers.ranged,
    numbers.rounded,
    wording.sentence,
    numbers.span,
    recalibration.fault_in_words,
    recalibration.how_assessed,
    recalibration.origin_in_words,
    recalibration.refit_in_words,
    recalibration.threshold_in_words,
    study_in_words,
    to_one_precision,
)


class Pages(NamedTuple):
    """The whole of report.html, which is for the reader, and of details.html, for the analyst."""

    report: str
    details: str


def render_pages(
    result: Result, ledger: Ledger, figures: Sequence[tuple["Plot", str]], failures: Sequence[str]
) -> Pages:
    """A study's two pages.

    figures: each with its SVG.
    failures: why any other figure is missing.
    """
    with collecting() as failed:
        form = guarded("the calculator", lambda: calculator(result, ledger.final.delivered))
    header, failures = ledger.header, [*failures, *(message for _, message in failed)]
    scripts = ["calculator.js"] * bool(form and form.fields)
    both = _of_study(result, ledger, figures) | _shared(figures, failures, *scripts)
    report, moved = _report(result, ledger, both | {"calculator": form})
    if not any(part.id == "form" for part in moved):
        both |= _scripts()
    if refit := result["recalibration"]:
        template = _environment().get_template("recalibrated-details.html")
        command = reproduce_recalibration(refit["study"]["name"], header)
        return Pages(report, template.render(both, result=result, moved=moved, command=command))
    template = _environment().get_template("details.html")
    details = template.render(
        both,
        result=result,
        moved=moved,
        results=results_paragraph(result, header),
        feature_rows=list(feature_rows(result, [r["feature"] for r in result["leading_features"]])),
        tuned_threshold=header.metric.tuned,
        over_the_cap=partial(over_the_cap, header),
        command=reproduce(header),
        id_name=header.id_name or "Row",
    )
    return Pages(report, details)


def _report(result: Result, ledger: Ledger, given: dict[str, object]) -> tuple[str, list[Part]]:
    """report.html, and the parts for which it has no room."""
    result, header = for_the_reader(result, ledger.header)
    name, methods = "report.html", methods_paragraph
    if result["recalibration"]:
        name, methods = "recalibrated-report.html", recalibration.recalibration_methods
    paragraph, limit = methods(result, header), WordLimit()
    template = _environment().get_template(name)
    page = template.render(
        given,
        result=result,
        alerts=list(alerts(result)),
        model_in_words=names.model_in_words(result),
        linear=linear_in_words(result),
        brief_equation=brief_equation(result, ledger.final.delivered),
        methods=paragraph,
        references=references(paragraph, header),
        nameable=partial(nameable, result=result, header=header),
        movable=limit.movable,
    )
    return limit.fit(page)


def _of_study(
    result: Result, ledger: Ledger, figures: Sequence[tuple["Plot", str]]
) -> dict[str, object]:
    """What both of a study's pages are given."""
    linear, used = best_linear(result), result["model"]["features"]
    if len(used) == result["features"] and result["effects"]:  # They are then in no order.
        used = list(dict.fromkeys([*(e["feature"] for e in result["effects"]["features"]), *used]))
    selecting = any(row["role"] == "selection" for row in result["leaderboard"])
    return {
        "words": vocabulary(result),
        "found": result["diagnostics"],
        "details": result.get("test_details"),
        "metric": wording.measure_name(result),
        "selected": selecting and not wording.fixed_signature(result),
        "few_classes": len(result["classes"] or ()) in _FEW_CLASSES,
        "model_rows": list(feature_rows(result, used[:_MOST_FEATURES])),
        "effects": [plot.name for plot, _ in figures if plot.name.startswith("effect-")],
        "no_equation": why_no_equation(ledger.final.delivered),
        "linear_command": linear and study_and_choose(ledger.header, linear.size, linear.contender),
    }


def render_validation(
    result: Validation,
    words: Vocabulary,
    figures: Sequence[tuple["Plot", str]],
    failures: Sequence[str],
) -> str:
    """The whole of validation.html."""
    template = _environment().get_template("validation.html")
    return template.render(result=result, words=words, **_shared(figures, failures))


def _shared(
    figures: Sequence[tuple["Plot", str]], failures: Sequence[str], *scripts: str
) -> dict[str, object]:
    """What every page is given. `scripts` names the templates that it runs beside save.js."""
    embedded = {plot.name: _embedded(plot, svg) for plot, svg in figures}
    return {"figures": embedded, "failures": failures, **_scripts(*scripts)}


def _scripts(*further: str) -> dict[str, object]:
    texts = [_environment().get_template(name).render() for name in ("save.js", *further)]
    digests = [hashlib.sha256(text.encode()).digest() for text in texts]
    return {
        "scripts": list(map(Markup, texts)),
        "script_hashes": [base64.b64encode(digest).decode() for digest in digests],
    }


def render_summary(result: Result) -> str:
    """The four answers, the curve and the panel, with styles that touch nothing around them."""
    from fewfold.report.figures.sizes import size_plots  # matplotlib is slow to import

    if result["recalibration"]:
        return Markup("<pre>{}</pre>").format(screen(result))
    curves = [(plot, data_address(plot.svg(), _SVG)) for plot in size_plots(result) if plot.telling]
    template = _environment().get_template("notebook.html")
    return template.render(
        result=result,
        words=vocabulary(result),
        model_in_words=names.model_in_words(result),
        alerts=list(alerts(result)),
        curves=curves,
    )


def _embedded(plot: "Plot", svg: str) -> tuple["Plot", Markup, str]:
    """The figure, its markup for the page, and the address of its file."""
    inline = _inline(svg)
    return plot, inline, data_address(plot.titled(f"{inline.strip()!s}\n"), _SVG)


def _flags_whole(message: str) -> Markup:
    """Keep a line from breaking inside a flag."""
    return Markup(_FLAG.sub(r'<span class="flag">\g<0></span>', str(escape(message))))


def _inline(svg: str) -> Markup:
    """The SVG without its group ids and the white space between tags.

    Users' text is already escaped in there, so neither pattern can match inside it.
    """
    return Markup(re.sub(r">\s+<(?!/text)", "><", _GROUP_ID.sub("<g", svg)))


class _CompiledTemplates(FileSystemBytecodeCache):
    """Kept beside Python's own bytecode, and like it done without where it cannot be."""

    def __init__(self) -> None:
        # This file's settings and filters are compiled in, so an edit to it starts afresh.
        here = Path(__file__)
        stamp = hashlib.sha256(here.read_bytes()).hexdigest()[:8]
        super().__init__(str(here.with_name("__pycache__")), f"template-{stamp}-%s.cache")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fewfold.report"),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.filters.update(thousands="{:,}".format, flags_whole=_flags_whole)
    environment.globals.update(not_held=NOT_HELD)
    return environment
