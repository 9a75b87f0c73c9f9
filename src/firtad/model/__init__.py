"""The fitted model: its arrays, the one scorer and its file. It knows nothing of training."""
