"""File formats: bytes to frames of cells, and frames back to files."""
