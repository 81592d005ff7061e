"""Google Benchmark's JSON and CSV.

A name is a function, perhaps a captured label or a fixture's method, the arguments, and then the run's settings:
BM_sort<int>/sorted/n:1024/min_time:0.5/real_time/threads:4.
"""

import re
from collections import Counter
from typing import Any

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.tools.benchmark_names import parsed
from perfcast.selection.tools.grouping import telling_apart
from perfcast.selection.tools.results import Results, Tool, lists_records
from perfcast.user_input.user_table import is_missing, refuse_first

_TIMES = ("real_time", "cpu_time")
_WRITTEN = {
    *("name", "iterations", *_TIMES, "time_unit", "bytes_per_second", "items_per_second", "error_occurred"),
    *("error_message", "skipped", "skip_message", "family_index", "per_family_instance_index", "run_name", "run_type"),
    *("repetitions", "repetition_index", "aggregate_name", "aggregate_unit", "big_o", "rms", "threads"),
    *("cpu_coefficient", "real_coefficient"),
}
_CLOCKS = ("real_time", "manual_time", "process_time")
_SETTINGS = ["min_time", "min_warmup_time", "iterations", "repeats"]
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NAMED = re.compile(r"([^:=<>]+)[:=](?!:)(.+)")
_STATISTIC = re.compile(r"(.*(?:[/:]-?[\d.]+|_time))_(mean|median|stddev|cv)|(.*)_(BigO|RMS)")
_USUAL_STATISTIC = re.compile(r"(.*)_(?:mean|median|stddev|cv)")
_PART = "part "  # marks the keys that are no arguments


def _split(text: str, separator: str) -> list[str]:
    """At the separators that are outside all brackets."""
    pieces: list[str] = []
    depth = 0
    for piece in text.split(separator):
        pieces.append(pieces.pop() + separator + piece if depth > 0 else piece)
        depth += piece.count("<") + piece.count("(") - piece.count(">") - piece.count(")")
    return pieces


def _parse(name: str) -> dict[str, str]:
    first, *segments = _split(name, "/")
    function, _, types = first.partition("<") if first.endswith(">") else (first, "", "")
    found = {_PART + "function": function}
    for place, argument in enumerate(_split(types[:-1], ",") if types else ()):
        found[f"{_PART}type{place or ''}"] = argument.strip()
    arguments = variants = 0
    for segment in segments:
        if _NUMBER.fullmatch(segment):
            found[f"arg{arguments}"] = segment
            arguments += 1
        elif named := _NAMED.fullmatch(segment):
            if named[1] in found:  # an argument that is named like the setting which follows it
                found[f"arg{arguments - 1}_{named[1]}"] = found.pop(named[1])
            found[named[1]] = named[2]
            arguments += 1
        elif segment not in _CLOCKS:
            found[f"{_PART}variant{variants or ''}"] = segment
            variants += 1
    return found


def _record(run: dict[str, Any]) -> dict[str, Any]:
    """A counter such as Threads is kept apart from the library's own field."""
    record = {"counter_" * (name not in _WRITTEN and name.lower() in _WRITTEN) + name: run[name] for name in run}
    return record | {"name": str(run["name"])}


def _runs(table: pd.DataFrame) -> pd.DataFrame:
    """Each row's benchmark and, for an aggregate, its statistic. The CSV gives that only as the end of the name."""
    if {"run_name", "aggregate_name"} <= {*table}:
        return pd.DataFrame({"run": table["run_name"].fillna(table["name"]), "statistic": table["aggregate_name"]})
    usual = Counter(found[1] for name in {*table["name"]} if (found := _USUAL_STATISTIC.fullmatch(name)))

    def split(name: str) -> dict[str, Any]:
        if known := _STATISTIC.fullmatch(name):
            return {"run": known[1] or known[3], "statistic": known[2] or known[4]}
        # After a label, and for the user's own statistics, only the other rows show where the name ends.
        for join in re.finditer("_", "" if usual[name] > 1 else name):
            if usual[run := name[: join.start()]] > 1 and "/" not in name[join.end() :]:
                return {"run": run, "statistic": name[join.end() :]}
        return {"run": name, "statistic": None}

    return parsed(table["name"], split)


def _says(table: pd.DataFrame, flag: str, word: str) -> pd.Series:
    return table.get(flag, pd.Series("", table.index)).astype("str").str.lower() == word


