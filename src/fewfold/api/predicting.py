"""Apply a delivered model to a user's table."""

from typing import Any

from fewfold.data.loading import read_new_rows
from fewfold.data.task import NewRows
from fewfold.metrics import Predictions
from fewfold.options import Reading
from fewfold.procedure.model import Delivered


def predict_rows(model: Delivered, source: Any, reading: Reading) -> tuple[NewRows, Predictions]:
    rows = read_new_rows(source, reading, model.schema, model.id_name)
    return rows, model.predict(rows.table.values)
