"""Record which file each feature came from, and read the tables of --feature-info."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewfold.data.feature_info import FeatureInfo, SourceFile
from fewfold.data.io.frame import ExpectedColumns, Frame, Scaling
from fewfold.data.io.sources import read_frame
from fewfold.data.notice import Notice
from fewfold.data.prices import Prices
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.files import about_file, further_reading, short_name
from fewfold.data.reading.levels import likeness
from fewfold.data.reading.naming import find_column
from fewfold.data.table import Schema
from fewfold.errors import InputError, quoted
from fewfold.options import Reading
from fewfold.options.files import INFO_COLUMNS, TableFile, each_table

_MOST_TYPICAL, _MOST_TRIED = 50, 50
_FILE_SPELLING = 3  # A feature's file comes after its three `_spellings`.
# For each fact, the usual names of its column, best first.
_HEADINGS = {
    "label": ("label", "(gene[ _.]?)?symbol", r"(\w+[ _.]?)?name|biochemical", "description|title"),
    "bundle": ("bundle",),
    "cost": ("cost", "price"),
}
# "Na" is sodium, so only these spellings mean that there is no label.
_NO_TEXT = ("", "NA", "#N/A", "NaN", "---")
_GAP = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def with_files(schema: Schema, frame: Frame, scaling: Scaling) -> Schema:
    """The schema with each feature's file, if there are several. `scaling` is the first file's."""
    sources = list(map(schema.source, range(len(schema.names)))) if frame.joined else []
    owners = [frame.file_of(name) for name in sources]
    used = [f for f in frame.joined if f.scaling or any(owner is f for owner in owners)]
    if not used:
        return schema
    file = tuple(owner.name if owner else frame.file for owner in owners)
    columns: dict[str, set[str]] = defaultdict(set)
    for name, source in zip(file, sources, strict=True):
        columns[name].add(source)
    facts = [(frame.file, len(frame if frame.unjoined is None else frame.unjoined), scaling)]
    facts += [(joined.name, joined.samples, joined.scaling or scaling) for joined in used]
    files = tuple(
        SourceFile(name, samples, _typical(name, columns[name], frame), *own)
        for name, samples, own in facts
    )
    return replace(schema, info=FeatureInfo(files, file))


def _typical(name: str, columns: set[str], frame: Frame) -> tuple[str, ...]:
    """Some columns that only this file has; none if it is mostly like another file."""
    own = sorted(n for n in columns - frame.copies if not n.startswith(f"{name}:"))
    return tuple(own[:: len(own) // _MOST_TYPICAL + 1]) if 2 * len(own) > len(columns) else ()


def with_feature_info(schema: Schema, reading: Reading) -> tuple[Schema, list[Notice]]:
    """The schema with the labels, bundles and costs of --feature-info."""
    if reading.feature_info is None:
        return schema, []
    spellings = [_spellings(schema, j) for j in range(len(schema.names))]
    # A row may name a whole file, which gives its bundle and cost to those features without any.
    files = [(file,) if file else () for file in schema.info.file or [None] * len(spellings)]
    known = {name for names in (*spellings, *files) for name in names}
    facts: dict[str, dict[str, Any]] = {fact: {} for fact in _HEADINGS}
    notices = []
    for table in each_table(reading.feature_info):
        file = TableFile.of(table).taking(INFO_COLUMNS, "--feature-info")
        name = short_name(file, further_reading(file, reading))
        with about_file(file, name):
            listed, read = _add_facts(facts, file, further_reading(file, reading), known)
        count = sum(not listed.isdisjoint(a + b) for a, b in zip(spellings, files, strict=True))
        message = f'"{name}" lists {count:,} of the {len(spellings):,} features, with {read}.'
        notices.append(Notice("feature-info", message, severity="note"))
    # A label says what a column is, so it does not pass to the column's words or levels.
    label = _by_feature(
        facts["label"], [s[:1] if j in schema.derived else s for j, s in enumerate(spellings)]
    )
    spellings = [(*names, *file) for names, file in zip(spellings, files, strict=True)]
    bundle, cost = _bundles(schema, facts, spellings), _by_feature(facts["cost"], spellings)
    info = replace(schema.info, label=label, bundle=bundle, cost=_shared_costs(bundle, cost))
    _check_sums(schema, info)
    return replace(schema, info=info), notices


def _bundles(
    schema: Schema, facts: dict[str, dict[str, Any]], spellings: list[tuple[str, ...]]
) -> tuple[str | None, ...]:
    """Each feature's bundle. Those that take the cost of their column or file pay it once."""
    # "Lipids" and "lipids" are one bundle, which must not be paid for twice.
    usual = {likeness(bundle): bundle for bundle in sorted(facts["bundle"].values())}
    given = {name: usual[likeness(bundle)] for name, bundle in facts["bundle"].items()}
    bundles = list(_by_feature(given, spellings) or [None] * len(spellings))
    for j, names in enumerate(spellings if facts["cost"] else ()):
        priced = next((at for at, name in enumerate(names) if name in facts["cost"]), 0)
        if bundles[j] is None and priced == _FILE_SPELLING:
            bundles[j] = names[priced]
        elif bundles[j] is None and priced and j in schema.derived:
            bundles[j] = schema.source(j)
    return tuple(bundles) if any(bundles) else ()


def _check_sums(schema: Schema, info: FeatureInfo) -> None:
    """Refuse separate costs for features that cannot be measured without each other."""
    if (prices := Prices.of(info)) is None:
        return
    for scaling in schema.normalisations:
        bundles = np.unique(prices.bundle[scaling.scaled])
        if len(bundles) > 1 and (prices.costs[bundles] > 0).any():
            raise InputError(
                "--normalise divides each count by the sum of all, so a panel with one of them "
                "has to measure them all. In --feature-info, give them one bundle and its cost."
            )


