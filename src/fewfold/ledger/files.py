"""One storable value in one file: an .npz archive of plain arrays, with JSON that ties them up."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fewfold.arrays import Array
from fewfold.storage import freeze, thaw


def write_value(path: Path, value: Any) -> None:
    arrays: dict[str, Any] = {}
    tree = json.dumps(freeze(value, arrays))
    np.savez_compressed(path, json=np.frombuffer(tree.encode(), np.uint8), **arrays)


def read_value(path: Path) -> Any:
    with np.load(path, allow_pickle=False) as archive:
        arrays: dict[str, Array] = dict(archive)
    return thaw(json.loads(arrays.pop("json").tobytes()), arrays)
