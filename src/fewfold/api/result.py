"""A finished study: loading, saving and predicting."""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from fewfold.api.starting import spare_tables
from fewfold.arrays import Array, Floats
from fewfold.assessment.estimate import Estimate, value_and_limits
from fewfold.assessment.leaderboard import bootstrap_columns
from fewfold.assessment.size_curve import curve_frame, size_curve
from fewfold.data.decisions import raise_warnings, settled
from fewfold.data.new_rows import read_new_rows
from fewfold.data.reading.date_parts import definitions
from fewfold.data.task import NewRows
from fewfold.errors import InputError, unknown
from fewfold.export.equation import coefficient_rows
from fewfold.export.onnx.file import write_onnx
from fewfold.export.privacy import needs_care, privacy
from fewfold.ledger.folder import read_key, read_ledger, read_model, read_result
from fewfold.ledger.manifest import Manifest
from fewfold.ledger.records import Ledger
from fewfold.ledger.writing import open_for_writing
from fewfold.metrics import Predictions
from fewfold.options import Options, Reading
from fewfold.options.files import tables_among
from fewfold.procedure.model import Delivered
from fewfold.report.outputs import outputs
from fewfold.report.screen import screen
from fewfold.report.study_file import study_file
from fewfold.studies.building import build_result
from fewfold.studies.regression_table import regression_columns
from fewfold.studies.result import Result, Validation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fewfold.export.estimator import DeliveredClassifier, DeliveredRegressor
    from fewfold.report.figures import Plot


