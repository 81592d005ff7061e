"""pytest-benchmark's JSON, which has statistics in seconds for each test, and usually each round."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from perfcast.selection.tools.grouping import determines
from perfcast.selection.tools.results import Results, Tool, lists_records, prefixed
from perfcast.user_input.user_table import key

_TIMES = ("min", "max", "mean", "median", "q1", "q3")
_PARAMETER = "parameter_"
_OBJECT = "UNSERIALIZABLE["
_NAMED_OBJECT = re.compile(r"UNSERIALIZABLE\[<(?:(?:built-in )?function |class '|ufunc ')([\w.]+)(?: at \w+|')?>\]")
_SHAPE = re.compile(r"UNSERIALIZABLE\[\[(\d+(?:, \d+){1,3})\]")
_LONGEST_LABEL = 80  # a longer text is the input itself


def _text(value: Any) -> str:
    """Values that make no label are marked as the plugin marks objects."""
    is_label = not isinstance(value, list | dict) and (len(str(value)) <= _LONGEST_LABEL or _OBJECT in str(value))
    return str(value) if is_label else _OBJECT + json.dumps(value)


def _record(test: dict[str, Any]) -> dict[str, Any]:
    statistics = test["stats"]
    record = dict(test.get("extra_info") or {}) | {name: statistics.get(name) for name in (*_TIMES, "ops")}
    # A fast test gets more rounds, which lowers its minimum but not its median.
    record["median"] = np.median(np.array(statistics.get("data") or statistics["median"], float))
    record |= {"fullname": str(test.get("fullname") or test["name"]), "group": str(test.get("group") or "")}
    record["id"] = record["fullname"].partition("[")[2].removesuffix("]")
    return record | {_PARAMETER + name: _text(value) for name, value in (test.get("params") or {}).items()}


def _objects_words(test_id: str, values: Iterable[str]) -> list[str]:
    """The words of a test's id that its plain parameters don't account for."""
    words = test_id.split("-")
    for value in values:
        for word in () if value.startswith(_OBJECT) else value.split("-"):
            if word in words:
                words.remove(word)
    return words


def _with_names_for_objects(values: pd.Series, words: pd.Series) -> pd.Series:
    """An object's text may be an address or a whole array, so it is named by the words that its tests' ids share."""
    tests = defaultdict(list)
    for value, test in zip(values, words, strict=True):
        if str(value).startswith(_OBJECT):
            tests[value].append(test)
    everywhere = set.intersection(*map(set, words[values.notna()]))
    names: dict[str, str] = {}
    for value, each in tests.items():
        shared = set.intersection(*map(set, each)) - everywhere
        names[value] = "-".join(word for word in each[0] if word in shared) or f"{values.name}{len(names)}"
        # pytest numbers the values that were given no id, and a number says less than the shape itself.
        if (shape := _SHAPE.fullmatch(value)) and re.fullmatch(rf"{re.escape(str(values.name))}\d+", key(names[value])):
            names[value] = shape[1].replace(", ", "x")
    own = {value: named[1] for value in tests if (named := _NAMED_OBJECT.fullmatch(value))}
    if len({*own.values()}) == len(own):  # json's loads and tomllib's are not the same
        names |= own
    return values.map(lambda value: names.get(value, value))


def _results(table: pd.DataFrame) -> Results:
    parameters = prefixed(table, _PARAMETER).dropna(axis=1, how="all")
    words = pd.Series(
        [*map(_objects_words, table["id"], parameters.fillna(_OBJECT).to_numpy(), strict=True)], table.index
    )
    for name, values in parameters.items():
        parameters[name] = _with_names_for_objects(values, words)
    tests = table["fullname"].str.partition("[")[0]
    parts = tests.str.extract(r"^(?:(?P<module>.*?)(?:\.py)?::)?(?:(?P<suite>.*)::)?(?:test_)?(?P<function>.*)$")
    if not determines(pd.concat([tests, parameters], axis=1), table["id"]):  # values that print alike
        parameters["test_id"] = words.str.join("-")
    if not determines(parameters, table["group"]):  # a group for each size says nothing more than the size does
        parts.insert(0, "group", table["group"].replace("", "no group"))
    written = ("fullname", "group", "id", "ops", *_TIMES)
    return Results(
        table,
        parts,
        parameters,
        "median",
        "the median of each test's rounds",
        dict.fromkeys(_TIMES, "s"),
        counters=[name for name in table if name not in written and not name.startswith(_PARAMETER)],
    )


def _machine(document: Any, _: pd.DataFrame) -> list[str | None]:
    about = document.get("machine_info") or {}
    cpu = about.get("cpu") or {}
    count = cpu.get("count")
    return [
        cpu.get("brand_raw") or cpu.get("brand"),
        count and f"{count} CPU{'s' * (int(count) > 1)}",
        " ".join(str(about[key]) for key in ("python_implementation", "python_version") if about.get(key)),
        str(document.get("datetime") or "")[:10],
    ]


TOOL = Tool(
    "pytest-benchmark",
    lambda table: (table["group"] + " " + table["fullname"]).str.strip(),
    _results,
    wrote_json=lambda document: lists_records(document, ("name", "stats"), "benchmarks"),
    records=lambda document: [*map(_record, document["benchmarks"])],
    machine=_machine,
)
