"""The CSV files of a study folder."""

from collections.abc import Iterator, Sequence
from typing import Any

from fewfold.arrays import Array
from fewfold.data.task import Label
from fewfold.ledger.records import Ledger
from fewfold.metrics import Predictions
from fewfold.report.spreadsheet import to_csv

_FEATURE_COLUMNS = ("rank", "feature", "kept", "selection_rate", "importance", "direction")


def features_csv(result: dict[str, Any]) -> str:
    """The delivered model's features, best first; unranked where it uses them all."""
    rows = (
        [
            *(row[name] for name in _FEATURE_COLUMNS),
            "; ".join(s["feature"] for s in row["stand_ins"]),
        ]
        for row in feature_rows(result, result["model"]["features"])
    )
    return to_csv([*_FEATURE_COLUMNS, "stand_ins"], rows)


def feature_rows(result: dict[str, Any], names: Sequence[str]) -> Iterator[dict[str, Any]]:
    """What the result knows about each of these features."""
    known = {row["feature"]: row for row in result["leading_features"]}
    shares, kept = (result["importances"] or {}).get("shares", {}), set(result["model"]["kept"])
    ranked, rates = len(names) < result["features"], result["selection_rates"]
    for rank, name in enumerate(names, 1):
        yield {
            "rank": rank if ranked else None,
            "feature": name,
            "kept": name in kept,
            "selection_rate": rates.get(name, 0.0) if rates else None,
            "importance": shares.get(name),
            "direction": known.get(name, {}).get("direction"),
            "stand_ins": known.get(name, {}).get("stand_ins", []),
        }


def leaderboard_csv(result: dict[str, Any]) -> str:
    facts = ("chosen", "tied_with_best", "wins", "failures", "eligible")
    rows = (
        [row["selector"], row["learner"], row["size"]]
        + [(row["estimate"] or {}).get(key) for key in ("value", "low", "high")]
        + [row[fact] for fact in facts]
        for row in result["leaderboard"]
    )
    return to_csv(["selector", "learner", "size", result["metric"], "low", "high", *facts], rows)


def predictions_csv(ledger: Ledger) -> str:
    """Every prediction of the procedure, with its role. Only "apparent" ones saw their row."""
    header = ledger.header
    names = [header.id_name or "row", "role", "split", "truth", *prediction_names(header.classes)]
    rows = (
        [name, role, split, header.classes[truth] if header.classes else truth, *cells]
        for role, split, ids, truths, made in _batches(ledger)
        for name, truth, cells in zip(
            ids.tolist(), truths.tolist(), prediction_cells(made, header.classes), strict=True
        )
    )
    return to_csv(names, rows)


def prediction_names(classes: Sequence[Label]) -> list[str]:
    return ["prediction", *(f"probability_{label}" for label in classes)]


def prediction_cells(predictions: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
    """For each row, the cells under `prediction_names`."""
    if predictions.scores is None:
        return [[value] for value in predictions.values.tolist()]
    pairs = zip(predictions.values.tolist(), predictions.scores.tolist(), strict=True)
    return [[classes[code], *chances] for code, chances in pairs]


def _batches(ledger: Ledger) -> Iterator[tuple[str, int | None, Array, Array, Predictions]]:
    """The role, the split's number, and the rows' ids, truths and predictions."""
    ids, y = ledger.header.ids, ledger.header.target.y
    for kind, role in (("outer", "test"), ("bootstrap", "out-of-bag")):
        for number, record in enumerate(ledger.records(kind), 1):
            made = record.picks["procedure"].predictions
            yield role, number, ids[record.test], y[record.test], made
    yield "apparent", None, ids, y, ledger.final.apparent
    for tested in ledger.records("test"):
        yield "separate-test", None, tested.ids, tested.target.y, tested.predictions
