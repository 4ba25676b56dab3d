"""The files of a study folder that are rebuilt from its ledger."""

import json
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING

from fewfold.diagnostics.discoveries import association_table
from fewfold.diagnostics.guard import guarded
from fewfold.export.equation import coefficient_rows
from fewfold.fit_warnings import collecting
from fewfold.ledger.disk import same_file
from fewfold.ledger.folder import LEDGER, MODEL, RESULT
from fewfold.ledger.records import Ledger
from fewfold.report.spreadsheet import to_csv
from fewfold.report.study_file import STUDY_FILE
from fewfold.report.tables import described_csv, features_csv, leaderboard_csv, predictions_csv
from fewfold.studies.regression_table import regression_columns
from fewfold.studies.result import Result

if TYPE_CHECKING:
    from fewfold.report.figures import Plot

FEATURES, LEADERBOARD, PREDICTIONS = "features.csv", "leaderboard.csv", "predictions.csv"
ASSOCIATIONS, COEFFICIENTS = "associations.csv", "coefficients.csv"
REGRESSION_TABLE = "regression_table.csv"
REPORT, DETAILS = "report.html", "details.html"


def is_study_file(folder: Path, file: str | Path) -> bool:
    """Whether a study in this folder has, or would write, a file at this path, in any case."""
    file = Path(file).expanduser().resolve()
    names = (ASSOCIATIONS, COEFFICIENTS, FEATURES, LEADERBOARD, PREDICTIONS, RESULT, MODEL)
    own = {
        ".": (*names, REGRESSION_TABLE, REPORT, DETAILS, STUDY_FILE),
        LEDGER: ("*.npz", "*.json"),
        "figures": ("*.svg",),
    }
    return any(
        fnmatch(file.name.casefold(), pattern) and same_file(file.parent, folder / part)
        for part, patterns in own.items()
        for pattern in patterns
    )


def result_json(result: Mapping[str, object]) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def outputs(ledger: Ledger, result: Result) -> Iterator[tuple[str, str]]:
    """Each file's path within the folder, and its text. result.json comes last."""
    from fewfold.report.figures import plots  # matplotlib is slow to import
    from fewfold.report.page import render_pages

    if coefficients := coefficient_rows(ledger.final.delivered, result["positive"]):
        yield COEFFICIENTS, to_csv(*coefficients)
    if columns := regression_columns(result["regression_table"]):
        yield REGRESSION_TABLE, described_csv(columns, ledger.header)
    if table := association_table(ledger):
        yield ASSOCIATIONS, described_csv({n: c.tolist() for n, c in table.items()}, ledger.header)
    yield FEATURES, features_csv(result, ledger.header)
    if result["leaderboard"]:
        yield LEADERBOARD, leaderboard_csv(result)
    yield PREDICTIONS, predictions_csv(ledger)
    with collecting() as failures:
        wanted = guarded("the figures", lambda: plots(result, ledger)) or {}
        figures = drawn(wanted.values())
    yield from figure_files(figures)
    pages = render_pages(result, ledger, figures, [message for _, message in failures])
    yield DETAILS, pages.details
    yield REPORT, pages.report
    yield RESULT, result_json(result)


def drawn(plots: Iterable["Plot"]) -> list[tuple["Plot", str]]:
    """Each figure that tells something and can be drawn, with its SVG."""
    wanted = (plot for plot in plots if plot.telling)
    tried = ((plot, guarded(f'the figure "{plot.name}"', plot.svg)) for plot in wanted)
    return [(plot, svg) for plot, svg in tried if svg]


def figure_files(figures: Iterable[tuple["Plot", str]]) -> Iterator[tuple[str, str]]:
    return ((f"figures/{plot.name}.svg", plot.titled(svg)) for plot, svg in figures)