def _fairest_rows(runs: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Each benchmark's repetitions, or else their median, or else their mean."""
    rank = runs.statistic.fillna("").map({"": 0, "median": 1, "mean": 2})
    best = rank.groupby(runs.run).transform("min")
    if len(lacking := runs.run[best.isna() & ~runs.statistic.isin(["BigO", "RMS"])]):
        raise PerfcastError(f"{lacking.iloc[0]} has no repetition, median or mean: keep the rows of one of them")
    counts = runs.run[rank == best].groupby(runs.statistic).nunique()
    notes = [
        f"The file has only aggregates for {count:,} benchmarks, so their {name} is used."
        for name, count in counts.items()
    ]
    return rank == best, notes


def _results(table: pd.DataFrame) -> Results:
    failed = _says(table, "error_occurred", "true")
    is_skipped = _says(table, "skipped", "true")
    if "error_message" in table:  # the CSV gives a skipped run a message and no time
        is_skipped |= ~failed & ~is_missing(table["error_message"]) & is_missing(table["real_time"])
    # Files that were joined have each one's context lines among the rows.
    is_context = table["name"].str.startswith("Load Average:") | (is_missing(table["real_time"]) & ~failed)
    table, skipped = table[~is_skipped & ~is_context], table["name"][is_skipped]
    refuse_first(is_missing(table["name"]), table["name"], "is empty")
    runs = _runs(table).reindex(columns=["run", "statistic"])
    is_used, notes = _fairest_rows(runs)
    if not is_used.any():
        raise PerfcastError("no benchmark has a time")
    table, names = table[is_used], runs.run[is_used]
    if len(skipped):
        notes.append(f"Skipped runs count as not measured, such as {skipped.iloc[0]}.")
    if (is_manual := names.str.contains("/manual_time")).any() and not is_manual.all():
        notes.append("Only some benchmarks set their time manually: check that they time the same work as the rest.")

    found = parsed(names, _parse)
    parts = found.filter(regex=f"^{_PART}").rename(columns=lambda name: name.removeprefix(_PART))
    if parts.function.str.startswith("BM_").all():
        parts["function"] = parts.function.str.removeprefix("BM_")
    if "threads" in found:
        found["threads"] = found["threads"].fillna("1")
    # An argument may be named like a setting. It then shows in benchmarks that differ in nothing else.
    settings = found.filter(_SETTINGS)
    rest = found.drop(columns=settings.columns)
    unused = settings.columns.difference(telling_apart(rest, settings.filter(["iterations", "repeats"]).dropna(axis=1)))
    others = [name for name in table if name not in _WRITTEN and not is_missing(table[name]).all()]
    # A counter is a number, so a column of words is the user's.
    added = [
        name
        for name in others
        if name != "label" and table[name].astype("str").str.match(r"(?i)(?!nan|inf)[a-z]").any()
    ]
    return Results(
        table,
        parts,
        found.drop(columns=[*unused, *(_PART + parts.columns)]),
        "real_time",
        "real_time, as set manually" if is_manual.all() else "real_time, by the wall clock",
        dict.fromkeys(_TIMES, table["time_unit"]),
        failed[table.index],
        counters=[name for name in others if name not in added],
        added=added,
        notes=notes,
    )


def _machine(source: Any, _: pd.DataFrame) -> list[str | None]:
    if isinstance(source, str):
        cpus, day = re.search(r"Run on \((\d+) X ([\d.]+) MHz", source), source
        count, mhz = cpus.groups() if cpus else (None, None)
    else:
        context = source.get("context") or {}
        count, mhz, day = context.get("num_cpus"), context.get("mhz_per_cpu"), str(context.get("date"))
    date = re.search(r"(?m)^\d{4}-\d\d-\d\d", day)
    speed = f" at {float(mhz):.0f} MHz" if mhz else ""
    return [count and f"{count} CPU{'s' * (int(count) > 1)}{speed}", date[0] if date else None]


TOOL = Tool(
    "Google Benchmark",
    lambda table: _runs(table).run,
    _results,
    headers=[("name", "iterations", *_TIMES, "time_unit")],
    wrote_json=lambda document: lists_records(document, ("name", "real_time", "time_unit"), "benchmarks"),
    records=lambda document: [*map(_record, document["benchmarks"])],
    machine=_machine,
)