def _spellings(schema: Schema, feature: int) -> tuple[str, ...]:
    """The names under which a feature may be listed: its own, its column's, or without FILE:"""
    source = schema.source(feature)
    file = schema.info.file[feature] if schema.info.file else None
    return schema.names[feature], source, source.removeprefix(f"{file}:") if file else source


def _by_feature(values: Mapping[str, Any], spellings: list[tuple[str, ...]]) -> tuple[Any, ...]:
    if not values:
        return ()
    return tuple(next((values[n] for n in names if n in values), None) for names in spellings)


def _shared_costs(
    bundles: tuple[str | None, ...], costs: tuple[float | None, ...]
) -> tuple[float | None, ...]:
    """The costs, with a bundle's given to each of its members."""
    if not (bundles and costs):
        return costs
    cost_of: dict[str | None, float] = {}
    for bundle, cost in zip(bundles, costs, strict=True):
        if bundle and cost is not None and cost_of.setdefault(bundle, cost) != cost:
            raise InputError(
                f'--feature-info gives the bundle "{bundle}" the costs {cost_of[bundle]:g} and '
                f"{cost:g}. A bundle is paid for once, so give its features one cost."
            )
    return tuple(cost_of.get(bundle, cost) for bundle, cost in zip(bundles, costs, strict=True))


def _add_facts(
    facts: dict[str, dict[str, Any]], file: TableFile, reading: Reading, known: set[str]
) -> tuple[set[str], str]:
    """Add one table's facts. Returns the features that it lists, and which columns were read."""
    frame = _read(file, reading)
    key, columns = _key(frame, file, known), Columns(frame, reading)
    names = frame.text(frame.positions[key]).cells.tolist()
    headings = _headings(columns, file, key)
    for fact, heading in headings.items():
        at = frame.positions[heading]
        values = _costs(columns, at) if fact == "cost" else _texts(columns, at)
        for name, value in zip(names, values, strict=True):
            if name not in known or value is None or (fact, value) == ("label", name):
                continue
            if (earlier := facts[fact].setdefault(name, value)) != value:
                raise InputError(
                    f'"{name}" has the {fact} "{value}", and also "{earlier}". Keep one row for '
                    "each feature. Where two files have a feature of that name, write FILE:NAME."
                )
    return set(names), " and ".join(f'{fact}s from "{name}"' for fact, name in headings.items())


def _read(file: TableFile, reading: Reading) -> Frame:
    source = file.source
    if isinstance(source, Mapping) and all(isinstance(label, str) for label in source.values()):
        source = pd.Series(source)
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name if source.name in _HEADINGS else "label")
    usual = {spelt for name in INFO_COLUMNS for spelt in (name, name.title(), name.upper())}
    given = {file.options[name] for name in INFO_COLUMNS if name in file.options}
    expected = frozenset(given or usual)
    return read_frame(source, reading, ExpectedColumns(expected, expected, for_labels=True))


def _key(frame: Frame, file: TableFile, known: set[str]) -> str:
    """The column that names the features: the one with most of their names."""
    tried = list(dict.fromkeys(filter(None, (*frame.names[:_MOST_TRIED], frame.id_name))))
    if "feature" in file.options:
        tried = [find_column(frame, file.options["feature"])]
    found = {n: len(known.intersection(frame.text(frame.positions[n]).words)) for n in tried}
    key = max(tried, key=lambda n: (bool(found[n]) and n.casefold() == "feature", found[n]))
    if not found[key]:
        raise InputError(
            f"no column holds the names of the features, such as {quoted(sorted(known), 3)}. "
            "Spell them as the table does or, in a workbook, pick another --sheet."
        )
    return key


def _headings(columns: Columns, file: TableFile, key: str) -> dict[str, str]:
    """The column of each fact that the table gives."""
    frame = columns.frame
    found = {f: find_column(frame, file.options[f]) for f in _HEADINGS if f in file.options}
    for fact in ("cost", "bundle", "label"):
        free = [name for name in frame.names if name not in (key, *found.values())]
        usual = (n for heading in _HEADINGS[fact] for n in free if re.fullmatch(heading, n, re.I))
        if name := found.get(fact) or next(usual, None):
            found[fact] = name
    if found:
        return {fact: found[fact] for fact in _HEADINGS if fact in found}
    kinds = columns.kinds(np.array([frame.positions[name] for name in free], np.int64))
    if len(texts := [n for n, kind in zip(free, kinds, strict=True) if kind == Kind.TEXT]) != 1:
        raise InputError(
            f'there is no column "label", "bundle" or "cost" among {quoted(frame.names, 10)}. '
            "Name one after the file, as in FILE:label=COL."
        )
    return {"label": texts[0]}


def _texts(columns: Columns, column: int) -> list[str | None]:
    """Each row's text on one line, or None."""
    blank = {*_NO_TEXT, *columns.reading.missing}
    return [None if c in blank else _GAP.sub(" ", c) for c in columns.frame.text(column).cells]


def _costs(columns: Columns, column: int) -> list[float | None]:
    remedy = "Give each cost as a number of 0 or more, or leave the cell empty."
    costs = columns.numbers(np.array([column]), lambda _: remedy)[:, 0]
    if (wrong := (costs < 0) | np.isinf(costs)).any():
        raise columns.refuse_cell(column, wrong, "is no cost", remedy)
    return [None if np.isnan(cost) else cost for cost in costs.tolist()]
