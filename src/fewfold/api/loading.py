"""`fewfold.load`."""

from functools import partial
from pathlib import Path

from fewfold.api.result import Study
from fewfold.ledger.folder import read_key, read_ledger, read_model, read_result


def load(folder: str | Path) -> Study:
    """Open a study folder. Nothing in it is unpickled or run."""
    path = Path(folder)
    ledger = partial(read_ledger, path.absolute(), read_key(path))
    return Study(read_result(path), read_model(path), ledger)
