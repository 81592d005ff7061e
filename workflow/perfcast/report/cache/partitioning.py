"""The report on sharing a cache by forecasts."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from perfcast.report.page.blocks import Answer, Block, Heading, Table
from perfcast.report.page.numbers import Number, percent, plain, size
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


def blocks(path: Path) -> Iterator[Block]:
    cache, misses = read_facts(path), pd.read_parquet(path).pivot_table("misses", "mix", "policy", sort=False)
    total = misses.sum()
    text = (
        f"In a simulation of {len(misses):,} {'mix' if len(misses) == 1 else 'mixes'} of workloads that share a fully"
    )
    text += f" associative cache of {size(cache['cache_bytes'])}, splitting it by forecasts changes misses"
    if total.equal or not total.forecast:
        text += f" by {_change(total.forecast, total.equal)} against an equal split."
    else:
        text += f" from none with an equal split to {total.forecast:,.0f}."
    # The stronger form of the policy that needs no forecast is the one to beat.
    rival = min(total.last_window, total.last_window_with_refills)
    if rival:
        text += " Against the better way of splitting by the last window, forecasts change misses by"
        text += (
            f" {_change(total.forecast, rival)}, and the best splits in hindsight by {_change(total.oracle, rival)}."
        )
    yield Answer("Sharing a cache", text)
    yield Heading("Partitioning")
    yield (
        f"Each mix shares the cache in {cache['allocations']} allocations, over as many test windows as its shortest"
        " run has. Lines that a partition gains are charged as misses. The best fixed split and the oracle use"
        " hindsight. The model leaves out time: every workload runs one window a step, whatever it misses. It also"
        " leaves out set conflicts, write-backs, shared data and the cost of knowing each miss curve."
    )
    misses = pd.concat([misses, total.to_frame("(all mixes)").T])
    table = pd.DataFrame({name: [*map(_change, misses[name], misses.equal)] for name in _POLICIES}, misses.index)
    table.insert(0, "Equal split, misses", misses.equal.map(plain))
    yield Table(
        "partitioning",
        "Change in total misses against an equal split.",
        table.rename(columns=_POLICIES).reset_index(names="Mix"),
    )
