"""What a table holds, in the keys that `check --json` and result.json share."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from fewfold.data.target import Target
from fewfold.data.task import Label, Task
from fewfold.data.weighting import effective_size


class CompetingFacts(TypedDict):
    """The values of --competing, and the rows that have one."""

    values: list[str]
    events: int


class SurvivalFacts(TypedDict):
    """The facts of a censored outcome.

    values: those of the column `event` that mean the event.
    median_follow_up: by the reverse Kaplan-Meier method; None where few rows were censored.
    competing: only under competing risks.
    """

    event: str
    values: list[str]
    events: int
    horizon: float
    median_follow_up: float | None
    competing: NotRequired[CompetingFacts]


class Population(TypedDict):
    """What weighted rows stand for.

    effective_rows: how many equally weighted rows would give a mean as precise (Kish 1965).
    shares: of the weight, by class; None without classes.
    """

    effective_rows: float
    shares: dict[str, float] | None


class WeightFacts(Population):
    column: str


class TableFacts(TypedDict):
    """A table's size, target and classes.

    classes: the rows of each.
    positive: the positive class, where there are exactly two.
    follow_up: only for survival.
    exposure: its column, only for a count that has one.
    weights: only under unequal sampling weights.
    """

    task: str
    target: str
    rows: int
    features: int
    categorical: list[str]
    missing_cells: int
    classes: dict[str, int] | None
    positive: str | None
    follow_up: NotRequired[SurvivalFacts]
    exposure: NotRequired[str]
    weights: NotRequired[WeightFacts]


def population(target: Target, classes: Sequence[Label]) -> Population:
    shares = {str(label): float(target.totals[k] / len(target)) for k, label in enumerate(classes)}
    return {"effective_rows": effective_size(target.row_weights), "shares": shares or None}


def class_shares(facts: TableFacts) -> dict[str, float]:
    """Each class's share of the rows, or of their weight."""
    weighted = facts["weights"]["shares"] if "weights" in facts else None
    return weighted or {name: n / facts["rows"] for name, n in (facts["classes"] or {}).items()}


def table_facts(task: Task) -> TableFacts:
    target, schema = task.target, task.table.schema
    counts = {str(label): int(target.counts[code]) for code, label in enumerate(task.classes)}
    facts: TableFacts = {
        "task": target.kind.name,
        "target": task.target_name,
        "rows": len(target),
        "features": task.table.n_features,
        "categorical": [schema.names[j] for j in sorted(schema.levels)],
        "missing_cells": int(task.table.missing_counts().sum()),
        "classes": counts or None,
        "positive": str(task.classes[target.positive]) if target.n_classes == 2 else None,
    }
    if target.weights is not None:
        column = schema.conventions.weights or "weights"
        facts["weights"] = {"column": column, **population(target, task.classes)}
    if target.censoring and target.horizon is not None:
        halved = target.censoring.times[target.censoring.chances <= 0.5]
        facts["follow_up"] = {
            "event": schema.conventions.event or "event",
            "values": list(schema.conventions.ended),
            "events": int(target.events.sum()),
            "horizon": target.horizon,
            "median_follow_up": float(halved[0]) if len(halved) else None,
        }
        if target.competing is not None:
            values, count = list(schema.conventions.competing), int(target.competing.sum())
            facts["follow_up"]["competing"] = {"values": values, "events": count}
    if schema.conventions.exposure:
        facts["exposure"] = schema.conventions.exposure
    return facts
