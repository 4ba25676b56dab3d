"""The CSV files of a study folder."""

from collections.abc import Iterator, Sequence
from typing import Any

from fewfold.arrays import Ints
from fewfold.data.task import Label
from fewfold.ledger.records import Header, Ledger
from fewfold.metrics import Predictions
from fewfold.report.spreadsheet import to_csv


def features_csv(result: dict[str, Any]) -> str:
    return to_csv(["rank", "feature"], enumerate(result["model"]["features"], 1))


def leaderboard_csv(result: dict[str, Any]) -> str:
    rows = (
        [row["selector"], row["learner"], row["size"]]
        + [(row["estimate"] or {}).get(key) for key in ("value", "low", "high")]
        for row in result["leaderboard"]
    )
    return to_csv(["selector", "learner", "size", result["metric"], "low", "high"], rows)


def predictions_csv(ledger: Ledger) -> str:
    """Every prediction of the procedure, with its role. Only "apparent" ones saw their row."""
    header = ledger.header
    names = [header.id_name or "row", "role", "split", "truth", *prediction_names(header.classes)]
    rows = [
        row
        for kind, role in (("outer", "test"), ("bootstrap", "out-of-bag"))
        for number, record in enumerate(ledger.records(kind), 1)
        for row in _rows(header, role, number, record.test, record.picks["procedure"].predictions)
    ]
    return to_csv(names, [*rows, *_rows(header, "apparent", None, None, ledger.final.apparent)])


def prediction_names(classes: Sequence[Label]) -> list[str]:
    return ["prediction", *(f"probability_{label}" for label in classes)]


def prediction_cells(predictions: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
    """For each row, the cells under `prediction_names`."""
    if predictions.scores is None:
        return [[value] for value in predictions.values.tolist()]
    pairs = zip(predictions.values.tolist(), predictions.scores.tolist(), strict=True)
    return [[classes[code], *chances] for code, chances in pairs]


def _rows(
    header: Header, role: str, split: int | None, rows: Ints | None, predictions: Predictions
) -> Iterator[list[Any]]:
    where = slice(None) if rows is None else rows
    ids, truths = header.ids[where].tolist(), header.target.y[where].tolist()
    cells = prediction_cells(predictions, header.classes)
    for name, truth, made in zip(ids, truths, cells, strict=True):
        yield [name, role, split, header.classes[truth] if header.classes else truth, *made]
