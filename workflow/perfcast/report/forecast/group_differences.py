"""Whether one group of programs, such as those in Fortran, is more predictable than another."""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pandas as pd

from perfcast.forecast.scores import FEWEST_IN_GROUP, difference, interval
from perfcast.output.name_lists import listed
from perfcast.report.forecast.error_factor import factor
from perfcast.report.forecast.predictability import TOPIC, wide
from perfcast.report.page.blocks import Answer, Block, Finding, Table
from perfcast.report.page.exhibit import MOST_ROWS, Exhibit, Row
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


def _finding(scores: pd.Series, found: list[Comparison]) -> Finding:
    """`scores` is one column of `by_program`, and `found` its comparisons."""
    groups = {str(name): each for name, each in scores.groupby(level=0, sort=False)}
    judged = [each for each in found if each.is_enough]
    clear = [each for each in judged if each.gap.low * each.gap.high > 0]
    if clear:
        pairs = [(each.first, each.second) if each.gap.value > 0 else (each.second, each.first) for each in clear]
        claims = [f"{more} is more predictable than {less}" for more, less in pairs]
        text = f"Among the programs traced here, {listed(claims)}, with 95% confidence"
        text += (
            f" for each pair alone: of {len(judged)} comparisons, one may show a difference by chance."
            if len(judged) > 1
            else "."
        )
    elif judged:
        text = f"The programs traced here show no clear difference between groups that have {FEWEST_IN_GROUP} or more."
    else:
        text = "This run can't tell whether one group's miss rates are more predictable than another's, as it takes two"
        text += f" groups of {FEWEST_IN_GROUP} programs or more."
    rows = [
        Row([name, plain(len(each)), factor(each.mean()) if len(each) >= FEWEST_IN_GROUP else "too few programs"])
        for name, each in sorted(groups.items(), key=lambda named: -len(named[1]))[:MOST_ROWS]
    ]
    note = "The config puts each program in a group, such as its language."
    note += f" The table has the {len(rows)} largest of {len(groups):,}." * (len(groups) > len(rows))
    return Finding(
        "Is one group of programs more predictable than another?",
        text,
        Exhibit(["Group", "Programs", "Error factor"], rows),
        note,
        "Yes" if clear else "Can't tell",
    )


def blocks(scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str]) -> Iterator[Block]:
    means = by_program(scores, groups, programs)
    by_group = means.drop(columns="uniform", errors="ignore").groupby(level=0, sort=False)
    table = by_group.agg(lambda values: plus_minus(*interval(values.to_numpy(), len(values))))
    table.insert(0, "Programs", by_group.size().map(plain))
    caption = "Log-likelihood by group, with 95% intervals over its programs."
    yield Table("likelihood-by-group", caption, table.reset_index(names="Group"))

    best = scores.groupby("model", sort=False).log_likelihood.mean().idxmax()
    found = list(comparisons(means[best]))
    if by_group.ngroups > 1:
        yield _finding(means[best], found)
    if not found:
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
            TOPIC,
            text,
            [f"{each.first} against {each.second}: {each.verdict} ({each.gap} nats)" for each in judged],
            is_detail=True,
        )
