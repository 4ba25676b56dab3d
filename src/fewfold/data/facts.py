"""What a table holds, in the keys that `check --json` and result.json share."""

from typing import NotRequired, TypedDict

from fewfold.data.task import Task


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


class TableFacts(TypedDict):
    """A table's size, target and classes.

    classes: the rows of each.
    positive: the positive class, where there are exactly two.
    follow_up: only for survival.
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
    return facts
