"""`fewfold.load`."""

from functools import partial
from pathlib import Path

from fewfold.api.result import Study
from fewfold.ledger.folder import read_ledger, read_model, read_result


def load(folder: str | Path) -> Study:
    """Open a study folder. Nothing in it is unpickled or run."""
    path = Path(folder).absolute()
    return Study(read_result(Path(folder)), read_model(path), partial(read_ledger, path))
