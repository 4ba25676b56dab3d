"""The flags that say where and how a study's jobs run."""

from fewfold.cli.flags import Flag

QUIET = Flag("quiet", bool, None, "Show no progress and no notes.")

RUNNING = (Flag("jobs", int, "N", "Worker processes. Default: every core."), QUIET)
