"""Whether the batch (site, plate, run) is mixed up with the target or with chosen features."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.checks.crossing import codes_of, ranks_of
from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy, about
from fewfold.data.target import Target
from fewfold.data.task import Task

_LEVEL = 0.01
# Shares of the target's variation: one worth a note, and one that a model could score well by.
_NOTABLE, _CONFOUNDING = 0.05, 0.2
_NOTABLE_IN_FEATURE = 0.2
_MOST_FEATURES = 500


def batch_target_notices(task: Task, name: str | None) -> list[Notice]:
    if task.batch is None or name is None:
        return []
    y, units = task.target.y, task.target.units
    share, p_value = association(task.batch, y, not task.target.regression, units)
    if p_value >= _LEVEL or share < _NOTABLE:
        return []
    message = (
        f"the batch predicts the target: it explains {share:.0%} of its variation. A model may "
        "learn the batch instead."
    )
    if _lie_within(task.batch, task.target.by_site.units):
        message += " The estimate allows for that: it is for batches that the model has not seen."
    elif share >= _CONFOUNDING:
        unless = "the batch leaves no trace in the features"
        return [
            stop("batch-target", message, (), _remedy(task.batch, task.target, name), unless=unless)
        ]
    return [Notice("batch-target", message, severity="note")]


def _remedy(batch: Ints, target: Target, name: str) -> Remedy:
    """The remedy for a confounded batch. It names only an option that these rows allow."""
    y, count = target.y, int(batch.max()) + 1
    # Two rows that differ leave the target varying outside every batch but their own.
    suspects = np.unique(batch[[0, int(np.argmax(y != y[0]))]])
    trainable = all(np.ptp(y[batch != code]) for code in suspects)
    free = target.time is None and target.sites is None and _lie_within(target.units, batch)
    if free and trainable and count > 2:
        return Remedy("the model is for other batches", ("--site", name))
    if _lie_within(batch, codes_of(y)):
        return Remedy("it does, measure more rows: each batch has a single value of the target", ())
    if free and count == 2:
        return Remedy("the model is for other batches, set one aside with --test-where", ())
    return Remedy("the result should hold within one batch, choose that with --where", ())


def _lie_within(parts: Ints, wholes: Ints) -> bool:
    return len(np.unique(parts * (wholes.max() + 1) + wholes)) == len(np.unique(parts))


def batch_feature_notices(task: Task, features: Ints) -> tuple[Notice, ...]:
    """Name those of the features, given by position and best first, that the batch predicts."""
    if task.batch is None:
        return ()
    schema, tested, found = task.table.schema, features[:_MOST_FEATURES].tolist(), []
    for j in tested:
        values = task.table.dense(features=np.array([j]))[:, 0]
        known = ~np.isnan(values) | (j in schema.levels)
        share, p_value = association(
            task.batch[known], values[known], j in schema.levels, task.target.units[known]
        )
        if p_value < _LEVEL / len(tested) and share >= _NOTABLE_IN_FEATURE:
            found.append(schema.names[j])
    sites = task.target.sites
    by_site = sites is not None and _lie_within(task.batch, sites)
    batch, cause = ("site", "the site") if by_site else ("batch", "the site, plate or run")
    message = (
        f"the values of {{}} depend on the {batch}, so they may reflect {cause} rather than the "
        f"target. Check that the link with the target holds within each {batch}."
    )
    return (about("batch-features", message, found),) if found else ()


def association(batch: Ints, values: Floats, categorical: bool, units: Ints) -> tuple[float, float]:
    """The share of the values' variation that batches explain beyond chance, and its p-value.

    Ranks are judged as by Kruskal and Wallis, and labels as by Light and Margolin (1971).
    """
    from scipy.special import chdtrc

    batch, labels = codes_of(batch), codes_of(values)
    if len(batch) == 0 or batch.max() == 0 or labels.max() == 0 or batch.max() == len(batch) - 1:
        return 0.0, 1.0
    rows, sizes, counts = len(batch), np.bincount(batch), np.bincount(labels)
    if categorical:
        pairs, joint = np.unique(batch * len(counts) + labels, return_counts=True)
        blind = (counts**2).sum() / rows
        share = ((joint**2 / sizes[pairs // len(counts)]).sum() - blind) / (rows - blind)
    else:
        ranks = ranks_of(values)
        share = (np.bincount(batch, ranks) ** 2 / sizes).sum() / (ranks**2).sum()
    # A subject's rows in one batch are one piece of evidence, unless the batches are the groups.
    pieces = len(np.unique(units * len(sizes) + batch))
    evidence = pieces if pieces > len(sizes) else rows
    free = len(counts) - 1 if categorical else 1
    p_value = chdtrc((len(sizes) - 1) * free, (evidence - 1) * free * max(share, 0.0))
    return float(1 - (1 - share) * (evidence - 1) / (evidence - len(sizes))), float(p_value)
