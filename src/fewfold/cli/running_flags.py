"""The flags that say where and how a study's jobs run."""

from fewfold.cli.flags import Flag

QUIET = Flag("quiet", bool, None, "Show no progress and no notes.")

RUNNING = (
    Flag("jobs", int, "N", "Processes that work at once. Default: every available core."),
    Flag("scheduler", str, "ADDRESS", "Run the jobs on this Dask scheduler's workers."),
    Flag("dry_run", bool, None, "Print the plan, with its time and memory, and write nothing."),
    Flag("force", bool, None, "Use the --out folder even if it holds another study or files."),
    QUIET,
)
