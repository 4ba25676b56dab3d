"""What the ledger says about the chosen features: rates, directions and stand-ins."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import EstimateJson, as_json
from fewfold.assessment.measures import measures_for
from fewfold.assessment.stability import (
    paired_stability,
    selection_rates,
    stability_index,
    stand_ins,
)
from fewfold.data.checks.batch import batch_feature_notices
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.fitting import encode_rows
from fewfold.data.table import blocks
from fewfold.data.task import Task, narrowed
from fewfold.execution.job import JobContext
from fewfold.ledger.records import FeatureCorrelations, Header, JobKind, Ledger
from fewfold.selection.copies import near_copies

_MOST_PROFILED_ROWS = 5_000
_MOST_COMPARED_ROWS, _MOST_COPIES = 500, 1_000


class StandIn(TypedDict):
    feature: str
    rate: float
    correlation: float


class LeadingFeature(TypedDict):
    feature: str
    kept: bool
    selection_rate: float | None
    direction: str | None
    stand_ins: list[StandIn]


class HalfSamples(TypedDict):
    count: int
    selector: str
    size: int


class FeatureJson(TypedDict):
    selection_rates: dict[str, float]
    stability: EstimateJson | None
    half_samples: HalfSamples | None
    leading_features: list[LeadingFeature]


def feature_summary(ledger: Ledger) -> FeatureJson:
    header, final, subsets = (
        ledger.header,
        ledger.final,
        ledger.records(JobKind.HALF_SAMPLE, np.ndarray),
    )
    names = header.features
    rates = selection_rates(subsets, len(names)) if subsets else np.zeros(len(names))
    listed = np.union1d(np.flatnonzero(rates), final.leader_features if subsets else []).astype(int)
    listed = listed[np.argsort(-rates[listed], kind="stable")]
    # Kept features are in every subset by decree, which says nothing about the selector.
    free = [np.setdiff1d(subset, header.keep) for subset in subsets]
    selected = final.leader == final.contender
    measure = paired_stability if header.paired_halves else stability_index
    index = measure(free, len(names) - len(header.keep)) if selected else None
    halves: HalfSamples | None = None
    if subsets and final.leader is not None:
        selector = header.entries[final.leader].selector
        halves = {"count": len(subsets), "selector": selector, "size": len(final.leader_features)}
    return {
        "selection_rates": dict(zip(names[listed].tolist(), rates[listed].tolist(), strict=True)),
        "stability": as_json(index),
        "half_samples": halves,
        "leading_features": [
            {
                "feature": str(names[feature]),
                "kept": bool(feature in header.keep),
                "selection_rate": float(rates[feature]) if subsets else None,
                "direction": _direction(header, profile, place),
                "stand_ins": [
                    {"feature": str(names[other]), "rate": rate, "correlation": correlation}
                    for other, rate, correlation in stand_ins(profile, place, subsets)
                ],
            }
            for profile in ledger.records(JobKind.CORRELATIONS, FeatureCorrelations)
            for place, feature in enumerate(profile.features[: len(profile.correlations)])
        ],
    }


def _direction(header: Header, profile: FeatureCorrelations, place: int) -> str | None:
    code = profile.directions[place]
    return None if np.isnan(code) else measures_for(header.target).direction(header, code)


@dataclass(frozen=True)
class CorrelationsJob:
    """Describe the `chosen` features, and how they correlate with the `others` and their copies."""

    chosen: Ints
    others: Ints
    key: str = JobKind.CORRELATIONS.key()

    def run(self, context: JobContext) -> FeatureCorrelations:
        features = np.concatenate([self.chosen, self.others])
        copies = np.setdiff1d(_copies_of(context.task, self.chosen), features)
        features = np.concatenate([features, copies[:_MOST_COPIES]])
        task = narrowed(context.task, features)
        rows = task.rows[:: -(-len(task.rows) // _MOST_PROFILED_ROWS)]
        data = encode_rows(task.table, task.target, rows)[1]
        directions = _directions(data)[data.starts[:-1]]
        directions[list(task.table.schema.levels)] = np.nan
        notices = batch_feature_notices(context.task, self.chosen)
        return FeatureCorrelations(
            features, directions, _correlations(data, len(self.chosen)), notices
        )


def _copies_of(task: Task, chosen: Ints) -> Ints:
    """The near-copies of these features, sought a few columns at a time."""
    rows = task.rows[:: -(-len(task.rows) // _MOST_COMPARED_ROWS)]

    def encoded(features: Ints) -> Encoded:
        return encode_rows(task.table.take(features), task.target, rows)[1]

    own, everyone = encoded(chosen), np.arange(task.table.n_features)
    runs = blocks(len(everyone), len(rows))
    return everyone[
        np.concatenate([near_copies(own, encoded(everyone[r])).any(axis=0) for r in runs])
    ]


def _directions(data: Encoded) -> Floats:
    directions = measures_for(data.target).directions(data.target, data.X)
    return np.where(np.ptp(data.X, axis=0) > 0, directions, np.nan)


def _correlations(data: Encoded, first: int) -> Floats:
    """Between the `first` features and all: signed, except that categories have no sign."""
    unit = data.X * np.sqrt(data.weights)[:, None]
    unit /= np.maximum(np.linalg.norm(unit, axis=0), 1e-300)
    pairs: Floats = unit[:, : data.starts[first]].T @ unit
    by_rows = np.maximum.reduceat(np.abs(pairs), data.starts[:first], axis=0)
    strongest = np.maximum.reduceat(by_rows, data.starts[:-1], axis=1)
    single = np.diff(data.starts) == 1
    signed = pairs[np.ix_(data.starts[:first], data.starts[:-1])]
    return np.where(np.outer(single[:first], single), signed, strongest)
