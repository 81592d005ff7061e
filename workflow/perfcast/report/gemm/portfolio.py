"""The report on the whole GEMM portfolio, and on the library built from it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfcast.gemm.libraries import TILED, Algorithm, most_threads
from perfcast.report.gemm import kernels
from perfcast.report.gemm.kernels import LIBRARY_NAMES
from perfcast.report.page.blocks import Answer, Block, Heading
from perfcast.report.selection import selector
from perfcast.results.paths import GemmResults
from perfcast.tables import read_facts


def _against_libraries(metrics: dict[str, Any], facts: dict[str, Any], topic: str, setting: str) -> Answer:
    """What a program gets without perfcast is one library, on every thread that it can run."""
    algorithms = {name: Algorithm(**fields) for name, fields in facts["set_up"]["algorithms"].items()}
    algorithms = {name: algorithm for name, algorithm in algorithms.items() if algorithm.library != TILED}
    threads = most_threads(algorithms.values())
    ratios = [
        f"{1 + metrics['algorithms'][name]['gain_over']['value']:.2f} times {LIBRARY_NAMES[algorithm.library]}'s"
        for name, algorithm in algorithms.items()
        if algorithm.threads == threads[algorithm.library] and not algorithm.depth
    ]
    counts = {f"{count} thread{'s' * (count > 1)}" for count in threads.values()}
    if len(counts) == 1:
        on = f"each library on {counts.pop()}"
    else:
        on = ", ".join(f"{LIBRARY_NAMES[library]} on {count} threads" for library, count in threads.items())
    measure = "as a geometric mean over the test shapes" if metrics["objective"] == "relative" else "in total time"
    return Answer(
        topic, f"{setting}the selector's speed in a loop over one product is {', '.join(ratios)}, {measure}, with {on}."
    )


def blocks(
    folder: GemmResults,
    precisions: Sequence[str],
    all_metrics: Mapping[Path, dict[str, Any]],
    preloading: str,
    on: str,
    suffix: str,
) -> Iterator[Block]:
    """`all_metrics` has each selector's, by its folder. `on` ends a title and `suffix` a file's name."""
    decision, topic = json.loads(folder.decision.read_text()), f"GEMM{on}"
    for precision in precisions:
        timed = folder.portfolio(precision)
        facts = read_facts(timed.table("timings"))
        yield Heading(f"GEMM{on}: every candidate, {precision}")
        if absent := " and ".join(LIBRARY_NAMES[name] for name in facts["absent_libraries"]):
            yield f"Left out, as the machine that was timed lacks it: {absent}."
        yield from selector.measuring(timed.table("timings"))
        metrics, setting = all_metrics[timed.selector], kernels.setting(facts, precision)
        prefix, units = f"portfolio-{precision}{suffix}", dict.fromkeys("mkn", "elements")
        yield from selector.blocks(timed.selector, metrics, topic, prefix, setting, units)
        yield _against_libraries(metrics, facts, topic, setting)
        yield (
            "The library decides with a small tree, among the algorithms that it can run inside a program without"
            " harm. By the test shapes' timings, that tree's choices have"
            f" {1 - decision[precision]['loss_to_model']:.3f} times the speed of the selector's among the same"
            f" algorithms, and {1 - decision[precision]['loss_to_model_with_every_algorithm']:.3f} times among all."
        )
    yield Answer(
        topic,
        "In an algorithm's name, tiled is perfcast's own kernel, t2 is two threads and d1 one level of CARMA's"
        " recursion. A whole program gains only on its time in matrix products, so time yours with and without the"
        " library. To preload it on"
        f" {facts['machine']['cpu']}, from the working folder:",
        code=preloading,
    )
