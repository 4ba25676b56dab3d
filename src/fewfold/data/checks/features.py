"""Features that carry nothing, repeat others, or would serve better in another form."""

import re

import numpy as np

from fewfold.arrays import Array, Floats
from fewfold.data.checks.fingerprints import first_alike
from fewfold.data.checks.profile import Profile
from fewfold.data.notice import Notice, about
from fewfold.data.preprocessing.fitting import FEWEST_BLANKS, MOST_INDICATORS, is_constant
from fewfold.data.table import Table
from fewfold.errors import counted, quoted

_CODE_NAME = re.compile(
    r"(?i)(^|[ _.-])(type|category|cat|region|site|cent(er|re)|race|ethnicity|country|"
    r"occupation|marital|colou?r)$"
)


def feature_notices(table: Table, profile: Profile, hashes: Array) -> list[Notice]:
    return [*_idle(table, hashes), *_skewed(table, profile), *_codes(table, profile)]


def _idle(table: Table, hashes: Array) -> list[Notice]:
    schema, notices = table.schema, []
    constant = is_constant(schema.low, schema.high)
    if constant.any():  # A number that is one value or blank still tells the two apart.
        blanks = table.missing_counts()
        constant &= (blanks < FEWEST_BLANKS) | (blanks == table.n_rows)
    for j, levels in schema.levels.items():
        if len(levels) == 1:  # In a categorical feature, missing is a second level.
            constant[j] = not np.isnan(table.dense(features=np.array([j]))).any()
    if constant.any():
        names = tuple(schema.names[j] for j in np.flatnonzero(constant).tolist())
        count = counted(len(names), "feature never varies", "features never vary")
        message = f"{count}, and so cannot help: {quoted(names)}."
        notices.append(Notice("constant-features", message, names, "note"))
    first = first_alike(hashes)
    copies = np.flatnonzero((first != np.arange(len(first))) & ~constant)
    if len(copies):
        pairs = (f'"{schema.names[j]}" = "{schema.names[first[j]]}"' for j in copies[:3])
        message = (
            f"{counted(len(copies), 'feature repeats', 'features repeat')} another exactly: "
            f"{', '.join(pairs)}{' and others' * (len(copies) > 3)}. Which of such a pair is "
            "chosen means nothing."
        )
        names = tuple(schema.names[j] for j in np.union1d(copies, first[copies]).tolist())
        notices.append(Notice("duplicate-features", message, names, "note"))
    return notices


def _skewed(table: Table, profile: Profile) -> list[Notice]:
    """Advise --log, but only where most features would gain, since it applies to all."""
    if table.schema.logged.any():
        return []
    points = profile.quantiles[:, ::2]
    positive = profile.measured & (table.schema.low[profile.features] >= 0)
    at = np.flatnonzero(positive & (np.diff(points) > 0).all(axis=1))
    offsets = np.where(points[at, :1] > 0, 0.0, points[at, 1:2] / 10)
    before, after = _log_tail_ratio(points[at]), _log_tail_ratio(np.log(points[at] + offsets))
    skewed = profile.features[at[(before > np.log(1.8)) & (np.abs(after) < 0.7 * before)]]
    if len(skewed) < max(profile.measured.sum() / 2, min(3, table.n_features)):
        return []
    message = (
        f"{len(skewed):,} of {counted(int(profile.measured.sum()), 'measured feature')} are "
        "positive with a long upper tail, as raw intensities and counts are. Try --log."
    )
    return [Notice("skewed-features", message, severity="note")]


def _log_tail_ratio(points: Floats) -> Floats:
    """The skew of each column: the logarithm of its upper tail's length over its lower's."""
    lengths = np.log(np.maximum(np.diff(points), 1e-300))
    return lengths[:, 1] - lengths[:, 0]


def _codes(table: Table, profile: Profile) -> list[Notice]:
    schema, notices = table.schema, []
    few = (profile.distinct > 2) & (profile.distinct <= np.minimum(50, profile.known // 3))
    possible = profile.features[profile.whole & ~profile.categorical & few].tolist()
    if coded := [schema.names[j] for j in possible if _CODE_NAME.search(schema.names[j])]:
        message = "{} may hold codes, but was read as amounts. If it does, pass --categorical."
        notices.append(about("numeric-codes", message, coded, "note"))
    if many := [
        schema.names[j] for j, words in schema.levels.items() if len(words) > MOST_INDICATORS
    ]:
        message = (
            f"there are over {MOST_INDICATORS} levels in {{}}. Logistic and ridge regression "
            "give a weight to each one that occurs twice. Other models know the rarer ones by the "
            "target's mean at each, where that predicts other rows."
        )
        notices.append(about("many-levels", message, many, "note"))
    return notices
