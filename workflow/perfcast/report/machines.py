"""Where and with what a run was measured, and how noisy its timings are."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from perfcast.report import selection
from perfcast.report.blocks import CAVEATS, Answer, Block, Table
from perfcast.report.numbers import interval, percent, plain
from perfcast.results.paths import TimingResults
from perfcast.tables import read_facts
from perfcast.toolchain.versions import software_versions

_NOISY = 0.1


def _hardware(machine: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "CPU": machine["cpu"],
        "Linux": machine["kernel"],
        "Usable CPUs": f"{machine['threads']} of {machine['online_cpus']}",
    }


def _tools(facts: Mapping[str, Any]) -> list[str]:
    return [
        *filter(None, map(facts.get, ("compiler", "valgrind"))),
        *facts.get("set_up", {}).get("libraries", {}).values(),
        *facts.get("set_up", {}).get("forced_kernels", {}).values(),
    ]


def hardware(parts: Mapping[str, list[dict[str, Any]]]) -> Iterator[Block]:
    """`parts` gives the facts of the tables that each name stands for."""
    rows = []
    for name, facts in ((name, table_facts) for name, tables in parts.items() for table_facts in tables):
        row = {"Measurements": name, **_hardware(facts["machine"])}
        if set_up := facts.get("set_up"):
            row |= {"NUMA nodes": str(set_up["numa_nodes"]), "Memory": set_up["numa"], "Pinning": set_up["pinning"]}
            row["SMT"] = "usable" if len(facts["machine"]["affinity"]) > facts["machine"]["cores"] else "not usable"
        rows.append(row)
    yield Table("machines", "Machines.", pd.DataFrame(rows).drop_duplicates())
    tools = [(name, tool) for name, tables in parts.items() for facts in tables for tool in _tools(facts)]
    if tools:
        table = pd.DataFrame(tools, columns=["Measurements", "Measured with"]).drop_duplicates()
        yield Table("tools", "Compilers, libraries and tracers.", table)


def _spread(trials: pd.DataFrame) -> float | None:
    """The median, over test instances and algorithms, of the trials' coefficient of variation."""
    test = trials[trials.split == "test"]
    seconds = test.groupby([*test.columns.drop(["trial", "seconds", "process"], errors="ignore")]).seconds
    spreads = (seconds.std() / seconds.mean()).dropna()
    return spreads.median() if len(spreads) else None


def noise(studies: Mapping[str, TimingResults]) -> Iterator[Block]:
    rows = []
    for name, folder in studies.items():
        facts, spread = read_facts(folder.table("timings")), _spread(pd.read_parquet(folder.table("timings")))
        floor = interval(selection.read_metrics(folder)["noise_floor"] if folder.selector.exists() else None)
        rows.append((name, plain(sum(facts["spent"])), percent(spread), floor))
        if spread and spread > _NOISY:
            yield Answer(CAVEATS, f"{name}: trials vary by {percent(spread)}. Was other work running on the machine?")
        if kept := pd.DataFrame([extension for extension in facts["extensions"] if extension["kept"]]).to_dict("list"):
            yield (
                f"{name}: {', '.join(sorted({*sum(kept['added'], [])}))} joined later, timed beside"  # noqa: RUF017
                f" {', '.join(sorted({*kept['beside']}))}, whose median time over a shard had moved by at most"
                f" {percent(max(map(abs, kept['drift'])))}."
            )
    caption = (
        "Timing noise. The spread is the median coefficient of variation of an algorithm's trials on a test instance."
        " The floor is what is lost by picking what was fastest in another process."
    )
    yield Table("timing-noise", caption, pd.DataFrame(rows, columns=["Timings", "Seconds spent", "Spread", "Floor"]))


def software(versions: Mapping[str, str] | None = None) -> str:
    """By default, of this installation."""
    versions = versions or software_versions()
    return f"Models were built with {', '.join(f'{name} {version}' for name, version in versions.items())}."
