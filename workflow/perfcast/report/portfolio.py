"""The report on the whole GEMM portfolio, and on the library built from it."""

import json
from collections.abc import Iterator

from perfcast.report import selection
from perfcast.report.gemm import LIBRARY_NAMES
from perfcast.report.page import Answer, Block, Heading
from perfcast.results import GemmResults
from perfcast.tables import read_facts


def blocks(folder: GemmResults, precisions: list[str]) -> Iterator[Block]:
    decision = json.loads(folder.decision.read_text())
    for precision in precisions:
        own = folder.portfolio(precision)
        facts = read_facts(own.table("timings"))
        yield Heading(f"GEMM: every candidate, {precision}")
        versions = "; ".join(f"{LIBRARY_NAMES[name]}: {text}" for name, text in facts["set_up"]["libraries"].items())
        absent = " and ".join(LIBRARY_NAMES[name] for name in facts["absent_libraries"])
        yield (
            "In a name, t2 is two threads and d1 one level of CARMA's recursion."
            f" {versions}.{f' Left out, as this machine lacks it: {absent}.' * bool(absent)}"
        )
        yield from selection.measuring(own.table("timings"))
        yield from selection.blocks(own.selector, f"GEMM in {precision}", f"portfolio-{precision}")
        yield (
            "The library runs serial kernels and CARMA alone, and decides with a small tree. On the test shapes that"
            f" tree loses {decision[precision]['loss_to_model']:.2%} to the selector choosing among the same ones,"
            f" and {decision[precision]['loss_to_model_with_every_algorithm']:.2%} to it choosing among all."
        )
    yield Answer(f"To use the selection in any program: LD_PRELOAD=$PWD/{folder.library['library']} PROGRAM")
