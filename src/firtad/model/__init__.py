"""The fitted scorer, how it is fitted, and its file."""
