"""Measure a machine and its programs, learn from the measurements, and hand back something to use."""

__version__ = "0.2.0"
