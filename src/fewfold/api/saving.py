"""Write a study folder."""

from pathlib import Path
from typing import Any

from fewfold.errors import InputError
from fewfold.ledger.folder import write_ledger
from fewfold.ledger.records import Ledger
from fewfold.report.outputs import outputs


def save_study(folder: Path, ledger: Ledger, result: dict[str, Any], force: bool) -> None:
    if not force and any(folder.glob("*")) and not (folder / "ledger" / "header.npz").exists():
        raise InputError(f'"{folder}" holds other files. Choose another folder.')
    write_ledger(folder, ledger)
    write_outputs(folder, ledger, result)


def write_outputs(folder: Path, ledger: Ledger, result: dict[str, Any]) -> None:
    for name, text in outputs(ledger, result):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
