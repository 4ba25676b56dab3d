"""The CSV files of a study folder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fewfold.arrays import Array
from fewfold.assessment.estimate import value_and_limits
from fewfold.assessment.features import StandIn
from fewfold.assessment.held_out import predictions_of
from fewfold.assessment.leaderboard import bootstrap_columns
from fewfold.data.target import Target
from fewfold.ledger.records import Header, JobKind, Ledger, Tested
from fewfold.metrics import Predictions
from fewfold.procedure.links.base import Link
from fewfold.report.spreadsheet import to_csv
from fewfold.studies.result import Result
from fewfold.studies.text.labels import with_facts
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.vocabulary.classes import class_name


class FeatureRow(NamedTuple):
    rank: int | None
    feature: str
    kept: bool
    selection_rate: float | None
    importance: float | None
    direction: str | None
    stand_ins: list[StandIn]


def features_csv(result: Result, header: Header) -> str:
    """The delivered model's features, best first; unranked where it uses them all."""
    rows = list(feature_rows(result, result["model"]["features"]))
    columns = {name: [getattr(row, name) for row in rows] for name in FeatureRow._fields}
    columns["stand_ins"] = ["; ".join(other["feature"] for other in r.stand_ins) for r in rows]
    return described_csv(columns, header)


def described_csv(columns: Mapping[str, Sequence[Any]], header: Header) -> str:
    """A table with a row for each feature, and with their labels and files, where known."""
    table = with_facts(columns, header.info, header.features.tolist())
    return to_csv(list(table), zip(*table.values(), strict=True))


def feature_rows(result: Result, names: Sequence[str]) -> Iterator[FeatureRow]:
    """What the result knows about each of these features. `direction` is the model's own."""
    directions = _directions(result)
    known = {row["feature"]: row for row in result["leading_features"]}
    shares = result["importances"]["shares"] if result["importances"] else {}
    ranked, rates = len(names) < result["features"], result["selection_rates"]
    for rank, name in enumerate(names, 1):
        yield FeatureRow(
            rank if ranked else None,
            name,
            name in result["model"]["kept"],
            rates.get(name, 0.0) if rates else None,
            shares.get(name),
            directions.get(name),
            known[name]["stand_ins"] if name in known else [],
        )


def _directions(result: Result) -> dict[str, str]:
    """Each feature's direction, in words.

    Effects cover a model's leading features; an equation has the rest of its numbers.
    """
    found, equation = {}, result["equation"]
    for name, term in equation["directions"].items() if equation else ():
        trend = {1: "rises", -1: "falls"}.get(term["sign"] or 0, "flat")
        found[name] = _direction(result, "mixed" if "mixed" in term else trend, term["favours"])
    for effect in result["effects"]["features"] if result["effects"] else ():
        if effect["direction"] is not None:
            words = _direction(result, effect["direction"], effect["favours"])
        elif effect["span"]:
            curve = effect["predictions"][effect["curve"]]
            top = effect["grid"][curve.index(max(curve))]
            words = f'"{top}" gives {vocabulary(result).peak(result, effect["curve"])}'
        else:
            words = "no effect"
        found[effect["feature"]] = words
    return found


def _direction(result: Result, trend: str, favours: str | None) -> str:
    if favours is not None:
        return f"higher favours {class_name(result, favours)}"
    outcome = vocabulary(result).raised(result["target"])
    return {
        "rises": f"higher raises {outcome}",
        "falls": f"higher lowers {outcome}",
        "mixed": "rises and falls",
        "flat": "no effect",
    }[trend]


def leaderboard_csv(result: Result) -> str:
    facts = ("chosen", "tied_with_best", "wins", "failures", "eligible")
    figures = bootstrap_columns(result["leaderboard"])
    rows = (
        [
            row["selector"],
            row["learner"],
            row["size"],
            *value_and_limits(row["estimate"]),
            row["chosen"],
            row["tied_with_best"],
            row["wins"],
            row["failures"],
            row["eligible"],
            *(column[at] for column in figures.values()),
        ]
        for at, row in enumerate(result["leaderboard"])
    )
    names = ["selector", "learner", "size", result["metric"], "low", "high", *facts, *figures]
    return to_csv(names, rows)


def predictions_csv(ledger: Ledger) -> str:
    """Every prediction of the procedure, with its role. Only "apparent" ones saw their row."""
    header, link = ledger.header, ledger.final.delivered.model.link
    weighted = any(truth.weights is not None for *_, truth, _ in _batches(ledger))
    rows = (
        [name, role, split, *cells]
        for role, split, ids, truth, made in _batches(ledger)
        for name, cells in zip(
            ids.tolist(), scored_cells(header, link, truth, made, weighted), strict=True
        )
    )
    return to_csv(
        [header.id_name or "row", "role", "split", *scored_names(header, link, weighted)], rows
    )


def scored_names(header: Header, link: Link, weighted: bool) -> list[str]:
    """The columns of a truth and its prediction."""
    truth = vocabulary(header.facts).truth_columns(header.target, header.classes)
    return [*truth, *link.column_names(header.classes), *["weight"] * weighted]


def scored_cells(
    header: Header, link: Link, truth: Target, made: Predictions, weighted: bool
) -> list[list[Any]]:
    """For each row, the cells under `scored_names`."""
    columns = vocabulary(header.facts).truth_columns(truth, header.classes).values()
    predicted = link.cells(made.over(truth.exposure), header.classes)
    if weighted:
        weights = truth.row_weights if truth.weights is None else truth.weights
        predicted = [[*cells, w] for cells, w in zip(predicted, weights.tolist(), strict=True)]
    return [[*known, *cells] for *known, cells in zip(*columns, predicted, strict=True)]


def _batches(ledger: Ledger) -> Iterator[tuple[str, int | None, Array, Target, Predictions]]:
    """The role, the split's number, and the rows' ids, truths and predictions."""
    ids, target = ledger.header.ids, ledger.header.target
    for resamples, role in ((ledger.outer, "test"), (ledger.bootstrap, "out-of-bag")):
        for number, (rows, made) in enumerate(predictions_of(resamples), 1):
            yield role, number, ids[rows], target.take(rows), made
    yield "apparent", None, ids, target, ledger.final.apparent
    for tested in ledger.records(JobKind.TEST, Tested):
        yield "separate-test", None, tested.ids, tested.target, tested.predictions
