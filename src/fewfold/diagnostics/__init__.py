"""Why a score is not better: pure measures, and readers of the ledger. Nothing here fits."""
