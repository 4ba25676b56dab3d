"""The jobs behind the diagnostics."""

from fewfold.engine.job import Job, Setting
from fewfold.ledger.records import Ledger


def diagnostic_jobs(setting: Setting, ledger: Ledger, effort: str) -> list[Job]:
    """Called once the final model and all its resamples are in the ledger."""
    return []
