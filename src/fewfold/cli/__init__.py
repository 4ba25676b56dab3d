"""The command line. Commands import the library only when they run, to keep `--help` quick."""

import sys

import typer

from fewfold.cli import check, predict, rank, report, study
from fewfold.cli.terminal import warn
from fewfold.errors import InputError
from fewfold.version import __version__

app = typer.Typer(
    help="Find the few features that matter, pick a model, and say how well it will really do.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (study.demo, study.study, rank.rank, check.check, predict.predict, report.report):
    app.command()(command)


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
    pass


def main() -> None:
    """Exit with 0 when done, 2 when the input or options are at fault, 130 when interrupted."""
    try:
        app(prog_name="fewfold")
    except InputError as error:
        warn("error", str(error))
        sys.exit(2)
    except OSError as error:
        warn("error", f'{error.strerror}: "{error.filename}"' if error.filename else str(error))
        sys.exit(2)
