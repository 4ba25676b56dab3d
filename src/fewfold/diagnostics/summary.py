"""The key "diagnostics" of result.json. A part is null where it does not apply."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fewfold.diagnostics import learning, mistakes, reliability
from fewfold.diagnostics.dimensionality import dimensionality
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.held_out import Json, assessed, error_metric
from fewfold.diagnostics.remedies import Probes, selection
from fewfold.ledger.records import Ledger


def diagnose(ledger: Ledger) -> Json:
    scored, classes = bool(assessed(ledger)), bool(ledger.header.classes)
    parts: dict[str, tuple[bool, Callable[[Ledger], Any]]] = {
        "fit": (scored, learning.fit_gap),
        "decomposition": (scored, learning.decomposition),
        "learning_curve": (scored, learning.learning_curve),
        "flexibility": (scored, lambda ledger: Probes(ledger).flexibility()),
        "remedies": (scored, _remedies),
        "classes": (scored and classes, mistakes.class_figures),
        "markers": (classes, mistakes.markers),
        "missed": (scored and classes, mistakes.missed_rows),
        "residuals": (scored and not classes, mistakes.residuals),
        "roc": (scored and classes, reliability.roc_curves),
        "calibration": (scored and classes, reliability.calibration_curve),
        "dimensionality": (True, dimensionality),
    }
    return {
        "error": error_metric(ledger.header.metric).name,
        **{
            name: guarded(f'the diagnostic "{name}"', partial(read, ledger)) if applies else None
            for name, (applies, read) in parts.items()
        },
    }


def _remedies(ledger: Ledger) -> Json:
    probes = Probes(ledger)
    return {
        "probes": probes.extent(),
        "selection": selection(ledger),
        "regularisation": probes.contrast("unpenalised", "penalised"),
        "bagging": probes.bagging(),
        "boosting": probes.boosting(),
        "flexible_model": probes.best_flexible(),
    }
