"""Why a row scores as it does: each column's contribution, and the same in plain words."""
