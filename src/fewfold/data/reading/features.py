"""Choose a frame's features, and make a table of them."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from fewfold.arrays import Bools, Ints
from fewfold.data.decisions import action, for_each, is_accepted, stop
from fewfold.data.io.frame import Frame, Scaling, Text
from fewfold.data.io.limits import within
from fewfold.data.io.spelling import is_missing, marks_of
from fewfold.data.notice import Notice, Remedy, about
from fewfold.data.reading.columns import CODE, Columns, Kind, case_variants
from fewfold.data.reading.deriving import with_derived
from fewfold.data.reading.describing import with_feature_info, with_files
from fewfold.data.reading.identifiers import (
    is_free_text,
    is_text_identifier,
    numeric_codes,
    numeric_identifiers,
)
from fewfold.data.reading.missing_codes import blank_codes, code_notices, find_codes
from fewfold.data.reading.naming import RoleColumns
from fewfold.data.reading.normalising import normalised
from fewfold.data.reading.values import (
    feature_values,
    log_offsets,
    more_than_two_values,
    refuse_infinite,
    take_logs,
)
from fewfold.data.table import DATE_PARTS, Schema, Table
from fewfold.errors import InputError, command_line, counted, quoted, unknown
from fewfold.options import Roles

_LEFT_OUT = {
    "identifier": "left out {}, where nearly every row has its own value, like an id. Pass "
    "--id to name rows by it, --drop to silence this, or --keep to use it.",
    "free-text": "left out {} as free text. Pass --text to make a feature of each word, or --drop "
    "to silence this.",
    "date-column": "left out {}, since dates and times are not features. Pass --expand to use "
    "their hour, weekday, month and elapsed time, or --time to train on the past only.",
    "sample-annotations": "left out {}, since annotations of the samples often give the target "
    "away. Pass --keep to use one, or --drop to silence this.",
}
_AMOUNT = re.compile(r"[<>~=\u2264\u2265 ]*[-+]?[0-9]*[.,]?[0-9]+ ?[^0-9]{0,8}")
_MOST_BANDS, _MOST_STRAYS = 20, 10


def read_features(
    columns: Columns, role_columns: RoleColumns, roles: Roles
) -> tuple[Table, tuple[Notice, ...]]:
    """The table of features, and the notices from reading them.

    The schema's conventions are those of `columns`, with the features' codes for a blank.
    """
    columns, notices = _without_stray_words(columns, role_columns)
    table, found = _plain_features(columns, role_columns)
    known = columns.conventions.codes
    codes = find_codes(table, columns.reading.accept, [c for own in known.values() for c in own])
    table, blanked = blank_codes(table, codes)
    notices += found + code_notices(blanked)
    conventions = replace(columns.conventions, codes={**known, **codes})
    columns = copy.copy(columns)
    columns.conventions = conventions
    if role_columns.text or role_columns.expand:
        table = with_derived(table, columns, role_columns)
        notices += level_notices(table.schema.expanded)
        notices += _date_notices(table.schema, role_columns)
    dated = [table.schema.names[j] for j, made in table.schema.derived.items() if made.of_date]
    if role_columns.raw or dated:
        raw = np.isin(table.schema.names, [*role_columns.raw, *dated])
        table = Table(table.values, replace(table.schema, raw=raw))
    table = Table(table.values, replace(table.schema, conventions=conventions))
    scaling = Scaling(roles.log, roles.normalise is not None)
    table, empty = _scaled(table, columns, scaling, roles.log_offset)
    schema = with_files(table.schema, columns.frame, scaling)
    schema, described = with_feature_info(schema, columns.reading)
    return Table(table.values, schema), (*notices, *empty, *described)


def _scaled(
    table: Table, columns: Columns, first: Scaling, offset: float | None
) -> tuple[Table, list[Notice]]:
    """The table with each file's amounts normalised and logged as that file's options say."""
    joined = [(file, file.scaling) for file in columns.frame.joined if file.scaling]
    if not any(first) and not any(any(scaling) for _, scaling in joined):
        return table, []
    amounts = more_than_two_values(table)
    amounts[[*table.schema.levels, *table.schema.derived]] = False
    if table.schema.raw is not None:
        amounts &= ~table.schema.raw
    parts: dict[str | None, tuple[Bools, Scaling]] = {}
    for file, scaling in joined:
        own = amounts & [name in file.columns for name in table.schema.names]
        parts[file.name], amounts = (own, scaling), amounts & ~own
    notices, logged = [], np.zeros(table.n_features, bool)
    if plain := [name for name, (own, s) in parts.items() if own.any() and not any(s)]:
        message = (
            f"--log and --normalise apply to the first file, and not to {quoted(plain)}. To scale "
            "a joined file, give it as FILE:log or FILE:normalise=total."
        )
        notices += [Notice("not-scaled", message, severity="note")] * any(first)
    for name, (own, scaling) in {None: (amounts, first), **parts}.items():
        if scaling.normalised:
            table, empty = normalised(table, columns, own, name)
            notices += empty
        logged |= own & scaling.log
    return _with_logs(table, logged, offset) if first.log or logged.any() else table, notices


def kept_features(schema: Schema, keep: Sequence[str]) -> Ints:
    """The positions of these features. A column of --text or --expand stands for all of its own."""
    wanted = set(keep)
    found = [j for j, name in enumerate(schema.names) if {name, schema.source(j)} & wanted]
    if absent := wanted - {*schema.names, *(schema.source(j) for j in found)}:
        raise unknown("feature", min(absent), schema.names)
    return np.array(found, np.int64)


def _date_notices(schema: Schema, named: RoleColumns) -> Iterator[Notice]:
    for source in sorted({*named.expand} - {*schema.expanded}):
        parts = {schema.names[j]: f for j, f in schema.derived.items() if f.source == source}
        kinds = [made.kind for made in parts.values()]
        words = [kind + " time" * (kind == "elapsed") for kind in DATE_PARTS if kind in kinds]
        joined = " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
        message = f'took the {joined} of "{source}" as {"features" if words[1:] else "a feature"}.'
        if not parts:
            message = f'took no feature from "{source}", as no part of its dates both varies and '
            message += "is wanted."
        yield Notice("date-parts", message, tuple(parts), "note")


def _candidates(frame: Frame, role_columns: RoleColumns) -> Ints:
    taken = role_columns.not_plain
    return np.array([frame.positions[n] for n in sorted(frame.names) if n not in taken], int)


def _without_stray_words(columns: Columns, roles: RoleColumns) -> tuple[Columns, list[Notice]]:
    """A stop for all columns of numbers with words in them, which are blanks meanwhile."""
    frame, candidates = columns.frame, _candidates(columns.frame, roles)
    coded = {*roles.categorical, *frame.declared, *(frame.annotations - {*roles.keep, *roles.only})}
    candidates = candidates[[frame.names[j] not in coded for j in candidates.tolist()]]
    found = dict(columns.stray_words(candidates[columns.kinds(candidates) == Kind.NUMBER]))
    if not found:
        return columns, []
    names = [frame.names[j] for j in found]
    words = sorted({word for j, at in found.items() for word in frame.take_rows(at).text(j).words})
    cells = [
        str(columns.refuse_cell(j, at, "is not a number", "")).strip()
        for j, at in list(found.items())[:_MOST_STRAYS]
    ]
    rest = len(found) - len(cells)
    message = " Likewise ".join(cells) + f" So it is in {counted(rest, 'more column')}." * (
        rest > 0
    )
    remedies = [Remedy("such a cell is a slip, fix it in the file", ())]
    if len(words) <= _MOST_STRAYS and not any("," in word for word in words):
        remedies.append(Remedy("such a word means a blank", (f"--missing={','.join(words)}",)))
    remedies.append(Remedy("the numbers are codes too", for_each("--categorical", names)))
    blanked = replace(columns.reading, missing=(*columns.reading.missing, *words))
    return columns.reading_with(blanked), [stop("stray-words", message, names, *remedies)]


def _plain_features(columns: Columns, role_columns: RoleColumns) -> tuple[Table, list[Notice]]:
    frame, candidates = columns.frame, _candidates(columns.frame, role_columns)
    texts, unfit, coded = _sort_columns(columns, candidates, role_columns)
    gone = [frame.positions[name] for names in unfit.values() for name in names]
    chosen = candidates[~np.isin(candidates, gone)]
    notices = [about(code, _LEFT_OUT[code], names, "action") for code, names in unfit.items()]
    if coded:
        message = f"read the numbers in {quoted(coded)} as codes, and not as amounts."
        notices.append(action("numeric-codes", message, coded, "they are amounts"))
    if len(chosen) == 0 and not (role_columns.text or role_columns.expand):
        reason = notices[0].message if notices else "every column has another role. Add some."
        raise InputError(f"the table has no features: {reason}")
    places = {at: texts[j] for at, j in enumerate(chosen.tolist()) if j in texts}
    codes = {at: text.codes for at, text in places.items()}
    table = Table.of(
        feature_values(columns, chosen, codes, lambda _: "Fix the cell."),
        tuple(frame.names[j] for j in chosen.tolist()),
        {at: tuple(text.words) for at, text in places.items()},
    )
    refuse_infinite(columns, chosen, table)
    levels = {table.schema.names[at]: text.words for at, text in places.items()}
    notices += level_notices(levels) + _number_notices(columns, levels, role_columns, coded)
    return table, notices


def _sort_columns(
    columns: Columns, candidates: Ints, role_columns: RoleColumns
) -> tuple[dict[int, Text], dict[str, list[str]], list[str]]:
    """The categorical columns' levels; by reason, those that are no features; and coded ones."""
    frame, kinds = columns.frame, columns.kinds(candidates)
    insisted = {*role_columns.keep, *role_columns.categorical}
    kinds[np.isin(candidates, [frame.positions[name] for name in role_columns.categorical])] = (
        Kind.TEXT
    )
    declared = [frame.positions[name] for name in frame.declared if name in frame.positions]
    kinds[np.isin(candidates, declared) & (kinds == Kind.NUMBER)] = Kind.TEXT
    reasons = dict.fromkeys(candidates[kinds == Kind.DATE].tolist(), "date-column")
    if kept := [frame.names[j] for j in reasons if frame.names[j] in insisted]:
        raise InputError(
            f"--keep {quoted(kept)}: dates cannot be a feature. Pass --expand as well, for their "
            "hour, weekday, month and elapsed time, or --categorical for a level of each date."
        )
    insisted |= {*role_columns.only} - {frame.names[j] for j in reasons}
    numeric = candidates[kinds == Kind.NUMBER]
    if len(candidates) > 1:
        reasons |= dict.fromkeys(
            numeric[numeric_identifiers(frame, numeric)].tolist(), "identifier"
        )
    accept = columns.reading.accept
    coded = [
        j
        for j in numeric[numeric_codes(frame, numeric)].tolist()
        if j not in reasons and not frame.sparse and frame.names[j] not in frame.annotations
        if not is_accepted("numeric-codes", [frame.names[j]], accept)
    ]
    texts = {j: columns.levels(j) for j in (*candidates[kinds == Kind.TEXT].tolist(), *coded)}
    for j, text in texts.items():
        # Measurements such as `12.5 mg` all differ too, but must not pass for an identifier.
        if (is_free_text(text) or is_text_identifier(text)) and not _are_amounts(text.words):
            reasons[j] = "free-text" if is_free_text(text) else "identifier"
        if j not in reasons or frame.names[j] in insisted:
            remedy = "Leave it out with --drop, or merge its rare levels."
            within("levels", len(text.words), f'column "{frame.names[j]}"', remedy)
    annotations = (j for j in candidates.tolist() if frame.names[j] in frame.annotations)
    reasons |= dict.fromkeys(annotations, "sample-annotations")
    unfit = defaultdict(list)
    for name, reason in sorted((frame.names[j], reason) for j, reason in reasons.items()):
        if name not in insisted:
            unfit[reason].append(name)
    return texts, dict(unfit), [frame.names[j] for j in coded if j not in reasons]


