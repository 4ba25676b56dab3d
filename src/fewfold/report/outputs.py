"""The files of a study folder that are rebuilt from its ledger."""

import json
from collections.abc import Iterator
from typing import Any

from fewfold.ledger.records import Ledger
from fewfold.report.tables import features_csv, leaderboard_csv, predictions_csv


def result_json(result: dict[str, Any]) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def outputs(ledger: Ledger, result: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each file's path within the folder, and its text. result.json comes last."""
    from fewfold.report.page import render_page  # matplotlib is slow to import

    yield "features.csv", features_csv(result)
    yield "leaderboard.csv", leaderboard_csv(result)
    yield "predictions.csv", predictions_csv(ledger)
    yield "report.html", render_page(result)
    yield "result.json", result_json(result)
