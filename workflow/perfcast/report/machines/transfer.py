"""What each machine's selector loses on the others."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from perfcast.report.page.blocks import Block, Finding, Heading, Table
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.page.numbers import Number, interval, percent
from perfcast.results import gemm_transfer, selector_transfer
from perfcast.results.run import Run

_TOPIC = "From one machine to another"


def _pair(precision: str, trained: Any, tested: Any) -> Number:
    return percent(gemm_transfer.pair_loss(trained, tested, precision))


def _portfolio(trained: Any, tested: Any) -> Number:
    return interval(gemm_transfer.portfolio_loss(trained, tested))


def _command_study(trained: Any, tested: Any) -> Number:
    return interval(selector_transfer.loss(trained, tested))


def _matrix(name: str, subject: str, folders: Mapping[str, Any], loss: Callable[[Any, Any], Number]) -> Iterator[Block]:
    losses = {(one, other): loss(folders[one], folders[other]) for one in folders for other in folders}
    table = pd.DataFrame({f"On {other}": {one: losses[one, other] for one in folders} for other in folders})
    yield Table(f"{name}-transfer", f"{subject}: loss under a perfect choice.", table.reset_index(names="Selector of"))
    moved = {pair: lost.value - losses[pair[1], pair[1]].value for pair, lost in losses.items() if pair[0] != pair[1]}
    if len(known := pd.Series(moved).dropna()):
        one, other = known.idxmax()
        there, at_home = losses[one, other], losses[other, other]
        yield Finding(
            "What does a selector lose on another machine?",
            f"{subject}: the selector of {one} loses {there.value:.1f}% to a perfect choice on {other}, whose own loses"
            f" {at_home.value:.1f}%. Of the moves that could be scored, none adds more to the loss.",
            Exhibit(
                [f"On {other}, the selector of", "Loses"],
                [
                    Row([name, lost], Bar(lost.value, lost.low, lost.high))
                    for name, lost in ((one, there), (other, at_home))
                ],
            ),
            "A selector picks an algorithm for each input, and a perfect choice is the one that ran fastest. Any"
            " brackets are 95% intervals.",
        )


def blocks(runs: Mapping[str, Run]) -> Iterator[Block]:
    """Machines are named with their run's label, unless that is empty."""
    matrices: dict[tuple[str, str], tuple[Callable[[Any, Any], Number], dict[str, Any]]] = {}

    def add(name: str, subject: str, loss: Callable[[Any, Any], Number], label: str, machine: str, folder: Any) -> None:
        matrices.setdefault((name, subject), (loss, {}))[1]["/".join(filter(None, [label, machine]))] = folder

    for label, run in runs.items():
        for machine, folder in run.gemm.items():
            for precision in run.portfolio_precisions:
                name, subject = f"portfolio-{precision}", f"GEMM in {precision}"
                add(name, subject, _portfolio, label, machine, folder.portfolio(precision))
            for precision in run.pair_precisions:
                name, subject = f"gemm-{precision}", f"The paper's pair in {precision}"
                add(name, subject, partial(_pair, precision), label, machine, folder)
        for (name, machine), timed in run.studies.items():
            add(f"study-{name}", name, _command_study, label, machine, timed)

    if shared := {key: matrix for key, matrix in matrices.items() if len(matrix[1]) > 1}:
        yield Heading(_TOPIC)
        yield (
            "Each row's selector is scored on each column's test instances, and picks among the algorithms that both"
            " machines have. An algorithm on all of one machine's threads stands for the same on all of the other's."
            " A selector also loses where the other's instances lie outside the range that it was trained on."
        )
        for (name, subject), (loss, folders) in shared.items():
            yield from _matrix(name, subject, folders, loss)
