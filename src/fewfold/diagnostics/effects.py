"""Each chosen feature's effect on the delivered model: partial dependence (Friedman 2001)."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.measures import Measures, measures_for
from fewfold.assessment.permutation_importance import leading_features, predict_replaced
from fewfold.data.table import Schema
from fewfold.data.weighting import typical_rows
from fewfold.diagnostics.guard import guarded
from fewfold.execution.job import JobContext
from fewfold.kernels.columns import LEVEL_MEAN
from fewfold.learners.sklearn_fit import StoredSklearnFit
from fewfold.ledger.records import Header, JobKind, Ledger
from fewfold.procedure.model import Delivered, Model
from fewfold.resampling import derive_seed
from fewfold.storage import holds, storable

Direction: TypeAlias = Literal["rises", "falls", "mixed", "flat"]

_MOST_FEATURES, _MOST_LEVELS = 12, 24  # The hours of a day all show.
_QUANTILES = np.linspace(0.05, 0.95, 10)
_MOST_ROWS, _FEWEST_ROWS, _CELLS = 100, 10, 20_000
# A curve that goes back by more than this share of all its movement has no one direction.
_MOST_REVERSAL = 0.15


@storable("effects")
@dataclass(frozen=True)
class Effects:
    """For each feature, a grid of values as the table codes them, and the mean prediction at each.

    means: (grid, classes) of probabilities, or (grid, 1) of numbers or of risks by the horizon.
    rows: how many rows were averaged over.
    """

    features: Ints
    grids: tuple[Floats, ...]
    means: tuple[Floats, ...]
    rows: int


class EffectJson(TypedDict):
    """One feature's partial dependence.

    grid: values in the feature's own units, ascending; or its commonest levels.
    predictions: a curve over the grid for each class's probability, or one under the target's name;
        for survival, that of the event by the horizon.
    curve: the one that `direction` describes: the positive class's or, of several, that which
        rises most. `span` is its highest point less its lowest.
    direction: None for a categorical feature.
    favours: the class that higher values make likelier, where the direction is clear.
    """

    feature: str
    grid: list[float] | list[str]
    logged: bool
    predictions: dict[str, list[float]]
    curve: str
    span: float
    direction: Direction | None
    favours: str | None


class EffectsJson(TypedDict):
    """The features' effects in result.json.

    method: "typical_values" where the study holds no rows to average over.
    """

    method: Literal["partial_dependence", "typical_values"]
    label: str
    features: list[EffectJson]


@dataclass(frozen=True)
class EffectsJob:
    """The partial dependence of the delivered model on each of its leading features."""

    model: Model
    key: str = JobKind.EFFECTS.key()

    def run(self, context: JobContext) -> Effects | None:
        return guarded("partial dependence", lambda: self._measure(context))

    def _measure(self, context: JobContext) -> Effects:
        table, model = context.task.table, self.model
        features = leading_features(model, _MOST_FEATURES)
        columns = zip(features.tolist(), table.dense(features=features).T, strict=True)
        grids = [_grid(values, j in table.schema.levels) for j, values in columns]
        count = np.clip(_CELLS // len(model.encoder.level), _FEWEST_ROWS, _MOST_ROWS)
        rng = np.random.default_rng(derive_seed(context.seed, self.key))
        rows = typical_rows(
            context.task.rows, context.task.target.weights, min(count, table.n_rows), rng
        )
        cells = table.dense(rows, model.inputs)
        return _averaged(measures_for(context.task.target), model, cells, features, grids)


def _grid(column: Floats, categorical: bool) -> Floats:
    known = column[~np.isnan(column)]
    values, counts = np.unique(known, return_counts=True)
    if categorical:
        return np.sort(values[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]])
    if len(values) <= len(_QUANTILES):
        return values
    grid: Floats = np.unique(np.quantile(known, _QUANTILES, method="nearest"))
    # A count that is nearly always zero has one value at every quantile.
    return (
        grid
        if len(grid) > 2
        else np.union1d(grid, np.quantile(values, _QUANTILES, method="nearest"))
    )


def _with_knots(grid: Floats, knots: Floats) -> Floats:
    """The grid with the knots that lie within it, so that a plot cuts no corner of a bent line."""
    if not len(knots):
        return grid
    return np.union1d(grid, knots[(knots > grid[0]) & (knots < grid[-1])])


def _averaged(
    measures: Measures, model: Model, cells: Floats, features: Ints, grids: list[Floats]
) -> Effects:
    inputs = np.searchsorted(model.inputs, features)
    grids = [_with_knots(grid, model.knots(at)) for grid, at in zip(grids, inputs, strict=True)]
    lengths = [len(grid) for grid in grids]
    places = np.repeat(inputs, lengths)
    made = predict_replaced(model, cells, places, np.concatenate(grids)[:, None])
    means = measures.effect_outputs(made).mean(axis=1)
    parts = np.split(means, np.cumsum(lengths)[:-1])
    return Effects(features, tuple(grids), tuple(parts), len(cells))


def _at_typical_values(measures: Measures, delivered: Delivered) -> Effects:
    """Effects from the model alone, with other features at their fills or commonest levels."""
    model, schema, encoder = delivered.model, delivered.schema, delivered.model.encoder
    typical = encoder.fill[encoder.starts[:-1]]
    for at, levels in schema.levels.items():
        run = slice(encoder.starts[at], encoder.starts[at + 1])
        shares = np.where(encoder.level[run] == LEVEL_MEAN, 0.0, encoder.center[run])
        common = encoder.level[run][shares.argmax()]
        # Of two levels, only the rarer has an indicator.
        if run.stop - run.start == 1 and encoder.center[run.start] <= 0.5:
            common = next((code for code in range(len(levels)) if code != common), 0)
        typical[at] = common if 0 <= common < len(levels) else np.nan
    features, grids = leading_features(model, _MOST_FEATURES), []
    for at in np.searchsorted(model.inputs, features).tolist():
        points = 2 if encoder.discrete[at] else len(_QUANTILES)
        grid = np.unique(np.linspace(schema.low[at], schema.high[at], points))
        grids.append(
            np.arange(len(schema.levels[at][:_MOST_LEVELS]), dtype=float)
            if at in schema.levels
            else grid
        )
    return _averaged(measures, model, typical[None], features, grids)


def effects(ledger: Ledger) -> EffectsJson | None:
    """The effects of the delivered model's leading features.

    None for a model without features, and for a user's estimator with no stored effects.
    """
    delivered, found = ledger.final.delivered, ledger.record(JobKind.EFFECTS, Effects)
    method: Literal["partial_dependence", "typical_values"] = "partial_dependence"
    if found is not None:
        label = f"The mean prediction for {found.rows} rows of the table, with one feature changed."
    elif (
        JobKind.EFFECTS in ledger.checkpoints
        or not len(delivered.model.features)
        or holds(delivered, StoredSklearnFit)
    ):
        return None
    else:
        found = _at_typical_values(measures_for(ledger.header.target), delivered)
        method = "typical_values"
        label = "The prediction with one feature changed, and the others held at typical values."
    places = np.searchsorted(delivered.model.inputs, found.features).tolist()
    parts = zip(places, found.grids, found.means, strict=True)
    rows = [_effect(ledger.header, delivered.schema, *part) for part in parts if len(part[1])]
    return {"method": method, "label": label, "features": rows}


def _effect(header: Header, schema: Schema, at: int, grid: Floats, means: Floats) -> EffectJson:
    names, levels = measures_for(header.target).effect_names(header), schema.levels.get(at)
    moved = np.ptp(means, axis=0) if levels else means[-1] - means[0]
    shown = header.target.positive if len(names) == 2 else int(moved.argmax())
    direction = None if levels else _direction(means[:, shown])
    clear = header.classes and direction in ("rises", "falls")
    values = schema.unlogged(grid, at)
    return {
        "feature": schema.names[at],
        "grid": [levels[int(code)] for code in grid] if levels else values.tolist(),
        "logged": bool(schema.logged[at]),
        "predictions": dict(zip(names, means.T.tolist(), strict=True)),
        "curve": names[shown],
        "span": float(np.ptp(means[:, shown])),
        "direction": direction,
        "favours": names[int(moved.argmax())] if clear else None,
    }


def _direction(curve: Floats) -> Direction:
    steps = np.diff(curve)
    up, down = steps[steps > 0].sum(), -steps[steps < 0].sum()
    if up + down <= 1e-12 * np.abs(curve).max():
        return "flat"
    if min(up, down) > _MOST_REVERSAL * (up + down):
        return "mixed"
    return "rises" if up > down else "falls"