class Study:
    """What `fewfold.study` and `fewfold.load` return. It is not made directly."""

    def __init__(
        self, result: Result, model: Delivered, ledger: Callable[[], Ledger], folder: Any = None
    ):
        self._result, self._model, self._open_ledger = result, model, ledger
        self._name = _name_of(folder)

    @classmethod
    def _from_ledger(cls, ledger: Ledger, result: Result | None = None, folder: Any = None) -> Self:
        opened = partial(Ledger, ledger.header, ledger.checkpoints)
        return cls(result or build_result(ledger), ledger.final.delivered, opened, folder)

    @cached_property
    def _ledger(self) -> Ledger:
        return self._open_ledger()

    @property
    def result(self) -> Result:
        """Everything in result.json."""
        return self._result

    @property
    def features(self) -> list[str]:
        """The chosen features, best first."""
        return list(self._result["model"]["features"])

    @property
    def classes(self) -> list[Any]:
        """The labels, in the order of `predict_proba`'s columns; empty for regression."""
        return list(self._model.classes)

    @property
    def estimate(self) -> Estimate | None:
        """How well the model will do on new rows; None under `assess="none"`."""
        estimate = self._result["estimate"]
        return None if estimate is None else Estimate(**estimate)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """Each contender's size, and its estimate as `value`, `low` and `high`.

        Where a bootstrap was run, it has `training`, `out_of_bag`, `632` and `632plus` too.
        """
        rows = [
            (row["selector"], row["learner"], row["size"], *value_and_limits(row["estimate"]))
            for row in self._result["leaderboard"]
        ]
        frame = pd.DataFrame(rows, columns=["selector", "learner", "size", "value", "low", "high"])
        return frame.assign(**bootstrap_columns(self._result["leaderboard"]))

    @property
    def coefficients(self) -> pd.DataFrame | None:
        """The equation in the features' own units, as in coefficients.csv; None without one.

        The sum of each `coefficient` times its `term` is the prediction, the log-odds of the
        positive class, each `class`'s input to a softmax, the log rate or the log relative hazard.
        A blank cell's term is `if_blank`.
        """
        found = coefficient_rows(self._model, self._result["positive"])
        if found is None:
            return None
        header, rows = found
        numbers = {name: float for name in header if name not in ("feature", "term", "class")}
        frame = pd.DataFrame(rows, columns=header).astype(numbers)
        if "class" in header:
            frame["class"] = frame["class"].map({str(label): label for label in self.classes})
        return frame

    @property
    def regression_table(self) -> pd.DataFrame | None:
        """The ordinary unpenalised fit of the model's features, as in regression_table.csv.

        Each `term` has a `coefficient` between `low` and `high`, a `p_value`, and any ratio. It is
        None where p-values would not be valid, and `result["regression_table"]` then says why.
        """
        if (columns := regression_columns(self._result["regression_table"])) is None:
            return None
        frame = pd.DataFrame(columns)
        if "class" in columns:
            frame["class"] = frame["class"].map({str(label): label for label in self.classes})
        return frame

    @property
    def estimator(self) -> "DeliveredClassifier | DeliveredRegressor":
        """The model as a fitted scikit-learn estimator that takes the raw columns of `features`."""
        from fewfold.export.estimator import as_estimator  # scikit-learn is slow to import

        return as_estimator(self._model)

    @property
    def curve(self) -> pd.DataFrame:
        """The held-out score, the panel and the paired loss at each number of features."""
        curve = self._result["curve"]
        # A stored result may lack a curve that its ledger can give.
        lacking = self.estimate and not (curve or self._result["recalibration"])
        return curve_frame(size_curve(self._ledger) if lacking else curve)

    @property
    def advice(self) -> list[str]:
        """What stops the model doing better, most pressing first."""
        return [advice["message"] for advice in self._result["advice"]]

    @property
    def diagnostics(self) -> dict[str, Any]:
        """The numbers behind the advice: result.json's "diagnostics", with its "bayes"."""
        return {"bayes": self._result["bayes"], **self._result["diagnostics"]}

    @property
    def figures(self) -> list[str]:
        """The names of the report's figures, for `figure`."""
        return [name for name, plot in self._plots().items() if plot.telling]

    def figure(self, name: str) -> "Figure":
        """One of `figures`, drawn afresh, to restyle or to save with `savefig`."""
        plots = self._plots()
        if name not in plots:
            raise unknown("figure", name, list(plots))
        return plots[name].figure()

    def predict(self, data: Any, **reading: Any) -> Array:
        """Labels or values for new rows, which need only the chosen features, matched by name.

        For a count, they are expected counts. Those need each row's exposure if the study had one:
        in a column of the same name, or as `exposure`, another column or a value for each row.
        For survival, they are risk scores: the log of each row's hazard over a typical row's.
        Rows that would probably be predicted wrongly raise `InputError`, unless `accept` names
        that stop. `join` gives further tables, and the other keywords say how a file is written.
        """
        values = self._predictions(data, reading).values
        return np.array(self._model.classes)[values] if self._model.classes else values

    def predict_proba(self, data: Any, **reading: Any) -> Floats:
        """The probability of each of `classes`, for each new row."""
        return self._model.model.link.probabilities(
            self._predictions(data, reading), self._result["task"]
        )

    def predict_survival(self, data: Any, times: Any = None, **reading: Any) -> Floats:
        """The chance of not having had the event, (rows, times); by default at the horizon alone.

        Under `competing`, it is 1 less the cumulative incidence, so no chance of being alive.
        """
        return self._model.model.link.survival_at(self._predictions(data, reading), times)

    def choose(
        self,
        data: Any,
        *,
        size: int | None = None,
        contender: str | None = None,
        budget: float | None = None,
        **again: Any,
    ) -> "Study":
        """Another size, contender or budget, with its estimate. `data` is the study's table.

        With `out`, it is written to that folder, and goes on from there if it was stopped.
        """
        from fewfold.api.choose import choose

        ledger, result = choose(
            self._ledger, data, size=size, contender=contender, budget=budget, **again
        )
        return self._from_ledger(ledger, result, again.get("out"))

    def validate(self, data: Any, *, out: str | Path | None = None, **options: Any) -> Validation:
        """The model, not refitted, on labelled rows: a `verdict`, `estimate` and `performance`.

        `data` is a table with the model's features and the target, or a pair (X, y). It is read
        as the study's was, unless `where`, `group`, `exposure`, `weights`, `labels` or an option
        for reading says otherwise. `join` adds further tables of features.
        `prevalence` gives predictive values where that share is positive. `out` is a
        folder for a page, the figures and the predictions.
        """
        from fewfold.api.validate import validate

        folder = None if out is None else Path(out).expanduser()
        return validate(self._ledger, self._result, self._name, data, folder, options)

    def recalibrate(
        self, data: Any, *, out: str | Path | None = None, force: bool = False, **options: Any
    ) -> "Study":
        """A study of the same score, with its risks refitted to labelled rows of a new cohort.

        It refits the intercept or the baseline, the slope where the rows allow, and any threshold
        that was not given. Its estimate is cross-validated on these rows. `data` and the options
        are as in `validate`. `out` and `force` are as in `save`.
        """
        from fewfold.api.recalibrate import recalibrate

        folder = None if out is None else Path(out).expanduser()
        if folder is not None and read_key(folder) == Manifest.of(self._ledger.header).key:
            raise InputError(f'--out would replace "{out}", which it reads. Choose another folder.')
        ledger = recalibrate(self._ledger, self._result, self._name, data, options)
        recalibrated = self._from_ledger(ledger)
        if folder is not None:
            recalibrated.save(folder, force=force)
        return recalibrated

    def save(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the study folder. Only with `force` does it replace what is not this study."""
        save_study(Path(folder), self._ledger, self._result, force)
        self._name = _name_of(folder)

    def export(self, path: str | Path) -> None:
        """Write the model as an .onnx file, preprocessing included. Needs the extra `onnx`.

        It warns if the file holds something of single training rows, or takes the parts of a date.
        """
        write_onnx(self._model, Path(path).expanduser(), self._result["rows"])
        if dates := " ".join(definitions(self._model.schema).values()):
            message = "ONNX has no calendar, so the file takes the parts of a date as its inputs."
            warnings.warn(f"{message} {dates}", stacklevel=2)
        if needs_care(self._result["privacy"]):
            warnings.warn(self._result["privacy"]["message"], stacklevel=2)

    def __repr__(self) -> str:
        return screen(self._result)

    def _repr_html_(self) -> str:
        from fewfold.report.page import render_summary

        return render_summary(self._result)

    def _plots(self) -> dict[str, "Plot"]:
        from fewfold.report.figures import plots  # matplotlib is slow to import

        return plots(self._result, self._ledger)

    def _predictions(self, data: Any, reading: dict[str, Any]) -> Predictions:
        options = Options.of(**reading)
        rows, predictions = predict_rows(self._model, data, options.reading, options.roles.exposure)
        raise_warnings(rows.notices, stacklevel=3)
        return predictions


def load(folder: str | Path) -> Study:
    """Open a study folder. Nothing in it is unpickled or run."""
    path = Path(folder)
    ledger = partial(read_ledger, path.absolute(), read_key(path))
    result, model = read_result(path), read_model(path)
    # An older result.json does not say, but its model does.
    result["privacy"] = result["privacy"] or privacy(model, result["rows"])
    return Study(cast(Result, result), model, ledger, path)


def _name_of(folder: str | Path | None) -> str | None:
    return None if folder is None else Path(folder).resolve().name


def save_study(folder: Path, ledger: Ledger, result: Result, force: bool) -> None:
    spare_tables(folder, ledger.header.source, *tables_among(ledger.header.options))
    with open_for_writing(folder, ledger.header, force) as held:
        for key, checkpoint in ledger.checkpoints.items():
            held.add(key, checkpoint)
        held.finish(ledger, chain(study_file(ledger.header, folder), outputs(ledger, result)))


def write_outputs(folder: Path, ledger: Ledger, result: Result) -> None:
    """Rewrite what is built from the ledger, in the folder that the ledger was read from."""
    with open_for_writing(folder, ledger.header) as held:
        held.finish(ledger, outputs(ledger, result))


def predict_rows(
    model: Delivered, source: Any, reading: Reading, exposure: Any = None
) -> tuple[NewRows, Predictions]:
    rows = read_new_rows(source, reading, model.schema, model.id_name, exposure)
    settled(rows.notices, reading.accept)
    return rows, model.predict(rows.table.values).over(rows.exposure)
