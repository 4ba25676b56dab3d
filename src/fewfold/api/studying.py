"""`fewfold.study`."""

from pathlib import Path
from typing import Any

from fewfold.api.conducting import conduct
from fewfold.api.result import Study
from fewfold.options import Options


def study(data: Any, target: Any, *, out: str | Path | None = None, **options: Any) -> Study:
    """Find the features and the model for `target`, and estimate how well they will do."""
    return conduct(data, target, Options.of(**options), None if out is None else Path(out))
