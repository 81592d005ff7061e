"""hyperfine's JSON and CSV. Both have a result for each command, in seconds. Only the JSON has each run."""

from typing import Any

import numpy as np
import pandas as pd

from perfcast.selection.tools import command_lines
from perfcast.selection.tools.results import Results, Tool, lists_records, prefixed
from perfcast.user_input.user_table import numbers, refuse_first, spellings

_TIMES = ("mean", "stddev", "median", "user", "system", "min", "max")
_PARAMETER, _FAILED = "parameter_", "has_failed_run"


def _record(result: dict[str, Any]) -> dict[str, Any]:
    record = {"command": str(result["command"])} | {name: result[name] for name in _TIMES if name in result}
    if result.get("times"):
        record["median"] = np.median(np.array(result["times"], float))
    record[_FAILED] = any(code is None or float(code) for code in result.get("exit_codes") or ())  # None: a signal
    return record | {_PARAMETER + name: str(value) for name, value in (result.get("parameters") or {}).items()}


def _results(table: pd.DataFrame) -> Results:
    notes = [] if _FAILED in table else ["The CSV doesn't say which runs failed, so all count. The JSON does."]
    parameters = prefixed(table, _PARAMETER)
    is_scanned = (parameters.fillna("") != "").any(axis=1)
    if is_scanned.any() and not is_scanned.all():
        notes.append(f"Commands without parameters are left out, such as {table['command'][~is_scanned].iloc[0]}.")
        table, parameters = table[is_scanned], parameters[is_scanned]
    commands = spellings(table["command"]).astype("str")
    refuse_first(commands.isna(), table["command"], "is empty")
    if is_scanned.any():
        templates = command_lines.templates(commands, parameters)
    else:
        templates, parameters = command_lines.templates_and_numbers(commands)
        if len(parameters.columns):
            notes.append(f"The numbers in which commands differ are parameters, as in {templates.iloc[0]}.")
    time, failed = "median" if "median" in table else "mean", table.get(_FAILED, False)
    refuse_first(
        (numbers(table[time]) == 0) & np.logical_not(failed),
        table["command"],
        "took no longer than starting a shell: run hyperfine with --shell=none",
    )
    return Results(
        table,
        command_lines.name_parts(templates),
        parameters,
        time,
        f"the {time} of each command's runs",
        dict.fromkeys(_TIMES, "s"),
        failed,
        added=[name for name in table if name not in ("command", _FAILED, *_TIMES) and not name.startswith(_PARAMETER)],
        notes=notes,
    )


TOOL = Tool(
    "hyperfine",
    lambda table: table["command"],
    _results,
    headers=[("command", "mean", "stddev", "user", "system")],
    wrote_json=lambda document: lists_records(document, ("command", "mean"), "results"),
    records=lambda document: [*map(_record, document["results"])],
)
