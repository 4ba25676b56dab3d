"""Whether new rows' columns hold what a model's training columns held."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.checks.new_dates import date_notices
from fewfold.data.checks.profile import profile_of
from fewfold.data.checks.ranges import range_notices
from fewfold.data.checks.summarising import amounts_of, beyond_chance, units_of
from fewfold.data.decisions import stop, with_accepted
from fewfold.data.notice import Notice, Remedy, about
from fewfold.data.summary import TextShares
from fewfold.data.table import Schema, Table
from fewfold.data.target import Target
from fewfold.data.task import Matching, Task, TextTally
from fewfold.errors import counted, quoted

# By so much of the rows must the share of new levels, or of blanks, exceed what training suggests.
# One level of four in another spelling spoils a study's score. Blanks are imputed, and spoil less.
_MUCH_UNSEEN, _MUCH_BLANK = 0.15, 0.5
_MOST_LIKELY = 50  # Few panels reach beyond so many of the features closest to the target.


def column_notices(table: Table, matching: Matching) -> list[Notice]:
    """All notices about the new rows' features, with any stops left open."""
    schema, filled = table.schema, matching.filled
    sources = dict.fromkeys(map(schema.source, range(table.n_features)))
    tallies = {name: matching.texts[name] for name in sources if name in matching.texts}
    if filled.any() and not filled.all():
        table, empty = Table(table.values[filled], schema), int((~filled).sum())
        tallies = {name: replace(t, blank=t.blank - empty) for name, t in tallies.items()}
    return [
        *_order_notices([name for name in sources if name in matching.by_order], schema),
        *respelling_notices({name: tally.respelt for name, tally in tallies.items()}),
        *_unseen_notices(tallies, table),
        *_blank_notices(tallies, table),
        *_blanked_notices(tallies, table),
        *date_notices(tallies, table),
        *range_notices(table),
    ]


def test_column_notices(test: Task, features: Ints) -> tuple[Notice, ...]:
    """The notices about these features of a test table, with accepted stops marked."""
    assert test.matching is not None
    notices = column_notices(test.table.take(features), test.matching) if len(features) else []
    return with_accepted(map(in_the_test_table, notices), test.matching.accept)


def in_the_test_table(notice: Notice) -> Notice:
    return replace(notice, message=f"in the test table, {notice.message}")


def likely_features(task: Task) -> Ints:
    """The features that a model is likely to use, as far as can be told before any fit."""
    if task.table.n_features <= _MOST_LIKELY:
        return np.arange(task.table.n_features)
    target = task.target
    plain = target if target.event is None else Target(target.amounts, 0, target.units)
    profile = profile_of(replace(task, target=plain))
    closest = profile.features[np.argsort(-profile.explained, kind="stable")[:_MOST_LIKELY]]
    return np.union1d(closest, task.keep)


def respelling_notices(respelt: Mapping[str, Mapping[str, str]]) -> Iterator[Notice]:
    def spelt(word: str) -> str:
        return f'"{word}"' if word else "a blank"

    def read_as(words: Mapping[str, str]) -> str:
        pairs = [f"{spelt(word)} as {spelt(level)}" for word, level in list(words.items())[:3]]
        return ", ".join(pairs) + f" and {len(words) - 3:,} more" * (len(words) > 3)

    if found := {name: read_as(words) for name, words in respelt.items() if words}:
        message = f"read {_in_columns(found)}, to match the study's table."
        yield Notice("matched-levels", message, tuple(found), "action")


def _in_columns(found: Mapping[str, str]) -> str:
    more = f"; and others in {counted(len(found) - 4, 'more column')}" * (len(found) > 4)
    return "; ".join(f'{found[name]} in "{name}"' for name in list(found)[:4]) + more


def _order_notices(names: list[str], schema: Schema) -> Iterator[Notice]:
    if not names:
        return
    finding = (
        f"{quoted(names)} shared a name with other columns, and could be matched only by order"
    )
    if schema.conventions.header is None:
        message = f"{finding}. The model does not hold its table's header, so check that order."
        yield Notice("matched-by-order", message, tuple(names))
        return
    yield stop(
        "matched-by-order",
        f"{finding}, but the header is not that of the study's table.",
        names,
        Remedy(
            "their order may differ, keep the study's header, or name each column as above",
            (),
        ),
        unless="those that share a name are in the study's order",
    )


