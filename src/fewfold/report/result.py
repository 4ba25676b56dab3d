"""The contents of result.json."""

from typing import Any

from fewfold.assessment.summary import summarise
from fewfold.ledger.records import Ledger


def build_result(ledger: Ledger) -> dict[str, Any]:
    return summarise(ledger)
