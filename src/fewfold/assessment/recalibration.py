"""Refit a delivered model's link to a new cohort, and cross-validate that refit."""

from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.ledger.records import Resample, Scored
from fewfold.metrics import Metric, Predictions
from fewfold.procedure.links import LINKS
from fewfold.procedure.links.base import Link, Refit
from fewfold.procedure.model import Model, score_rows
from fewfold.resampling import Split, repeated_folds
from fewfold.storage import storable

# The events, or the rows of the rarest class, that an intercept and a slope need. With fewer than
# the second, a refitted slope typically errs by 0.2 or more, as much as it would mend.
FEWEST, FEWEST_FOR_SLOPE = 10, 30
_MOST_CLASSES = 20


@storable("recalibration")
@dataclass(frozen=True)
class Recalibration:
    """Which study was recalibrated, and how.

    name, key, rows: of that study; its folder's name, where it had one.
    slope, intercepts: as in `Refit`.
    evidence: the independent events, or rows of the rarest class, in the new cohort.
    before, threshold: that study's predictions for the new cohort, and its threshold.
    earlier_ids: of the rows that the score was fitted to, which no later table may repeat.
    paired: the refit in the folds of a new study of the cohort, so that `compare` can pair the two.
    """

    name: str | None
    key: str
    rows: int
    slope: float | None
    intercepts: Floats
    evidence: int
    before: Predictions
    threshold: float | None
    earlier_ids: Array
    paired: tuple[Resample, ...]


@dataclass(frozen=True)
class Recalibrator:
    """A model's scores for a new cohort, whose table has just the model's features."""

    model: Model
    cohort: Task
    metric: Metric
    scores: Floats
    evidence: int

    @classmethod
    def of(cls, model: Model, cohort: Task, metric: Metric) -> "Recalibrator":
        """Refuses a cohort that cannot support an intercept."""
        target, (rows, what) = cohort.target, cohort.target.scarcest
        evidence = int(target.take(rows).effective_units + 1e-9) if len(rows) else 0
        if evidence < FEWEST:
            how = f", which by their groups or weights count as {evidence}" * (evidence < len(rows))
            raise InputError(
                f"recalibrate needs at least {FEWEST} {what}, and the table has {len(rows):,}"
                f"{how}. Collect more, and until then use validate."
            )
        if target.n_classes > _MOST_CLASSES:
            raise InputError(f"recalibrate takes at most {_MOST_CLASSES} classes. Run a new study.")
        if target.horizon is not None and not target.followed_to_horizon:
            raise InputError(
                f"too few rows were followed to the study's horizon, {target.horizon:,.10g}, to "
                "refit the risk by then. Run the study with an earlier --horizon."
            )
        if model.back is not None and target.y.min() <= 0:
            raise InputError(
                f'the model is of the logarithm of "{cohort.target_name}", which is 0 or less in '
                f"row {cohort.ids[target.y.argmin()]}. Correct such cells, or run a new study."
            )
        scores = score_rows(model.encoder, model.fit, cohort.table.values, cohort.rows)
        return cls(model, cohort, metric, scores, evidence)

    def link(self, rows: Ints) -> tuple[Link, Refit]:
        """The link refitted to these rows. The cohort's size alone says whether its slope is."""
        target, logged = self.cohort.target.take(rows), self.model.back is not None
        fitter = LINKS[target.kind.name](target, np.arange(len(rows)), self.metric, logged)
        rescale = self.evidence >= FEWEST_FOR_SLOPE
        return fitter.recalibrated(self.model.link, self.scores[rows], rescale)

    def final(self) -> tuple[Model, Refit]:
        """The model with its link refitted to all rows, and its features counted in the cohort."""
        link, refit = self.link(self.cohort.rows)
        if refit.slope == 0:
            raise InputError(
                "the model's score does not rise with the outcome in these rows, and no "
                "recalibration can mend that. Check that each code means the same in both tables. "
                "If so, run a new study."
            )
        features = np.searchsorted(self.model.inputs, self.model.features)
        return replace(self.model, features=features, **link.as_fields()), refit

    def folds(self, count: int, repeats: int) -> list[Split]:
        """Not stratified: each training set would then tell the intercept of its held-out rows."""
        target = self.cohort.target
        plain = Target(np.zeros(len(target)), 0, target.units, target.time)
        return repeated_folds(plain, count, repeats, seed=0)

    def resample(self, split: Split) -> Resample:
        link, features = self.link(split.train)[0], np.arange(len(self.model.features))
        own, held_out = (link.predictions(self.scores[rows]) for rows in split)
        apparent = self.metric.tally_rows(self.cohort.target, split.train, own).sum(axis=0)
        picks = Scored(0, len(features), held_out)
        return Resample(split.train, split.test, features, {"procedure": picks}, apparent)
