"""Build a study's result from its ledger."""

from typing import Any, cast

from fewfold.assessment.bootstrap import bootstrap_summary, study_bootstrap
from fewfold.assessment.comparisons import gains, held_out_estimate, references
from fewfold.assessment.delivered import importances, model_summary
from fewfold.assessment.estimate import EstimateJson, as_json, extended
from fewfold.assessment.features import feature_summary
from fewfold.assessment.held_out import Made, predictions_of, resampling_method
from fewfold.assessment.leaderboard import leaderboard
from fewfold.assessment.operating_point import operating_point
from fewfold.assessment.optimism import optimistic
from fewfold.assessment.panels import worse_panel
from fewfold.assessment.performance import Performance, performance
from fewfold.assessment.permutation import permutation_summary
from fewfold.assessment.permutation_importance import permutation_importance
from fewfold.assessment.recalibration import Recalibration
from fewfold.assessment.signal import signal_summary
from fewfold.assessment.sites import site_rows
from fewfold.assessment.size_curve import size_curve
from fewfold.data.feature_info import file_summary
from fewfold.diagnostics.bundles import bundle_summary
from fewfold.diagnostics.costs import cost_summary
from fewfold.diagnostics.discoveries import discovery_summary
from fewfold.diagnostics.effects import effects
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.more_rows import more_rows
from fewfold.diagnostics.summary import diagnose
from fewfold.diagnostics.table_statistics import bayes
from fewfold.diagnostics.validation import test_summary
from fewfold.export.equation import equation
from fewfold.export.privacy import privacy
from fewfold.fit_warnings import collecting
from fewfold.ledger.records import FORMAT, Header, JobKind, Ledger, Tested
from fewfold.studies.recalibration import unassessed, with_recalibration
from fewfold.studies.regression_table import regression_table
from fewfold.studies.result import ConstraintJson, Result
from fewfold.studies.text.advice import advise
from fewfold.studies.text.labels import feature_info
from fewfold.studies.text.notices import (
    incident_notice,
    panel_notices,
    proportionality_notices,
    study_notices,
)
from fewfold.studies.validation import score_notices


def build_result(ledger: Ledger) -> Result:
    if refit := ledger.record(JobKind.RECALIBRATION, Recalibration):
        return with_recalibration(_result(unassessed(ledger)), ledger, refit)
    return _result(ledger)


def _result(ledger: Ledger) -> Result:
    header, boot = ledger.header, study_bootstrap(ledger)
    held_out = held_out_estimate(ledger)
    own = boot.blends.get(header.plan["assess"], held_out) if boot else held_out
    panel = worse_panel(ledger, held_out) if held_out else None
    if own and held_out and panel:
        own, held_out = (
            extended(e, panel, header.metric.greater_is_better) for e in (own, held_out)
        )
    headline = as_json(own)
    made = predictions_of(ledger.resamples)
    with collecting() as failures:
        bayes_error, diagnostics = (
            guarded("the Bayes error", lambda: bayes(ledger)),
            diagnose(ledger),
        )
        permuted = guarded("permutation importance", lambda: permutation_importance(ledger))
        feature_effects = guarded("the effects", lambda: effects(ledger))
        test = test_summary(ledger)
    notices = [
        *study_notices(ledger, boot, headline),
        *(incident_notice(*failure) for failure in failures),
    ]
    notices += panel_notices(header, headline, as_json(panel))
    notices += proportionality_notices(diagnostics["survival"], header.target.competing is not None)
    measures = _performance(ledger, made, as_json(held_out)) if made else None
    if "test_details" in test:
        notices += score_notices(
            test["test_details"],
            test["test_performance"],
            measures,
            (test["test"], headline),
            header,
        )
    result: Result = {
        "format": FORMAT,
        **header.facts,
        "metric": header.metric_name,
        "greater_is_better": header.metric.greater_is_better,
        "estimate": headline,
        "model": model_summary(ledger),
        "equation": equation(ledger.final.delivered, header.facts["positive"]),
        "regression_table": regression_table(ledger),
        "privacy": privacy(ledger.final.delivered, header.facts["rows"]),
        "constraint": _constraint(header),
        "references": references(ledger),
        "gains": gains(ledger),
        "optimistic": optimistic(ledger, headline["value"]) if headline else None,
        "bootstrap": bootstrap_summary(ledger, boot) if boot else None,
        **test,
        **permutation_summary(ledger),
        **signal_summary(ledger),
        "performance": measures,
        "sites": site_rows(ledger),
        "operating_point": operating_point(ledger, made, ledger.record(JobKind.TEST, Tested)),
        "leaderboard": leaderboard(ledger),
        **feature_summary(ledger),
        **discovery_summary(ledger),
        "plan": header.plan.copy(),
        "seed": header.seed,
        "versions": dict(header.versions),
        "warnings": [notice.as_json() for notice in notices],
        "importances": importances(ledger),
        "bayes": bayes_error,
        "diagnostics": diagnostics,
        "curve": size_curve(ledger),
        "permutation_importance": permuted,
        "effects": feature_effects,
        "more_rows": headline
        and more_rows(header.metric, header.target, headline, diagnostics["learning_curve"]),
        "advice": [],
        "files": file_summary(header.info),
        "feature_info": None,
        "cost": cost_summary(ledger, held_out),
        "bundles": bundle_summary(ledger),
        "recalibration": None,
    }
    result["feature_info"] = feature_info(ledger, result)
    result["advice"] = advise(result)
    return result


def _performance(ledger: Ledger, made: Made, held_out: EstimateJson | None) -> Performance:
    header = ledger.header
    method, comparisons = resampling_method(ledger), header.comparisons
    measures = performance(header.target, header.classes, made, method, comparisons=comparisons)
    # Show one figure, though as a metric average precision is binned, or the interval was extended.
    if header.metric_name in ("average_precision", *header.target.kind.measures):
        cast(dict[str, Any], measures)[header.metric_name] = held_out
    return measures


def _constraint(header: Header) -> ConstraintJson:
    size, at = header.constraint
    entry = None if at is None else header.entries[at]
    return {"size": size, "contender": f"{entry.selector}+{entry.learner}" if entry else None}
