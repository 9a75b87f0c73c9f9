"""Synthetic tables to try firtad on."""
