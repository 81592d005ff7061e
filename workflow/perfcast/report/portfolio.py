"""The report on the whole GEMM portfolio, and on the library built from it."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from perfcast.report import selection
from perfcast.report.blocks import Answer, Block, Heading
from perfcast.report.gemm import LIBRARY_NAMES
from perfcast.results import GemmResults, TimingResults
from perfcast.tables import read_facts


def _against_libraries(folder: TimingResults, facts: dict[str, Any], topic: str, precision: str) -> Iterator[Answer]:
    """What a program gets without perfcast is one library on every thread."""
    gains, algorithms = (
        json.loads((folder.selector / "metrics.json").read_text())["algorithms"],
        facts["set_up"]["algorithms"],
    )
    threads = max(own["threads"] for own in algorithms.values())
    ratios = [
        f"{1 + gains[name]['gain_over']['value']:.2f} times {LIBRARY_NAMES[own['library']]}'s"
        for name, own in algorithms.items()
        if own["threads"] == threads and not own["depth"]
    ]
    yield Answer(topic, f"Its speed on a repeated {precision} product is {', '.join(ratios)}, each on every thread.")


def blocks(folder: GemmResults, precisions: Sequence[str], preloading: str, on: str, suffix: str) -> Iterator[Block]:
    """`on` ends a title and `suffix` a file's name."""
    decision, topic = json.loads(folder.decision.read_text()), f"GEMM{on}"
    for precision in precisions:
        own = folder.portfolio(precision)
        facts = read_facts(own.table("timings"))
        yield Heading(f"GEMM{on}: every candidate, {precision}")
        if absent := " and ".join(LIBRARY_NAMES[name] for name in facts["absent_libraries"]):
            yield f"Left out, as this machine lacks it: {absent}."
        yield from selection.measuring(own.table("timings"))
        units = dict.fromkeys("mkn", "elements")
        yield from selection.blocks(
            own.selector, topic, f"portfolio-{precision}{suffix}", f"In {precision}, selection", units
        )
        yield from _against_libraries(own, facts, topic, precision)
        yield (
            "The library runs serial kernels and CARMA alone, and decides with a small tree. On the test shapes its"
            f" speed is {1 - decision[precision]['loss_to_model']:.3f} times the selector's choosing among the same"
            f" ones, and {1 - decision[precision]['loss_to_model_with_every_algorithm']:.3f} times among all."
        )
    yield Answer(
        topic,
        "In a name, t2 is two threads and d1 one level of CARMA's recursion. To use the selection on"
        f" {facts['machine']['cpu']}, in NumPy or any program that calls BLAS (one that writes its operands just"
        " before each call gains less):",
        code=preloading,
    )
