"""The model's features in an ordinary regression, on rows that took no part in choosing them.

The limits on rows, events and groups are those under which intervals kept their level in
benchmarks/regression_table.py.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.special import stdtr

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.assessment.external import WITHHELD_TEST
from fewfold.assessment.serial import autocorrelation_time, in_order
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.standard_errors import Allowance, Errors, standard_errors
from fewfold.diagnostics.training_rows import Term
from fewfold.errors import counted
from fewfold.execution.job import JobContext
from fewfold.learners.maximum_likelihood import (
    Fitted,
    fit_cox,
    fit_glm,
    gaussian,
    multinomial,
    poisson,
)
from fewfold.ledger.records import JobKind, Ledger
from fewfold.procedure.model import Delivered
from fewfold.selection.discovery.design import ROUNDING, basis, standardised
from fewfold.storage import storable

Source: TypeAlias = Literal["study", "test", "cohort"]

# Events for each term, as in Vittinghoff and McCulloch (2007), and in all.
_FOR_A_TERM, _FEWEST = 5, 10
_FEWEST_GROUPS, _FEWEST_STRETCHES = 10, 20
_MOST_TERMS, _MOST_CELLS = 200, 30_000_000
# Rows with a blank are left out: freely up to the first share, and never beyond the second.
_FEW_BLANK, _MOST_BLANK, _CLEAR = 0.05, 0.5, 0.01
_OVERLAPS = ("test-overlap-ids", "test-overlap-groups", "test-overlap-rows", "borrowed-labels")


@storable("regression")
@dataclass(frozen=True)
class Regression:
    """An ordinary fit. Its arrays are (sums, terms), after an intercept except for survival.

    terms: each as a `Term`, by position in the model's schema.
    references: for each category, the level that the others are compared with.
    classes: the reference class, then that of each sum.
    left_out: the rows with a blank, which are not among `rows`.
    """

    source: Source
    terms: tuple[tuple[int, int | None], ...]
    references: dict[int, int]
    classes: tuple[int, ...]
    logged_target: bool
    coefficients: Floats
    errors: Floats
    freedom: Floats
    allow_for: tuple[Allowance, ...]
    rows: int
    left_out: int


@storable("no-regression")
@dataclass(frozen=True)
class NoRegression:
    """Why a table would not be valid, as a code and as a sentence."""

    code: str
    reason: str


class _Invalid(Exception):
    """Carries the fields of a `NoRegression`."""


class _Estimates(NamedTuple):
    coefficients: Floats
    errors: Errors
    classes: tuple[int, ...]


def ruled_out(ledger: Ledger) -> NoRegression | None:
    """Why a study has no table, where that needs no fit.

    It is not stored, so it holds for an older study too, and ends once a withheld test is scored.
    """
    header = ledger.header
    if header.target.kind not in (CLASSIFICATION, REGRESSION, COUNT, SURVIVAL):
        return NoRegression("other-outcome", "This kind of outcome has no ordinary regression.")
    if not len(ledger.final.delivered.model.inputs):
        return NoRegression("no-features", "The model has no features.")
    if _is_fixed_list(ledger) or JobKind.TEST in ledger.checkpoints:
        return None
    if WITHHELD_TEST in ledger.checkpoints:
        return NoRegression("withheld", "The test table's values are in doubt.")
    cause = (
        "The features were chosen on these same rows, so p-values would be too small."
        if any(entry.role == "selection" for entry in header.entries)
        else "P-values hold only for features that were named before these rows were seen."
    )
    remedy = "A test table gives one, as does a list that --keep and --size fix beforehand."
    return NoRegression("chosen", f"{cause} {remedy}")


def _is_fixed_list(ledger: Ledger) -> bool:
    header = ledger.header
    return len(header.keep) == len(ledger.final.delivered.model.inputs) and not header.adds_to_kept


@dataclass(frozen=True)
class RegressionJob:
    """The table of a study for which it is not `ruled_out`."""

    delivered: Delivered
    fixed_list: bool
    key: str = JobKind.REGRESSION.key()

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        return cls(ledger.final.delivered, _is_fixed_list(ledger))

    def run(self, context: JobContext) -> Regression | NoRegression | None:
        return guarded("the regression table", lambda: self._record(context))

    def _record(self, context: JobContext) -> Regression | NoRegression:
        task, test, inputs = context.task, context.test, self.delivered.model.inputs
        if self.fixed_list:
            return regression(task.table.take(inputs), task.target, self.delivered, "study")
        assert test is not None
        on_test = replace(test, table=test.table.take(inputs))
        return regression_on_new_rows(on_test, task.target, self.delivered, "test")


def regression_on_new_rows(
    test: Task, training: Target, delivered: Delivered, source: Source
) -> Regression | NoRegression:
    """`test` has the model's features alone."""
    accepted = {notice.code for notice in test.notices if notice.severity == "accepted"}
    if accepted & {*_OVERLAPS}:
        return NoRegression("overlap", "Some of these rows may have helped to choose the features.")
    if training.sites is not None or (training.time is not None and test.target.time is None):
        what = "times" if training.sites is None else "sites"
        reason = f"These rows' {what} are not known, so errors cannot allow for them."
        return NoRegression("dependence", reason)
    return regression(test.table, test.target, delivered, source)


