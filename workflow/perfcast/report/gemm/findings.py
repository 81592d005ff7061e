"""Whether it pays to choose a GEMM algorithm for each product, as the findings that open a report."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from perfcast.gemm.libraries import TILED, Algorithm, most_threads
from perfcast.report.gemm import kernels
from perfcast.report.gemm.names import in_words
from perfcast.report.page.blocks import Finding
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.page.numbers import Number, interval
from perfcast.report.selection import verdicts
from perfcast.report.selection.finding import INTERVALS, gain_over, gain_row, rivals


class Timed(NamedTuple):
    """The portfolio in one precision."""

    metrics: dict[str, Any]
    facts: dict[str, Any]
    library_speed: float  # of the drop-in library's choices, as a share of the selector's

    @property
    def algorithms(self) -> dict[str, Algorithm]:
        return {name: Algorithm(**fields) for name, fields in self.facts["set_up"]["algorithms"].items()}

    @property
    def plain_libraries(self) -> dict[str, Algorithm]:
        """What a program gets without perfcast is one library, on every thread that it can run."""
        theirs = {name: algorithm for name, algorithm in self.algorithms.items() if algorithm.library != TILED}
        threads = most_threads(theirs.values())
        return {name: each for name, each in theirs.items() if each.threads == threads[each.library] and not each.depth}


def _claim(metrics: dict[str, Any], rival: str) -> str:
    """What follows "choosing" as its predicate."""
    gain, verdict = interval(metrics["gain_over_single_best"]), verdicts.verdict(metrics)
    if verdict == verdicts.TOO_EARLY:
        return f"can't be judged on only {metrics['distinct_instances']} test shapes"
    if verdict == verdicts.YES:
        return f"is {gain} faster than always using {rival}"
    outcome = "isn't worth it on this evidence" if verdict == verdicts.NO else "may or may not pay"
    return f"{outcome}, with a gain of {gain} over always using {rival}"


def _basis(metrics: dict[str, Any]) -> str:
    measure = "geometric means" if metrics["objective"] == "relative" else "in total time"
    return f"Figures are {measure} over {metrics['held_out_instances']:,} test shapes (matrix sizes), timed in a loop."


def _portfolio_text(timed: Mapping[str, Timed]) -> str:
    """One sentence for each setting, so that a forced kernel is named wherever a gain is."""
    claims: dict[str, list[str]] = {}
    for precision, (metrics, facts, _) in timed.items():
        said = claims.setdefault(f"{facts['machine']['cpu']}{kernels.forced(facts)}", [])
        claim = _claim(metrics, "the best single one")
        said.append(f"in {precision} it {claim}" if said else f"for each {precision} matrix product {claim}")
    return " ".join(f"On {place}, choosing an algorithm {'; '.join(said)}." for place, said in claims.items())


def _speed_ups(precision: str, timed: Timed) -> Iterator[Row]:
    names, best = in_words(timed.algorithms), timed.metrics["single_best"]
    yield Row([f"In {precision}, best first", ""], is_title=True)
    for code in rivals(timed.metrics):
        if code == best or code in timed.plain_libraries:
            ratio = Bar(*(1 + end for end in Bar.of(gain_over(timed.metrics, code))))
            text = "{:.2f}x ({:.2f} to {:.2f})".format(*ratio)
            yield Row([names[code], Number(text, ratio.value)], ratio, code == best)


def _verdict(all_metrics: Mapping[str, dict[str, Any]]) -> str:
    found = {name: verdicts.verdict(metrics) for name, metrics in all_metrics.items()}
    if len(kinds := set(found.values())) == 1:
        return kinds.pop()
    return ", ".join(f"{verdict} in {name}" for name, verdict in found.items()).capitalize()


def portfolio(timed: Mapping[str, Timed], on: str, caution: str = "") -> Finding:
    """`timed` is by precision, and `on` names the machine if there are several."""
    judged = {precision: each for precision, each in timed.items() if each.metrics["has_enough_instances"]}
    rows = [row for precision, each in judged.items() for row in _speed_ups(precision, each)]
    all_metrics = {precision: each.metrics for precision, each in timed.items()}
    shares = " and ".join(f"{each.library_speed:.0%} of this speed in {name}" for name, each in timed.items())
    note = (
        f"{' '.join(dict.fromkeys(map(_basis, all_metrics.values())))} {INTERVALS} perfcast's drop-in library chooses"
        f" among fewer algorithms, and its choices reach {shares}. A whole program gains only"
        " on its matrix products."
    )
    return Finding(
        f"Does it pay to choose how to multiply matrices{on}?",
        _portfolio_text(timed),
        Exhibit(["Instead of always using", "Speed-up by choosing"], rows, 1, is_log=True) if rows else None,
        note,
        _verdict(all_metrics),
        caution,
    )


def pair(metrics: dict[str, Any], blas: str, setting: str, are_alike: bool, where: str) -> Finding:
    """`where` ends the question."""
    subject = f"choosing between {blas} and CARMA"
    if are_alike:
        subject = f"{blas} and CARMA hardly differ, and choosing between them"
    rows = [gain_row(metrics, name) for name in rivals(metrics)]
    note = (
        "These are the two algorithms of Spillinger et al. (2015). CARMA splits a matrix product among threads, and"
        f" calls {blas} on each piece. {_basis(metrics)} {INTERVALS}"
    )
    return Finding(
        f"Does it pay to choose between just {blas} and CARMA{where}?",
        f"{setting}{subject} {_claim(metrics, metrics['single_best'])}.",
        Exhibit(["Instead of always using", "Gain from choosing"], rows) if metrics["has_enough_instances"] else None,
        note,
        verdicts.verdict(metrics),
    )
