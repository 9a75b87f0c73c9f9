"""The paper's method, on tensors alone. Rows run along the last axis, and committee members along the first."""
