"""The table that sets each claim of Jha et al. beside this run's scores."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from perfcast.report.cache.claim_checks import FAR, Checks, LackingError, Outcome
from perfcast.report.forecast.contest import best_network, describe_best, papers_networks, program_means
from perfcast.report.forecast.predictability import best_model
from perfcast.report.page.blocks import Block
from perfcast.report.page.claims import Claim, Verdict, claims_table


class _Claim(NamedTuple):
    text: str
    theirs: str
    check: Callable[[Checks], Outcome]


_CLAIMS = (
    _Claim("Programs differ in predictability", "Scores vary from trace to trace.", Checks.programs_differ),
    _Claim("Fortran is more predictable than C", "Fortran scores far higher.", Checks.fortran_leads),
    _Claim("C spreads more widely than Fortran", "C has both low and high scores.", Checks.c_spreads_more),
    _Claim("Predictability depends on the JVM", "A program's score usually changes with the JVM.", Checks.jvms_differ),
    _Claim("The JVM that only compiles is the most predictable", "Jikes RVM scores highest.", Checks.compiled_leads),
    _Claim(
        "The JVM that both interprets and compiles is the least predictable",
        "HotSpot scores lowest.",
        Checks.mixed_trails,
    ),
    _Claim(
        "Most programs have that same order of JVMs",
        "Jikes RVM, J9, HotSpot, from the most predictable.",
        Checks.most_share_the_order,
    ),
    _Claim(
        "All three networks far outdo a uniform guess",
        "Stated for LSTM, WaveNet and SampleRNN, with no margin.",
        Checks.networks_outdo_uniform,
    ),
)
_RULES = (
    "The paper gives its scores only as plots, and of other programs, so a verdict here neither confirms nor refutes"
    " its measurements. The Java groups named compiled, interpreted and mixed are taken as modes of one JVM, and only"
    " stand in for its three JVMs: Jikes RVM, J9 and HotSpot, in that order. J9 is no mere interpreter, so that match"
    " is the loosest. The paper's explanations, such as Fortran's dense arrays, are not tested.",
    "A claim holds if its 95% intervals all lie on its side, and doesn't hold if one lies wholly on the other. For"
    " programs or JVMs to differ, one clear difference is enough. Intervals of programs are widened for their number,"
    " and those between groups as in the table of groups against each other. The order of JVMs holds if over half of"
    f' the programs have it, and "far" means over {FAR} times the probability. A program with several workloads'
    " counts once, as their mean.",
)


def _outcome(claim: _Claim, checks: Checks) -> Outcome:
    try:
        return claim.check(checks)
    except LackingError as reason:
        return Outcome(str(reason), Verdict.UNKNOWN)


def blocks(
    scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str], java: Collection[str]
) -> Iterator[Block]:
    means, best = program_means(scores, programs), best_model(scores)
    network = best_network(means)
    judge = network or best
    if judge == "uniform":  # its scores differ only by rounding
        return
    checks = {model: Checks(scores, groups, programs, java, model) for model in {judge, best}}
    rows = []
    for claim in _CLAIMS:
        (here, verdict), by_best = _outcome(claim, checks[judge]), _outcome(claim, checks[best])
        if by_best.verdict != verdict:
            here += f' By {best}, the verdict would be "{by_best.verdict}".'
        rows.append(Claim(claim.text, claim.theirs, here, verdict))
    which = describe_best(len(papers_networks(means))) if network else "the best model, as none of theirs was fitted"
    caption = f"The claims of Jha et al., judged by {judge}, {which}."
    if judge != best:
        caption += f" Elsewhere groups are compared by {best}, the best of all models, and each program is"
        caption += " graded by its own best, so figures and verdicts may differ."
    yield claims_table("cache-claims", caption, rows)
    yield from _RULES
