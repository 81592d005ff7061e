"""The report on a results folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from perfcast.report import cache, gemm, portfolio, selection
from perfcast.report.page import Block, Heading, write_page
from perfcast.results import Results


def _blocks(results: Results, config: dict[str, Any]) -> Iterator[Block]:
    if config["gemm"]:
        yield from gemm.blocks(results.gemm(config["gemm"]["machine"]), config["gemm"]["machine"])
        if config["gemm"]["portfolio"]:
            yield from portfolio.blocks(
                results.gemm(config["gemm"]["machine"]), config["gemm"]["portfolio"]["precisions"]
            )
    for study in config["studies"]:
        yield Heading(f"Study: {study['name']}")
        folder = results.study(study["name"], study["machine"])
        yield from selection.measuring(folder.table("timings"))
        yield from selection.blocks(folder.selector, study["name"], f"study-{study['name']}")
    if config["cache"]:
        yield from cache.blocks(results.cache, config["cache"])


def write_report(folder: Path, config: dict[str, Any], output: Path, figures: Path) -> None:
    write_page(f"perfcast: {config['run']}", _blocks(Results(folder), config), output, figures)
