"""The analyst's path: scan a table, read verdicts, estimate trust, report and review."""
