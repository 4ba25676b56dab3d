"""A linear or additive model's equation in the features' own units."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.reading.date_parts import definitions
from fewfold.data.reading.levels import level_of_blank
from fewfold.data.table import Schema, signed_exp
from fewfold.diagnostics.risk_groups import round_times
from fewfold.errors import quoted
from fewfold.export.columns import (
    Blank,
    Column,
    Indicator,
    LevelMean,
    Number,
    is_none_of,
    row_total,
    term_columns,
)
from fewfold.learners.base import LinearForm
from fewfold.learners.linear import LinearFit
from fewfold.learners.sklearn_fit import SklearnFit, StoredSklearnFit
from fewfold.procedure.links.base import Link
from fewfold.procedure.links.classes import Decision
from fewfold.procedure.links.counts import Rate
from fewfold.procedure.links.numbers import BackTransform
from fewfold.procedure.links.survival import Hazard, SubdistributionHazard
from fewfold.procedure.model import Delivered

INTERCEPT = "(intercept)"
_LARGEST_EXPONENT = math.log(sys.float_info.max)
_EXTRA_COLUMNS = {
    "logit": ["odds_ratio"],
    "softmax": ["class"],
    "log-rate": ["rate_ratio"],
    "log-hazard": ["hazard_ratio"],
    "log-subdistribution-hazard": ["subdistribution_hazard_ratio"],
}
_SPECK = 1e-9
LIMITS = "Keep each term within its limits, if it has any."
CLIP = "clip(x, a, b) is x held between a and b: it is a where x is lower, and b where x is higher."
_SUM = f"{LIMITS} Multiply each coefficient by its term, and add the results to the intercept"

# "class" is a keyword, so this one cannot be written as a class.
TermJson = TypedDict(
    "TermJson",
    {
        "feature": str,
        "term": str,
        "coefficient": float,
        "class": str | None,
        "odds_ratio": float | None,
        "rate_ratio": NotRequired[float | None],
        "hazard_ratio": NotRequired[float | None],
        "subdistribution_hazard_ratio": NotRequired[float | None],
        "if_blank": float | None,
        "at_least": float | None,
        "at_most": float | None,
        "reference": bool,
        "segment": NotRequired[list[float]],
    },
)


class DirectionJson(TypedDict):
    """What a higher value of a number does in the model, with the other features held still.

    sign: 1 if the prediction, the hazard or the positive class's probability rises, -1 if it falls,
        else 0. None for three classes or more.
    favours: the class whose probability always rises; None for regression, or with no effect.
    mixed: true, and the others None, where that differs between the segments of a bent line.
    """

    sign: int | None
    favours: str | None
    mixed: NotRequired[bool]


class BaselineSurvival(TypedDict):
    """1 less the risk of the event by `time`, for a row whose sum is 0."""

    time: float
    survival: float


class EquationJson(TypedDict):
    """A sum of each coefficient times its term, which is `if_blank` where its cell is blank.

    A number's term is otherwise held between `at_least` and `at_most`, where it has those.

    link: the sum is the prediction ("identity"), its logarithm ("log"), the log-odds of `positive`
        ("logit"), one class's input to a "softmax", or the log relative hazard ("log-hazard").
        Under competing risks that is a "log-subdistribution-hazard". Under "log-rate" it is the
        log of the expected count for an exposure of 1.
    highest: under the links "log" and "log-rate", the most that exp(sum) counts as.
    exposure: its column, only for a count that has one.
    terms: the intercept, whose `feature` is empty, then the features, best first. A category's
        coefficients are differences from its `reference`, the commonest level. A term of a bent
        line has a `segment`: the feature's values, before any --log, between which it changes.
    class_weights: the class predicted has the greatest probability times weight.
    baseline_survival: only for survival, at the horizon and some round times.
    rule: all of that, in sentences for a reader.
    """

    link: str
    highest: float | None
    exposure: NotRequired[str]
    positive: str | None
    terms: list[TermJson]
    class_weights: list[float] | None
    directions: dict[str, DirectionJson]
    baseline_survival: NotRequired[list[BaselineSurvival]]
    rule: str


class OtherLevels(NamedTuple):
    """The levels of a category that have no term of their own, unseen ones included.

    occurs: whether any training row had one.
    level: the one that did, of a category with two.
    """

    occurs: bool
    level: str | None


class Term(NamedTuple):
    """One term of the equation.

    weights: a coefficient for each sum.
    column: what the formula stands for; None for the intercept.
    """

    feature: str
    formula: str
    weights: Floats
    if_blank: float | None
    column: Number | Blank | Indicator | OtherLevels | None = None
    reference: bool = False
    least: float = -math.inf
    most: float = math.inf
    segment: list[float] | None = None


def equation(delivered: Delivered, positive: str | None) -> EquationJson | None:
    """The model's equation, or None if it has none. `positive` is as in result.json."""
    terms, link = equation_terms(delivered, positive), delivered.model.link
    if not terms:
        return None
    classes = [str(label) for label in delivered.classes]
    two = len(classes) == 2
    sums: Sequence[str | None] = classes if len(classes) > 2 else [None]
    found: EquationJson = {
        "link": link.name,
        "highest": None,
        "positive": positive,
        "terms": [_as_json(term, k, label, two) for k, label in enumerate(sums) for term in terms],
        "class_weights": None,
        "directions": _directions(terms, classes, positive),
        "rule": f"{_SUM}. {link.rule}",
    }
    _complete(link, found, classes)
    if exposure := delivered.schema.conventions.exposure:
        found["exposure"] = exposure
        found["rule"] += f' That is for an exposure of 1: multiply it by the row\'s "{exposure}".'
    schema, clip = delivered.schema, [CLIP] * any(term.segment for term in terms)
    found["rule"] = " ".join([*_blank_codes(schema), *_definitions(schema), *clip, found["rule"]])
    return found