def regression(
    table: Table, target: Target, delivered: Delivered, source: Source
) -> Regression | NoRegression:
    """The fit to the rows of `table`, which has the model's features alone."""
    try:
        return _regression(table, target, delivered, source)
    except _Invalid as invalid:
        return NoRegression(*invalid.args)


def _regression(table: Table, target: Target, delivered: Delivered, source: Source) -> Regression:
    if target.kind not in (CLASSIFICATION, COUNT, REGRESSION, SURVIVAL):
        raise _Invalid("other-kind", f"There is no ordinary fit for --task {target.kind}.")
    _check_size(target, table.n_features)
    cells, schema = table.dense(), delivered.schema
    coded = np.isin(np.arange(table.n_features), list(schema.levels))
    blank = np.isnan(cells) | (coded & (cells < 0))  # A level that is new counts as a blank.
    rows = np.flatnonzero(~blank.any(axis=1))
    if len(rows) < (1 - _MOST_BLANK) * len(target):
        raise _blanks(blank, schema.names, "which is too many to leave out")
    references = {j: _reference(delivered, j, cells[rows, j]) for j in schema.levels}
    terms = [term for j in delivered.best_first for term in _terms(j, cells[rows, j], references)]
    _check_size(target, len(terms))
    columns = [cells[:, j] if k is None else cells[:, j] == k for j, k in terms]
    X = np.column_stack(columns).astype(float)
    names = [schema.names[term.feature] for term in terms]
    if logged := bool(delivered.model.back is not None and target.y.min() > 0):
        target = replace(target, y=np.log(target.y))
    found = _estimates(X[rows], target.take(rows), names)
    whole = ~blank[:, [term.feature for term in terms]].any(axis=0)
    if len(rows) < (1 - _FEW_BLANK) * len(target) and _follows(blank, X[:, whole], target):
        raise _blanks(blank, schema.names, "and their outcomes differ from the others'")
    shape, errors = (max(len(found.classes) - 1, 1), -1), found.errors
    arrays = (part.reshape(shape) for part in (found.coefficients, errors.values, errors.freedom))
    coefficients, values, freedom = arrays
    return Regression(
        source,
        tuple((j, level) for j, level in terms),
        references,
        found.classes,
        logged,
        coefficients,
        values,
        freedom,
        errors.allow_for,
        len(rows),
        len(target) - len(rows),
    )


