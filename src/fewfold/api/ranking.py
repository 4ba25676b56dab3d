"""Rank a table's features by one selector, on all rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fewfold.data.encoding import encode_rows
from fewfold.data.loading import read_task
from fewfold.data.notice import Notice
from fewfold.incidents import collecting
from fewfold.learners import find_learner
from fewfold.metrics import find_metric
from fewfold.options import Options
from fewfold.procedure.portfolio import feature_cap, with_step
from fewfold.selection import find_selector
from fewfold.selection.base import Search
from fewfold.selection.path import Path
from fewfold.selection.svm_rfe import SvmRfe

_MOST_SINGLE_STEPS = 10_000


@dataclass(frozen=True)
class Ranking:
    """Columns by name, best feature first, and what the user should know about them."""

    columns: dict[str, list[Any]]
    notices: tuple[Notice, ...]


def rank(source: Any, target: Any, method: str, options: Options) -> Ranking:
    task, searching = read_task(source, target, options.reading, options.roles), options.searching
    selector, metric = (
        find_selector(method, task.target.kind),
        find_metric(searching.metric, task.target),
    )
    if isinstance(selector, SvmRfe) and task.table.n_features <= _MOST_SINGLE_STEPS:
        selector = with_step(selector, 1)
    learner = find_learner(searching.learn[0], task.target.kind) if searching.learn else None
    search = Search(metric, feature_cap(task, searching), options.seed, task.keep, learner)
    with collecting() as incidents, threadpool_limits(1):
        data = encode_rows(task.table, task.target, task.rows, metric.balanced)[1]
        path = with_step(selector, searching.step).path(data, search)
    order = path.ranking[: search.limit]
    columns: dict[str, list[Any]] = {
        "rank": list(range(1, len(order) + 1)),
        "feature": [task.table.schema.names[j] for j in order],
        **{name: values[order].tolist() for name, values in path.statistics.items()},
        **_by_size(path, len(order)),
    }
    settings = ", ".join(f"{name} {value}" for name, value in path.settings.items())
    notices = [Notice(code, message) for code, message in incidents]
    notices += [Notice("settings", f"{method}: {settings}", severity="note")] if settings else []
    return Ranking(columns, (*task.notices, *notices))


def _by_size(path: Path, rows: int) -> dict[str, list[Any]]:
    """On a nested path, the step that holds each row's feature and all above it."""
    if path.subsets is not None or path.scores is None:
        return {}
    per_step = {name: values for name, values in path.params.items() if values.ndim == 1}
    columns = {}
    for name, values in {**per_step, "optimistic_score": path.scores}.items():
        column = np.full(len(path.ranking) + 1, None)
        column[path.sizes] = values
        columns[name] = column[1 : rows + 1].tolist()
    return columns
