"""The analyst's path: from a table, known cases and verdicts to a list and how far to trust it."""
