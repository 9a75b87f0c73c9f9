"""Find anomalies in tables from a few known examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from firtad.errors import FirtadError, FirtadWarning

if TYPE_CHECKING:
    from firtad.detector import Detector, load
    from firtad.triage.scanning import scan

__all__ = ["Detector", "FirtadError", "FirtadWarning", "load", "scan"]
_HOMES = {"Detector": "detector", "load": "detector", "scan": "triage.scanning"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `firtad --help` does not wait for PyTorch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'firtad' has no attribute {name!r}")
    return getattr(import_module(f"firtad.{_HOMES[name]}"), name)
