"""Claims that a feature, or at least one of a set, carries signal that no other feature holds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.notice import Notice, NoticeJson, about
from fewfold.data.preprocessing.fitting import Impute, most_columns, preprocess
from fewfold.data.table import blocks
from fewfold.data.task import Task
from fewfold.options.method import probability
from fewfold.resampling import derive_seed
from fewfold.selection.discovery.checks import Checks
from fewfold.selection.discovery.covariates import DEFAULT_FDR, Covariates
from fewfold.selection.discovery.design import Design
from fewfold.selection.discovery.extremes import winsorised
from fewfold.selection.discovery.sampler import FEWEST_SWEEPS, SLOTS, Draws, Regression, Sampler
from fewfold.selection.discovery.scope import Scope, row_notices, scope
from fewfold.selection.path import ranked

MOST_CELLS, _MOST_CELLS_AGAIN = 50_000_000, 3_000_000
# Narrow tables are cheap to sweep, so they get this many over the root of their width.
_SWEEPS = 12_000
# A set names features that can stand in for each other, so rarer or less correlated ones stay out.
_SELDOM, _LEAST_CORRELATION = 0.02, 0.5
_DISAGREEMENT = 0.25


class Claim(TypedDict):
    """At least one of `features` carries signal of its own, with this `probability`.

    features: likeliest first. `probabilities` has each one's own.
    """

    features: list[str]
    probability: float
    probabilities: list[float]


class Claims(Scope):
    """The claims that a table supports.

    claims: by their likeliest feature. Each has at least 1 - fdr, and no two share a feature.
    candidates: how many features could have been claimed.
    draws: how many subsets the probabilities are shares of.
    """

    claims: list[Claim]
    candidates: int
    draws: int
    warnings: list[NoticeJson]


class Inclusion(NamedTuple):
    """The claims, each feature's probability (NaN for a covariate), and the features by rank."""

    claims: Claims
    probabilities: Floats
    ranking: Ints


def find_claims(
    task: Task,
    covariates: Covariates,
    fdr: float = DEFAULT_FDR,
    seed: int = 0,
    impute: Impute = "median",
) -> Claims:
    """The claims that all rows support, given the covariates; or the `reason` for making none."""
    return inclusion(task, covariates, fdr, seed, impute).claims


def inclusion(
    task: Task, covariates: Covariates, fdr: float, seed: int, impute: Impute = "median"
) -> Inclusion:
    """`find_claims`, with what it found for every feature."""
    table, count, fdr = task.table, task.table.n_features, probability("fdr", fdr)
    design = Design.of(task.target, covariates.columns(task))
    common = scope(task, covariates, design, fdr, _refusal(task, design))
    found: Claims = {**common, "claims": [], "candidates": 0, "draws": 0, "warnings": []}
    if common["reason"]:
        return Inclusion(found, np.full(count, np.nan), np.arange(count))
    encoder = preprocess(table, design.rows, impute=impute, mark_blanks=True)
    data = encoder.encoded(encoder.transform(table.values, task.rows), task.target)
    regression = Regression.of(data, design, covariates.others(task))
    draws = _sample(regression, count, derive_seed(seed, "posterior"))
    probabilities = draws.by_chain(count).mean(axis=0)
    ranking = ranked(draws.merit(count), task.keep).ranking
    checks = Checks(design, regression, draws, _leading_columns(draws, count))
    sets = checks.confirmed(list(_sets(checks, probabilities, 1 - fdr)), fdr)
    places = np.argsort(ranking)
    names = np.array(table.schema.names, object)
    claims = [
        Claim(
            features=names[members].tolist(),
            probability=float(draws.holding(members).mean()),
            probabilities=probabilities[members].tolist(),
        )
        for members in sorted(sets, key=lambda members: places[members].min())
    ]
    likely = np.flatnonzero(probabilities >= 1 - fdr)
    frail = names[np.setdiff1d(likely, np.concatenate([likely[:0], *sets]))].tolist()
    unsettled = names[_unsettled(draws, count)].tolist()
    clipped = _with_extreme_cells(task, design, covariates.others(task))
    notices = (*row_notices(task, covariates, design, clipped), *_doubts(draws, unsettled, frail))
    found["claims"] = claims
    found["candidates"] = len(np.unique(regression.owner))
    found["draws"] = len(draws)
    found["warnings"] = [notice.as_json() for notice in notices]
    probabilities[covariates.features] = np.nan
    return Inclusion(found, probabilities, ranking)


