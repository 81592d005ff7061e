"""A selection problem from whatever the user has."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError, naming
from perfcast.selection import aslib, timing_table
from perfcast.selection.problem import Problem
from perfcast.selection.tools import recognition


def read_problem(
    source: Path, features: Sequence[str] | None = None, only: str | None = None, **columns: Any
) -> Problem:
    with naming(source.name):
        if problem := recognition.read(source, features, only, **columns):
            return problem
        if only is not None:
            raise PerfcastError("--only is for the files of benchmark tools: drop it, and delete the unwanted rows")
        if not source.is_dir():
            return timing_table.read(source, features, **columns)
        if columns.get("maximize"):
            raise PerfcastError("an ASlib scenario says itself what it measures: drop --maximize")
        return aslib.read(source, features)
