"""Test each feature's association with the target, adjusted for covariates, with FDR control."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.kinds import COUNT, SURVIVAL
from fewfold.data.notice import Notice, NoticeJson, about
from fewfold.data.preprocessing.fitting import MOST_INDICATORS, Impute, preprocess
from fewfold.data.table import Table, blocks
from fewfold.data.task import Label, Task
from fewfold.options.method import probability
from fewfold.selection.discovery.covariates import DEFAULT_FDR, Covariates
from fewfold.selection.discovery.design import Design
from fewfold.selection.discovery.extremes import long_tailed, normal_scores, two_valued, winsorised
from fewfold.selection.discovery.hazards import cox_tests, dispersion
from fewfold.selection.discovery.linear import Tests, linear_tests
from fewfold.selection.discovery.poisson import poisson_tests
from fewfold.selection.discovery.scope import Scope, row_notices, scope, time_notices
from fewfold.selection.filters.significance import benjamini_hochberg

# The kinds that least squares does not suit: their tests, and what an effect is the log of.
_TESTS = {COUNT: poisson_tests, SURVIVAL: cox_tests}
_RATIOS = {COUNT: "rate ratio", SURVIVAL: "hazard ratio"}


class Association(TypedDict):
    """The effect and test of one feature. Its figures are None if it could not be tested.

    level, label: the level and the class that the effect is of, each against all others. Of more
        than two, it is the one that stands out most; the p-value is for them all.
    effect, low, high: in the `unit`, with a 95% interval.
    standardised: the effect in standard deviations, to compare features by.
    statistic: F, or for follow-up times the likelihood-ratio chi-squared. Unlike the p-value, it
        makes no allowance for unequal variances. For counts, it is the quasi-likelihood F.
    partial_r2: the share that is explained of what the covariates leave; None for follow-up times
        and counts.
    rows: those that have the feature.
    """

    feature: str
    level: str | None
    label: Label | None
    effect: float | None
    low: float | None
    high: float | None
    standardised: float | None
    statistic: float | None
    partial_r2: float | None
    p_value: float | None
    fdr: float | None
    rows: int


class Associations(Scope):
    """The tests of all features in a table.

    features: all but the covariates, least p-value first. The first `discoveries` pass `fdr`.
    unit: what an effect is, as words to follow "The effect is".
    tested: how many features have a p-value.
    """

    unit: str
    tested: int
    discoveries: int
    features: list[Association]
    warnings: list[NoticeJson]


class FeatureTests(NamedTuple):
    """The test of each of a table's features, and how its column was treated.

    rows: how many rows have the feature.
    level: the code of the level that the effect is of.
    clipped: whether an extreme cell of the feature was winsorised.
    ranked: whether it has a long tail, so that its p-value is from its ranks.
    """

    tests: Tests
    rows: Ints
    level: Ints
    clipped: Bools
    ranked: Bools


class _Batch(NamedTuple):
    """Features that are tested together.

    cells: (features, rows, columns).
    levels: (features, columns), the level that each column indicates.
    """

    features: Ints
    cells: Floats
    levels: Ints
    form: Literal["discrete", "long-tailed", "plain"]
    clipped: Bools


def find_associations(
    task: Task, covariates: Covariates, fdr: float = DEFAULT_FDR, impute: Impute = "median"
) -> Associations:
    """Test each feature on the rows that have it; or give the `reason` why none can be.

    impute: under "low", a blank is a value below detection, and is filled as for a model. A median
        is never filled in, since it would shrink both the effect and its interval.
    """
    fdr, design = probability("fdr", fdr), Design.of(task.target, covariates.columns(task))
    common = scope(task, covariates, design, fdr)
    if task.target.kind == COUNT:  # Its groups show in the errors alone.
        common["compared"] = "rows"
    features, notices = [], []
    if not common["reason"]:
        found = feature_tests(task.table, design, covariates.others(task), impute)
        features = _associations(task, design, covariates.others(task), found)
        clipped = np.flatnonzero(found.clipped)
        notices = [
            *row_notices(task, covariates, design, clipped),
            *_allowances(task, design, found),
        ]
    rates = [row["fdr"] for row in features if row["fdr"] is not None]
    return {
        **common,
        "unit": _unit(task, features),
        "tested": len(rates),
        "discoveries": sum(rate <= fdr for rate in rates),
        "features": features,
        "warnings": [notice.as_json() for notice in notices],
    }


def feature_tests(
    table: Table, design: Design, features: Ints, impute: Impute = "median"
) -> FeatureTests:
    """Test these features. The table's others get NaN."""
    count = table.n_features
    figures = np.full((7, count), np.nan)
    columns, outcomes, codes, rows = np.zeros((4, count), np.int64)
    clipped, ranked = np.zeros((2, count), bool)
    for batch in _batches(table, design, features, impute):
        at, seen = batch.features, ~np.isnan(batch.cells[:, :, 0])
        found = _tested(design, batch, seen[:1] if seen.all() else seen)
        figures[:, at], columns[at], outcomes[at] = found[:7], found.column, found.outcome
        rows[at] = seen.sum(axis=1)
        codes[at] = batch.levels[np.arange(len(at)), found.column]
        clipped[at], ranked[at] = batch.clipped, batch.form == "long-tailed"
    return FeatureTests(Tests._make([*figures, columns, outcomes]), rows, codes, clipped, ranked)


