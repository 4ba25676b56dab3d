"""The registry of metrics."""

from dataclasses import replace

from fewfold.data.target import Target
from fewfold.errors import InputError, unknown
from fewfold.metrics import counts, labels, numbers, probabilities, survival
from fewfold.metrics.base import Metric, Predictions

__all__ = ["METRICS", "Metric", "Predictions", "find_metric"]

METRICS = {
    metric.name: metric
    for metric in (
        labels.ACCURACY,
        labels.BALANCED_ACCURACY,
        labels.ERROR,
        labels.F1,
        labels.F1_MACRO,
        labels.MATTHEWS,
        labels.PRECISION,
        labels.RECALL,
        labels.SPECIFICITY,
        replace(labels.BALANCED_ACCURACY, name="recall_macro"),
        probabilities.ROC_AUC,
        replace(probabilities.ROC_AUC, name="roc_auc_ovr"),
        probabilities.AVERAGE_PRECISION,
        probabilities.LOG_LOSS,
        probabilities.BRIER,
        replace(probabilities.BRIER, name="brier_score"),
        numbers.RMSE,
        replace(numbers.RMSE, name="root_mean_squared_error"),
        numbers.MAE,
        replace(numbers.MAE, name="mean_absolute_error"),
        numbers.MSE,
        numbers.R2,
        counts.POISSON_DEVIANCE,
        *survival.METRICS,
    )
}


def find_metric(name: str | None, target: Target) -> Metric:
    """The metric of that name, if it fits the target; without a name, the target's default."""
    if name is None:
        return METRICS[target.kind.default_metric(target)]
    fitting = [
        metric.name
        for metric in METRICS.values()
        if metric.kind == target.kind and not (metric.two_classes_only and target.n_classes > 2)
    ]
    if name not in METRICS:
        raise unknown("metric", name, fitting)
    if name not in fitting:
        task = f"{target.n_classes} classes" if target.kind.has_classes else target.kind
        raise InputError(
            f'the metric "{name}" does not fit {task}. These do: {", ".join(fitting)}.'
        )
    return METRICS[name]
