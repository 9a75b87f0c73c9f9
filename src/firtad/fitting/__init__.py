"""Rows and labels in, a model out."""