def _tested(design: Design, batch: _Batch, seen: Bools) -> Tests:
    """Test a batch. With a long tail on either side, the p-value is from ranks, the effect not."""
    test = _TESTS.get(design.target.kind, linear_tests)
    long, discrete = batch.form == "long-tailed", batch.form == "discrete"
    if not (long or design.ranks_target):
        return test(design, batch.cells, seen, discrete)
    scores = batch.cells
    if long:
        scores = normal_scores(scores[:, :, 0].T, design.starts).T[:, :, None]
    ranked = test(design.for_ranks, scores, seen, discrete)
    found = test(design, batch.cells, seen, discrete, ranked.outcome)
    opposed = (ranked.effect * found.effect < 0) & (batch.cells.shape[2] == 1)
    # The ranks cannot vouch for an effect in the other direction, or for none.
    agree = ~np.isnan(ranked.log_p + found.log_p) & ~opposed
    return found._replace(
        log_p=np.where(agree, ranked.log_p, np.maximum(ranked.log_p, found.log_p))
    )


def _associations(
    task: Task, design: Design, features: Ints, found: FeatureTests
) -> list[Association]:
    log_p, statistic, share, effect, low, high, standardised, _, outcomes = found.tests
    codes, rows = found.level, found.rows
    schema, p_values = task.table.schema, np.exp(log_p)
    rates, has_classes = benjamini_hochberg(p_values), task.target.kind.has_classes
    tested = ~np.isnan(log_p)
    # Rounding error must not decide between a feature and its copy.
    order = features[np.argsort(log_p[features].astype(np.float32), kind="stable")]
    return [
        Association(
            feature=schema.names[j],
            level=schema.levels[j][codes[j]] if tested[j] and j in schema.levels else None,
            label=task.classes[design.classes[outcomes[j]]] if tested[j] and has_classes else None,
            effect=_finite(effect[j]),
            low=_finite(low[j]),
            high=_finite(high[j]),
            standardised=_finite(standardised[j]),
            statistic=_finite(statistic[j]),
            partial_r2=_finite(share[j]),
            p_value=_finite(p_values[j]),
            fdr=_finite(rates[j]),
            rows=int(rows[j]),
        )
        for j in order.tolist()
    ]


