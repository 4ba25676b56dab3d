"""A fitted model that stands on its own."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.encoder import Encoder
from fewfold.data.table import Matrix, Schema, blocks
from fewfold.data.task import Label
from fewfold.learners.additive import AdditiveFit
from fewfold.learners.base import ConstantFit, Fit, LinearForm, Params, WidenedFit
from fewfold.learners.calibration import Calibration
from fewfold.learners.knots import Segments
from fewfold.learners.linear import LinearFit
from fewfold.metrics import Predictions
from fewfold.procedure.links.base import Identity, Link
from fewfold.procedure.links.classes import Decision
from fewfold.procedure.links.numbers import BackTransform
from fewfold.procedure.links.survival import Hazard
from fewfold.storage import storable


@storable("model")
@dataclass(frozen=True)
class Model:
    """Preprocessing, a fitted learner, and the link from its scores to predictions.

    features: positions in the task's table, best first. The encoder covers just those.

    The fields after `fit` are how the link is stored: see `Link.as_fields`. Read it as `link`.
    """

    selector: str
    learner: str
    params: Params
    features: Ints
    encoder: Encoder
    fit: Fit
    calibration: Calibration | None = None
    stakes: Floats | None = None
    back: BackTransform | None = None
    hazard: Hazard | None = None
    other_link: Link | None = None

    @property
    def link(self) -> Link:
        if self.calibration is not None and self.stakes is not None:
            return Decision(self.calibration, self.stakes)
        return self.back or self.hazard or self.other_link or Identity()

    @property
    def inputs(self) -> Ints:
        """The features that preprocessing reads, in the encoder's order."""
        return np.sort(self.features)

    @property
    def is_constant(self) -> bool:
        """Whether its features play no part in its probabilities or risks.

        Its scores may have run against the target on the inner folds. Or its weights are rounding
        error, as an SVM's are where it does best to call the larger class throughout.
        """
        return self.link.flattens(self.fit)

    @property
    def segments(self) -> Segments | None:
        """An additive model's terms; None for any other."""
        return self.fit.segments if isinstance(self.fit, AdditiveFit) else None

    def knots(self, feature: int) -> Floats:
        """Where the line of a feature, given by its place in `inputs`, bends or ends."""
        if (segments := self.segments) is None:
            return np.empty(0)
        ends = segments.ends(self.encoder.center, self.encoder.scale)
        own = ends[:, segments.columns == self.encoder.starts[feature]]
        return np.unique(own[np.isfinite(own)])

    def coefficients(self) -> LinearForm | None:
        """The model as a function of its columns before centring and scaling, if that is linear.

        Those columns are imputed numbers, 0/1 indicators and level means, or an additive model's
        `segments` of them. The link is folded in, so the result is the sum of the link's `rule`.
        """
        form = self._linear_form()
        if form is None:
            return None
        columns = slice(None) if self.segments is None else self.segments.columns
        weights = form.weights / self.encoder.scale[columns]
        intercepts = form.intercepts - weights @ self.encoder.center[columns]
        return self.link.fold_into(LinearForm(weights, intercepts))

    def _linear_form(self) -> LinearForm | None:
        """The fit's linear form, if any. The baseline's is an intercept alone."""
        if isinstance(self.fit, AdditiveFit):
            return self.fit.linear.linear_form()
        if not isinstance(self.fit, ConstantFit):
            return self.fit.linear_form()
        intercepts = self.link.intercepts(self.fit.values)
        return LinearForm(np.zeros((len(intercepts), len(self.encoder.scale))), intercepts)

    def predict(self, values: Matrix, rows: Ints) -> Predictions:
        """Predict rows of a table that has all of the task's features."""
        return self.deliver(score_rows(self.encoder, self.fit, values, rows, self.inputs))

    def deliver(self, scores: Floats) -> Predictions:
        return self.link.predictions(scores)


@storable("delivered-model")
@dataclass(frozen=True)
class Delivered:
    """The model fitted to all rows. `schema` holds its features alone, in the encoder's order."""

    model: Model
    schema: Schema
    classes: tuple[Label, ...]
    id_name: str | None

    @property
    def best_first(self) -> list[int]:
        """The features' positions in `schema`, in the order of their choice."""
        places: list[int] = np.searchsorted(self.model.inputs, self.model.features).tolist()
        return places

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that new rows need: those of the features, best first, then any exposure."""
        exposure = self.schema.conventions.exposure
        return self.schema.columns(self.best_first) + ((exposure,) if exposure else ())

    def predict(self, values: Matrix) -> Predictions:
        model, rows = self.model, np.arange(values.shape[0])
        return model.deliver(score_rows(model.encoder, model.fit, values, rows))


def score_rows(
    encoder: Encoder, fit: Fit, values: Matrix, rows: Ints, features: Ints | None = None
) -> Floats:
    """Scores for `rows` of `values`, in which the encoder's features sit at `features`.

    The rows are encoded a block at a time, to spare memory.
    """
    if not isinstance(values, np.ndarray) and _reads_sparse(encoder, fit):
        return fit.scores(encoder.transform_sparse(values, rows, features))
    runs = blocks(len(rows), len(encoder.level)) or [slice(0)]
    return np.concatenate([fit.scores(encoder.transform(values, rows[r], features)) for r in runs])


def _reads_sparse(encoder: Encoder, fit: Fit) -> bool:
    inner = fit.inner if isinstance(fit, WidenedFit) else fit
    return isinstance(inner, LinearFit) and not encoder.center.any()
