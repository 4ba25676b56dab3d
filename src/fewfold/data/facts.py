"""What a table holds, in the keys that `check --json` and result.json share."""

from typing import Any

from fewfold.data.task import Task


def table_facts(task: Task) -> dict[str, Any]:
    target, schema = task.target, task.table.schema
    counts = {} if target.regression else dict(zip(task.classes, target.counts, strict=True))
    return {
        "task": target.kind,
        "target": task.target_name,
        "rows": len(target),
        "features": task.table.n_features,
        "categorical": [schema.names[j] for j in sorted(schema.levels)],
        "missing_cells": int(task.table.missing_counts().sum()),
        "classes": {str(label): int(count) for label, count in counts.items()} or None,
        "positive": str(task.classes[target.positive]) if target.n_classes == 2 else None,
    }
