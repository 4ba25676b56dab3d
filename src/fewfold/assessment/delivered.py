"""The delivered model in result.json: what it is, and how much it leans on each feature."""

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np

from fewfold.learners.sklearn_fit import SklearnFit, StoredSklearnFit
from fewfold.ledger.files import stored_bytes
from fewfold.ledger.records import Ledger
from fewfold.storage import holds

_MOST_LISTED = 200


class ModelJson(TypedDict):
    """The delivered model.

    params, selector_settings: the hyperparameters, whose names each method chooses.
    bytes: the size of model.npz; None for a user's estimator, which is dumped only to be stored.
    """

    selector: str
    learner: str
    params: dict[str, Any]
    features: list[str]
    kept: list[str]
    selector_settings: dict[str, Any]
    threshold: float | None
    member_weights: dict[str, float] | None
    logged_target: bool | None
    bytes: int | None


class ImportancesJson(TypedDict):
    measure: str
    shares: dict[str, float]


def model_summary(ledger: Ledger) -> ModelJson:
    header, model = ledger.header, ledger.final.delivered.model
    path = ledger.final.paths.get(model.selector)
    path = path or ledger.final.paths.get(f"{model.selector} + {model.learner}")
    own = holds(model.fit, SklearnFit) or holds(model.fit, StoredSklearnFit)
    return {
        "selector": model.selector,
        "learner": model.learner,
        "params": _listed(model.params),
        "features": header.features[model.features].tolist(),
        "kept": header.features[header.keep].tolist(),
        "selector_settings": _listed(path.settings) if path else {},
        "threshold": model.link.threshold(header.target.positive),
        "member_weights": model.fit.member_weights(),
        "logged_target": model.back is not None,
        "bytes": None if own else stored_bytes(ledger.final.delivered),
    }


def importances(ledger: Ledger) -> ImportancesJson | None:
    """The model's own importances, largest first; None for a model, such as k-NN, without any."""
    model = ledger.final.delivered.model
    found = model.fit.importances(model.encoder.starts) if len(model.features) else None
    if found is None:
        return None
    shares, names = found.values / (found.values.sum() or 1.0), ledger.header.features[model.inputs]
    order = np.argsort(-shares.round(12), kind="stable")[:_MOST_LISTED]
    return {"measure": found.measure, "shares": {str(names[j]): float(shares[j]) for j in order}}


def _listed(params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters with lists for tuples, so that a result reads the same after storage."""
    return {name: list(v) if isinstance(v, tuple) else v for name, v in params.items()}
