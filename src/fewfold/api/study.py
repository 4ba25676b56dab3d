"""`fewfold.study`, from the data to the finished folder."""

import inspect
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, get_overloads, overload

from fewfold.api.result import Study
from fewfold.api.starting import prepare, resumed, spare_config, spare_tables
from fewfold.data.decisions import raise_warnings
from fewfold.data.notice import Notice
from fewfold.data.task import Label
from fewfold.errors import InputError, with_hints
from fewfold.execution.job import JobContext
from fewfold.execution.messages import announcing_compilation
from fewfold.execution.pool import Finished
from fewfold.execution.runner import check_resources, run_jobs
from fewfold.ledger.records import Header, Ledger
from fewfold.ledger.writing import Folder, check_folder, open_for_writing, read_checkpoints
from fewfold.options import Options, Running
from fewfold.options.config import with_config
from fewfold.options.files import tables_among
from fewfold.report.outputs import outputs
from fewfold.report.study_file import study_file
from fewfold.studies.forecast import Forecast, forecast
from fewfold.studies.header import make_header
from fewfold.studies.plan import Plan, make_plan, next_jobs

Names = str | int | Sequence[str | int]


@overload
def study(
    data: Any = None, target: Any = None, *, dry_run: Literal[True], **options: Any
) -> Forecast: ...


@overload
def study(data: Any = None, target: Any = None, *, config: str | Path, **options: Any) -> Study: ...


@overload
def study(
    data: Any,
    target: Any,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    id: Any = None,
    group: Any = None,
    site: Any = None,
    weights: Any = None,
    exposure: Any = None,
    event: Any = None,
    competing: Names = (),
    censored_at: str | int | None = None,
    horizon: float | None = None,
    time: Any = None,
    batch: Any = None,
    only: Names = (),
    drop: Names = (),
    keep: Names = (),
    categorical: Names = (),
    task: str | None = None,
    positive: Label | None = None,
    log: bool = False,
    log_offset: float | None = None,
    normalise: Literal["total"] | None = None,
    raw: Names = (),
    text: Names = (),
    expand: Names = (),
    show: Names = (),
    where: str | Sequence[str] = (),
    one_vs_rest: bool = False,
    impute: Literal["median", "low"] = "median",
    log_target: bool = False,
    labels: Any = None,
    join: Any = None,
    loose_ids: bool = False,
    feature_info: Any = None,
    transpose: bool = False,
    long: str | Sequence[str | int] = (),
    sheet: str | int | None = None,
    no_header: bool = False,
    header_row: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma", ".", ","] | None = None,
    dates: Literal["dmy", "mdy"] | None = None,
    encoding: str | None = None,
    missing: Names = (),
    ignore_case: bool = False,
    accept: str | Sequence[str] = (),
    select: str | Sequence[str] = (),
    learn: Any = (),
    max_features: int | None = None,
    size: int | None = None,
    budget: float | None = None,
    size_rule: Literal["frugal", "one-se", "best"] = "frugal",
    metric: str | None = None,
    specificity: float | None = None,
    sensitivity: float | None = None,
    threshold: float | None = None,
    effort: Literal["quick", "standard", "thorough"] = "standard",
    step: float | None = None,
    assess: str | Sequence[str] = "cv",
    repeats: int | None = None,
    replicates: int = 200,
    test: Any = None,
    test_join: Any = None,
    test_labels: Any = None,
    test_where: str | Sequence[str] = (),
    permutations: int = 0,
    prevalence: float | None = None,
    adjust: Names = (),
    fdr: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    force: bool = False,
    quiet: bool = False,
    dry_run: Literal[False] = False,
) -> Study: ...


