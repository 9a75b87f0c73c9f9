"""What can be said about many rows without keeping any of them: distributions, patterns and centres."""
