"""Where and with what a run was measured."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from perfcast.report.page.blocks import Block, Table
from perfcast.toolchain.versions import software_versions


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
    named = [(name, facts) for name, tables in parts.items() for facts in tables]
    rows = []
    for name, facts in named:
        row = {"Measurements": name, **_hardware(facts["machine"])}
        if set_up := facts.get("set_up"):
            row |= {"NUMA nodes": str(set_up["numa_nodes"]), "Memory": set_up["numa"], "Pinning": set_up["pinning"]}
            row["SMT"] = "usable" if len(facts["machine"]["affinity"]) > facts["machine"]["cores"] else "not usable"
        rows.append(row)
    yield Table("machines", "Machines.", pd.DataFrame(rows).drop_duplicates())
    tools = [(name, tool) for name, facts in named for tool in _tools(facts)]
    if tools:
        table = pd.DataFrame(tools, columns=["Measurements", "Measured with"]).drop_duplicates()
        yield Table("tools", "Compilers, libraries and tracers.", table)


def software(versions: Mapping[str, str] | None = None) -> str:
    """By default, of this installation."""
    versions = versions or software_versions()
    return f"Models were built with {', '.join(f'{name} {version}' for name, version in versions.items())}."
