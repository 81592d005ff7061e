"""The part of the report that asks what makes a program predictable: phases, surprise and traits."""

import math
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from perfcast.cache.summary import Summary
from perfcast.output.name_lists import listed
from perfcast.phases.file_names import TABLES
from perfcast.report.cache import phase_finding
from perfcast.report.cache.phase_figures import rates_by_phase
from perfcast.report.cache.surprise import surprise_blocks
from perfcast.report.cache.traits import trait_blocks
from perfcast.report.page.blocks import Block, Heading, Table
from perfcast.report.page.numbers import percent, plain
from perfcast.report.page.style import pages
from perfcast.report.page.text import printable
from perfcast.results.paths import CacheResults

_TITLE = "What makes a program predictable"
_FUNCTIONS_SHOWN, _LONGEST_NAME = 3, 70


def _function(row: pd.Series) -> str:
    name = row.function if len(row.function) <= _LONGEST_NAME else f"{row.function[: _LONGEST_NAME - 3]}..."
    elsewhere = "" if math.isnan(row.share_elsewhere) else f" ({row.share_elsewhere:.0%})"
    return printable(f"{name} in {row.object}: {row.share:.0%}{elsewhere}")


def _phase_table(workloads: Mapping[str, tuple[pd.Series, np.ndarray]], functions: pd.DataFrame) -> pd.DataFrame:
    rows, by_phase = [], functions.groupby(["series", "phase"])
    for name, (rates, phases) in workloads.items():
        visits = np.bincount(phases[np.diff(phases, prepend=-1) != 0])
        for phase, windows in enumerate(np.bincount(phases)):
            busiest = by_phase.get_group((name, phase)).head(_FUNCTIONS_SHOWN)
            rows.append(
                {
                    "Workload": name,
                    "Phase": plain(phase),
                    "Share of windows": percent(windows / len(phases)),
                    "Visits": plain(visits[phase]),
                    "Median miss rate": plain(rates[phases == phase].median(), ".3g"),
                    "Busiest functions": "; ".join(busiest.apply(_function, axis=1)),
                }
            )
    return pd.DataFrame(rows)


def blocks(folder: CacheResults, summaries: Mapping[str, Summary], window: int) -> Iterator[Block]:
    """Nothing, for a results folder of a release that wrote no such tables."""
    if not folder.table("phases").exists():
        return
    phases, functions, surprise, traits, correlations = (pd.read_parquet(folder.table(name)) for name in TABLES)
    workloads = {
        name: (summaries[name].rates, rows.phase.to_numpy()) for name, rows in phases.groupby("series", sort=False)
    }
    model, counts = traits.model.iloc[0], phases.groupby("series").phase.nunique()
    splits = surprise[surprise.model == model].assign(phases=lambda rows: rows.series.map(counts))
    yield Heading(_TITLE)
    yield phase_finding.finding(splits, correlations, model)
    if lacking := [name for name in summaries if name not in workloads]:
        yield (
            f"No phases are shown for {listed(lacking)}, whose traces don't say which code ran. Only the fast tracer"
            " records that, and its earlier releases did not."
        )
    if workloads:
        yield (
            "A phase is a set of windows that run a similar mix of functions, and a visit is an unbroken stretch of it."
            " Phases are found from a sample of each window's instructions, without looking at its misses."
        )
        caption = "Miss rates over time, coloured by phase. Each workload's phases are its own."
        yield from pages("phases", caption, workloads, partial(rates_by_phase, window=window))
        caption = (
            "Phases, with each function's estimated share of the phase's instructions, and in brackets its share in the"
            " other phases. Code without a symbol is named by its 1 KiB block, which may hold several functions."
        )
        yield Table("phase-functions", caption, _phase_table(workloads, functions))
        yield from surprise_blocks(splits, model)
    yield from trait_blocks(traits, correlations)
