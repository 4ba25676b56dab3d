"""Subset scorers: score all additions or removals, then commit one."""