def _reference(delivered: Delivered, feature: int, codes: Floats) -> int:
    """The level that was commonest in training, as in the equation, if these rows have it."""
    encoder, (levels, counts) = delivered.model.encoder, np.unique(codes, return_counts=True)
    own = slice(*encoder.starts[feature : feature + 2])
    shares = dict(zip(encoder.level[own].tolist(), encoder.center[own].tolist(), strict=True))
    unnamed = [level for level in levels.tolist() if level not in shares]
    if len(unnamed) == 1:
        shares[unnamed[0]] = 1 - sum(shares.values()) + 1e-9
    ranks = [(shares.get(level, 0.0), n) for level, n in zip(levels.tolist(), counts, strict=True)]
    return int(levels[ranks.index(max(ranks))])


def _terms(feature: int, cells: Floats, references: dict[int, int]) -> list[Term]:
    """A category with a single level keeps that term, which is then found not to vary."""
    if feature not in references:
        return [Term(feature, None)]
    others = [int(level) for level in np.unique(cells) if level != references[feature]]
    return [Term(feature, level) for level in others or [references[feature]]]


def _estimates(X: Floats, target: Target, names: list[str]) -> _Estimates:
    """The coefficients of these columns, in their own units."""
    _check_evidence(target, X.shape[1])
    Z, spreads = standardised(X)
    _check_rank(Z, names)
    classes = _classes(target)
    if (fitted := _fit(Z, target, classes)) is None:
        columns = zip(names, Z.T[:, :, None], strict=True)
        name = next((name for name, z in columns if not _fit(z, target, classes)), None)
        cause = "The features separate" if name is None else f'"{name}" separates'
        raise _Invalid(
            "separation", f"{cause} the outcomes perfectly in some rows, so a ratio is infinite."
        )
    mapping: Array = np.diag(1 / spreads)
    if target.kind != SURVIVAL:
        mapping = np.block([[1.0, -X.mean(axis=0) / spreads], [0 * spreads[:, None], mapping]])
    mapping = np.kron(np.eye(max(len(classes) - 1, 1)), mapping)
    if target.kind == REGRESSION and fitted.residuals.var() <= ROUNDING**2 * target.y.var():
        raise _Invalid("separation", "The features give the target exactly.")
    _check_memory(fitted, target)
    if (errors := standard_errors(fitted, target, mapping.astype(float))) is None:
        raise _Invalid("few-groups", f"A single {_unit(target)} decides one of the coefficients.")
    coefficients = mapping @ fitted.coefficients
    coefficients[0] += _level(target)
    return _Estimates(coefficients, errors, classes)


def _classes(target: Target) -> tuple[int, ...]:
    """The reference class, which is the negative or the commonest, then the others."""
    if target.kind != CLASSIFICATION:
        return ()
    first = 1 - target.positive if target.n_classes == 2 else int(target.counts.argmax())
    return (first, *(code for code in range(target.n_classes) if code != first))


def _level(target: Target) -> float:
    """The intercept from which the fit starts."""
    if target.kind == COUNT:
        return float(np.log(target.rate))
    return float(target.y.mean()) if target.kind == REGRESSION else 0.0


def _fit(Z: Floats, target: Target, classes: tuple[int, ...]) -> Fitted | None:
    if target.kind == SURVIVAL:
        return fit_cox(Z, target)
    design, weights = np.column_stack([np.ones(len(Z)), Z])[:, None], target.row_weights
    if classes:
        design = np.kron(np.eye(len(classes) - 1)[None], design)
        return fit_glm(multinomial, design, (target.y[:, None] == classes[1:]) * 1.0, weights)
    if target.kind == COUNT:
        offsets = np.log(target.exposures)[:, None] + _level(target)
        return fit_glm(poisson, design, target.y[:, None], weights, offsets)
    return fit_glm(gaussian, design, target.y[:, None] - _level(target), weights)


