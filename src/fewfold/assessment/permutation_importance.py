"""Held-out permutation importance (Breiman 2001): the loss when a feature is scrambled."""

import math
from itertools import compress
from typing import TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.measures import measures_for
from fewfold.assessment.measures.base import ImportanceLoss
from fewfold.data.table import blocks
from fewfold.data.task import Task
from fewfold.data.weighting import typical_rows
from fewfold.fit_warnings import raise_if_fatal, record
from fewfold.ledger.records import Ledger, Resample
from fewfold.metrics import METRICS, Predictions
from fewfold.procedure.model import Model, score_rows
from fewfold.resampling import Split

_MOST_FEATURES = 32
_FEW_ROWS, _MOST_ROWS, _FEWEST_ROWS = 60, 1_000, 10
_CELLS = 300_000


class FeatureImportance(TypedDict):
    """One feature's held-out permutation importance.

    rise: the mean rise in loss over the `measured` splits; None where there are none.
    spread: the standard deviation of the rise over those; None with fewer than two.
    used: the splits whose model had the feature. No other can say what it is worth.
    measured, unmeasured: those of them in which it was, and was not, among the leading 32.
    """

    feature: str
    rise: float | None
    spread: float | None
    used: int
    measured: int
    unmeasured: int


class PermutationImportanceJson(TypedDict):
    """The delivered model's leading features, largest rise first."""

    loss: ImportanceLoss
    splits: int
    features: list[FeatureImportance]


def leading_features(model: Model, most: int) -> Ints:
    """The model's leading features, best first; without selection, by its own importances."""
    own = model.fit.importances(model.encoder.starts) if model.selector == "none" else None
    if own is None:
        return model.features[:most]
    return model.inputs[np.argsort(-own.values.round(12), kind="stable")[:most]]


def predict_replaced(model: Model, cells: Floats, places: Ints, values: Floats) -> Predictions:
    """Predictions, (trials, rows), for `cells` with one of the model's inputs replaced.

    Trial i puts `values[i]`, a value for each row or one for all, into column `places[i]`.
    """
    scores = []
    for run in blocks(len(places), len(cells) * len(model.encoder.level)):
        copies = np.tile(cells, (len(places[run]), 1, 1))
        copies[np.arange(len(copies)), :, places[run]] = values[run]
        stacked = copies.reshape(-1, cells.shape[1])
        scores.append(score_rows(model.encoder, model.fit, stacked, np.arange(len(stacked))))
    made, shape = model.deliver(np.concatenate(scores)), (len(places), len(cells))
    shares = None if made.scores is None else made.scores.reshape(*shape, -1)
    return Predictions(made.values.reshape(shape), shares)


def measure_importance(
    model: Model, task: Task, split: Split, seed: int
) -> dict[int, float] | None:
    """By feature, the rise in mean loss on the held-out rows; None if the model failed."""
    try:
        return (
            _rises(model, task, split, np.random.default_rng(seed)) if len(model.features) else {}
        )
    except Exception as error:
        raise_if_fatal(error)
        failure = f"{type(error).__name__}: {error}"
        record("failed-diagnostic", f"permutation importance failed with {failure}")
        return None


def _rises(model: Model, task: Task, split: Split, rng: np.random.Generator) -> dict[int, float]:
    features = leading_features(model, _MOST_FEATURES)
    affordable = max(_CELLS // (len(features) * len(model.encoder.level)), _FEWEST_ROWS)
    rows = rng.permutation(split.test)[: min(affordable, _MOST_ROWS)]
    # A handful of rows have too few values to swap, so each gets several from the training rows.
    pool = split.train if len(split.test) < _FEW_ROWS else split.test
    rows = np.tile(rows, math.ceil(min(affordable, _FEW_ROWS) / len(rows)))
    donors = typical_rows(pool, task.target.weights_at(pool), len(rows), rng)
    cells, values = task.table.dense(rows, model.inputs), task.table.dense(donors, features).T
    places = np.searchsorted(model.inputs, features)
    # The first trial changes nothing, and gives the loss to compare with.
    made = predict_replaced(model, cells, np.append(0, places), np.vstack([cells[:, 0], values]))
    metric = METRICS[task.target.kind.squared_error]
    losses = metric.value(metric.tally_rows(task.target, rows, made).sum(axis=1))
    return dict(zip(features.tolist(), (losses[1:] - losses[0]).tolist(), strict=True))


def permutation_importance(ledger: Ledger) -> PermutationImportanceJson | None:
    """The permutation importance of the delivered model's leading features.

    None where no split measured it, as after `choose` or with no assessment.
    """
    header, model = ledger.header, ledger.final.delivered.model
    splits = [resample for resample in ledger.resamples if resample.importance is not None]
    if not (splits and len(model.features)):
        return None
    features = leading_features(model, _MOST_FEATURES)
    sizes = np.array([header.target.row_weights[split.test].sum() for split in splits])
    rows = [_summary(str(header.features[j]), j, splits, sizes) for j in features.tolist()]
    rows.sort(key=lambda row: math.inf if row["rise"] is None else -row["rise"])
    return {
        "loss": measures_for(header.target).importance_loss,
        "splits": len(splits),
        "features": rows,
    }


def _summary(name: str, feature: int, splits: list[Resample], sizes: Floats) -> FeatureImportance:
    had = [feature in split.features for split in splits]
    used = list(compress(splits, had))
    rises = np.array([(split.importance or {}).get(feature, np.nan) for split in used])
    known = np.isfinite(rises)
    weights, measured = sizes[had][known], int(known.sum())
    return {
        "feature": name,
        "rise": float(np.average(rises[known], weights=weights)) if measured else None,
        "spread": float(rises[known].std(ddof=1)) if measured > 1 else None,
        "used": len(used),
        "measured": measured,
        "unmeasured": len(used) - measured,
    }
