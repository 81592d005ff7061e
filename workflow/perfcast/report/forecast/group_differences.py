"""Whether one group of programs, such as those in Fortran, is more predictable than another."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from perfcast.forecast.scores import FEWEST_IN_GROUP, difference, interval
from perfcast.report.forecast.predictability import TOPIC, wide
from perfcast.report.page.blocks import Answer, Block, Table
from perfcast.report.page.numbers import Number, plain, plus_minus


class Comparison(NamedTuple):
    first: str
    second: str
    counts: tuple[int, int]  # of programs
    gap: Number
    is_paired: bool  # as groups of the same programs are, such as the modes of a JVM

    @property
    def is_enough(self) -> bool:
        return min(self.counts) >= FEWEST_IN_GROUP

    @property
    def verdict(self) -> str:
        if not self.is_enough:
            return f"can't tell: a group has fewer than {FEWEST_IN_GROUP} programs"
        if self.gap.low * self.gap.high > 0:
            return f"{self.first if self.gap.value > 0 else self.second} is more predictable"
        return "no clear difference"


def by_program(scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str]) -> pd.DataFrame:
    """Each model's scores by group and program. A program counts once in a group, however many workloads it has."""
    means = wide(scores, scores.log_likelihood)
    return means.groupby([means.index.map(groups), means.index.map(programs)], sort=False).mean()


def comparisons(scores: pd.Series) -> Iterator[Comparison]:
    """Of each two groups that have several programs, from one column of `by_program`."""
    several = [(name, each.droplevel(0)) for name, each in scores.groupby(level=0, sort=False) if len(each) > 1]
    for (first, one), (second, other) in itertools.combinations(several, 2):
        is_paired = {*one.index} == {*other.index}
        gap = (
            interval((one - other).to_numpy(), len(one)) if is_paired else difference(one.to_numpy(), other.to_numpy())
        )
        yield Comparison(first, second, (len(one), len(other)), plus_minus(*gap), is_paired)


def blocks(scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str]) -> Iterator[Block]:
    means = by_program(scores, groups, programs)
    by_group = means.drop(columns="uniform", errors="ignore").groupby(level=0, sort=False)
    table = by_group.agg(lambda values: plus_minus(*interval(values.to_numpy(), len(values))))
    table.insert(0, "Programs", by_group.size().map(plain))
    caption = "Log-likelihood by group, with 95% intervals over its programs."
    yield Table("likelihood-by-group", caption, table.reset_index(names="Group"))

    best = scores.groupby("model", sort=False).log_likelihood.mean().idxmax()
    if not (found := list(comparisons(means[best]))):
        return
    rows = [
        (f"{each.first} ({each.counts[0]})", f"{each.second} ({each.counts[1]})", each.gap, each.verdict)
        for each in found
    ]
    caption = f"Groups against each other, by {best}, with Welch's 95% interval for each pair alone."
    caption += " Groups of the same programs are compared program by program." * any(each.is_paired for each in found)
    columns = ["Group (programs)", "Against", "Difference, nats", "Verdict"]
    yield Table("group-differences", caption, pd.DataFrame(rows, columns=columns))
    if judged := [each for each in found if each.is_enough]:
        text = f"Groups of {FEWEST_IN_GROUP} programs or more, by {best}'s scores."
        text += f" Among {len(judged)} comparisons, one may show a difference by chance:" if len(judged) > 1 else ""
        yield Answer(
            TOPIC, text, [f"{each.first} against {each.second}: {each.verdict} ({each.gap} nats)" for each in judged]
        )
