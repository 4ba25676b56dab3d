"""Write a finished study to a folder."""

from pathlib import Path
from typing import Any

from fewfold.errors import InputError
from fewfold.ledger.records import Ledger
from fewfold.ledger.writing import claimed
from fewfold.report.outputs import is_study_file, outputs


def spare_tables(out: Path, *tables: Any) -> None:
    """Not even --force may replace a table that the study reads."""
    for table in tables:
        if isinstance(table, str | Path) and is_study_file(out, table):
            raise InputError(
                f'a study in "{out}" would overwrite "{table}", which it reads. Choose another '
                "folder, or rename the file."
            )


def save_study(folder: Path, ledger: Ledger, result: dict[str, Any], force: bool) -> None:
    options = ledger.header.options
    spare_tables(folder, ledger.header.source, options.get("labels"), options.get("test"))
    with claimed(folder, ledger.header, force) as held:
        for key, shard in ledger.shards.items():
            held.add(key, shard)
        held.finish(ledger, outputs(ledger, result))


def write_outputs(folder: Path, ledger: Ledger, result: dict[str, Any]) -> None:
    """Rewrite what is built from the ledger, in the folder that the ledger was read from."""
    with claimed(folder, ledger.header) as held:
        held.finish(ledger, outputs(ledger, result))