def _batches(table: Table, design: Design, features: Ints, impute: Impute) -> Iterator[_Batch]:
    rows, coded = design.rows, np.isin(features, list(table.schema.levels))
    width = design.covariates.shape[1] + design.outcome.shape[1]
    gapped = table.missing_counts()[features] > 0
    fill = np.full(table.n_features, np.nan)
    if impute == "low":
        encoder = preprocess(table, rows, impute="low")
        exempt = encoder.discrete | (False if table.schema.raw is None else table.schema.raw)
        fill = np.where(exempt, np.nan, encoder.fill[encoder.starts[:-1]])
    # Features without blanks share their rows, so the covariates are factorised once for them all.
    for numbers in (features[~coded & ~gapped], features[~coded & gapped]):
        for run in blocks(len(numbers), len(rows) * width):
            batch = numbers[run]
            cells = table.dense(rows, batch)
            yield from _numbers(batch, np.where(np.isnan(cells), fill[batch], cells), design)
    for batch in features[coded, None]:
        codes = table.dense(rows, batch)
        levels, counts = np.unique(codes[~np.isnan(codes)].astype(np.int64), return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
        levels = levels[common[1:] if len(levels) == 2 else np.sort(common)]
        if len(levels):
            cells = np.where(np.isnan(codes), np.nan, codes == levels)
            yield _Batch(batch, cells[None], levels[None], "discrete", np.zeros(1, bool))


def _numbers(features: Ints, raw: Floats, design: Design) -> Iterator[_Batch]:
    """A batch for each form. raw: (rows, features)."""
    cells = winsorised(raw, design.starts)
    clipped = np.asarray((np.abs(cells - raw) > 0).any(axis=0))
    forms = np.select([two_valued(cells), long_tailed(cells)], ["discrete", "long-tailed"], "plain")
    for form in np.unique(forms).tolist():
        at = np.flatnonzero(forms == form)
        stack, levels = cells.T[at][:, :, None], np.zeros((len(at), 1), np.int64)
        yield _Batch(features[at], stack, levels, form, clipped[at])


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _unit(task: Task, features: list[Association]) -> str:
    target, coded = task.target, any(row["level"] is not None for row in features)
    logged = bool(task.table.schema.logged.any())
    if not target.kind.has_classes:
        what = f'change in "{task.target_name}"'
        if target.kind in _RATIOS:
            whose = "subdistribution " * (target.competing is not None)
            what = f"natural log of the {whose}{_RATIOS[target.kind]}"
        step = "one more unit of the feature" + " (about a doubling, if it is logged)" * logged
        return f"the {what} for {step}" + ", or for the named level against the others" * coded
    classes = "the named class less that in the other classes"
    if target.n_classes == 2:
        labels = task.classes[target.positive], task.classes[1 - target.positive]
        classes = 'class "{}" less that in class "{}"'.format(*labels)
    unit = "in the feature's own unit" + " (about a log2 fold change, if it is logged)" * logged
    levels = "; for a category, the difference in the named level's share" * coded
    return f"the feature's mean in {classes}, {unit}{levels}"


def _allowances(task: Task, design: Design, found: FeatureTests) -> Iterator[Notice]:
    code, what = "unequal-variances", "unequal variances"
    if task.target.kind == COUNT:
        code, what = "quasi-poisson", "counts that vary more than Poisson's (overdispersion)"
        what += ", and for the likeness of a group's rows" * task.target.shares_units
    yield Notice(code, f"the p-values and intervals allow for {what}.", severity="note")
    if task.target.weights is not None:
        message = (
            "the effects are weighted, and their p-values and intervals allow for the weights."
        )
        yield Notice("weighted-tests", message, severity="note")
    names = [task.target_name] * design.ranks_target
    if names := names + [task.table.schema.names[j] for j in np.flatnonzero(found.ranked)]:
        yield about(
            "tested-on-ranks",
            "because of a long tail, the p-values use the ranks of {}. Effects still use the "
            "values, so an interval may reach 0 beside a small p-value.",
            names,
            "action",
        )
    if task.target.event is not None and (excess := dispersion(design)) >= 1.005:
        yield Notice(
            "overdispersed",
            f"follow-up varies more than Cox's model of the covariates expects, so each "
            f"chi-squared was divided by about {excess:.2f}, and the intervals widened to match.",
            severity="note",
        )
    if design.by_time is not None:
        yield from time_notices(task)