@with_hints
def study(data: Any = None, target: Any = None, **options: Any) -> Study | Forecast:
    """Find the few features and the model that predict `target`, and say how well they will do.

    The whole search is repeated from nothing in every outer split, so `estimate` describes the
    delivered model on new rows.

    Parameters
    ----------
    data : a file's path, a pandas or polars data frame, a NumPy array or a sparse matrix.
    target : a column's name, or a value for each row; so are `id`, `group`, `site`, `event`,
        `weights`, `exposure`, `time` and `batch`.
    out : a folder for the study and its report. Nothing is written without it, and with it a
        study that was stopped goes on from its checkpoints.
    config : a TOML file with any of these arguments, `data` and `target` included. Those that are
        given here win.
    id : names each row.
    group : rows of one group, such as a patient, are never split up. A column that plainly
        names subjects is the default, and "id:1" means the first part of ids such as 001_A.
    site : whole sites are held out, so the estimate is for a site that the model has not seen.
    weights : sampling weights: how much of the population each row stands for.
    exposure : the time or size over which `target`, then a count, was made in each row.
    event : whether `target`, then a follow-up time, ended in the event or was censored. As in
        "status=2", a name may say which value means the event.
    competing : the values of `event` that rule the event out, such as death from another cause.
        The risks are then cumulative incidences.
    censored_at : the column with the censored rows' times, where `target` has only the events'.
    horizon : the time at which survival is predicted and scored; by default about the median time.
    time : models are tested only on rows later than those they were trained on.
    batch : a plate or run, to check for confounding.
    only : the columns that are candidate features. Like `drop`, `raw` and `categorical`, it takes
        wildcards, as in "gene_*".
    drop, keep : columns to leave out; features that every subset must hold.
    categorical : numeric columns that hold codes.
    task, positive : the kind of target, and its positive class, where the defaults are wrong.
    log, log_offset : take log2(1 + x / c) of numeric features that are not binary; c, which by
        default comes from each feature's least value.
    normalise : "total" scales each row's counts to a common sum.
    impute : a blank number becomes the median or, with "low", half the least value.
    raw : features that `log`, `normalise` and `impute="low"` leave alone.
    log_target : fit the target's logarithm. Predictions and scores stay in its own unit.
    text, expand : columns whose words and word pairs, or whose levels, are features of their own.
        Of a date, `expand` takes the hour, the weekday, the month and the elapsed time.
    show : columns that are no features, and are printed beside a row's id.
    where, test_where : conditions such as "site=A,B", "site!=C" or "age>=20", for the rows to use
        and for those to set aside as `test`.
    one_vs_rest : study the `positive` class against all the others.
    labels : a second table that holds the target, joined on the id; or a CLS file; or a list of
        them, where the target and other roles are in several.
    join : a table of more features, matched on the id, or a list of them. Options for one table
        alone follow its path, as in "genes.tsv:transpose:log", or stand beside it, as in
        {"data": frame, "name": "genes", "log": True}.
    loose_ids : match ids that differ only in case, punctuation or leading zeros.
    feature_info : a table with a row for each feature, whose `label` is shown beside its name.
        It may give a `cost` too, and a `bundle` of features that are paid for once.
    transpose : the features are in rows, and the samples in columns.
    long : the columns of the samples, the features and the values, in a table in long format.
    sheet : a workbook's sheet, a table in an R file, or a layer of an h5ad file.
    no_header, header_row, separator, decimal, dates, encoding : how the file is written.
    missing, ignore_case : spellings of a missing cell; merge levels that differ only by case.
    accept : the stops to go past, each as "CODE" or "CODE:COLUMN". The report says so.
    select, learn : the selectors and learners to try, by name. A learner may also be any
        scikit-learn estimator.
    max_features : the most features that the model may use.
    size : exactly so many features, kept ones included.
    budget : the most that the panel may cost. Selection then goes by gain for cost.
    size_rule : how the inner losses decide the number of features.
    metric : by default accuracy, balanced accuracy where one class dominates, RMSE, the Poisson
        deviance, or Harrell's C.
    specificity, sensitivity, threshold : for two classes, the operating point. The decision
        threshold is set for that rate on the inner folds, or is that probability.
    effort : how many contenders and resamples are tried.
    step : the features that an elimination drops at once: a count, or a share.
    assess : "cv", the bootstraps "632" and "632plus", or "none" to fit only. With ["cv", "632"] or
        "cv,632", the estimate is cross-validated and the leaderboard has every method.
    repeats, replicates : rounds of the outer cross-validation; bootstrap samples.
    test : a separate table, scored once after everything is chosen.
    test_join, test_labels : as `join` and `labels`, for the rows of `test`.
    permutations : test the whole search against up to so many permuted targets.
    prevalence : the share of positives where the model will be used, for predictive values.
    adjust, fdr : covariates for the tests of association and the claims, which change no model;
        the false-discovery rate, by default 0.1. Quick effort makes those only if one is given.
    seed : the same data, options and seed give the same result.
    jobs, scheduler : processes that work at once; a Dask scheduler's address, or its client.
    force : use `out` even if it holds another study or other files.
    quiet : show no progress.
    dry_run : return the plan, with its time and memory, and run nothing.

    Returns
    -------
    A `Study`; or, with `dry_run=True`, a `Forecast`.

    Raises
    ------
    InputError : where the data or the options are at fault, or where the result would probably be
        wrong until you answer a question. The message lists all such questions.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> wine = load_wine(as_frame=True).frame
    >>> found = study(wine, "target", max_features=3, effort="quick", quiet=True)
    >>> len(found.features), found.estimate.low > 0.75
    (3, True)
    """
    options = with_config(options.get("config"), {"data": data, "target": target, **options})
    data, target, out = (options.pop(name, None) for name in ("data", "target", "out"))
    if data is None:
        raise InputError("data is missing. Give a table, or a file that names one as config.")
    outcome = run_study(data, target, Options.of(**options), None if out is None else Path(out))
    if isinstance(outcome, Study):
        raise_warnings(map(Notice.from_json, outcome.result["warnings"]), stacklevel=3)
    return outcome


