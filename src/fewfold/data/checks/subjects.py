"""Columns, and parts of ids, that may name the subject that several rows came from."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.checks.batch import association
from fewfold.data.checks.crossing import Crossing, codes_of
from fewfold.data.checks.neighbours import comparable, distances
from fewfold.data.checks.profile import Profile, chance_of_equal
from fewfold.data.decisions import stop
from fewfold.data.io.frame import Text
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.groups import id_parts, parts_of
from fewfold.data.reading.identifiers import FEWEST_SUBJECTS, ID_NAME, is_free_text, subject_name
from fewfold.data.task import Task
from fewfold.errors import counted, quoted

_FEWEST_UNNAMED, _MOST_SUBTYPES = 8, 15
_MOST_SUSPECTS, _MOST_PARTS, _MOST_ROWS = 20, 6, 400
# More rows than this for each value make a category, such as a town, that new rows will share.
_MOST_ROWS_EACH = 25
# Shares of the target's variation: that subjects explain, and that a subject's name needs.
_NEARLY_SHARED, _ALIKE = 0.8, 0.1
# The share of rows, beyond chance, whose nearest neighbour has the same value.
_CLUSTERED = 0.25
_LEVEL = 1e-4
_SAME_TARGET = "rows with the same value have the same target"
_SAME_FEATURES = "rows with the same value are much alike in their features"


class _Candidate(NamedTuple):
    """A column, or a part of an id, that may name subjects.

    `group` is what --group would take. A blank has the code -1.
    """

    column: str
    group: str
    codes: Ints
    feature: bool = False
    categorical: bool = True
    example: str = ""


def subject_notices(
    task: Task, profile: Profile, labels: Mapping[str, Text], plain: Mapping[str, Text]
) -> list[Notice]:
    """Stops for the columns that seem to name subjects, in a table without groups.

    labels: columns that are no features. Leaving a subject's id out does not stop the leak.
    plain: those that surely name subjects, but could not be made the groups unasked.
    """
    if task.groups is not None:
        return []
    found = [
        (_Candidate(name, name, text.codes), "seems to name subjects")
        for name, text in plain.items()
    ]
    others = {name: text for name, text in labels.items() if name not in plain}
    candidates = [
        *_features(task, profile),
        *(_Candidate(n, n, t.codes) for n, t in others.items()),
    ]
    for candidate in sorted(candidates, key=lambda one: one.column):
        if candidate.column not in plain and (why := _evidence(task, profile, candidate)):
            found.append((candidate, why))
    if not found:
        found = _best_part(
            task, profile, [part for part in _hidden(others) if _could_be(task, part)]
        )
    return [_stop(task, candidate, evidence) for candidate, evidence in found]


def _best_part(
    task: Task, profile: Profile, parts: list[_Candidate]
) -> list[tuple[_Candidate, str]]:
    """The part of an id that best groups similar rows, with its evidence; or none.

    Another part may be a visit or a dose, which the target follows. So the features decide.
    """
    if len(comparable(profile)) == 0:
        return [(part, _SAME_TARGET) for part in parts if _settles_target(task, part)][:1]
    best = None
    # A coarser part takes over only if it groups alike rows that the finer one keeps apart.
    for part in sorted(parts, key=lambda part: -len(_known(part)[2])):
        if _clustering(task, profile, part, best) >= _CLUSTERED:
            best = part
    return [(best, _SAME_FEATURES)] if best else []


def _stop(task: Task, candidate: _Candidate, evidence: str) -> Notice:
    name, known = candidate.column, candidate.codes[candidate.codes >= 0]
    what = f'"{name}"' if candidate.group == name else f'a part of "{name}" ({candidate.example})'
    message = (
        f"{what} has {counted(len(np.unique(known)), 'value')} in {len(known):,} rows, and "
        f"{evidence}. A model can recognise a subject whose rows are used both to train and to "
        "test, which makes the estimate too good."
    )
    kept = name in task.kept_names
    remedies = [
        Remedy(
            f"it names subjects, and the model is for new ones{', remove its --keep' * kept}",
            ("--group", candidate.group),
        )
    ]
    if candidate.feature and not subject_name(name) and len(np.unique(known)) <= _MOST_SUBTYPES:
        remedies.append(Remedy("it names subtypes or grades of the target", ("--drop", name)))
    unless = "its rows are unrelated, or the model is for more rows of these same subjects"
    if _spans_sites(task, candidate):  # --group would be refused.
        when = "a subject has rows at several sites, keep only those of one of its sites"
        remedies[0], unless = Remedy(when, ()), f"each site numbers its own subjects, {unless}"
    return stop("subject-id", message, [name], *remedies, unless=unless)


def _spans_sites(task: Task, candidate: _Candidate) -> bool:
    if task.target.sites is None:
        return False
    rows, codes, sizes = _known(candidate)
    return len(np.unique(np.column_stack([codes, task.target.sites[rows]]), axis=0)) > len(sizes)


def _whole_columns(task: Task, profile: Profile) -> Bools:
    """The features of whole numbers or levels, less any that were made from another column."""
    return profile.whole & ~np.isin(profile.features, list(task.table.schema.derived))


def _features(task: Task, profile: Profile) -> Iterator[_Candidate]:
    names = task.table.schema.names
    possible = np.flatnonzero(_whole_columns(task, profile) & (profile.distinct >= FEWEST_SUBJECTS))
    agreeing = possible[profile.agreement[possible] >= _NEARLY_SHARED].tolist()
    called = [at for at in possible.tolist() if subject_name(names[profile.features[at]])]
    # With a numeric target, rows of a subject are alike without being equal.
    small = profile.categorical & (_MOST_ROWS_EACH * profile.distinct >= profile.known)
    categories = np.intersect1d(possible, np.flatnonzero(small)).tolist()
    lists = (agreeing, called, categories * task.target.regression)
    for at in sorted({at for found in lists for at in found[:_MOST_SUSPECTS]}):
        values = task.table.dense(features=profile.features[at : at + 1])[:, 0]
        name, codes = names[profile.features[at]], np.where(np.isnan(values), -1, codes_of(values))
        yield _Candidate(name, name, codes, True, bool(profile.categorical[at]))


def _hidden(labels: Mapping[str, Text]) -> Iterator[_Candidate]:
    """Each part, and each run of leading parts, of ids such as 001_26_A."""
    for name, ids in labels.items():
        if 2 * len(ids.words) < (ids.codes >= 0).sum() or not ids.words or is_free_text(ids):
            continue
        cut = [parts_of(word) for word in ids.words]
        counts = np.bincount([len(parts) for parts in cut])
        count = int(counts.argmax())
        spans = [(1, last) for last in range(1, min(count, _MOST_PARTS))]
        # In ids of several shapes, a later part means one thing here and another there.
        if counts[count] >= 0.9 * len(cut):
            spans += [(at, at) for at in range(2, min(count, _MOST_PARTS) + 1)]
        for first, last in spans:
            parts = id_parts(cut, first, last)
            codes = np.append(codes_of(np.array(parts)), -1)[ids.codes]
            group = f"{name}:{first}" + f"-{last}" * (last > first)
            yield _Candidate(name, group, codes, example=f'"{parts[0]}" in "{ids.words[0]}"')


def _known(candidate: _Candidate) -> tuple[Ints, Ints, Ints]:
    """The rows that have a value, their codes from 0, and the number of rows of each."""
    rows = np.flatnonzero(candidate.codes >= 0)
    codes = codes_of(candidate.codes[rows])
    return rows, codes, np.bincount(codes)


def _could_be(task: Task, candidate: _Candidate, fewest: int | None = None) -> bool:
    """Whether it has enough values, and enough repeats, to name subjects rather than classes."""
    rows, _, sizes = _known(candidate)
    fewest = fewest or max(_FEWEST_UNNAMED, 2 * task.target.n_classes + 1)
    return bool(fewest <= len(sizes) <= 0.8 * len(rows) and 3 * sizes.max() <= len(rows))


def _few_rows_each(candidate: _Candidate) -> bool:
    rows, _, sizes = _known(candidate)
    return bool(sizes @ sizes <= _MOST_ROWS_EACH * len(rows))


def _evidence(task: Task, profile: Profile, candidate: _Candidate) -> str | None:
    """What suggests that a column names subjects, if anything does."""
    called = subject_name(candidate.column) is not None
    # Dropping is the cure for a few subtypes of the target.
    fewest = FEWEST_SUBJECTS if called else None if candidate.feature else _MOST_SUBTYPES + 1
    if not _could_be(task, candidate, fewest):
        return None
    if _settles_target(task, candidate):
        return _SAME_TARGET
    if not (called or (candidate.categorical and _few_rows_each(candidate))):
        return None
    rows, codes, _ = _known(candidate)
    target = task.target.take(rows)
    share, p_value = association(codes, target.y, not target.regression, target.units)
    if p_value < _LEVEL and share >= (_ALIKE if called else _NEARLY_SHARED):
        return "rows with the same value have much the same target"
    if (called or not candidate.feature) and _clustering(task, profile, candidate) >= _CLUSTERED:
        return _SAME_FEATURES
    return None


def _settles_target(task: Task, candidate: _Candidate) -> bool:
    rows, codes, _ = _known(candidate)
    labels = codes_of(task.target.y[rows])
    crossing = Crossing.of(codes, labels)
    count, repeats = len(crossing.sizes), len(codes) - len(crossing.sizes)
    surprise = -repeats * math.log(chance_of_equal(labels))
    slips = 20 * crossing.errors * len(codes) > crossing.blind_errors * repeats
    if slips or surprise < math.log(task.table.n_features) + 9:
        return False
    # A number that merely rises with the target is a measurement, unless its rows lie together.
    steps = np.sign(np.diff(crossing.guesses))
    turns = min((steps > 0).sum(), (steps < 0).sum())
    together = np.count_nonzero(np.diff(codes)) < count and not task.target.regression
    labels_only = candidate.categorical or subject_name(candidate.column)
    return bool(labels_only or together or 10 * turns >= max(count, 20))


def _clustering(
    task: Task, profile: Profile, candidate: _Candidate, finer: _Candidate | None = None
) -> float:
    """How often, beyond chance, a row's nearest neighbour in its class has its value; or 0.

    Rows that share the value of `finer` are not counted as neighbours.
    """
    from scipy.special import pdtrc

    rows, codes, _ = _known(candidate)
    features = comparable(profile)
    if len(features) == 0 or not (subject_name(candidate.column) or _few_rows_each(candidate)):
        return 0.0
    # Whole subjects are drawn, so that a row's fellows are there to be found.
    places = np.random.default_rng(0).permutation(codes.max() + 1)[codes]
    drawn = np.argsort(places, kind="stable")[:_MOST_ROWS]
    rows, codes = rows[drawn], codes[drawn]
    classes = task.target.y[rows] * (not task.target.regression)
    rivals = (classes[:, None] == classes) & ~np.eye(len(rows), dtype=bool)
    if finer is not None:
        rivals &= finer.codes[rows, None] != finer.codes[rows]
    fellows = rivals & (codes[:, None] == codes)
    apart = distances(
        task.table.dense(rows, profile.features[features]), profile.quantiles[features]
    )
    nearest = np.where(rivals, apart, np.inf).argmin(axis=1)
    found, possible = fellows[np.arange(len(rows)), nearest].sum(), fellows.any(axis=1).sum()
    expected = (fellows.sum(axis=1) / np.maximum(rivals.sum(axis=1), 1)).sum()
    # Two rows are often each other's neighbour, and then count as one piece of evidence.
    unlikely = found > 2 and pdtrc(found / 2 - 1, expected / 2) < _LEVEL
    return float((found - expected) / (possible - expected)) if unlikely else 0.0


def identifier_notices(task: Task, profile: Profile) -> list[Notice]:
    """Features that may be identifiers, but not surely enough to be left out unasked.

    One that does not follow the target does no harm.
    """
    table, rows = task.table, len(profile.rows)
    varied = _whole_columns(task, profile) & (profile.distinct >= max(0.9 * rows, 20))
    # Where many features are such, they are counts or ranks.
    candidates = np.flatnonzero(varied & ~profile.categorical & (varied.sum() <= 5))
    serial = [at for at in candidates if _is_serial(task, profile.features[at : at + 1])]
    # About p < 0.001 for the share of its variance that the target explains.
    needed = (8 + 3 * max(task.target.n_classes - 1, 1)) / task.target.take(profile.rows).n_units
    found = [
        table.schema.names[profile.features[at]] for at in serial if profile.explained[at] > needed
    ]
    return [
        stop(
            "identifier",
            f"{quoted([name])} may only number the rows, yet it follows the target. Where rows "
            "were numbered class by class, such a column predicts well and means nothing.",
            [name],
            Remedy("it numbers the rows", ("--drop", name)),
            unless="it is a measurement",
        )
        for name in found
    ]


def _is_serial(task: Task, feature: Ints) -> bool:
    schema, j = task.table.schema, feature[0]
    values: Floats = task.table.dense(features=feature)[:, 0]
    packed = schema.high[j] - schema.low[j] < 1.1 * len(values)
    called = ID_NAME.search(schema.names[j])
    long_and_nameless = schema.conventions.no_header and schema.low[j] >= 50_000
    return bool(called or packed or (np.diff(values) > 0).all() or long_and_nameless)
