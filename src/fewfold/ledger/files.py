"""One storable value in one file: an .npz archive of plain arrays, with JSON that ties them up."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from fewfold.arrays import Array
from fewfold.errors import InputError
from fewfold.ledger.records import FORMAT, Final
from fewfold.ledger.soundness import is_sound
from fewfold.procedure.model import Delivered
from fewfold.storage import freeze, thaw
from fewfold.version import __version__

_RESTORE = (
    "Restore it from a copy, or run the study's command again, which redoes only what is lost."
)


class Damaged(InputError):
    """A file of a study folder is missing, torn, or not what its name says."""

    def __init__(self, path: Path, remedy: str = _RESTORE):
        state = "is damaged: cut short, edited or replaced" if path.exists() else "is missing"
        super().__init__(f'"{path}" {state}. {remedy}')


def check_format(path: Path, stamp: Any) -> None:
    """Refuse a file unless `stamp`, its JSON, names a format that this version reads."""
    if not isinstance(stamp, dict) or not isinstance(stamp.get("format"), int):
        raise Damaged(path)
    if stamp["format"] > FORMAT:
        raise InputError(
            f'"{path}" is in format {stamp["format"]}, from a newer fewfold. This one '
            f"({__version__}) reads up to format {FORMAT}. Upgrade fewfold."
        )


def read_json(path: Path) -> dict[str, Any]:
    try:
        contents: dict[str, Any] = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError) as error:
        raise Damaged(path) from error
    check_format(path, contents)
    return contents


def pack(value: Any, study: str, **stamp: str) -> bytes:
    """The file for `value`, stamped with the key of the study that it belongs to, and `stamp`."""
    arrays: dict[str, Array] = {}
    tree = freeze(value, arrays)
    members, places = _pooled(arrays)
    index = json.dumps({"value": tree, "arrays": places})
    members["json"] = np.frombuffer(index.encode(), np.uint8)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = json.dumps({"format": FORMAT, "study": study, **stamp}).encode()
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    return file.getvalue()


def stored_bytes(delivered: Delivered) -> int:
    """The size of model.npz, with its two stamps."""
    return len(pack(delivered, "0" * 32, result="0" * 32))


def read_value(path: Path, kind: type, study: str | None = None, job: str | None = None) -> Any:
    """The `kind` of value that the file holds; with `study` or `job`, only if it is that one's."""
    try:
        with zipfile.ZipFile(path) as archive:
            stamp = json.loads(archive.comment)
            check_format(path, stamp)
            wanted = study in (None, stamp["study"]) and job in (None, stamp.get("job", job))
            value = _unpack(archive) if wanted else None
        record = getattr(value, "record", value)
        model = record.delivered if isinstance(record, Final) else record
        sound = not isinstance(model, Delivered) or is_sound(model)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own ways to fail.
        raise Damaged(path) from error
    if not (isinstance(value, kind) and sound):
        raise Damaged(path)
    return value


def read_stamp(path: Path) -> dict[str, Any]:
    """What a file is stamped with; nothing if it is not recognisably ours."""
    try:
        with zipfile.ZipFile(path) as archive:
            return dict(json.loads(archive.comment))
    except Exception:
        return {}


def study_of(path: Path) -> str | None:
    return read_stamp(path).get("study")


def _pooled(arrays: dict[str, Array]) -> tuple[dict[str, Array], dict[str, Any]]:
    """One flat array for each type: a member each would take longer than some jobs do."""
    pools: dict[np.dtype[Any], list[Array]] = {}
    ends: dict[np.dtype[Any], int] = {}
    places = {}
    for name, array in arrays.items():
        order: Any = "F" if np.isfortran(array) else "C"
        pools.setdefault(array.dtype, []).append(array.ravel(order))
        start = ends.get(array.dtype, 0)
        places[name] = [f"pool{list(pools).index(array.dtype)}", start, array.shape, order]
        ends[array.dtype] = start + array.size
    return {f"pool{n}": np.concatenate(pool) for n, pool in enumerate(pools.values())}, places


def _unpack(archive: zipfile.ZipFile) -> Any:
    members = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in archive.namelist()
    }
    index = json.loads(members["json"].tobytes())
    arrays = {
        name: members[pool][start : start + math.prod(shape)].reshape(shape, order=order)
        for name, (pool, start, shape, order) in index["arrays"].items()
    }
    return thaw(index["value"], arrays)
