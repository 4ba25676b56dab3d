"""The calculator's fields, and the model as calculator.js reads it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fewfold.data.reading.exposure import OTHER_UNIT
from fewfold.data.reading.words import EMOJI, UNSPACED
from fewfold.data.table import Normalisation, Schema
from fewfold.errors import counted
from fewfold.export.equation import equation, equation_terms
from fewfold.procedure.model import Delivered
from fewfold.report.calculator.outcome import Outcome, outcome_of
from fewfold.report.calculator.points import Chart, points_chart, widest_span
from fewfold.report.calculator.rounding import round_between, written
from fewfold.report.calculator.shares import (
    Levels,
    Line,
    Share,
    date_text,
    shares_of,
    typical_date,
)
from fewfold.studies.result import Result
from fewfold.studies.text.labels import labelled

# Nobody types more values than this, and more coefficients would make the page slow to open.
_MOST_FIELDS, _MOST_COEFFICIENTS = 40, 10_000
OTHER = "other"


class Field(NamedTuple):
    """One input.

    kind: "total" and "exposure" are numbers that may be neither blank nor negative.
    example: its first value. That of a choice is a place in `levels`, "other", or "" for a blank.
    other: whether a choice offers any other level.
    codes: the numbers that stand for a blank.
    usual: the values outside which an exposure is pointed out.
    """

    label: str
    kind: Literal["number", "total", "exposure", "choice", "date", "time", "text"]
    example: str
    hint: str = ""
    levels: tuple[str, ...] = ()
    other: bool = False
    signed: bool = False
    codes: tuple[float, ...] = ()
    usual: tuple[float, ...] = ()


class Calculator(NamedTuple):
    """What the page shows. Without `fields`, `why_none` says why there is no form.

    model: the JSON for calculator.js.
    """

    outcome: Outcome
    fields: Sequence[Field] = ()
    model: dict[str, object] | None = None
    chart: Chart | None = None
    why_none: str = ""


def calculator(result: Result, delivered: Delivered) -> Calculator | None:
    """None for a model without an equation, or without features."""
    found, schema = equation(delivered, result["positive"]), delivered.schema
    terms = equation_terms(delivered, result["positive"])
    if not (found and terms[1:] and (outcome := outcome_of(found, result, delivered))):
        return None
    columns = {schema.source(j) for j in range(len(schema.names))}
    if len(columns) > _MOST_FIELDS:
        return Calculator(outcome, why_none=f"it would ask for {len(columns):,} values")
    if len(found["terms"]) > _MOST_COEFFICIENTS:
        return Calculator(outcome, why_none=f"the equation has {len(found['terms']):,} terms")
    shares = shares_of(delivered, terms)
    if delivered.model.is_constant or not (span := widest_span(shares)):
        return Calculator(outcome, why_none="this model gives every row the same prediction")
    if outcome.link == "identity":
        # A prediction far from 0 needs more digits, or no feature would be seen to change it.
        size = abs(terms[0].weights[0] + sum(share.at_typical[0] for share in shares))
        outcome = outcome._replace(
            digits=min(outcome.digits + int(math.log10(size / span + 1)), 15)
        )
    fields = dict(_fields(shares, schema, result))
    places = {key: at for at, key in enumerate(fields)}
    model: dict[str, object] = {
        "outcome": outcome._asdict(),
        "intercepts": terms[0].weights.tolist(),
        "fields": [{"kind": f.kind, "codes": f.codes, "usual": f.usual} for f in fields.values()],
        "shares": [_as_json(share, places, result) for share in shares],
        "missing": schema.conventions.missing,
        "comma": schema.conventions.decimal == ",",
        "unspaced": UNSPACED,
        "emoji": EMOJI,
    }
    chart = points_chart(shares, terms[0].weights, outcome)
    return Calculator(outcome, list(fields.values()), model, chart)


def _fields(
    shares: Sequence[Share], schema: Schema, result: Result
) -> Iterator[tuple[object, Field]]:
    """A field for each column by its name, then for each row total and the exposure."""
    by_column = defaultdict(list)
    for share in shares:
        by_column[share.column].append(share)
    for column, own in by_column.items():
        yield column, _field(labelled(column, result), own, schema)
    for scaling in schema.normalisations:
        label = f"Total of all {counted(len(scaling.columns), 'normalised column')}"
        label += f" of {scaling.file}" if scaling.file else ""
        yield _key(scaling), Field(label, "total", written(scaling.total))
    if name := schema.conventions.exposure:
        low, high = schema.conventions.usual_exposure
        example, usual = written(round_between(low, high)), (low / OTHER_UNIT, high * OTHER_UNIT)
        yield None, Field(name, "exposure", example, "the exposure", usual=usual)


def _key(scaling: Normalisation) -> tuple[str | None]:
    """What no column's name equals."""
    return (scaling.file,)


def _field(label: str, shares: Sequence[Share], schema: Schema) -> Field:
    share, kinds = shares[0], {share.derived.kind for share in shares if share.derived}
    if "word" in kinds:
        return Field(label, "text", "")
    if kinds:
        date = typical_date(shares)
        if kinds == {"hour"}:
            return Field(label, "time", f"{date:%H:%M}", "hour:minute")
        if "hour" in kinds:
            return Field(label, "date", f"{date:%Y-%m-%d %H:%M}", "year-month-day hour:minute")
        return Field(label, "date", date_text(date), "year-month-day")
    if isinstance(share, Levels):
        levels, names = list(share.levels), schema.conventions.value_labels.get(share.column, {})
        example = {level: str(at) for at, level in enumerate(levels)} | {"": "", None: OTHER}
        shown = tuple(f"{level} ({names[level]})" if level in names else level for level in levels)
        return Field(label, "choice", example[share.typical], "", shown, share.other is not None)
    hint = "" if share.scaling else "{} to {}".format(*map(written, share.ends))
    codes = tuple(schema.conventions.codes.get(share.column, ()))
    return Field(
        label, "number", written(share.typical), hint, signed=share.ends[0] < 0, codes=codes
    )


def _as_json(share: Share, places: dict[object, int], result: Result) -> dict[str, object]:
    found: dict[str, object] = {
        "name": labelled(share.name, result),
        "field": places[share.column],
        "blank": share.blank.tolist(),
        "typical": share.at_typical.tolist(),
    }
    if share.derived:
        found |= {"part": share.derived.kind, "folded": share.derived.folded}
        if share.derived.kind in ("word", "elapsed"):  # Other parts need not show the first date.
            found["value"] = share.derived.value
    if isinstance(share, Levels):
        found["levels"] = [[level, added.tolist()] for level, added in share.levels.items()]
        return found | {"other": None if share.other is None else share.other.tolist()}
    return found | _line_json(share, places)


def _line_json(line: Line, places: dict[object, int]) -> dict[str, object]:
    slopes = [
        [*(end if math.isfinite(end) else None for end in (least, most)), weights.tolist()]
        for least, most, weights in line.slopes
    ]
    scaling = line.scaling and {"field": places[_key(line.scaling)], "total": line.scaling.total}
    return {
        "slopes": slopes,
        "offset": line.offset,
        "scaling": scaling,
        "ends": line.ends,
        "range": " to ".join(map(line.text, line.ends)),
    }
