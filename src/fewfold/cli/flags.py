"""Options that several commands share, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from fewfold.options import Options

Data = Annotated[str, typer.Argument(metavar="DATA", help="The table: a row for each sample.")]
TargetColumn = Annotated[
    str, typer.Option("--target", metavar="COL", help="The column to predict.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@dataclass(frozen=True)
class Flag:
    """One field of `Options` on the command line.

    kind: str, int, float or bool; list for a flag that repeats; tuple for names with commas.
    """

    name: str
    kind: type
    metavar: str | None
    help: str

    def parameter(self) -> inspect.Parameter:
        option = typer.Option(
            f"--{self.name.replace('_', '-')}", metavar=self.metavar, help=self.help
        )
        kinds: dict[type, Any] = {list: list[str], tuple: list[str]}
        annotation = Annotated[kinds.get(self.kind, self.kind) | None, option]  # type: ignore[valid-type]
        return inspect.Parameter(
            self.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def parse(self, value: Any) -> Any:
        if self.kind is tuple and value is not None:
            return [name.strip() for names in value for name in names.split(",") if name.strip()]
        return value


Command = Callable[..., None]


def with_flags(*flags: Flag) -> Callable[[Command], Command]:
    """Give a command these flags, which reach it gathered in its argument `options`."""

    def decorate(command: Command) -> Command:
        def gathered(**given: Any) -> None:
            values = {flag.name: flag.parse(given.pop(flag.name)) for flag in flags}
            chosen = {name: value for name, value in values.items() if value is not None}
            command(**given, options=Options.of(**chosen))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *(flag.parameter() for flag in flags)]
        gathered.__name__, gathered.__doc__ = command.__name__, command.__doc__
        gathered.__annotations__ = {p.name: p.annotation for p in parameters}
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return gathered

    return decorate
