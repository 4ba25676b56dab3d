"""Let a command take its table, target and options from a study file."""

import inspect
from collections.abc import Collection
from functools import wraps
from pathlib import Path
from typing import Any

from fewfold.cli.flags import Command
from fewfold.errors import InputError
from fewfold.options.config import KEYS, overridden, read_config, refuse_objects

_NEEDED = {"data": "Name the table", "target": "Name the column to predict with --target"}


def configured(command: Command, keys: Collection[str]) -> Command:
    """The command, with those of the file's `keys` that it has. The others are checked too."""
    own = inspect.signature(command).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        if (config := given["config"]) is not None:
            found = {k: v for k, v in read_config(config).items() if k in own and k in keys}
            flags = {k: KEYS[k].parse(v) for k, v in given.items() if k in KEYS and k in keys}
            given |= overridden(found, flags)
            refuse_objects(given, config)
        for key, remedy in _NEEDED.items():
            if key in own and given[key] is None:
                raise InputError(f"{key} is missing. {remedy}, or give it in the file of --config.")
        if given.get("out") is not None:
            given["out"] = Path(given["out"])
        command(**given)

    return run