def _check_size(target: Target, terms: int) -> None:
    sums = max(target.n_classes - 1, 1)
    if terms * sums > _MOST_TERMS or len(target) * terms * sums**2 > _MOST_CELLS:
        raise _Invalid("too-large", f"The fit would have too many coefficients: {terms * sums:,}.")


def _check_evidence(target: Target, terms: int) -> None:
    rows, what = target.scarcest
    own, needed = target.take(rows), max(_FOR_A_TERM * terms, _FEWEST)
    have = replace(own, units=np.arange(len(rows))).effective_units if len(rows) else 0
    if have < needed:
        worth = f", which under their weights are worth {int(have):,}" * (int(have) < len(rows))
        raise _Invalid(
            "few-rows",
            f"A fit of {counted(terms, 'term')} needs {needed:,} {what}, and there are "
            f"{len(rows):,}{worth}.",
        )
    groups, needed = own.by_site.n_units, max(_FEWEST_GROUPS, 2 * terms)
    if groups < needed:
        raise _Invalid(
            "few-groups",
            f"Errors that allow for {_unit(target)}s need {needed:,} of them here, and the {what} "
            f"come from {groups:,}.",
        )


def _unit(target: Target) -> str:
    return "site" if target.sites is not None else "group" if target.shares_units else "row"


def _check_rank(Z: Floats, names: list[str]) -> None:
    if basis(Z[None])[1][0] == len(names):
        return
    at = next(at for at in range(len(names)) if basis(Z[None, :, : at + 1])[1][0] <= at)
    fault = "follows exactly from other features" if Z[:, at].any() else "does not vary"
    raise _Invalid("collinear", f'"{names[at]}" {fault} in these rows, so it has no coefficient.')


def _check_memory(fitted: Fitted, target: Target) -> None:
    """Refuse a series whose residuals drift so slowly that any trend would pass for an effect."""
    if target.time is None:
        return
    span = max(map(autocorrelation_time, fitted.residuals[in_order(target.time)].T))
    if len(target) < _FEWEST_STRETCHES * span:
        raise _Invalid(
            "dependence",
            "Rows that are close in time are so alike that all of them are worth only "
            f"{counted(max(int(len(target) / span), 1), 'independent row')}.",
        )


def _follows(blank: Bools, known: Floats, target: Target) -> bool:
    """Whether having a blank clearly goes with the outcome, beside the columns that have none.

    Blanks that depend on the features alone leave the fit to the complete rows unbiased.
    """
    classes: Ints = target.present[1:] if target.n_classes else np.empty(0, np.int64)
    outcome = (target.y[:, None] == classes) * 1.0 if len(classes) else target.amounts[:, None]
    axes, rank = basis(standardised(known)[0][None]) if known.size else (known[None], [0])
    Z = np.hstack([axes[0, :, known.shape[1] - rank[0] :], standardised(outcome)[0]])
    lacking = Target(
        np.sign(blank.sum(axis=1) * 1.0), 0, target.by_site.units, weights=target.weights
    )
    mapping = np.eye(Z.shape[1] + 1)[-outcome.shape[1] :]
    fitted = _fit(Z, lacking, ())
    if fitted is None or fitted.residuals.var() < ROUNDING:
        return False
    if (errors := standard_errors(fitted, lacking, mapping)) is None:
        return False
    least = p_values(mapping @ fitted.coefficients, errors.values, errors.freedom).min()
    return bool(least * outcome.shape[1] < _CLEAR)


def _blanks(blank: Bools, names: tuple[str, ...], why: str) -> _Invalid:
    count, worst = int(blank.any(axis=1).sum()), names[blank.sum(axis=0).argmax()]
    lacking = f'{count:,} of {counted(len(blank), "row")} lack a value, most often "{worst}"'
    return _Invalid("blanks", f"{lacking}, {why}.")


def p_values(coefficients: Floats, errors: Floats, freedom: Floats) -> Floats:
    two_sided: Floats = 2 * stdtr(freedom, -np.abs(coefficients / errors))
    return two_sided
