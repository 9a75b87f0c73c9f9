"""Benchmarks: the paper's experiments and our own. They need the `bench` extra, and only the CLI imports them."""
