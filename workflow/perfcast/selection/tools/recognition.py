"""Which benchmark tool wrote a file, by its content."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.problem import Problem
from perfcast.selection.tools import benchmarkdotnet, conversion, google_benchmark, hyperfine, jmh, pytest_benchmark
from perfcast.selection.tools.results import Tool
from perfcast.user_input import user_table

TOOLS = tuple(module.TOOL for module in (google_benchmark, hyperfine, jmh, pytest_benchmark, benchmarkdotnet))

_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # byte-order marks and blanks
# A tool's table to which the user has added one of these has become a plain one.
_OF_PLAIN_TABLES = {"seconds", "instance", "split", "fold", "status", "process"}
_OF_OTHER_LAYOUTS = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError)


class _File(NamedTuple):
    tool: Tool
    table: pd.DataFrame
    source: Any  # the JSON, or the text above the CSV's header


def _from_json(document: Any) -> _File:
    tool = next((tool for tool in TOOLS if tool.wrote_json(document)), None)
    if tool is None:
        known = ", ".join(tool.name for tool in TOOLS if tool.records is not Tool.records)
        raise PerfcastError(f"this JSON has no results of {known}: give one of theirs, or a CSV table")
    try:
        table = pd.DataFrame(tool.records(document))
    except _OF_OTHER_LAYOUTS as error:
        cause = f"a result has no {error}" if isinstance(error, KeyError) else str(error)[:100]
        raise PerfcastError(f"this is not JSON as {tool.name} writes it ({cause}): export it again") from None
    table = table.rename(columns=user_table.key).set_axis(range(1, len(table) + 1))
    if table.columns.has_duplicates:
        raise PerfcastError(f"two fields are both read as {table.columns[table.columns.duplicated()][0]}: rename one")
    return _File(tool, table, document)


def _recognise(path: Path, plain: Sequence[str]) -> _File | None:
    """`plain` names the columns that a plain table would need."""
    if path.suffix.lower() in user_table.PARQUET or not path.is_file():  # a pipe can be read only once
        return None
    user_table.check_size(path)
    with path.open("rb") as file:
        start = file.read(4096).lstrip(_BEFORE_JSON)
    headers = [(tool, header) for tool in TOOLS for header in tool.headers]
    fault = "other text comes first" if re.search(rb'\n\[?\s*\{\s*"', start) else None
    if start.startswith((b"{", b"[")):
        try:
            return _from_json(json.loads(path.read_bytes()))
        except (ValueError, RecursionError) as error:
            fault = str(error)  # a table's title may begin with a bracket too
    title, names = user_table.heading(path, {*plain}.union(*(header for _, header in headers)))
    for tool, header in headers:
        if {*header} <= {*names} and tool.wrote_table(table := user_table.read(path, header)):
            return _File(tool, table, title)
    if fault and not {*plain} <= {*names}:
        raise PerfcastError(f"not valid JSON ({fault}). Have the tool write it again, to a file of its own")
    return None


def _kept(file: _File, only: str) -> pd.DataFrame:
    try:
        pattern = re.compile(only)
    except re.error as error:
        raise PerfcastError(f"--only {only} is no regular expression: {error}") from None
    names = file.tool.names(file.table).fillna("")
    table = file.table[[bool(pattern.search(name)) for name in names]]
    if table.empty:
        raise PerfcastError(f"--only {only} matches no benchmark. They have names such as {names.iloc[0]}")
    return table


def _machine(file: _File, table: pd.DataFrame) -> str | None:
    try:
        words = file.tool.machine(file.source, table)
    except _OF_OTHER_LAYOUTS:
        return None  # users may fill these fields as they like, and no result depends on them
    return " ".join(", ".join(map(str, filter(None, words))).split()) or None


def read(
    path: Path,
    features: Sequence[str] | None = None,
    only: str | None = None,
    algorithm: str | None = None,
    seconds: Sequence[str] | None = None,
    maximize: bool | None = None,
) -> Problem | None:
    """None if the file is a plain table."""
    time, *more = seconds or [""]
    plain = [*map(user_table.key, seconds if seconds and more else [algorithm or "algorithm", time or "seconds"])]
    if (file := _recognise(path, plain)) is None:
        return None
    could_be_plain = isinstance(file.source, str) and {*plain} <= {*file.table}
    if more:
        if could_be_plain:
            return None
        raise PerfcastError(f"each of {file.tool.name}'s results is one algorithm's: give --seconds one name, or none")
    table = file.table if only is None else _kept(file, only)
    results = file.tool.results(table)
    if could_be_plain and _OF_PLAIN_TABLES & {*results.added, *results.counters}:
        return None
    problem = conversion.to_problem(results, features, algorithm, time or None, maximize)
    kept = "" if only is None else f", keeping the benchmarks that match {only}"
    reading = (f"The file is read as {file.tool.name}'s{kept}.", *problem.reading)
    return replace(problem, reading=reading, measured_on=_machine(file, table))
