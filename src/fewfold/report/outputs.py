"""The files of a study folder that are rebuilt from its ledger."""

import json
from collections.abc import Iterator
from typing import Any

from fewfold.diagnostics.guard import attempt
from fewfold.incidents import collecting
from fewfold.ledger.records import Ledger
from fewfold.report.tables import features_csv, leaderboard_csv, predictions_csv


def result_json(result: dict[str, Any]) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def outputs(ledger: Ledger, result: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each file's path within the folder, and its text. result.json comes last."""
    from fewfold.report.figures import plots  # matplotlib is slow to import
    from fewfold.report.page import render_page

    yield "features.csv", features_csv(result)
    yield "leaderboard.csv", leaderboard_csv(result)
    yield "predictions.csv", predictions_csv(ledger)
    with collecting() as failures:
        wanted = attempt("the figures", lambda: plots(result, ledger)) or {}
        drawn = [(plot, attempt(f'the figure "{name}"', plot.svg)) for name, plot in wanted.items()]
    figures = [(plot, svg) for plot, svg in drawn if svg]
    yield from ((f"figures/{plot.name}.svg", svg) for plot, svg in figures)
    yield "report.html", render_page(result, ledger.header, figures, [m for _, m in failures])
    yield "result.json", result_json(result)
