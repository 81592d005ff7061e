"""The report on the whole GEMM portfolio, and on the library built from it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from perfcast.report.gemm import findings, kernels
from perfcast.report.gemm.findings import Timed
from perfcast.report.gemm.kernels import LIBRARY_NAMES
from perfcast.report.gemm.names import in_words
from perfcast.report.machines import noise
from perfcast.report.page.blocks import Answer, Block, Heading
from perfcast.report.selection import selector
from perfcast.results.paths import GemmResults
from perfcast.tables import read_facts

_TERMS = (
    "GEMM multiplies an m by k matrix by a k by n one, and those sizes are its shape. The selector is a model that"
    " picks an algorithm for each shape, or instance. CARMA splits a product recursively among threads, and calls a"
    " library on each piece. In the codes that tables and figures use, tiled is perfcast's own kernel, t2 is two"
    " threads and d1 one level of CARMA's recursion."
)


def _against_libraries(timed: Timed, topic: str, setting: str) -> Answer:
    metrics, libraries = timed.metrics, timed.plain_libraries
    threads = {algorithm.library: algorithm.threads for algorithm in libraries.values()}
    ratios = [
        f"{1 + metrics['algorithms'][name]['gain_over']['value']:.2f} times {LIBRARY_NAMES[algorithm.library]}'s"
        for name, algorithm in libraries.items()
    ]
    counts = {f"{count} thread{'s' * (count > 1)}" for count in threads.values()}
    if len(counts) == 1:
        on = f"each library on {counts.pop()}"
    else:
        on = ", ".join(f"{LIBRARY_NAMES[library]} on {count} threads" for library, count in threads.items())
    measure = "as a geometric mean over the test shapes" if metrics["objective"] == "relative" else "in total time"
    text = f"{setting}the selector's speed in a loop over one product is {', '.join(ratios)}, {measure}, with {on}."
    return Answer(topic, text, is_detail=True)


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
    folders = {precision: folder.portfolio(precision) for precision in precisions}
    timed = {
        precision: Timed(
            all_metrics[results.selector],
            read_facts(results.table("timings")),
            1 - decision[precision]["loss_to_model_with_every_algorithm"],
        )
        for precision, results in folders.items()
    }
    yield Heading(f"Matrix products (GEMM){on}")
    yield findings.portfolio(timed, on, noise.caution(*folders.values()))
    yield _TERMS
    for precision, each in timed.items():
        yield _against_libraries(each, topic, kernels.setting(each.facts, precision))
        yield (
            f"In {precision} the drop-in library decides with a small tree, among the algorithms that it can run inside"
            " a program without harm. By the test shapes' timings, that tree's choices have"
            f" {1 - decision[precision]['loss_to_model']:.3f} times the speed of the selector's among the same"
            f" algorithms, and {each.library_speed:.3f} times among all."
        )
    yield Answer(
        topic,
        "Time your program with and without the drop-in library. To preload it on"
        f" {timed[precisions[0]].facts['machine']['cpu']}, from the working folder:",
        code=preloading,
    )
    for precision, results in folders.items():
        metrics, facts, _ = timed[precision]
        yield Heading(f"GEMM{on}: every candidate, {precision}")
        if absent := " and ".join(LIBRARY_NAMES[name] for name in facts["absent_libraries"]):
            yield f"Left out, as the machine that was timed lacks it: {absent}."
        yield from selector.measuring(results.table("timings"))
        prefix, units = f"portfolio-{precision}{suffix}", dict.fromkeys("mkn", "elements")
        setting, names = kernels.setting(facts, precision), in_words(timed[precision].algorithms)
        yield from selector.blocks(results.selector, metrics, topic, prefix, setting, units, names)
