"""What `validate` prints and writes."""

import textwrap
from collections.abc import Iterator

from fewfold.fit_warnings import collecting
from fewfold.ledger.records import Header, Tested
from fewfold.ledger.upgrade import NOT_HELD
from fewfold.procedure.links.base import Link
from fewfold.report.outputs import drawn, figure_files, result_json
from fewfold.report.spreadsheet import to_csv
from fewfold.report.tables import scored_cells, scored_names
from fewfold.studies.result import Validation
from fewfold.studies.text.numbers import ranged
from fewfold.studies.text.vocabulary import Vocabulary, metric_words, vocabulary
from fewfold.studies.text.weights import population_in_words
from fewfold.studies.text.wording import measure_name, sentence
from fewfold.studies.validation import expected_in_words, missed_in_test, study_in_words

VALIDATION_FILES = PAGE, _JSON, _CSV = "validation.html", "validation.json", "validation.csv"
_MOST_CLASSES = 5


def validation_outputs(
    result: Validation, header: Header, link: Link, tested: Tested
) -> Iterator[tuple[str, str]]:
    """Each file's path within the folder, and its text."""
    from fewfold.report.figures.predictions import test_table_plots  # matplotlib is slow to import
    from fewfold.report.page import render_validation

    with collecting() as failures:
        figures = drawn(test_table_plots(result["details"], header, tested))
    yield from figure_files(figures)
    words = vocabulary(header.facts)
    yield PAGE, render_validation(result, words, figures, [message for _, message in failures])
    weighted = tested.target.weights is not None
    cells = scored_cells(header, link, tested.target, tested.predictions, weighted)
    rows = ([name, *row] for name, row in zip(tested.ids.tolist(), cells, strict=True))
    yield _CSV, to_csv([header.id_name or "row", *scored_names(header, link, weighted)], rows)
    yield _JSON, result_json(result)


def validation_screen(result: Validation, words: Vocabulary) -> str:
    details, metric = result["details"], measure_name(result)
    lines = [(metric, ranged(result["estimate"]))]
    if result["study_estimate"]:
        lines.append(("  the study expected", ranged(result["study_estimate"])))
    lines += [
        (measure_name(result, name), ranged(value))  # type: ignore[arg-type]
        for name, value in result["performance"].items()
        if metric_words(name, words).on_screen and name != result["metric"]
    ]
    lines += [
        (f"{measure_name(result, row['metric'])}, gain over the kept features", ranged(row["gain"]))
        for row in details["over_kept"] or ()
    ]
    said = [sentence(expected_in_words(one, words, result)) for one in details["observed_expected"]]
    said = said if 1 < len(said) <= _MOST_CLASSES else []  # The verdict has the worst.
    if "weights" in details:
        said.insert(0, f"The rows were weighted ({population_in_words(details['weights'])}).")
    if (point := result["operating_point"]) and (rates := point["test"]):
        values = rates["at_prevalence"] or rates["in_table"]
        share = f"where {100 * values['prevalence']:.3g}% are positive"
        lines += [
            ("threshold", f"{point['threshold']:.3g}"),
            (f"positive predictive value, {share}", ranged(values["positive"])),
            (f"negative predictive value, {share}", ranged(values["negative"])),
        ]
        said += filter(None, [missed_in_test(point)])
    if details["over_kept"] is None:
        said.append(f"A gain needs a model of the kept features alone. {NOT_HELD}")
    study = study_in_words(result["study"], result["target"])
    width = max(len(label) for label, _ in lines)
    return "\n".join(
        [
            textwrap.fill(" ".join(result["verdict"]["sentences"]), 100),
            "",
            f"The model of {study}, not refitted, on {words.tested_rows(result)}:",
            *(f"  {label:{width}}  {text}" for label, text in lines),
            *(textwrap.fill(text, 100) for text in said),
        ]
    )
