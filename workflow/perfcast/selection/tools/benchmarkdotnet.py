"""BenchmarkDotNet's two CSV files.

The report has a row for each benchmark: its name, its job's settings, its parameters, and from Mean on its statistics.
The measurements have a row for each iteration, from the first call to the final results.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.selection.tools.benchmark_names import parsed
from perfcast.selection.tools.grouping import telling_apart
from perfcast.selection.tools.results import Results, Tool, prefixed
from perfcast.user_input.user_table import is_missing, numbers, refuse_first, spellings

_UNITS = ("ns", "us", "\u03bcs", "ms", "s", "m")
_IN_CELL = rf"^(.*\d)\s*({'|'.join(_UNITS)})$"
_TIME = re.compile(r"(mean|error|stddev|stderr|median|min|max|q1|q3|p\d+)(?:_\[(.+)\])?")
_STATISTIC = re.compile(rf"{_TIME.pattern}|(?:ratio|scaled|rank|gen_?\d|alloc|op/s|mvalue|baseline|code_size).*")
_PARTS = {"namespace": "package", "type": "type", "categories": "categories", "method": "method"}
# Of the settings that tell jobs apart, the first is used. A job's own name is often random letters.
_JOB = ["runtime", "server", "concurrent", "jit", "platform", "job"]
_RUN = ["toolchain", "invocationcount", "iterationcount", "launchcount", "runstrategy", "unrollfactor", "warmupcount"]
_VALUE = "measurement_value"


def _mean(table: pd.DataFrame) -> str:
    return next(name for name in table if re.fullmatch(r"mean(?:_\[.+\])?", name))


def _wrote(table: pd.DataFrame) -> bool:
    """A plain table may have a Method and a Mean too, but has no units in its cells."""
    if _VALUE in table or "mean" not in table:
        return True
    return bool(spellings(table["mean"]).cat.categories.str.match(_IN_CELL).any())


def _report_columns(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    columns = list(table.columns)
    before = columns[: columns.index(_mean(table))]
    job = [name for name in columns if name in (*_JOB, *_RUN)]
    if {"analyzelaunchvariance", "warmupcount"} <= {*before}:  # all the settings, which differ between versions
        job += before[before.index("analyzelaunchvariance") : before.index("warmupcount")]
    # A parameter may be named like a statistic, as Max is, so names decide only if the columns were rearranged.
    if "method" not in before or {"error", "stddev", "allocated"} & {*before}:
        before = [name for name in columns if not _STATISTIC.fullmatch(name)]
    parameters = table[[name for name in before if name not in (*job, *_PARTS)]]
    parts = table.filter(_PARTS).rename(columns=_PARTS)
    return parts, parameters.mask(parameters == "?"), table.filter(dict.fromkeys([*_JOB, *job]))


def _measurement_columns(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    parts = prefixed(table, "target_").filter(_PARTS).rename(columns=_PARTS)
    parameters = parsed(table["params"], lambda text: dict(re.findall(r"(\w+)=(.*?)(?:&(?=\w+=)|$)", text)))
    job = prefixed(table, "job_").rename(columns={"id": "job"})
    return parts, parameters, job.filter(dict.fromkeys([*_JOB, *job]))


def _columns(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The parts of the name, the parameters, and the job's settings."""
    parts, parameters, job = (_measurement_columns if _VALUE in table else _report_columns)(table)
    return parts.assign(method=parts["method"].str.replace(r"^'(.*)'$", r"\1", regex=True)), parameters, job


def _names(table: pd.DataFrame) -> pd.Series:
    parts, parameters, job = _columns(table)
    names = parts.pop("method")
    for name, values in pd.concat([parts, parameters, job.filter(["job", "runtime"])], axis=1).items():
        names += (f" {name}=" + values).fillna("")
    return names


def _times(table: pd.DataFrame, names: list[str]) -> tuple[dict[str, pd.Series], dict[str, pd.Series]]:
    """Those of these columns that are times, as numbers, and their units. A slip in the first is refused."""
    texts, units = {}, {}
    for name in names:
        if time := _TIME.fullmatch(name):
            cells = spellings(table[name]).astype("str")
            split = cells.str.extract(_IN_CELL)
            texts[name], units[name] = split[0].fillna(cells), split[1].fillna(time[2] or "").replace("m", "min")
    # Read together, as an Error of 0,152 shows that a Mean of 37,870 has a decimal comma.
    cells = pd.concat(text.set_axis(text.index.astype(str) + f" ({name})") for name, text in texts.items())
    values = numbers(cells.rename("time"))
    refuse_first((values.isna() & ~is_missing(cells)).iloc[: len(table)], cells.rename("time"), "is no time")
    each = np.split(values.to_numpy(), len(texts))
    return {name: pd.Series(one, table.index) for name, one in zip(texts, each, strict=True)}, units


def _results(table: pd.DataFrame) -> Results:
    if _VALUE in table:
        # Only these are free of warming up, overhead and outliers. Early versions have no column for the stage.
        table = table[table.filter(regex="^measurement_iteration_?(stage|mode)$").eq("Result").any(axis=1)]
        if table.empty:
            raise PerfcastError("no iteration is of the stage Result, so no benchmark ran to its end")
    parts, parameters, job = _columns(table)
    refuse_first(parts["method"] == "", parts["method"], "is empty")
    jobs = job[telling_apart(pd.concat([parts, parameters], axis=1), job)]
    if "categories" in parts:
        parts["categories"] = parts["categories"].replace("", "no category")
    parameters = pd.concat([parameters, jobs.rename(columns=lambda name: "job_" * (name in parameters) + name)], axis=1)
    settings = [name for name in table if name.removeprefix("job_") in ("id", *job) and name not in jobs]
    if _VALUE in table:
        meaning = "that of the iterations of the stage Result"
        return Results(table, parts, parameters, _VALUE, meaning, {_VALUE: "ns"}, settings=settings)
    mean = _mean(table)
    rest = [name for name in table if name not in (mean, *parameters, *job, *_PARTS)]
    times, units = _times(table, [mean, *rest])
    return Results(
        table.assign(**times),
        parts,
        parameters,
        mean,
        "the Mean, as the report has no iterations",
        units,
        table[mean].str.upper() == "NA",
        added=[name for name in rest if not _STATISTIC.fullmatch(name)],
        settings=settings,
    )


def _machine(_: Any, table: pd.DataFrame) -> list[str | None]:
    settings = _columns(table)[2].filter(["runtime", "platform"])
    return [value for _, values in settings.items() for value in values.unique() if value != "Default"]


TOOL = Tool(
    "BenchmarkDotNet",
    _names,
    _results,
    headers=[
        ("target_method", "params", _VALUE),
        ("method", "mean"),
        *(("method", f"mean_[{unit}]", other) for unit in _UNITS for other in ("job", f"error_[{unit}]")),
    ],
    wrote_table=_wrote,
    machine=_machine,
)