@singledispatch
def _complete(link: Link, found: EquationJson, classes: Sequence[str]) -> None:
    """Add to an equation the parts that only this link has."""


@_complete.register
def _back(link: BackTransform, found: EquationJson, classes: Sequence[str]) -> None:
    found["highest"], found["rule"] = link.most, found["rule"].format(highest=link.most)


@_complete.register
def _rate(link: Rate, found: EquationJson, classes: Sequence[str]) -> None:
    found["highest"], found["rule"] = link.most, found["rule"].format(highest=link.most)
    for term in found["terms"]:
        term["rate_ratio"] = _ratio(term)


@_complete.register
def _survival(link: Hazard, found: EquationJson, classes: Sequence[str]) -> None:
    times = np.unique([link.horizon, *round_times(link.horizon)[1:], *round_times(link.last)[1:]])
    pairs = zip(times.tolist(), link.survival(np.zeros(1), times)[0].tolist(), strict=True)
    found["baseline_survival"] = [{"time": time, "survival": chance} for time, chance in pairs]
    for term in found["terms"]:
        if isinstance(link, SubdistributionHazard):
            term["subdistribution_hazard_ratio"] = _ratio(term)
        else:
            term["hazard_ratio"] = _ratio(term)


@_complete.register
def _classes(link: Decision, found: EquationJson, classes: Sequence[str]) -> None:
    found["class_weights"], positive = link.stakes.tolist(), found["positive"]
    if len(classes) == 2:
        threshold = link.threshold(classes.index(str(positive)))
        found["link"] = "logit"
        found["rule"] = (
            f'{_SUM}. The sum is the log-odds of "{positive}", whose probability is '
            f'1 / (1 + exp(-sum)). The model says "{positive}" above {threshold:.6g}.'
        )
        return
    choice = "the most probable class"
    if np.ptp(link.stakes):
        weights = ", ".join(f'"{c}" {w:.6g}' for c, w in zip(classes, link.stakes, strict=True))
        choice = f"the class whose probability times its weight is greatest: {weights}"
    found["rule"] = f"{_SUM}, for each class. {link.rule} The model says {choice}."


