"""Estimates, intervals and comparisons, worked out from the ledger. Nothing here fits a model."""