def _are_amounts(words: Sequence[str]) -> bool:
    """Whether levels are numbers with a unit or a sign, such as `12.5 mg` and `<5`."""
    some = words[:: max(len(words) // 100, 1)]
    amounts = [w for w in some if _AMOUNT.fullmatch(w) and not CODE.fullmatch(w)]
    spaced = sum(bool(re.search("[ .,<>]", word)) for word in amounts)
    return len(amounts) > 0.8 * len(some) and spaced > 0


def level_notices(levels: Mapping[str, Sequence[str]], decisive: bool = False) -> list[Notice]:
    """What is odd about the levels of features or, if `decisive`, of classes or groups."""
    notices = []
    variants = {name: found for name, words in levels.items() if (found := case_variants(words))}
    if variants:
        example = quoted(next(iter(variants.values()))[0])
        message = (
            f"{quoted(variants)}: levels that differ only by case are kept apart, such as "
            f"{example}."
        )
        merge = Remedy("they mean the same", ("--ignore-case",))
        advice = " If they mean the same, pass --ignore-case."
        notices.append(
            stop("case-variants", message, variants, merge, unless="they differ")
            if decisive
            else Notice("case-variants", message + advice, tuple(variants), "note")
        )
    odd = {name: _like_missing(words) for name, words in levels.items()}
    if odd := {name: words for name, words in odd.items() if words}:
        spelt = sorted({word for words in odd.values() for word in words})
        message = (
            f"{quoted(spelt)} {'is' if len(spelt) == 1 else 'are each'} a level of its own "
            f"in {quoted(odd)}. If such a cell is missing, "
            f"pass {command_line(['--missing=' + ','.join(spelt)])}."
        )
        notices.append(Notice("missing-as-level", message, tuple(odd), "note"))
    return notices


def _like_missing(levels: Sequence[str]) -> list[str]:
    """The levels that are spelt like a missing value. Beside a plus, a minus is a result."""
    return [word for word in levels if is_missing(word) and not (word == "-" and "+" in levels)]


def _number_notices(
    columns: Columns, levels: Mapping[str, Sequence[str]], roles: RoleColumns, coded: list[str]
) -> list[Notice]:
    notices, marks = [], columns.marks_used
    meant = {*roles.categorical, *columns.frame.declared, *coded}
    # A few such levels are bands or doses, and serve well as categories.
    many = (
        name
        for name, words in levels.items()
        if len(words) > _MOST_BANDS or len(words) > 0.5 * len(columns.frame) > 3
    )
    if found := [name for name in many if name not in meant and _are_amounts(levels[name])]:
        example = next(word for word in levels[found[0]] if not marks_of(word))
        message = (
            f'{quoted(found)} can be read only as categories, since "{example}" is not a number. '
            "Their order and size would be lost."
        )
        remedies = (
            Remedy("they are amounts, move the unit to the header and take out other signs", ()),
            Remedy("they are categories", for_each("--categorical", found)),
            Remedy("they are not needed", for_each("--drop", found)),
        )
        notices.append(stop("numbers-as-text", message, found, *remedies))
    odd = marks["," if columns.decimal == "." else "."]
    if odd and (columns.decimal or marks[","]):
        message = "read {} with its own decimal mark, which is not that of the rest of the table."
        notices.append(about("mixed-decimals", message + " Check its values.", odd, "action"))
    return notices


def _with_logs(table: Table, logged: Bools, offset: float | None) -> Table:
    offsets = log_offsets(table, logged) if offset is None else np.full(len(logged), offset)
    schema = replace(table.schema, logged=logged, log_offsets=offsets)
    take_logs(table.values, schema)
    low, high = schema.as_logged(schema.low), schema.as_logged(schema.high)
    return Table(table.values, replace(schema, low=low, high=high))