def coefficient_rows(
    delivered: Delivered, positive: str | None
) -> tuple[list[str], list[list[object]]] | None:
    """The header and rows of coefficients.csv; None where the model has no equation."""
    found = equation(delivered, positive)
    if found is None:
        return None
    extra = _EXTRA_COLUMNS.get(found["link"], [])
    header = ["feature", "term", "coefficient", *extra, "if_blank", "at_least", "at_most"]
    return header, [[term.get(name) for name in header] for term in found["terms"]]


def why_no_equation(delivered: Delivered) -> str | None:
    """A sentence for the reader; None where there is an equation."""
    model = delivered.model
    if model.coefficients() is not None:
        return None
    if isinstance(model.fit, SklearnFit | StoredSklearnFit):
        return "This model is your own estimator, and fewfold does not read an equation from it."
    if isinstance(model.fit, LinearFit):
        return (
            "This model has no single equation: it draws a boundary between each pair of classes, "
            "and scores a class by its worst result against any other."
        )
    return "This model has no equation: its prediction is not a weighted sum of the features."


def equation_terms(delivered: Delivered, positive: str | None) -> list[Term]:
    """The intercept and then each feature's terms, best first; none without an equation."""
    if (form := delivered.model.coefficients()) is None:
        return []
    if len(classes := [str(label) for label in delivered.classes]) == 2:
        sides = np.eye(2)[[classes.index(str(positive))]] * 2 - 1
        form = LinearForm(sides @ form.weights, sides @ form.intercepts)
    schema, intercepts = delivered.schema, form.intercepts
    owned = defaultdict(list)
    for column, weights in zip(term_columns(delivered), form.weights.T, strict=True):
        owned[column.feature].append((column, weights))
    terms = []
    for j in delivered.best_first:
        name = schema.names[j]
        for c, w in owned[name]:
            if isinstance(c, Number):
                limits = c.least, c.most, _segment(c)
                terms.append(Term(name, c.formula, w, c.if_blank, c, False, *limits))
            elif isinstance(c, Blank):
                terms.append(Term(name, c.formula, w, c.if_blank, c))
            elif isinstance(c, LevelMean):
                intercepts = intercepts + w * c.if_unseen
        if indicators := _indicators(schema.levels.get(j, ()), owned[name]):
            levels = list(_level_terms(schema, j, indicators))
            base = next(term.weights for term in levels if term.reference)
            terms += [term._replace(weights=term.weights - base) for term in levels]
            intercepts = intercepts + base
    return [Term("", INTERCEPT, intercepts, None), *terms]


def _segment(number: Number) -> list[float] | None:
    if number.knots is None:
        return None
    ends = np.array([number.least, number.most])
    cells: list[float] = (signed_exp(ends) * number.offset if number.logged else ends).tolist()
    return cells


def _indicators(
    levels: Sequence[str], owned: Sequence[tuple[Column, Floats]]
) -> list[tuple[Indicator, Floats]]:
    """A feature's indicators, with its level means folded in, each less an unseen level's."""
    found = {c.level: (c, w) for c, w in owned if isinstance(c, Indicator)}
    for c, w in ((c, w) for c, w in owned if isinstance(c, LevelMean)):
        for level, mean in zip([*levels, None], [*c.means, c.if_blank], strict=True):
            if mean != c.if_unseen:
                added = Indicator(c.feature, float(level is None), 0.0, 1.0, level)
                indicator, weights = found.get(level, (added, np.zeros_like(w)))
                found[level] = indicator, weights + w * (mean - c.if_unseen)
    return list(found.values())


