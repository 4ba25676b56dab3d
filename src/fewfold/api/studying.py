"""`fewfold.study`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from fewfold.api.conducting import conduct
from fewfold.api.result import Study
from fewfold.options import Options

Names = str | Sequence[str]


def study(
    data: Any,
    target: Any,
    *,
    out: str | Path | None = None,
    id: Any = None,
    group: Any = None,
    time: Any = None,
    drop: Names = (),
    keep: Names = (),
    select: Names = (),
    learn: Any = (),
    max_features: int | None = None,
    metric: str | None = None,
    effort: str = "standard",
    assess: str = "cv",
    test: Any = None,
    seed: int = 0,
    **options: Any,
) -> Study:
    """Find the few features and the model that predict `target`, and say how well they will do.

    The whole search is repeated from nothing in every outer split, so `estimate` describes the
    delivered model on new rows.

    Parameters
    ----------
    data : a file's path, a pandas or polars data frame, a NumPy array or a sparse matrix.
    target : a column's name, or a value for each row; so are `id`, `group` and `time`.
    out : a folder for the study and its report. Nothing is written without it, and with it a
        study that was stopped goes on where it was.
    id : names each row.
    group : rows of one group, such as a patient, are never split up.
    time : models are tested only on rows later than those they were trained on.
    drop, keep : columns to leave out; features that every subset must hold.
    select, learn : the selectors and learners to try, by name. A learner may also be any
        scikit-learn estimator.
    max_features : the most features that the model may use.
    metric : by default accuracy, balanced accuracy where one class dominates, or RMSE.
    effort : "quick", "standard" or "thorough".
    assess : "cv", "632", "632plus", or "none" to fit only.
    test : a separate table, scored once after everything is chosen.
    seed : the same data, options and seed give the same result.
    **options : any other option of `fewfold study`, with underscores, such as `size_rule="best"`.

    Returns
    -------
    A `Study`; or, with `dry_run=True`, the plan, which prints itself.

    Raises
    ------
    InputError : where the data or the options are at fault.
    """
    roles = {"id": id, "group": group, "time": time, "drop": drop, "keep": keep}
    search = {"select": select, "learn": learn, "max_features": max_features, "metric": metric}
    chosen = Options.of(seed, effort=effort, assess=assess, test=test, **roles, **search, **options)
    return cast(Study, conduct(data, target, chosen, None if out is None else Path(out)))
