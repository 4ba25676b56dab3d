"""Give commands their flags, which `fewfold.options.flags` declares."""

import inspect
from collections.abc import Callable
from itertools import takewhile
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fewfold.errors import InputError, quoted
from fewfold.options import Options
from fewfold.options.flags import Flag

Data = Annotated[str, typer.Argument(metavar="DATA", help="The table: a row for each sample.")]
# These two may be left to a study file.
Table = Annotated[
    str | None, typer.Argument(metavar="DATA", help="The table: a row for each sample.")
]
TargetColumn = Annotated[
    str | None, typer.Option("--target", metavar="COL", help="The column to predict.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


class OneValueEach(TyperCommand):
    """A command that refuses two values for a flag that takes one, rather than keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = list(args)
        rest = super().parse_args(ctx, args)
        valued = [p for p in self.params if not getattr(p, "is_flag", True)]
        values: dict[str, list[str]] = {flag: [] for p in valued for flag in p.opts}
        words = iter(given)
        for word in takewhile(lambda word: word != "--", words):
            flag, sign, value = word.partition("=")
            if flag in values:
                values[flag].append(value if sign else next(words))
        for flag in (p.opts[0] for p in valued if not p.multiple):
            # A stop's answer, such as --event status=2, may follow the column that it is about.
            named = (
                value.partition("=")[0] if flag == "--event" else value for value in values[flag]
            )
            if len(distinct := dict.fromkeys(named)) > 1:
                raise InputError(
                    f"{flag} takes one value, but was given {quoted(distinct)}. Keep one."
                )
        return rest


Command = Callable[..., None]


def with_flags(*flags: Flag) -> Callable[[Command], Command]:
    """Give a command these flags, which reach it gathered in its argument `options`."""

    def decorate(command: Command) -> Command:
        def gathered(**given: Any) -> None:
            values = {flag.name: flag.parse(given.pop(flag.name)) for flag in flags}
            chosen = {name: value for name, value in values.items() if value is not None}
            command(**given, options=Options.of(**chosen))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *map(_parameter, flags)]
        gathered.__name__, gathered.__doc__ = command.__name__, command.__doc__
        gathered.__annotations__ = {p.name: p.annotation for p in parameters}
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return gathered

    return decorate


def _parameter(flag: Flag) -> inspect.Parameter:
    option = typer.Option(flag.spelt, metavar=flag.metavar, help=flag.help)
    kinds: dict[type, Any] = {list: list[str], tuple: list[str]}
    annotation = Annotated[kinds.get(flag.kind, flag.kind) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        flag.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
