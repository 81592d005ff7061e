"""The report on one miss table: miss-ratio curves, and the working set over time."""

from collections.abc import Iterator
from pathlib import Path

from perfcast.cache.curves import miss_ratio_curves, working_sets
from perfcast.cache.reading import read_misses
from perfcast.output import whole_folder
from perfcast.report import cache_figures as draw
from perfcast.report.page import Answer, Block, Figure, Heading, Table, write_csv, write_page
from perfcast.report.style import size
from perfcast.tables import read_facts


def write_curves(table: str | Path, output: str | Path, process: int | None = None) -> list[str]:
    """Write miss_ratio.csv, working_set.csv and a report with their plots. Returns the report's findings."""
    rows, facts = read_misses(table, process), read_facts(table)
    curves, sets = miss_ratio_curves(rows), working_sets(rows)
    number = int(rows.process.iloc[0])
    program = next((own["program"] for own in facts.get("processes", []) if own["process"] == number), "")

    def blocks() -> Iterator[Block]:
        instructions = rows.drop_duplicates("window").instructions
        yield Answer(f"Process {number} ({program}) ran {instructions.sum():,} instructions.")
        for line_bytes, own in sets[sets.stream == "both"].groupby("line_bytes"):
            touched = own.working_set_bytes
            yield Answer(
                f"In {size(line_bytes)} lines, a window touches {size(touched.median())} (median) and"
                f" {size(touched.max())} at most."
            )
        yield Heading("Miss-ratio curves")
        by_line = {f"{size(line_bytes)} lines": own for line_bytes, own in curves.groupby("line_bytes")}
        yield Figure("miss-ratio", "Misses over the whole run, by cache size.", draw.miss_ratio_curves(by_line))
        wide = curves.pivot(index=["line_bytes", "cache_bytes"], columns="stream", values="miss_ratio")
        shown = wide.map("{:.3g}".format).rename(index=size).reset_index()
        yield Table(
            "miss-ratio", "Misses per access.", shown.rename(columns={"line_bytes": "Line", "cache_bytes": "Cache"})
        )
        yield Heading("Working set")
        window = facts.get("settings", {}).get("window", instructions.max())
        yield Figure("working-set", "The distinct lines that each window touches.", draw.working_sets(sets, window))

    with whole_folder(Path(output)) as folder:
        write_csv(curves, folder / "miss_ratio.csv")
        write_csv(sets, folder / "working_set.csv")
        return write_page(f"Cache profile of {Path(table).stem}", blocks(), folder / "report.html", folder / "figures")
