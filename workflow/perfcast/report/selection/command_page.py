"""The report that `perfcast select` writes beside its selector."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perfcast.report.machines import set_up
from perfcast.report.page.blocks import Block, Heading, shareable
from perfcast.report.selection import selector
from perfcast.report.selection.finding import finding
from perfcast.tables import read_facts
from perfcast.user_input.user_table import PARQUET


def blocks(folder: Path, metrics: dict[str, Any], timings: Path, topic: str, place: Path) -> Iterator[Block]:
    """`place` is the folder as the user named it."""
    yield Heading("What selection is worth")
    yield finding(metrics, topic)
    yield from selector.blocks(folder, metrics, topic, "selector")
    yield selector.usage(metrics, topic, shareable(place), place)
    yield Heading("Machine and versions")
    if timings.suffix.lower() in PARQUET and "machine" in (facts := read_facts(timings)):
        yield from set_up.hardware({topic: [facts]})
    yield set_up.software()
