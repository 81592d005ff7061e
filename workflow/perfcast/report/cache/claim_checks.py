"""Each claim of Jha et al., checked against one model's scores."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from perfcast.forecast.scores import FEWEST_IN_GROUP, interval, spread_ratio, widened
from perfcast.forecast.series import BINS
from perfcast.forecast.settings import PAPERS_NETWORKS
from perfcast.report.forecast.contest import papers_networks, program_means
from perfcast.report.forecast.error_factor import factor
from perfcast.report.forecast.group_differences import Comparison, by_group, by_program, comparisons
from perfcast.report.page.claims import Verdict

MODES = ("compiled", "interpreted", "mixed")  # from the most predictable, as the JVMs that they stand in for were
FAR = 2  # times the probability that a uniform guess gives


class Outcome(NamedTuple):
    here: str
    verdict: Verdict


class LackingError(Exception):
    """The run lacks what a claim is about."""


def _require_enough(count: int, holder: str) -> None:
    if count < FEWEST_IN_GROUP:
        raise LackingError(f"It takes {FEWEST_IN_GROUP} programs, and {holder} has {count}.")


class Checks:
    """Each public method checks a claim, or raises `LackingError`."""

    def __init__(
        self,
        scores: pd.DataFrame,
        groups: Mapping[str, str],
        programs: Mapping[str, str],
        java: Collection[str],
        model: str,
    ) -> None:
        self._means = program_means(scores, programs)
        self._workloads = scores[scores.model == model].assign(program=lambda rows: rows.series.map(programs))
        self._groups = by_group(by_program(scores, groups, programs)[model])
        self._comparisons = {frozenset((each.first, each.second)): each for each in comparisons(self._groups, java)}
        self._java = java

    def _only(self, names: list[str], kind: str) -> str:
        if len(names) != 1:
            raise LackingError(f"This run has {'more than one' if names else 'no'} {kind}.")
        _require_enough(len(self._groups[names[0]]), names[0])
        return names[0]

    def _language(self, language: str) -> str:
        names = [name for name in self._groups if name.lower() == language.lower()]
        return self._only(names, f"group named {language}")

    def _modes(self) -> list[str]:
        """The Java groups that stand for `MODES`. A name with two of those words stands for neither."""
        words = {name: {*re.findall("[a-z]+", name.lower())} & {*MODES} for name in self._java}
        return [
            self._only([name for name in words if words[name] == {mode}], f'Java group with "{mode}" in its name')
            for mode in MODES
        ]

    def _comparison(self, *pair: str) -> Comparison:
        return self._comparisons[frozenset(pair)]

    def _each_ahead(self, pairs: Iterable[tuple[str, str]]) -> Outcome:
        leads = {(more, less): self._comparison(more, less).lead_of(more) for more, less in pairs}
        here = " ".join(f"{more} less {less}: {lead} nats." for (more, less), lead in leads.items())
        return Outcome(here, Verdict.all_above(((lead.low, lead.high) for lead in leads.values()), 0))

    def programs_differ(self) -> Outcome:
        rows = self._workloads
        low, high = widened(rows.low.to_numpy(), rows.high.to_numpy())
        means = rows.assign(low=low, high=high).groupby("program")[["log_likelihood", "low", "high"]].mean()
        if len(means) < 2:
            raise LackingError("This run has only one program.")
        ranked = means.log_likelihood.sort_values(ascending=False)
        ends = [f"{factor(score)} for {program}" for program, score in ranked.iloc[[0, -1]].items()]
        are_apart = means.low.max() > means.high.min()
        here = f"Error factors run from {' to '.join(ends)}. "
        if are_apart:
            return Outcome(f"{here}Some programs' intervals don't overlap.", Verdict.HOLDS)
        return Outcome(f"{here}All the programs' intervals overlap.", Verdict.UNKNOWN)

    def fortran_leads(self) -> Outcome:
        return self._each_ahead([(self._language("Fortran"), self._language("C"))])

    def c_spreads_more(self) -> Outcome:
        c, fortran = (self._groups[self._language(name)].to_numpy() for name in ("C", "Fortran"))
        ratio, low, high = spread_ratio(c, fortran)
        if math.isnan(ratio):
            raise LackingError("All the programs of one of the two groups have the same score.")
        here = f"The standard deviation of C's scores is {ratio:.2f} times Fortran's ({low:.2f} to {high:.2f}),"
        return Outcome(f"{here} by an interval that assumes normal scores.", Verdict.all_above([(low, high)], 1))

    def jvms_differ(self) -> Outcome:
        found = [self._comparison(*pair) for pair in itertools.combinations(self._modes(), 2)]
        clear = sum(bool(each.winner) for each in found)
        here = f"A difference is clear in {clear or 'none'} of the {len(found)} pairs of modes."
        return Outcome(here, Verdict.HOLDS if clear else Verdict.UNKNOWN)

    def compiled_leads(self) -> Outcome:
        compiled, *others = self._modes()
        return self._each_ahead((compiled, other) for other in others)

    def mixed_trails(self) -> Outcome:
        *others, mixed = self._modes()
        return self._each_ahead((other, mixed) for other in others)

    def most_share_the_order(self) -> Outcome:
        scores = pd.DataFrame({mode: self._groups[name] for mode, name in zip(MODES, self._modes(), strict=True)})
        scores = scores.dropna()
        _require_enough(len(scores), "the set of those that ran in all three modes")
        untied = scores[scores.nunique(axis=1) == len(MODES)]
        orders = Counter(tuple(row.sort_values(ascending=False).index) for _, row in untied.iterrows())
        here = f"The order is {', '.join(MODES)} in {orders[MODES]} of {len(scores)} programs."
        for order, count in orders.most_common(1):
            here += f" It is {', '.join(order)} in {count}." * (count > max(orders[MODES], 1))
        verdict = Verdict.HOLDS if 2 * orders[MODES] > len(scores) else Verdict.FAILS
        return Outcome(f"{here} This is a count, however small the differences.", verdict)

    def networks_outdo_uniform(self) -> Outcome:
        if not (networks := papers_networks(self._means)):
            raise LackingError("This run fitted none of the paper's networks.")
        _require_enough(len(self._means), "this run")
        ratios = {
            name: [BINS * math.exp(end) for end in interval(self._means[name].to_numpy(), len(self._means))]
            for name in networks
        }
        each = [f"{name} {ratio:,.1f} ({low:,.1f} to {high:,.1f})" for name, (ratio, low, high) in ratios.items()]
        here = f"Times the probability that a uniform guess gives the right bin: {', '.join(each)}."
        verdict = Verdict.all_above(((low, high) for _, low, high in ratios.values()), FAR)
        if unfitted := [name for name in PAPERS_NETWORKS if name not in networks]:
            here += f" This run didn't fit {' or '.join(unfitted)}."
            return Outcome(here, Verdict.UNKNOWN if verdict == Verdict.HOLDS else verdict)
        return Outcome(here, verdict)
