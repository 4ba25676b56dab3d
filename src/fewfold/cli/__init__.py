"""The command line. Commands import the library only when they run, to keep `--help` quick."""

import os
import sys
from collections.abc import Collection

import typer

from fewfold.cli import (
    check,
    choose,
    compare,
    export,
    predict,
    rank,
    recalibrate,
    report,
    study,
    validate,
)
from fewfold.cli.config import configured
from fewfold.cli.flags import Command, OneValueEach
from fewfold.cli.stopping import stoppable
from fewfold.cli.terminal import printable, warn
from fewfold.data.decisions import OpenDecisions
from fewfold.errors import InputError, JobError
from fewfold.execution.garbage import collect_seldom
from fewfold.execution.messages import announcing_compilation
from fewfold.options.config import KEYS
from fewfold.version import __version__

_AFTER_A_FAILURE = "With --out, the jobs that finished are saved, and the same command tries again."

app = typer.Typer(
    help="Find the few features that matter, pick a model, and say how well it will really do.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_RESUMABLE = (study.demo, study.study, choose.choose)
_FROM_CONFIG: dict[Command, Collection[str]] = {
    study.study: KEYS,
    check.check: KEYS,
    choose.choose: choose.FROM_CONFIG,
    rank.rank: rank.FROM_CONFIG,
}
for command in (
    *_RESUMABLE,
    rank.rank,
    check.check,
    predict.predict,
    validate.validate,
    recalibrate.recalibrate,
    compare.compare,
    export.export,
    report.report,
):
    advice = study.how_to_continue if command in _RESUMABLE else lambda out: "Interrupted."
    run = stoppable(command, advice)
    app.command(cls=OneValueEach)(
        configured(run, _FROM_CONFIG[command]) if command in _FROM_CONFIG else run
    )


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fewfold {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    from fewfold.execution import accelerate

    os.environ.setdefault(accelerate.VARIABLE, "1")


def main() -> None:
    """Exit with 0 when done, 2 when the input or options are at fault, 130 when interrupted.

    1 is for a job that failed for another reason, and 141 for a reader that closed the pipe.
    """
    collect_seldom()
    try:
        with announcing_compilation(quiet="--quiet" in sys.argv or not sys.stderr.isatty()):
            app(_arguments(), prog_name="fewfold")
    except JobError as error:
        print(printable(error.trace), end="", file=sys.stderr)
        warn("error", f"{str(error).rstrip('.')}. {_AFTER_A_FAILURE}")
        sys.exit(1)
    except MemoryError:
        warn("error", "there is not enough memory. Use a larger machine, or a smaller table.")
        sys.exit(2)
    except OpenDecisions as error:
        opening, *questions = error.lines()
        warn("stopped", opening, *questions)
        sys.exit(2)
    except InputError as error:
        warn("error", str(error))
        sys.exit(2)
    except OSError as error:
        warn("error", _described(error))
        sys.exit(2)


def _arguments() -> list[str]:
    """The command's arguments, with `~` expanded.

    Left to fetch them itself, Typer on Windows expands `?`, `*` and variables, even in quotes. The
    shells there do leave the home folder to the program.
    """
    home = ("~/", "~\\")
    return [os.path.expanduser(a) if a.startswith(home) else a for a in sys.argv[1:]]  # noqa: PTH111


def _described(error: OSError) -> str:
    text = f'{error.strerror}: "{error.filename}"' if error.filename else str(error)
    if isinstance(error, PermissionError) and sys.platform == "win32":
        return f"{text}. Close it in Excel, or whichever program has it open."
    return text
