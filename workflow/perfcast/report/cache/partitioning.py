"""The report on sharing a cache by forecasts."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from perfcast.report.page.blocks import Block, Finding, Heading, Table
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.page.numbers import Number, change, percent, plain, size
from perfcast.tables import read_facts

_POLICIES = {
    "best_fixed": "Best fixed split",
    "last_window": "Last window",
    "last_window_with_refills": "Last window, minding refills",
    "forecast": "Forecast",
    "oracle": "Oracle",
}


def _change(misses: float, before: float) -> Number:
    """From no misses to some is no percentage."""
    return percent((misses - before) / max(before, 1) if before or not misses else None, True)


def _against(misses: float, rival: float, name: str) -> str:
    if misses == rival:
        return f"as many misses as {name}"
    if not rival:
        return f"{misses:,.0f} misses where {name} gives none"
    by = change(int(rival), int(misses)).text.lstrip("+-")
    return f"{by} {'more' if misses > rival else 'fewer'} misses than {name}"


def _finding(total: pd.Series, mixes: int, cache_bytes: int) -> Finding:
    # The stronger form of the policy that needs no forecast is the one to beat.
    recent = min(total.last_window, total.last_window_with_refills)
    text = (
        f"In a simulation of {mixes:,} {'mix' if mixes == 1 else 'mixes'} of programs that share a fully associative"
        f" cache of {size(cache_bytes)}, splitting it by forecasts gives"
        f" {_against(total.forecast, total.equal, 'an equal split')}, and"
        f" {_against(total.forecast, recent, 'splitting it by the latest misses')}."
    )
    ways = {
        "Best fixed, in hindsight": total.best_fixed,
        "By the latest misses": recent,
        "By forecasts": total.forecast,
        "Best of all, in hindsight": total.oracle,
    }
    changes = {name: _change(misses, total.equal) for name, misses in ways.items()}
    rows = [Row([name, found], Bar(found.value), name == "By forecasts") for name, found in changes.items()]
    note = (
        "The split may change after every window. Splitting by the latest misses needs no forecast, and the better of"
        " two ways to do so is shown. The simulation counts misses, not time."
    )
    exhibit = Exhibit(["How the cache is split", "Misses, against equal shares"], rows)
    return Finding("Do forecasts help programs to share a cache?", text, exhibit, note)


def blocks(path: Path) -> Iterator[Block]:
    cache, misses = read_facts(path), pd.read_parquet(path).pivot_table("misses", "mix", "policy", sort=False)
    total = misses.sum()
    yield Heading("Sharing a cache")
    yield _finding(total, len(misses), cache["cache_bytes"])
    yield (
        f"Each mix shares the cache in {cache['allocations']} allocations, over as many test windows as its shortest"
        " run has. Lines that a partition gains are charged as misses. The best fixed split uses hindsight, and so does"
        " the oracle, which may change its split in every window. The model leaves out time: every workload runs one"
        " window a step, whatever it misses. It also leaves out set conflicts, write-backs, shared data and the cost of"
        " knowing each miss curve."
    )
    misses = pd.concat([misses, total.to_frame("(all mixes)").T])
    table = pd.DataFrame(
        {name: [*map(_change, misses[name], misses.equal, strict=True)] for name in _POLICIES}, misses.index
    )
    table.insert(0, "Equal split, misses", misses.equal.map(plain))
    yield Table(
        "partitioning",
        "Change in total misses against an equal split.",
        table.rename(columns=_POLICIES).reset_index(names="Mix"),
    )
