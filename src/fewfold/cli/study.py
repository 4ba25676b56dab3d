"""`fewfold study` and `fewfold demo`."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from fewfold.cli.flags import AsJson, Table, TargetColumn, with_flags
from fewfold.cli.terminal import emit, printable, show, tell
from fewfold.data.notice import Notice
from fewfold.options import Options
from fewfold.options.flags import ASSESSING, CONFIG, RUNNING, SEARCHING, SEED, STUDY

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Save the study here. Run again to continue it.")
]


@with_flags(*STUDY)
def study(
    data: Table = None,
    target: TargetColumn = None,
    out: Out = None,
    as_json: AsJson = False,
    *,
    options: Options,
) -> None:
    """Choose features and a model, and say how well they will do."""
    _run(data, target, options, out, as_json)


@with_flags(*SEARCHING, *ASSESSING, SEED, *(flag for flag in RUNNING if flag != CONFIG))
def demo(out: Out = Path("fewfold-demo"), as_json: AsJson = False, *, options: Options) -> None:
    """Study scikit-learn's Wisconsin breast-cancer table."""
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer(as_frame=True)
    table = bundled.data.assign(diagnosis=bundled.target_names[bundled.target])
    _run(table, "diagnosis", options, out, as_json)


def how_to_continue(out: Path | None) -> str:
    if out is None:
        return "Interrupted. Nothing was saved: with --out DIR, a study can be continued."
    return printable(
        f"Interrupted. The finished jobs are saved in {out}. Run the same command to continue."
    )


def _run(source: Any, target: Any, options: Options, out: Path | None, as_json: bool) -> None:
    from fewfold.api.study import run_study
    from fewfold.report.command import recalibrate_on_test, with_command
    from fewfold.report.outputs import result_json
    from fewfold.report.screen import equation_lines, screen
    from fewfold.studies.forecast import Forecast, showing_plan

    told: set[str] = set()

    def tell_once(notices: Iterable[Notice]) -> None:
        fresh = [notice for notice in notices if notice.message not in told]
        told.update(notice.message for notice in fresh)
        tell(fresh, options.running.quiet)

    def show_now(plan: str) -> None:
        if not as_json:
            show(plan)
            sys.stdout.flush()

    with showing_plan(show_now):
        outcome = run_study(source, target, options, out, tell_once)
    if isinstance(outcome, Forecast):
        if as_json:
            emit(result_json(asdict(outcome)))
        else:
            show(f"{outcome._cost()}\n\nThis was a dry run: nothing was written.")
        return
    result = outcome.result
    notices = [
        Notice(w["code"], w["message"], severity=w["severity"])
        for w in result["warnings"]
        if as_json or w["code"] != "failed-learner"
    ]
    if out:
        notices = with_command(notices, recalibrate_on_test(out, outcome._ledger.header))
    tell_once(notices)
    if as_json:
        emit(result_json(result))
    else:
        saved = "Nothing was saved. --out DIR keeps the model, and writes a report."
        if out:
            saved = f"{equation_lines(result, outcome._ledger, out)}\nReport: {out / 'report.html'}"
        show(f"{screen(result, serious=False)}\n\n{saved}")