def _shares(schema: Schema, name: str) -> TextShares | None:
    return schema.summary.texts[name] if schema.summary else None


def _too_many(count: int, share: float, excess: float, table: Table) -> bool:
    much = count >= min(share + excess, 1) * table.n_rows
    return much and beyond_chance(
        count, table.n_rows, share, units_of(table.schema), table.n_features
    )


def _unseen_notices(tallies: Mapping[str, TextTally], table: Table) -> Iterator[Notice]:
    schema, much, some = table.schema, dict[str, str](), dict[str, str]()
    levels = {schema.names[at]: words for at, words in schema.levels.items()} | {**schema.expanded}
    for name, tally in tallies.items():
        if tally.unseen:
            shares = _shares(schema, name)
            # Without a summary, as many rows are taken to be rare as there are levels.
            rare = shares.rare if shares else min(len(levels[name]) / units_of(schema), 0.5)
            found = much if _too_many(tally.unseen, rare, _MUCH_UNSEEN, table) else some
            found[name] = quoted(tally.strangers, 3)
    if much:
        first = next(iter(much))
        message = (
            f"the model never saw {_in_columns(much)}. That is {tallies[first].unseen:,} of "
            f'{counted(table.n_rows, "row")} in "{first}", whose levels were '
            f"{quoted(levels[first])}."
        )
        remedies = [
            Remedy("they are those levels in another spelling, write them as the study did", ())
        ]
        known = {level.casefold() for level in levels[first]}
        if not schema.summary and any(w.casefold() in known for w in tallies[first].strangers):
            remedies.append(Remedy("only their case differs", ("--ignore-case",)))
        unless = "they are new levels, to count as none of the known ones"
        yield stop("unseen-level", message, much, *remedies, unless=unless)
    if some:
        message = (
            f"the model never saw {_in_columns(some)}. Such a cell counts as none of the known "
            "levels. Check the spelling."
        )
        yield Notice("unseen-level", message, tuple(some), "action")


def _blank_notices(tallies: Mapping[str, TextTally], table: Table) -> Iterator[Notice]:
    schema, counts = table.schema, table.missing_counts()
    usual = schema.summary.blank if schema.summary else np.full(len(counts), np.nan)
    gapped = np.flatnonzero(amounts_of(schema) & (counts > 0) & ~np.isnan(schema.low))
    blanks = {schema.names[j]: (int(counts[j]), float(usual[j])) for j in gapped}
    for name, tally in tallies.items():
        shares = _shares(schema, name)
        blanks[name] = tally.blank, shares.blank + shares.like_blank if shares else np.nan
    much = {
        name: (count, share)
        for name, (count, share) in blanks.items()
        if (
            _too_many(count, 1 / 3, 1, table)
            if np.isnan(share)
            else _too_many(count, share, _MUCH_BLANK, table)
        )
    }
    if much:
        first, (count, share) = next(iter(much.items()))
        message = (
            f'the new rows leave {quoted(much)} mostly blank: "{first}" is so in {count:,} of '
            f"{counted(table.n_rows, 'row')}"
            + ("." if np.isnan(share) else f", against {share:.0%} of the training rows.")
        )
        remedy = Remedy("the values were lost on the way, put them back", ())
        unless = "they are unknown, and the model is to do without them"
        yield stop("empty-feature", message, much, remedy, unless=unless)
    if empty := [n for n, (count, _) in blanks.items() if count == table.n_rows and n not in much]:
        message = "{} is blank in every new row, so the model has to do without."
        yield about("empty-feature", message, empty, "note")


def _blanked_notices(tallies: Mapping[str, TextTally], table: Table) -> Iterator[Notice]:
    """A stop if a level such as "None" seems to have been read as blank in the new rows.

    Where training had true blanks beside a level such as "None", nothing tells them apart.
    """
    names = [
        name
        for name, tally in tallies.items()
        if (shares := _shares(table.schema, name)) and shares.like_blank and "" not in tally.respelt
        if not tally.like_blank
        and _too_many(tally.blank, shares.blank, shares.like_blank / 2, table)
    ]
    if names:
        message = (
            f'the study read a word such as "None" or "NA" as a level of {quoted(names)}. No new '
            "row has it, and too many are blank."
        )
        remedy = Remedy(
            "pandas made it blank, read the file with keep_default_na=False, or give its path", ()
        )
        yield stop("blanked-level", message, names, remedy, unless="those cells are truly missing")
