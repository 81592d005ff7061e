"""The report on one miss table: the cache that it needs, miss-ratio curves, and misses and working set over time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from perfcast.cache.summary import Summary, summarise
from perfcast.errors import reading_stored
from perfcast.output.folders import Contents, whole_folder
from perfcast.report import file_names
from perfcast.report.cache import figures as draw
from perfcast.report.cache import needs
from perfcast.report.cache.needs import ACCESSES, TOPIC
from perfcast.report.machines import set_up
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Figure, Finding, Heading, Table
from perfcast.report.page.exhibit import Exhibit, Row
from perfcast.report.page.numbers import Number, plain, size
from perfcast.report.page.spreadsheet import write_csv
from perfcast.report.page.writer import write_page
from perfcast.tables import read_facts

CONTENTS = Contents("report", file_names.MISS_TABLE)
_USUAL_SIZES = (2**15, 2**20, 2**25)
_ENDINGS = {
    "max_instructions": "it was stopped at its limit of instructions",
    "time_limit": "it was stopped at its time limit",
    "partial_trace": "its trace was cut short",
}


def _gaps(facts: dict[str, Any]) -> list[str]:
    """Why what was counted is not the whole run."""
    skipped = facts["settings"]["skip_instructions"]
    return [
        *[f"its first {skipped:,} instructions were skipped"] * bool(skipped),
        *filter(None, [_ENDINGS.get(facts["stopped"])]),
    ]


def _answers(summary: Summary, facts: dict[str, Any]) -> Iterator[Block]:
    image, line_bytes, ways = summary.image, summary.curves.line_bytes.min(), facts["settings"]["ways"]
    subject = image["program"]
    if (processes := len(facts["processes"])) > 1:
        subject += f" (process {image['process']}, one of {processes:,})"
    if gaps := _gaps(facts):
        subject = f"the counted part of {subject}"
        yield Answer(CAVEATS, f"This is not the whole run of {image['program']}: {', and '.join(gaps)}.")
    yield Heading(TOPIC)
    fetches = f"{image['instructions']:,} instructions and " * bool(image["instructions"])
    yield Answer(TOPIC, f"There are {fetches}{image['data_accesses']:,} data accesses in {subject}.")
    used = summary.curves.stream[(summary.curves.accesses > 0) & (summary.curves.stream != "both")].unique()
    streams = {ACCESSES[stream]: (summary, stream) for stream in used}
    yield needs.finding(streams, line_bytes, ways, subject, "Accesses")
    curves = {ACCESSES[stream]: summary.curve(stream, line_bytes) for stream in used}
    sizes = next(iter(curves.values())).index
    shown = [
        cache_bytes for cache_bytes in _USUAL_SIZES if cache_bytes in sizes and len(sizes) > len(_USUAL_SIZES)
    ] or sizes[:3]
    rows = [Row([name, *(_share(curve[cache_bytes]) for cache_bytes in shown)]) for name, curve in curves.items()]
    main = "data" if "data" in curves else "instructions"
    shares = ", ".join(f"{_share(curves[main][cache_bytes])} in {size(cache_bytes)}" for cache_bytes in shown)
    text = f"For {subject}, in {needs.a_cache(ways)} with {size(line_bytes)} lines, the share of accesses to {main}"
    exhibit = Exhibit(["Accesses", *(f"Miss in {size(cache_bytes)}" for cache_bytes in shown)], rows)
    yield Finding("How often does it miss?", f"{text} that miss is {shares}.", exhibit)


def _share(ratio: float) -> Number:
    digits = np.format_float_positional(100 * ratio, 3, unique=False, fractional=False, trim="-")
    return Number(f"{digits}%", 100 * ratio, "%")


def _blocks(summary: Summary, facts: dict[str, Any]) -> Iterator[Block]:
    assert summary.working_sets is not None
    yield from _answers(summary, facts)
    ways, curves = facts["settings"]["ways"], summary.curves[summary.curves.accesses > 0]
    window = facts["settings"]["window"] if summary.image["instructions"] else None
    named = {
        f"{ACCESSES[stream]}, {size(line)} lines": (stream, line)
        for line, stream in curves[["line_bytes", "stream"]]
        .drop_duplicates()
        .sort_values("line_bytes", kind="stable")
        .to_numpy()
    }
    start = "starts empty" if summary.starts_empty else "is warmed by the instructions that were skipped"
    yield f"Each size is {needs.a_cache(ways)} on its own, which {start}."
    table = pd.DataFrame({"Accesses": name, **needs.cells(summary, *key)} for name, key in named.items())
    yield Table("cache-needed", needs.caption(ways), table)
    by_line = {f"{size(line_bytes)} lines": rows for line_bytes, rows in curves.groupby("line_bytes")}
    yield Figure(
        "miss-ratio",
        f"Misses over all that was counted, by the size of {needs.a_cache(ways)}.",
        draw.miss_ratio_curves(by_line),
    )

    yield Heading("Over time")
    figure = draw.heat_maps({name: summary.miss_ratios[key] for name, key in named.items()}, window)
    yield Figure("heat-map", f"Misses by time and by the size of {needs.a_cache(ways)}. Dark is few.", figure)
    yield Figure(
        "working-set", "The distinct lines that each window touches.", draw.working_sets(summary.working_sets, window)
    )

    yield Heading("Every cache")
    wide = curves.pivot(index=["line_bytes", "cache_bytes"], columns="stream", values="miss_ratio")
    table = wide.map(lambda ratio: plain(ratio, ".3g")).reset_index(names=["Line", "Cache"])
    yield Table(
        "miss-ratio",
        f"Misses per access, in {needs.a_cache(ways)}.",
        table.assign(Line=table.Line.map(size), Cache=table.Cache.map(size)),
    )
    if "machine" in facts:
        yield Heading("Machine and versions")
        yield from set_up.hardware({f"The {facts['tracer']} tracer": [facts]})


def report(table: str | Path, output: str | Path, process: int | None = None) -> str:
    """Write report.html, miss_ratio.csv and working_set.csv in `output`. Returns the report's answers."""
    with whole_folder(Path(output), CONTENTS, [Path(table)]) as folder:
        with reading_stored(table):
            summary = summarise(Path(table), process, working_sets=True)
        assert summary.working_sets is not None
        write_csv(summary.curves, folder / "miss_ratio.csv")
        write_csv(summary.working_sets.stack([0, 1]).reset_index(name="working_set_bytes"), folder / "working_set.csv")
        title = f"Cache profile of {Path(table).stem}"
        return write_page(title, _blocks(summary, read_facts(table)), folder / "report.html", folder / "figures")