def _level_terms(
    schema: Schema, j: int, indicators: Sequence[tuple[Indicator, Floats]]
) -> Iterator[Term]:
    """A category's terms, of which each cell makes one 1, unless the reference weighs 0.

    An odds ratio needs a level to be compared with. An indicator's center is its share of rows.
    """
    feature, levels = schema.names[j], schema.levels[j]
    shares = [column.center for column, _ in indicators]
    named = [column.level for column, _ in indicators if column.level is not None]
    others, zero = set(levels) - set(named), np.zeros_like(indicators[0][1])
    blank_is_named, blank_level = len(named) < len(shares), level_of_blank(levels, feature, schema)
    had_blanks = not schema.summary or schema.summary.texts[schema.source(j)].blank > 0
    occurs = bool(others or (had_blanks and not blank_is_named)) and sum(shares) < 1 - _SPECK
    # Where a level's share is not known, neither is that of the rest.
    commonest = int(np.argmax([*shares, (1 - sum(shares) + _SPECK) * (occurs and all(shares))]))
    for at, (column, weights) in enumerate(indicators):
        if_blank = float(column.level == (blank_level or None))
        yield Term(feature, column.formula, weights, if_blank, column, at == commonest)
    rest_is_commonest, if_blank = commonest == len(shares), float(blank_level in others)
    only = min(others) if len(others) == 1 else None
    if rest_is_commonest and only:
        level = Indicator(feature, if_blank, 0.0, 1.0, only)
        yield Term(feature, level.formula, zero, if_blank, level, True)
    else:
        if_blank = if_blank if blank_level else float(not blank_is_named)
        rest = OtherLevels(occurs, only if len(levels) == 2 else None)
        yield Term(feature, is_none_of(feature, named), zero, if_blank, rest, rest_is_commonest)


def _as_json(term: Term, k: int, label: str | None, two_classes: bool) -> TermJson:
    coefficient = float(term.weights[k]) + 0.0  # No negative zero.
    found: TermJson = {
        "feature": term.feature,
        "term": term.formula,
        "coefficient": coefficient,
        "class": label,
        "odds_ratio": None,
        "if_blank": term.if_blank,
        "at_least": term.least if math.isfinite(term.least) else None,
        "at_most": term.most if math.isfinite(term.most) else None,
        "reference": term.reference,
    }
    if term.segment:
        found["segment"] = term.segment
    if two_classes:
        found["odds_ratio"] = _ratio(found)
    return found


def _ratio(term: TermJson) -> float | None:
    """The factor for a rise of 1 in the term; None for a segment too short for such a rise."""
    if "segment" in term and round((term["at_most"] or 0) - (term["at_least"] or 0), 9) < 1:
        return None
    usable = term["feature"] and abs(term["coefficient"]) < _LARGEST_EXPONENT
    return math.exp(term["coefficient"]) if usable else None


def _directions(
    terms: Sequence[Term], classes: Sequence[str], positive: str | None
) -> dict[str, DirectionJson]:
    found: dict[str, DirectionJson] = {}
    for term in sorted(terms, key=lambda term: term.feature):
        if isinstance(term.column, Number):
            direction = _direction(term.weights, classes, positive)
            if found.setdefault(term.feature, direction) != direction:
                found[term.feature] = {"sign": None, "favours": None, "mixed": True}
    return found


def _direction(weights: Floats, classes: Sequence[str], positive: str | None) -> DirectionJson:
    if len(classes) > 2:
        top = classes[int(weights.argmax())]
        return {"sign": None, "favours": top if np.ptp(weights) else None}
    sign = int(np.sign(weights[0]))
    other = next((label for label in classes if label != positive), None)
    return {"sign": sign, "favours": {1: positive, 0: None, -1: other}[sign]}


def _blank_codes(schema: Schema) -> Iterator[str]:
    """Which numbers the model reads as blanks, having found them to be codes."""
    owners = defaultdict(list)
    for name in schema.names:
        for code in schema.conventions.codes.get(name, ()):
            owners[code].append(name)
    for code, names in sorted(owners.items()):
        yield f"Count {code:.10g} as a blank in {quoted(names, len(names))}."


def _definitions(schema: Schema) -> Iterator[str]:
    for sums in schema.normalisations:
        files = schema.info.files
        columns = f"{len(sums.columns):,} normalised columns"
        columns += f' of "{sums.file or files[0].name}"' if files else ""
        yield f"{row_total(sums)} is the row's sum of the {columns}, chosen or not."
    if any(feature.kind == "word" for feature in schema.derived.values()):
        yield "has_word is 1 where the text holds that whole word or pair, in any case, and else 0."
    yield from definitions(schema).values()
