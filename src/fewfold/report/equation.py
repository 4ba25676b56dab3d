"""The model's equation as a reader sees it; or, where it has none, the best model that does."""

import math
from typing import NamedTuple

from fewfold.assessment.bootstrap import METHODS
from fewfold.assessment.leaderboard import LeaderboardRow
from fewfold.data.kinds import KINDS
from fewfold.data.preprocessing.outliers import REACH
from fewfold.errors import counted
from fewfold.export.columns import is_level
from fewfold.export.equation import (
    CLIP,
    LIMITS,
    EquationJson,
    OtherLevels,
    TermJson,
    equation,
    equation_terms,
)
from fewfold.ledger.records import Entry, Header
from fewfold.procedure.model import Delivered
from fewfold.procedure.specification import PANEL
from fewfold.studies.result import Result
from fewfold.studies.text.names import model_name
from fewfold.studies.text.numbers import number, ranged
from fewfold.studies.text.wording import measure_name

_MOST_WRITTEN_OUT = 10
_MOST_CELLS = 400
_MOST_BRIEF_ROWS, _MOST_BRIEF_CELLS = 30, 100


class LinearChoice(NamedTuple):
    """What `fewfold choose` needs to deliver a contender. `size` is None for its own."""

    row: LeaderboardRow
    contender: str
    size: int | None


class BriefRow(NamedTuple):
    """A term with its entry in every sum, or the first of a `bent` line's terms."""

    text: str
    terms: list[TermJson]
    bent: bool


class BriefEquation(NamedTuple):
    """The equation for rows like the training rows, and how many terms there was no room for."""

    rule: str
    rows: list[BriefRow]
    left: int


def brief_equation(result: Result, delivered: Delivered) -> BriefEquation | None:
    """Without limits, the slopes of bent lines, and levels that no training row had."""
    if not (found := equation(delivered, result["positive"])):
        return None
    terms, rows = equation_terms(delivered, result["positive"]), list[BriefRow]()
    for at, term in enumerate(terms):
        column, text, bent = term.column, term.formula, term.segment is not None
        if isinstance(column, OtherLevels):
            if not column.occurs:
                continue
            named = column.level and is_level(term.feature, column.level)
            text = named or f"{term.feature} is any other level"
        if not (bent and rows[-1].bent and rows[-1].text == term.feature):
            entries = found["terms"][at :: len(terms)]
            rows.append(BriefRow(term.feature if bent else text, entries, bent))
    shown = rows[: min(_MOST_BRIEF_ROWS, max(_MOST_BRIEF_CELLS // len(terms[0].weights), 2))]
    rule = found["rule"].replace(f"{LIMITS} ", "").replace(f"{CLIP} ", "")
    if (threshold := result["model"]["threshold"]) is not None:  # As the rest of the page has it.
        rule = rule.replace(f"above {threshold:.6g}.", f"above {threshold:.3g}.")
    return BriefEquation(rule, shown, len(rows) - len(shown))


def written_out(equation: BriefEquation, left: str) -> str | None:
    """`log-odds of "ill" = 1.2 + 0.03 * age`; None for several sums, a bent line or many terms."""
    intercept, *rows = equation.rows
    terms = [(row.text, row.terms[0]) for row in rows if row.terms[0]["coefficient"]]
    too_long = equation.left or len(terms) > _MOST_WRITTEN_OUT
    if too_long or len(intercept.terms) > 1 or any(row.bent for row in rows):
        return None
    products = (
        f"  {'+' if t['coefficient'] > 0 else '-'} {coefficient(abs(t['coefficient']))} * "
        + (text if text == t["feature"] else f"({text})")
        for text, t in terms
    )
    return "\n".join([f"{left} = {coefficient(intercept.terms[0]['coefficient'])}", *products])


def term_rows(equation: EquationJson) -> tuple[list[list[TermJson]], int]:
    """For each term that the page has room for, its entry in every sum; and how many are left."""
    terms = equation["terms"]
    each = len(terms) // len({term["class"] for term in terms})
    shown = min(each, max(_MOST_CELLS * each // len(terms), 20))
    return [terms[at::each] for at in range(shown)], each - shown


def segment_text(term: TermJson) -> str:
    """Where a logged term changes, in the feature's own units; empty if its formula shows that."""
    if "segment" not in term or term["segment"] == [term["at_least"], term["at_most"]]:
        return ""
    return "({} from {} to {})".format(term["feature"], *map(coefficient, term["segment"]))


def coefficient(value: float) -> str:
    """Four significant digits."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def ratio_text(ratio: float | None) -> str:
    """A ratio as text, with more digits near 1, so that 1.00042 does not read as 1.00."""
    if ratio is None:
        return ""
    if 0 < abs(ratio - 1) < 0.1:
        return f"{ratio:.{min(1 - math.floor(math.log10(abs(ratio - 1))), 12)}f}"
    return f"{ratio:.3g}"


def term_ratio(term: TermJson, ratio: float | None) -> str:
    """A term's ratio as text; for a smaller rise than 1, where that rise makes it absurd."""
    reach = (term["at_most"] or 0) - (term["at_least"] or 0)
    span = reach / (1 + 2 * REACH)  # About the range of the training rows.
    if ratio is None or "segment" in term or not 0 < span < 1 or 0.01 < ratio < 100:
        return ratio_text(ratio)
    step = 10.0 ** math.floor(math.log10(span))
    return f"{ratio_text(math.exp(term['coefficient'] * step))} per {step:g}"


def entry_of(header: Header, row: LeaderboardRow) -> Entry:
    return next(
        e for e in header.entries if (e.selector, e.learner) == (row["selector"], row["learner"])
    )


def over_the_cap(header: Header, row: LeaderboardRow) -> bool:
    return bool(entry_of(header, row).sizes[-1] > header.options.get("max_features", math.inf))


def best_linear(result: Result) -> LinearChoice | None:
    """The leaderboard's best contender that has an equation, and that `choose` can deliver.

    One with a far longer list than the delivered model's is taken only if there is no other.
    """
    linear = {"logistic", "lda", "ridge", "poisson", "cox", "additive"}
    linear |= {"svm"} if len(result["classes"] or ()) <= 2 else set()
    most = max(len(result["model"]["features"]), PANEL + len(result["model"]["kept"]))
    for row in sorted(result["leaderboard"], key=lambda row: (row["size"] or 0) > most):
        usable = row["estimate"] and row["size"] and (row["eligible"] or row["role"] != "all")
        if usable and row["learner"] in linear:
            size = row["size"] if row["size"] == result["constraint"]["size"] else None
            return LinearChoice(row, f"{row['selector']}+{row['learner']}", size)
    return None


def linear_in_words(result: Result) -> str:
    """How to get an equation, and at what price."""
    if (best := best_linear(result)) is None:
        learner = KINDS[result["task"]].linear_learner
        return (
            f"For a model with an equation, run the study with --learn {learner}, or with "
            "--learn additive, whose lines can bend."
        )
    own, headline, price = best.row["estimate"], result["estimate"], ""
    # A bootstrap's headline was not made as the leaderboard's estimates were.
    if own and headline and result["plan"]["assess"] not in METHODS:
        loss = (headline["value"] - own["value"]) * (1 if result["greater_is_better"] else -1)
        price = f", against {number(headline['value'])}" if loss > 0 else ", which is no worse"
    return (
        f"The best model with one is {model_name(result, best.row)} on "
        f"{counted(best.row['size'] or 0, 'feature')}: {measure_name(result)} "
        f"{ranged(own)}{price}."
    )
