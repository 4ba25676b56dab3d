"""What each bundle adds to the others, where features have no costs. A joined file is a bundle.

The procedure is run without the bundle on the first round of outer splits, and with the same
contenders, so that the comparison changes one thing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import TypedDict

import numpy as np

from fewfold.arrays import Ints
from fewfold.assessment.estimate import EstimateJson, as_json
from fewfold.assessment.held_out import held_out
from fewfold.assessment.intervals import difference
from fewfold.data.feature_info import FeatureInfo
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.reruns import Fold, Rerun, outer_folds, rerun_scores
from fewfold.execution.job import JobContext
from fewfold.ledger.records import JobKind, Ledger, Resample
from fewfold.procedure.specification import Contender, Specification

# Each costs a round of the outer folds, and widens every interval.
_MOST_BUNDLES = 8


class BundleJson(TypedDict):
    """One bundle. Kept features stay in every model, so they count for no bundle.

    features, chosen: how many it has, and how many of them were delivered.
    gain: how much better the procedure scores with it than without. All the bundles' intervals
        hold together.
    adds: whether that interval lies above 0.
    """

    name: str
    features: int
    chosen: int
    gain: EstimateJson | None
    adds: bool


def compared_bundles(info: FeatureInfo, keep: Ints, size: int | None) -> dict[str, Ints]:
    """The features of each bundle that is to be left out in turn."""
    count = max(len(info.bundle), len(info.file))
    if any(cost is not None for cost in info.cost) or not count:
        return {}
    none = (None,) * count
    names = np.array(
        [a or b or "" for a, b in zip(info.bundle or none, info.file or none, strict=True)]
    )
    names[keep] = ""
    if len(distinct := [name for name in np.unique(names).tolist() if name]) > _MOST_BUNDLES:
        return {}
    members = {name: np.flatnonzero(names == name) for name in distinct}
    return {name: own for name, own in members.items() if count - len(own) >= (size or 1)}


@dataclass(frozen=True)
class BundleJob:
    key: str
    name: str
    features: Ints
    fold: Fold

    def run(self, context: JobContext) -> Rerun | None:
        return guarded("the comparison of bundles", lambda: self._rerun(context))

    def _rerun(self, context: JobContext) -> Rerun | None:
        task = context.task
        left = np.setdiff1d(np.arange(task.table.n_features), self.features)
        task = replace(task, table=task.table.take(left), keep=np.searchsorted(left, task.keep))
        return self.fold.rerun(context, self.name, task, _on(context.specification, len(left)))


def _on(specification: Specification, features: int) -> Specification:
    """The same contenders, on a table of so many features."""

    def fitted(contender: Contender) -> Contender:
        sizes = sorted({min(size, features) for size in contender.sizes})
        return replace(contender, sizes=tuple(sizes))

    # One that could not win in the study may not win here.
    cap = specification.max_features
    able = tuple(fitted(c) for c in specification.contenders if c.sizes[-1] <= cap)
    return replace(specification, contenders=able, max_features=min(cap, features))


def bundle_jobs(ledger: Ledger) -> Iterator[BundleJob]:
    bundles, folds = _bundles(ledger), outer_folds(_first_round(ledger))
    for number, (name, fold) in enumerate(product(bundles, folds)):
        yield BundleJob(JobKind.BUNDLE.key(number), name, bundles[name], fold)


def bundle_summary(ledger: Ledger) -> list[BundleJson] | None:
    """The bundles, greatest gain first; None where they were not compared."""
    if not (reruns := ledger.records(JobKind.BUNDLE, Rerun)):
        return None
    bundles, splits = _bundles(ledger), _first_round(ledger)
    whole = held_out(ledger, "procedure", resamples=splits)
    rows: list[BundleJson] = []
    for name, members in bundles.items():
        without = rerun_scores(ledger.header, splits, reruns, name)
        gain = as_json(difference(whole, without, len(bundles))) if whole and without else None
        chosen = int(np.isin(ledger.final.delivered.model.features, members).sum())
        adds = gain is not None and gain["low"] > 0
        rows.append(
            {"name": name, "features": len(members), "chosen": chosen, "gain": gain, "adds": adds}
        )
    return sorted(rows, key=lambda row: -row["gain"]["value"] if row["gain"] else np.inf)


def _bundles(ledger: Ledger) -> dict[str, Ints]:
    header = ledger.header
    return compared_bundles(header.info, header.keep, header.constraint.size)


def _first_round(ledger: Ledger) -> list[Resample]:
    return ledger.outer[: ledger.header.plan["folds"]]
