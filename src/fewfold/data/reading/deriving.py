"""Make features of the words of a text, the levels of a category and the parts of a date."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from fewfold.arrays import Ints
from fewfold.data.io.limits import within
from fewfold.data.reading.choosing import made_features
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.date_parts import date_parts, holds_dates
from fewfold.data.reading.naming import RoleColumns
from fewfold.data.reading.values import MOST_CELLS_MADE_DENSE
from fewfold.data.reading.words import folded, lowered, tokeniser, usual_spellings
from fewfold.data.table import Derived, Matrix, Table, as_matrix
from fewfold.data.vocabulary import FEWEST_ROWS
from fewfold.errors import InputError, command_line


def _vectoriser(folds: bool = True, **settings: Any) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer  # It is slow to import.

    return CountVectorizer(
        preprocessor=folded if folds else lowered,
        tokenizer=tokeniser(symbols=folds),
        token_pattern=None,
        ngram_range=(1, 2),
        binary=True,
        **settings,
    )


def sentences(columns: Columns, column: int) -> list[str]:
    """Each row's text, which is empty where it is missing."""
    cells = columns.frame.text(column).cells
    return ["" if cell in columns.reading.missing else cell for cell in cells]


def word_values(texts: Sequence[str], words: Sequence[Derived]) -> csr_array:
    """(texts, words): 1 where the text holds that word or pair."""
    folds = words[0].folded
    vocabulary = [folded(word.value) if folds else word.value for word in words]
    return csr_array(_vectoriser(folds, vocabulary=vocabulary).transform(texts), dtype=float)


def level_values(codes: Ints, levels: Sequence[str], wanted: Sequence[str]) -> csr_array:
    """(rows, wanted): 1 where the row has that level. A blank has the code -1, and is ""."""
    code_of = {level: k for k, level in enumerate((*levels, ""))}
    rows = np.flatnonzero(codes >= -1)
    cells = (np.ones(len(rows)), (rows, codes[rows] % (len(levels) + 1)))
    every = csr_array(cells, shape=(len(codes), len(levels) + 1))
    return every[:, [code_of[level] for level in wanted]]


def by_source(derived: Mapping[int, Derived]) -> dict[tuple[str, str], dict[int, str]]:
    """For each source column and kind, the word or level at each position."""
    found: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for at, feature in derived.items():
        found[feature.source, feature.kind][at] = feature.value
    return found


def side_by_side(parts: Sequence[Matrix], order: Ints) -> Matrix:
    """The parts' columns in this order, as a sparse matrix if it is large and any part is one."""
    if len(dense := [part for part in parts if isinstance(part, np.ndarray)]) == len(parts):
        return np.hstack(dense).take(order, axis=1)
    joined = hstack([csr_array(part) for part in parts], format="csr")[:, order]
    large = joined.shape[0] * joined.shape[1] > MOST_CELLS_MADE_DENSE
    return as_matrix(joined if large else joined.toarray())


def with_derived(table: Table, columns: Columns, named: RoleColumns) -> Table:
    """The table with the features of --text and --expand, all sorted by name."""
    frame, plain = columns.frame, table.schema
    parts, derived, expanded = [table.values], list[Derived](), {}
    count, categories = len(plain.names), dict(plain.levels)
    for name in sorted(named.text):
        values, words = _vocabulary(sentences(columns, frame.positions[name]), name)
        parts.append(values)
        derived += [Derived(name, "word", word, folded=True) for word in words]
    for name in sorted(named.expand):
        if name not in named.categorical and holds_dates(columns, name):
            for part in date_parts(columns, name):
                categories |= {count + len(derived): part.levels} if part.levels else {}
                parts.append(part.values[:, None])
                derived.append(part.derived)
            continue
        if name == named.time:
            raise InputError(
                f'"{name}" is given to both --expand and --time, as only a column of dates may be. '
                "Write them like 2024-03-31, or choose one role for it."
            )
        codes, levels = columns.levels(frame.positions[name])
        remedy = "Leave out --expand, or merge its rare levels."
        within("levels", len(levels), f'column "{name}"', remedy)
        wanted = levels + [""] * bool((codes < 0).any())
        parts.append(level_values(codes, levels, wanted))
        derived += [Derived(name, "level", level) for level in wanted]
        expanded[name] = tuple(levels)
    own = dict(zip(_names(derived, frame.names), derived, strict=True))
    names, drop = [*plain.names, *own], _left_out(own, named, frame.positions)
    order = sorted((j for j, name in enumerate(names) if name not in drop), key=names.__getitem__)
    if not order:
        reason = "--drop names the last of them" if derived else "its dates never vary"
        raise InputError(f"the table has no features: {reason}.")
    levels_at = {at: categories[j] for at, j in enumerate(order) if j in categories}
    values = side_by_side(parts, np.array(order))
    wider = Table.of(values, tuple(names[j] for j in order), levels_at)
    made = {at: derived[j - count] for at, j in enumerate(order) if j >= count}
    return Table(wider.values, replace(wider.schema, derived=made, expanded=expanded))


def _left_out(own: Mapping[str, Derived], named: RoleColumns, columns: Collection[str]) -> set[str]:
    """The features that --drop names, and the rest of a column from which --only picks some."""
    drop, only = (
        made_features(role, [text for text in getattr(named, role) if text not in columns], [*own])
        for role in ("drop", "only")
    )
    picked = {own[name].source for name in only}
    drop |= {name for name, feature in own.items() if feature.source in picked} - only
    return drop - set(named.keep)


def _vocabulary(texts: list[str], name: str) -> tuple[csr_array, list[str]]:
    """Every word that some training set could know. Each has its own `outside_vocabulary`."""
    vectoriser = _vectoriser(min_df=FEWEST_ROWS)
    try:
        values = vectoriser.fit_transform(texts)
    except ValueError:
        raise InputError(
            f"--text {command_line([name])}: no word occurs in more than one row. Name a column "
            "of sentences."
        ) from None
    usual = {} if all(map(str.isascii, texts)) else usual_spellings(texts)
    phrases = (phrase.split(" ") for phrase in vectoriser.get_feature_names_out())
    return csr_array(values, dtype=float), [" ".join(usual.get(w, w) for w in p) for p in phrases]


def _names(derived: Sequence[Derived], columns: Sequence[str]) -> Iterator[str]:
    """`text:my card`, `site=Kiel` or `date:month`. A name that is taken gets an underscore."""
    taken = set(columns)
    for feature in derived:
        mark = "=" if feature.kind == "level" else ":"
        own = feature.kind if feature.of_date else feature.value or "(blank)"
        name = f"{feature.source}{mark}{own}"
        while name in taken:
            name += "_"
        taken.add(name)
        yield name