# `help` and notebooks show the overload that lists every option.
study.__signature__ = inspect.signature(get_overloads(study)[-1])  # type: ignore[attr-defined]


def run_study(
    source: Any,
    target: Any,
    options: Options,
    out: Path | None,
    forewarn: Callable[[Sequence[Notice]], None] = lambda notices: None,
) -> Study | Forecast:
    """Run a study, or for a dry run forecast it.

    With `out`, each job is saved there as it ends, and those already saved are not run.
    `forewarn` gets the notices about the table before the wait, once nothing is left to refuse.
    """
    running, began = options.running, time.thread_time()
    if out is not None:
        spare_config(out, running)
        spare_tables(out, source, *tables_among(options.changed()))
    with announcing_compilation(running.quiet):
        context = prepare(source, target, options)
        plan = make_plan(context.task, options)
        header = make_header(source, target, context, options, plan)
        if running.dry_run:
            saved = _already_saved(out, header, running.force)
            forewarn(header.notices)
            return forecast(context, plan, running, saved, time.thread_time() - began)
        with check_resources(running, context) as running:
            if out is not None:
                with open_for_writing(out, header, running.force) as folder:
                    forewarn(header.notices)
                    return _run_in(folder, header, plan, context, running)
            forewarn(header.notices)
            ledger = Ledger(header)
            _finish(ledger, plan, context, running)
            return Study._from_ledger(ledger)


def _run_in(
    folder: Folder, header: Header, plan: Plan, context: JobContext, running: Running
) -> Study:
    ledger = resumed(folder, header, running)
    _finish(ledger, plan, context, running, folder.add)
    finished = Study._from_ledger(ledger, folder=folder.path)
    own = study_file(header, folder.path, running.config)
    folder.finish(ledger, chain(own, outputs(ledger, finished.result)))
    return finished


def _already_saved(out: Path | None, header: Header, force: bool) -> list[str]:
    """The keys of the jobs that `out` holds. Refuses a folder just as a real run would."""
    if out is None:
        return []
    check_folder(out, header, force)
    return list(read_checkpoints(out, header))


def _finish(
    ledger: Ledger, plan: Plan, context: JobContext, running: Running, save: Finished | None = None
) -> None:
    run_jobs(
        ledger,
        partial(next_jobs, plan, context, ledger),
        plan.expected_jobs(),
        context,
        running,
        save,
    )
