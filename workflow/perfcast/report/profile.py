"""The report on one miss table: the cache that it needs, miss-ratio curves, and misses and working set over time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.cache.summary import Summary, cache_needed, summarise
from perfcast.output import whole_folder
from perfcast.report import cache_figures as draw
from perfcast.report import machines, verdicts
from perfcast.report.blocks import CAVEATS, Answer, Block, Figure, Heading, Table
from perfcast.report.numbers import plain, size
from perfcast.report.page import write_page
from perfcast.report.spreadsheet import write_csv
from perfcast.tables import read_facts

_TOPIC = "Cache size"
_USUAL_SIZES = (2**15, 2**20, 2**25)


def _answers(run: Summary, facts: dict[str, Any]) -> Iterator[Answer]:
    image, line_bytes, others = run.image, run.curves.line_bytes.min(), len(facts["processes"]) - 1
    text = (
        f"{image['program']} ran {image['instructions']:,} instructions with {image['data_accesses']:,} data accesses."
    )
    yield Answer(_TOPIC, text + f" It is process {image['process']}, and {others} more ran." * bool(others))
    totals = run.curves[run.curves.accesses > 0]
    curves = {
        verdicts.ACCESSES[stream]: run.curve(stream, line_bytes)
        for stream in totals.stream.unique()
        if stream != "both"
    }
    sizes = next(iter(curves.values())).index
    if len(sizes) > 1:
        needed = {name: cache_needed(curve, verdicts.AVOIDABLE) for name, curve in curves.items()}
        yield from verdicts.cache_needs(needed, sizes.max(), f"{size(line_bytes)} lines", _TOPIC)
    shown = [own for own in _USUAL_SIZES if own in sizes and len(sizes) > len(_USUAL_SIZES)] or sizes[:3]
    items = [
        f"{name}: {', '.join(f'{100 * curve[own]:.3g}% in {size(own)}' for own in shown)}"
        for name, curve in curves.items()
    ]
    yield Answer(_TOPIC, "The share of accesses that miss is:", items)
    if facts["stopped"]:
        yield Answer(CAVEATS, f"This is not the whole run: it ends with {facts['stopped'].replace('_', ' ')}.")


def _blocks(run: Summary, facts: dict[str, Any]) -> Iterator[Block]:
    assert run.working_sets is not None
    yield from _answers(run, facts)
    window, ways, curves = facts["settings"]["window"], facts["settings"]["ways"], run.curves[run.curves.accesses > 0]
    named = {
        f"{verdicts.ACCESSES[stream]}, {size(line)} lines": (stream, line)
        for line, stream in curves[["line_bytes", "stream"]]
        .drop_duplicates()
        .sort_values("line_bytes", kind="stable")
        .to_numpy()
    }
    yield Heading("Miss-ratio curves")
    yield f"Caches are {f'{ways}-way' if ways else 'fully associative'} and LRU, and start empty."
    table = pd.DataFrame({"Accesses": name, **verdicts.needs_cells(run.curve(*own))} for name, own in named.items())
    yield Table("cache-needed", verdicts.NEEDS_CAPTION, table)
    by_line = {f"{size(line_bytes)} lines": own for line_bytes, own in curves.groupby("line_bytes")}
    yield Figure("miss-ratio", "Misses over the whole run, by cache size.", draw.miss_ratio_curves(by_line))

    yield Heading("Over time")
    figure = draw.heat_maps({name: run.miss_ratios[own] for name, own in named.items()}, window)
    yield Figure("heat-map", "Misses by time and cache size. A phase fits in the cache where it turns dark.", figure)
    yield Figure(
        "working-set", "The distinct lines that each window touches.", draw.working_sets(run.working_sets, window)
    )

    yield Heading("Every cache")
    wide = curves.pivot(index=["line_bytes", "cache_bytes"], columns="stream", values="miss_ratio")
    table = wide.map(lambda own: plain(own, ".3g")).reset_index(names=["Line", "Cache"])
    yield Table(
        "miss-ratio", "Misses per access.", table.assign(Line=table.Line.map(size), Cache=table.Cache.map(size))
    )
    if "machine" in facts:
        yield Heading("Machine and versions")
        yield from machines.hardware({f"The {facts['tracer']} tracer": [facts]})


def report(table: str | Path, output: str | Path, process: int | None = None) -> str:
    """Write report.html, miss_ratio.csv and working_set.csv in `output`. Returns the report's answers."""
    run = summarise(Path(table), process, working_sets=True)
    assert run.working_sets is not None
    with whole_folder(Path(output)) as folder:
        write_csv(run.curves, folder / "miss_ratio.csv")
        write_csv(run.working_sets.stack([0, 1]).reset_index(name="working_set_bytes"), folder / "working_set.csv")
        title = f"Cache profile of {Path(table).stem}"
        return write_page(title, _blocks(run, read_facts(table)), folder / "report.html", folder / "figures")
