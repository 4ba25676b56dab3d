"""A progress bar, on a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes the jobs done and the jobs known of."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = quiet or not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        line = bar.add_task("Studying", total=None)
        yield lambda done, total: bar.update(line, completed=done, total=total)
