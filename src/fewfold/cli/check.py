"""`fewfold check`."""

from fewfold.cli.flags import Data, TargetColumn, with_flags
from fewfold.cli.table_flags import READING, ROLES
from fewfold.cli.terminal import show, tell
from fewfold.options import Options


@with_flags(*ROLES, *READING)
def check(data: Data, target: TargetColumn, *, options: Options) -> None:
    """Show how the table was read, and what could spoil a study of it."""
    from fewfold.data.loading import read_task

    task = read_task(data, target, options.reading, options.roles)
    tell(task.notices)
    show(f"{task.target.kind}: {len(task.target):,} rows, {task.table.n_features:,} features")
