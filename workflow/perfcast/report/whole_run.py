"""The report on a results folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from perfcast.output.files import whole_file
from perfcast.report.cache import study as cache_study
from perfcast.report.gemm import paper, portfolio
from perfcast.report.machines import noise, set_up
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Heading
from perfcast.report.page.writer import write_page
from perfcast.report.selection import selector
from perfcast.report.selection.finding import finding
from perfcast.results.run import Run
lazy from perfcast.report.machines import transfer  # scikit-learn takes a second to import


def _unchecked(reasons: Mapping[str, str]) -> Iterator[Block]:
    if reasons:
        text = "Some measurements are used as they were stored, and may not match the programs and files here:"
        yield Answer(CAVEATS, text, [f"Those in {folder}/, because {reason}." for folder, reason in reasons.items()])


def _blocks(run: Run, versions: dict[str, str], unchecked: Mapping[str, str]) -> Iterator[Block]:
    is_several = len({*run.gemm, *(machine for _, machine in run.studies)}) > 1
    portfolios = [folder.portfolio(precision) for folder in run.gemm.values() for precision in run.portfolio_precisions]
    all_metrics = {results.selector: selector.read_metrics(results) for results in (*portfolios, *run.studies.values())}

    def where(machine: str) -> tuple[str, str]:
        """For a title, and for a file's name."""
        return (f" on {machine}", f"-{machine}") if is_several else ("", "")

    for machine, folder in run.gemm.items():
        if run.portfolio_precisions:
            yield from portfolio.blocks(
                folder, run.portfolio_precisions, all_metrics, run.at_home.gemm(machine).preloading, *where(machine)
            )
        yield from paper.blocks(folder, *where(machine))
    for (name, machine), results in run.studies.items():
        on, suffix = where(machine)
        yield Heading(f"Study: {name}{on}")
        yield from selector.measuring(results.table("timings"))
        metrics = all_metrics[results.selector]
        yield finding(metrics, f"{name}{on}", noise.caution(results))
        yield from selector.blocks(results.selector, metrics, f"Study: {name}{on}", f"study-{name}{suffix}")
        yield selector.usage(metrics, f"Study: {name}{on}", run.at_home.study(name, machine).selector)
    if is_several:
        yield from transfer.blocks({"": run})
    if run.config.cache:
        yield from cache_study.blocks(run.results.cache, run.config.cache)
    yield from _unchecked(unchecked)
    yield Heading("Machines, versions and noise")
    yield from set_up.hardware(run.facts())
    if timed := run.timed():
        yield from noise.blocks(timed, all_metrics)
    yield set_up.software(versions)


def write_report(
    folder: Path,
    config: dict[str, Any],
    versions: dict[str, str],
    unchecked: dict[str, str],
    page: Path,
    figures: Path,
    summary: Path,
) -> None:
    """`unchecked` says why the measurements in some of its folders were used without a check of what they read."""
    blocks = _blocks(Run(folder, config), versions, unchecked)
    text = write_page(f"perfcast: {config['run']}", blocks, page, figures)
    with whole_file(summary) as staged:
        staged.write_text(text, "utf-8")
