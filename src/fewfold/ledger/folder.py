"""Where the model and the ledger sit in a study folder."""

import json
import shutil
from pathlib import Path
from typing import Any

from fewfold.errors import InputError
from fewfold.ledger.files import read_value, write_value
from fewfold.ledger.records import Ledger
from fewfold.procedure.model import Delivered


def write_ledger(folder: Path, ledger: Ledger) -> None:
    shutil.rmtree(folder / "ledger", ignore_errors=True)
    (folder / "ledger").mkdir(parents=True)
    write_value(folder / "ledger" / "header.npz", ledger.header)
    for key, shard in ledger.shards.items():
        write_value(folder / "ledger" / f"{key}.npz", shard)
    write_value(folder / "model.npz", ledger.final.delivered)


def read_ledger(folder: Path) -> Ledger:
    values = {path.stem: read_value(path) for path in sorted((folder / "ledger").glob("*.npz"))}
    return Ledger(values.pop("header"), values)


def read_model(folder: Path) -> Delivered:
    model: Delivered = read_value(folder / "model.npz")
    return model


def read_result(folder: Path) -> dict[str, Any]:
    if not (folder / "result.json").is_file():
        raise InputError(f'"{folder}" holds no study. Make one with: fewfold study DATA --out DIR')
    result: dict[str, Any] = json.loads((folder / "result.json").read_text("utf-8"))
    return result
