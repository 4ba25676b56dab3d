"""From a ledger to result.json, the tables, the figures and report.html."""
