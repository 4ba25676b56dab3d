"""The result of a recalibrated study. It had no search, so it has none of a search's parts."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from fewfold.assessment.baselines import constant_guess
from fewfold.assessment.estimate import as_json
from fewfold.assessment.external import scored
from fewfold.assessment.held_out import predictions_of, resampling_method
from fewfold.assessment.intervals import estimate
from fewfold.assessment.operating_point import operating_point
from fewfold.assessment.performance import exact_scores, performance
from fewfold.assessment.recalibration import Recalibration
from fewfold.assessment.signal import signal_summary
from fewfold.data.notice import Notice
from fewfold.diagnostics.calibration import curves
from fewfold.diagnostics.errors import class_figures, residuals
from fewfold.diagnostics.risk_groups import held_out_survival
from fewfold.diagnostics.summary import Diagnostics
from fewfold.diagnostics.validation import observed_expected
from fewfold.errors import counted
from fewfold.export.privacy import privacy
from fewfold.ledger.records import JobKind, Ledger, Tested
from fewfold.studies.result import RecalibrationJson, Result
from fewfold.studies.text.notices import proportionality_notices

# These depend only on the order of the rows, which a recalibration of one sum leaves as it was. So
# nothing about them is fitted, and they are taken on all rows at once, as `validate` takes them.
UNCHANGED = ("roc_auc", "average_precision", "harrell_c", "uno_c", "horizon_auc")


def unassessed(ledger: Ledger) -> Ledger:
    """The ledger without its folds, which are not those of a search."""
    kept = {key: c for key, c in ledger.checkpoints.items() if JobKind.of(key) != JobKind.OUTER}
    plan = ledger.header.plan | {"assess": "none", "repeats": 0}
    return Ledger(replace(ledger.header, plan=plan), kept)


def with_recalibration(result: Result, ledger: Ledger, record: Recalibration) -> Result:
    """The result of the `unassessed` ledger, with the cross-validation of the refit."""
    header, made, method = ledger.header, predictions_of(ledger.outer), resampling_method(ledger)
    target, rows = header.target, np.unique(np.concatenate([held for held, _ in made]))
    earlier = Tested(target.take(rows), header.ids[rows], record.before.take(rows))
    old_score, before = scored(header, earlier)
    headline = as_json(estimate(exact_scores(header.metric, target, made), method))
    after = performance(target, header.classes, made, method)
    if target.n_classes <= 2:
        cast(dict[str, Any], after).update({k: v for k, v in before.items() if k in UNCHANGED})
        if old_score and header.metric_name in UNCHANGED:
            headline = old_score | {"method": f"new cohort of {counted(len(rows), 'row')}"}
    found = cast(Diagnostics, {**result["diagnostics"], **curves(target, header.classes, made)})
    found["classes"], found["residuals"] = class_figures(ledger), residuals(ledger)
    found["survival"] = held_out_survival(ledger)
    summary: RecalibrationJson = {
        "study": {"name": record.name, "key": record.key, "rows": record.rows},
        "slope": record.slope,
        "intercepts": _intercepts(record, ledger),
        "evidence": record.evidence,
        "estimate_before": old_score,
        "performance_before": before,
        "expected_before": observed_expected(target, header.classes, record.before),
        "threshold_before": record.threshold,
    }
    result = result.copy()
    result["signal"] = signal_summary(ledger)["signal"]
    result["estimate"], result["performance"], result["diagnostics"] = headline, after, found
    result["references"]["baseline"] = as_json(
        estimate(constant_guess(ledger, header.metric), method)
    )
    result["operating_point"] = operating_point(ledger, made, None)
    result["privacy"] = privacy(ledger.final.delivered, record.rows)
    result["plan"], result["recalibration"] = header.plan.copy(), summary
    result["leaderboard"], result["advice"], result["curve"] = [], [], None
    result["warnings"] = [notice.as_json() for notice in (*header.notices, *_notices(result))]
    return result


def _intercepts(record: Recalibration, ledger: Ledger) -> list[float]:
    """For two classes, that of the positive one's log-odds; for more, one for each class."""
    target = ledger.header.target
    if target.n_classes > 2:
        return [0.0, *record.intercepts.tolist()]
    sign = -1 if target.n_classes == 2 and target.positive == 0 else 1
    return [sign * value for value in record.intercepts.tolist()]


def _notices(result: Result) -> Iterator[Notice]:
    if not (result["signal"] and result["signal"]["verdict"] == "clear"):
        yield Notice(
            "weak-score",
            "these rows do not show that the recalibrated model beats guessing. A recalibration "
            "mends the level of the predictions, and cannot put rows in a better order.",
            severity="serious",
        )
    competing = "competing" in result.get("follow_up", {})
    yield from proportionality_notices(result["diagnostics"]["survival"], competing)
