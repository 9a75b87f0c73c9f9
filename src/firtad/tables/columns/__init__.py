"""What each column of a table is for: its role, or that it holds ids or labels."""
