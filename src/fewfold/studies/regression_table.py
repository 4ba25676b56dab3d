"""The regression table of result.json and regression_table.csv."""

import math
from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np
from scipy.special import stdtrit

from fewfold.assessment.estimate import LEVEL
from fewfold.diagnostics.regression import NoRegression, Regression, Source, p_values, ruled_out
from fewfold.diagnostics.standard_errors import Allowance
from fewfold.export.columns import Number, encoded_columns, is_level
from fewfold.export.equation import INTERCEPT
from fewfold.ledger.records import Header, JobKind, Ledger
from fewfold.procedure.model import Delivered

_LARGEST_EXPONENT = 700.0
_FAILED = NoRegression("failed", "Its fit failed with an error.")
# By the kind of outcome: the name of the fit, and of exp(coefficient).
_MODELS = {
    "classification": ("logistic regression", "odds_ratio"),
    "regression": ("linear regression", None),
    "count": ("Poisson regression", "rate_ratio"),
    "survival": ("Cox regression", "hazard_ratio"),
}

# "class" is a keyword, so this one cannot be written as a class.
RegressionTerm = TypedDict(
    "RegressionTerm",
    {
        "feature": str,
        "term": str,
        "level": str | None,
        "reference": str | None,
        "class": str | None,
        "coefficient": float,
        "standard_error": float,
        "low": float,
        "high": float,
        "p_value": float,
        "ratio": list[float] | None,
    },
)


class RegressionFit(TypedDict):
    """An ordinary regression on the model's features.

    source: the study's own rows, for a fixed list; the test table; or the new cohort of
        `recalibrate`.
    rows, left_out: those that were fitted, and those with a blank.
    errors_allow_for: empty where the standard errors are the model's own.
    ratio: the name of a term's `ratio`, which has its value and its two limits.
    reference_class: with three classes or more, the one that each term's `class` is set against.
    terms: a category's `level` is compared with its `reference`.
    """

    model: str
    source: Source
    rows: int
    left_out: int
    logged_target: bool
    errors_allow_for: list[Allowance]
    ratio: str | None
    reference_class: str | None
    terms: list[RegressionTerm]


class RegressionJson(TypedDict):
    """The `fit`, or else why there is none: a `code`, and a `reason` in words."""

    fit: RegressionFit | None
    code: str | None
    reason: str | None


def regression_table(ledger: Ledger) -> RegressionJson | None:
    """None for a study of an earlier release, where a new run might give one."""
    if JobKind.REGRESSION in ledger.checkpoints:
        found = ledger.record(JobKind.REGRESSION, object) or _FAILED
    else:
        found = ruled_out(ledger)
    if isinstance(found, NoRegression):
        return {"fit": None, "code": found.code, "reason": found.reason}
    if not isinstance(found, Regression):
        return None
    header, several = ledger.header, len(found.classes) > 2
    model, ratio = _MODELS[header.target.kind.name]
    if header.target.competing is not None:
        model, ratio = "Fine-Gray regression", "subdistribution_hazard_ratio"
    fit: RegressionFit = {
        "model": "multinomial " * several + model,
        "source": found.source,
        "rows": found.rows,
        "left_out": found.left_out,
        "logged_target": found.logged_target,
        "errors_allow_for": list(found.allow_for),
        "ratio": ratio,
        "reference_class": str(header.classes[found.classes[0]]) if several else None,
        "terms": list(_terms(found, header, ledger.final.delivered, ratio is not None)),
    }
    return {"fit": fit, "code": None, "reason": None}


def _terms(
    found: Regression, header: Header, delivered: Delivered, with_ratio: bool
) -> Iterator[RegressionTerm]:
    names = [("", INTERCEPT, None, None)] * (found.coefficients.shape[1] - len(found.terms))
    labels = [*names, *_labels(found, delivered)]
    reach = stdtrit(found.freedom, (1 + LEVEL) / 2) * found.errors
    chances = p_values(found.coefficients, found.errors, found.freedom)
    for (k, at), value in np.ndenumerate(found.coefficients):
        feature, term, level, reference = labels[at]
        ends = float(value), float(value - reach[k, at]), float(value + reach[k, at])
        usable = with_ratio and feature and max(map(abs, ends)) < _LARGEST_EXPONENT
        yield {
            "feature": feature,
            "term": term,
            "level": level,
            "reference": reference,
            "class": str(header.classes[found.classes[k + 1]]) if len(found.classes) > 2 else None,
            "coefficient": ends[0],
            "standard_error": float(found.errors[k, at]),
            "low": ends[1],
            "high": ends[2],
            "p_value": float(chances[k, at]),
            "ratio": [math.exp(end) for end in ends] if usable else None,
        }


def _labels(
    found: Regression, delivered: Delivered
) -> Iterator[tuple[str, str, str | None, str | None]]:
    """Each term's feature, its formula as in the equation, its level and that one's reference."""
    schema = delivered.schema
    formulas = {c.feature: c.formula for c in encoded_columns(delivered) if isinstance(c, Number)}
    for j, code in found.terms:
        name = schema.names[j]
        if code is None:
            yield name, formulas.get(name, name), None, None
        else:
            level, reference = (schema.levels[j][at] for at in (code, found.references[j]))
            yield name, is_level(name, level), level, reference


def to_one_precision(estimate: Sequence[float]) -> list[str]:
    """A value and its limits, with enough digits to tell them apart, as 1.004 and 1.009 need."""
    _, low, high = estimate
    if not 1e-4 < max(abs(low), abs(high)) < 1e6 or high > 20 * low > 0 or low == high:
        return [f"{one:,.0f}" if 100 <= abs(one) < 1e6 else f"{one:.3g}" for one in estimate]
    places = max(1 - math.floor(math.log10(high - low)), 2 * (abs(estimate[0]) < 10))
    return [f"{one:z,.{places}f}" for one in estimate]


def regression_columns(table: RegressionJson | None) -> dict[str, list[object]] | None:
    """The columns of regression_table.csv; None where there is no table."""
    if table is None or (fit := table["fit"]) is None:
        return None
    terms, ratio = fit["terms"], fit["ratio"]
    names = ["class"] * bool(fit["reference_class"]) + ["feature", "term"]
    names += ["coefficient", "low", "high", "p_value"]
    columns = {name: [term.get(name) for term in terms] for name in names}
    for at, name in enumerate((ratio, f"{ratio}_low", f"{ratio}_high") if ratio else ()):
        columns[name] = [term["ratio"] and term["ratio"][at] for term in terms]
    return columns | {
        name: [t.get(name) for t in terms] for name in ("standard_error", "reference")
    }