def _refusal(task: Task, design: Design) -> str | None:
    if task.target.weights is not None:
        return "claims cannot take sampling weights. The tests of single features allow for them"
    if task.target.time is not None:
        return (
            "claims need independent rows, and --time says that these follow each other. "
            "Leave it out only if neighbouring rows are no more alike than others"
        )
    if len(design.rows) and design.compared == "within groups":
        return (
            "claims need independent rows, and the target differs mostly within groups, so these "
            "cannot be averaged. Use one row for each group"
        )
    if (cells := task.table.n_rows * most_columns(task.table.schema)) > MOST_CELLS:
        return (
            f"the table has {cells:,} cells, and claims are made on up to {MOST_CELLS:,}. Leave "
            "out rows or features, without looking at the target"
        )
    return None


def _with_extreme_cells(task: Task, design: Design, features: Ints) -> Ints:
    numbers = np.setdiff1d(features, list(task.table.schema.levels)).astype(np.int64)
    found = np.zeros(len(numbers), bool)
    for run in blocks(len(numbers), len(design.rows)):
        cells = task.table.dense(design.rows, numbers[run])
        found[run] = (np.abs(winsorised(cells, design.starts) - cells) > 0).any(axis=0)
    return numbers[found]


def _sample(regression: Regression, count: int, seed: int) -> Draws:
    """Draw from the posterior. Chains that disagree run twice as long, if that is cheap."""
    sampler = Sampler(regression, seed)
    sweeps = max(FEWEST_SWEEPS, int(_SWEEPS / np.sqrt(max(len(regression.owner), 4))))
    draws = sampler.run(sweeps)
    again = len(_unsettled(draws, count)) and regression.columns.size <= _MOST_CELLS_AGAIN
    return sampler.run(2 * sweeps) if again else draws


def _unsettled(draws: Draws, count: int) -> Ints:
    return np.flatnonzero(np.ptp(draws.by_chain(count), axis=0) > _DISAGREEMENT)


def _leading_columns(draws: Draws, count: int) -> Ints:
    """For each candidate, its likeliest column."""
    order, leads = np.argsort(-draws.chances, kind="stable"), np.zeros(count, np.int64)
    features, first = np.unique(draws.owner[order], return_index=True)
    leads[features] = order[first]
    return leads


def _sets(checks: Checks, probabilities: Floats, level: float) -> Iterator[Ints]:
    """The smallest clusters of correlated features that have a member in `level` of the draws.

    Clusters come from the features' correlations alone. Sets put together to reach the level
    would reach it by chance. Where the chains disagree about a member, each must reach the level.
    """

    def stands(members: Ints) -> bool:
        shares = draws.holding(members).mean(axis=1)
        share = shares.min() if np.isin(members, unsettled).any() else shares.mean()
        likely = share >= level - 1e-12
        return bool(likely and checks.is_firm(members))

    regression, draws, leads = checks.regression, checks.draws, checks.leads
    unsettled = _unsettled(draws, len(probabilities))
    alone = [j for j in np.flatnonzero(probabilities >= level - 1e-12) if stands(np.array([j]))]
    yield from np.array(alone, np.int64)[:, None]
    rest = np.setdiff1d(np.flatnonzero(probabilities >= _SELDOM), alone)
    if len(rest) < 2:
        return
    from scipy.cluster.hierarchy import linkage  # It is slow to import.

    alike = np.abs(np.corrcoef(regression.columns[leads[rest]]))
    distances = np.maximum(1 - alike[np.triu_indices(len(rest), 1)], 0.0)
    unclaimed = list(rest[:, None])
    for one, other, distance, _ in linkage(distances, "complete"):
        if distance > 1 - _LEAST_CORRELATION:
            return
        first, second = unclaimed[int(one)], unclaimed[int(other)]
        members = np.union1d(first, second)
        members = members[np.argsort(-probabilities[members], kind="stable")]
        if len(first) and len(second) and stands(members):
            yield members
            members = members[:0]
        unclaimed.append(members)


def _doubts(draws: Draws, unsettled: Sequence[str], frail: Sequence[str]) -> Iterator[Notice]:
    if unsettled:
        yield about(
            "chains-disagree",
            "two runs of the sampler disagree about {}, so those probabilities are rough. They "
            "are claimed only where each run alone supports it.",
            unsettled,
            "action",
        )
    if draws.full:
        yield Notice(
            "slots-full",
            f"the model has room for {SLOTS} features or levels, and more seem to matter, so the "
            "list is probably incomplete. Each claim was also tested beside the runners-up, for "
            "which it might stand in.",
            severity="action",
        )
    if frail:
        yield about(
            "frail-evidence",
            "no claim is made for {}, whatever the probability: beside the other features, the "
            "evidence is slight, comes from a handful of rows, or needs the variances to be equal.",
            frail,
            "action",
        )
