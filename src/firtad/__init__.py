"""Find anomalies in tables from a few known examples."""
