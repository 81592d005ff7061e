"""The Java Microbenchmark Harness's JSON and CSV. Both have a score for each benchmark and mode.

Only the JSON has each iteration of each fork.
"""

from typing import Any

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.tools.grouping import combinations
from perfcast.selection.tools.results import Results, Tool, lists_records, prefixed
from perfcast.user_input.user_table import numbers, refuse_first

_PARAMETER = "param:_"
_WRITTEN = ("benchmark", "mode", "threads", "samples", "score", "unit", "iteration_median", "batch", "jdk")
# In order of preference. Sampling adds the timer's cost to each call, and a single shot is of cold code.
_MODES = {"avgt": "average time", "thrpt": "throughput", "sample": "sampled time", "ss": "single-shot time"}
_FEW_DIGITS = 1e-4  # the CSV has six decimals


def _iterations(metric: dict[str, Any]) -> list[float]:
    """Sample mode has a histogram for each iteration. Its mean is what the other modes report."""
    histograms = (np.array(one, float) for fork in metric.get("rawDataHistogram") or () for one in fork if one)
    means = [np.average(histogram[:, 0], weights=histogram[:, 1]) for histogram in histograms]
    return means or [float(score) for fork in metric.get("rawData") or () for score in fork]


def _record(result: dict[str, Any]) -> dict[str, Any]:
    metric = result["primaryMetric"]
    iterations = _iterations(metric)
    return {
        "benchmark": str(result["benchmark"]),
        "mode": str(result["mode"]),
        "threads": result.get("threads", 1),
        "score": float(metric["score"]),
        "unit": str(metric["scoreUnit"]),
        "iteration_median": np.median(iterations) if iterations else np.nan,
        "batch": result.get("measurementBatchSize"),
        "jdk": result.get("jdkVersion"),
    } | {_PARAMETER + name: str(value) for name, value in (result.get("params") or {}).items()}


def _names(table: pd.DataFrame) -> pd.Series:
    names = table["benchmark"] + " " + table["mode"]
    for name, values in prefixed(table, _PARAMETER).items():
        names += (f" {name}=" + values.mask(values == "")).fillna("")
    return names


def _in_one_mode(table: pd.DataFrame, benchmarks: pd.Series, time: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows of a mode that every benchmark has."""
    modes = table["mode"].str.lower()
    refuse_first(~modes.isin(list(_MODES)), table["mode"], f"is none of {', '.join(_MODES)}")
    for mode, words in _MODES.items():
        if benchmarks.isin(benchmarks[modes == mode]).all():
            others = ", ".join(modes[modes != mode].unique())
            return table[modes == mode], [f"The mode is {mode} ({words}){f', and not {others}' if others else ''}."]
    is_rate = (modes == "thrpt") & ~benchmarks.isin(benchmarks[modes == "avgt"])
    if not benchmarks.isin(benchmarks[is_rate | (modes == "avgt")]).all():
        raise PerfcastError(
            f"the benchmarks ran in different modes ({', '.join(modes.unique())}), which can't be compared."
            " Run them in one with -bm avgt, or keep those of one mode with --only"
        )
    # Throughput is summed over threads, and average time is one thread's.
    scores = {name: numbers(table[name]) for name in {"score", time}}
    table = table.assign(
        **{name: score.mask(is_rate, numbers(table["threads"]) / score) for name, score in scores.items()},
        unit=table["unit"].mask(is_rate, table["unit"].str.removeprefix("ops/") + "/op"),
    )
    return table[is_rate | (modes == "avgt")], ["Benchmarks without the mode avgt have their thrpt turned into it."]


def _results(table: pd.DataFrame) -> Results:
    table = table[~table["benchmark"].str.contains(":")]  # a profiler's figures and percentiles follow a colon
    if table.empty:
        raise PerfcastError("there are only secondary results, such as a profiler's: keep the benchmarks' own rows")
    refuse_first(table["benchmark"] == "", table["benchmark"], "is empty")
    parameters = prefixed(table, _PARAMETER)
    for name in table.columns.intersection(["threads", "batch", "jdk"]):
        parameters[f"jmh_{name}" if name in parameters else name] = table[name].astype("str")
    has_iterations = "iteration_median" in table and table["iteration_median"].notna().all()
    time = "iteration_median" if has_iterations else "score"
    table, notes = _in_one_mode(table, combinations(pd.concat([table["benchmark"], parameters], axis=1)), time)
    if "iteration_median" not in table and (numbers(table["score"]) < _FEW_DIGITS).any():
        notes.append("Some scores have under three digits in the CSV. The JSON has them in full.")
    parts = table["benchmark"].str.extract(r"(?:(?:(?P<package>.*)\.)?(?P<suite>[^.]*)\.)?(?P<method>[^.]*)$")
    return Results(
        table,
        parts,
        parameters.loc[table.index],
        time,
        "the median of each benchmark's iterations" if has_iterations else "the score, as the file has no iterations",
        dict.fromkeys(["score", time], table["unit"]),
        added=[name for name in table if name not in _WRITTEN and not name.startswith((_PARAMETER, "score_error"))],
        settings=["mode"],
        notes=notes,
    )


def _machine(source: Any, _: pd.DataFrame) -> list[str | None]:
    results = [] if isinstance(source, str) else source
    machines = (" ".join(str(one[key]) for key in ("vmName", "jdkVersion") if one.get(key)) for one in results)
    return list(dict.fromkeys(machines))


TOOL = Tool(
    "JMH",
    _names,
    _results,
    headers=[("benchmark", "mode", "threads", "score", "unit")],
    wrote_table=lambda table: bool(table["mode"].str.lower().isin(list(_MODES)).any()),
    wrote_json=lambda document: lists_records(document, ("benchmark", "primaryMetric")),
    records=lambda document: [*map(_record, document)],
    machine=_machine,
)
