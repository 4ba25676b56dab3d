"""Write a finished study to a folder."""

from pathlib import Path
from typing import Any

from fewfold.ledger.records import Ledger
from fewfold.ledger.writing import claimed
from fewfold.report.outputs import outputs


def save_study(folder: Path, ledger: Ledger, result: dict[str, Any], force: bool) -> None:
    with claimed(folder, ledger.header, force) as held:
        for key, shard in ledger.shards.items():
            held.add(key, shard)
        held.finish(ledger, outputs(ledger, result))


def write_outputs(folder: Path, ledger: Ledger, result: dict[str, Any]) -> None:
    """Rewrite what is built from the ledger, in the folder that the ledger was read from."""
    with claimed(folder, ledger.header) as held:
        held.finish(ledger, outputs(ledger, result))
