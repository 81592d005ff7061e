"""Whether one group of programs, such as those in Fortran, is more predictable than another."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from perfcast.forecast.scores import FEWEST_IN_GROUP, confidence_of_each, difference, interval
from perfcast.report.forecast.error_factor import factor
from perfcast.report.forecast.predictability import TOPIC, best_model, wide
from perfcast.report.page.blocks import Answer, Block, Finding, Table
from perfcast.report.page.exhibit import MOST_ROWS, Exhibit, Row
from perfcast.report.page.numbers import Number, plain, plus_minus

WIDENING = (
    "Comparisons fall into families: outside Java, within Java, and across the two. Intervals are widened by"
    " Bonferroni's rule, so that those of one family hold together with 95% confidence."
)
_MOST_NAMED = 3  # in the finding, of the comparisons outside Java or within it


class Family(StrEnum):
    """In the order in which they are reported. The paper asks about the first two."""

    OTHERS = "among the groups outside Java"
    JAVA = "among the Java groups"
    ACROSS = "between a Java group and one outside Java"


class Comparison(NamedTuple):
    first: str
    second: str
    counts: tuple[int, int]  # of programs
    gap: Number
    is_paired: bool  # as groups of the same programs are, such as the modes of a JVM
    family: Family

    @property
    def is_enough(self) -> bool:
        return min(self.counts) >= FEWEST_IN_GROUP

    @property
    def winner(self) -> str | None:
        """The group that is clearly the more predictable."""
        if not self.is_enough:
            return None
        return self.first if self.gap.low > 0 else self.second if self.gap.high < 0 else None

    @property
    def verdict(self) -> str:
        if not self.is_enough:
            return f"can't tell: a group has fewer than {FEWEST_IN_GROUP} programs"
        return f"{self.winner} is more predictable" if self.winner else "no clear difference"

    def other_than(self, group: str) -> str:
        return self.second if group == self.first else self.first

    def lead_of(self, group: str) -> Number:
        return self.gap if group == self.first else plus_minus(-self.gap.value, -self.gap.high, -self.gap.low)


def by_program(scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str]) -> pd.DataFrame:
    """Each model's scores by group and program. A program counts once in a group, however many workloads it has."""
    means = wide(scores, scores.log_likelihood)
    return means.groupby([means.index.map(groups), means.index.map(programs)], sort=False).mean()


def by_group(scores: pd.Series) -> dict[str, pd.Series]:
    """One column of `by_program`, as the scores of each group's programs."""
    return {str(name): each.droplevel(0) for name, each in scores.groupby(level=0, sort=False)}


def _family(first: str, second: str, java: Collection[str]) -> Family:
    if (first in java) != (second in java):
        return Family.ACROSS
    return Family.JAVA if first in java else Family.OTHERS


def comparisons(groups: Mapping[str, pd.Series], java: Collection[str]) -> Iterator[Comparison]:
    """Of each two groups that have several programs, family by family. `java` names the Java groups."""
    several = [name for name, scores in groups.items() if len(scores) > 1]
    for family in Family:
        pairs = [pair for pair in itertools.combinations(several, 2) if _family(*pair, java) == family]
        for first, second in pairs:
            one, other, confidence = groups[first], groups[second], confidence_of_each(len(pairs))
            if is_paired := {*one.index} == {*other.index}:
                gap = interval((one - other).to_numpy(), len(one), confidence)
            else:
                gap = difference(one.to_numpy(), other.to_numpy(), confidence)
            yield Comparison(first, second, (len(one), len(other)), plus_minus(*gap), is_paired, family)


def _named(found: list[Comparison]) -> Iterator[str]:
    for winner in dict.fromkeys(each.winner for each in found if each.winner):
        beaten = [each.other_than(winner) for each in found if each.winner == winner]
        yield f"{winner} is more predictable than {' and '.join(beaten)}"
    if unclear := [f"between {each.first} and {each.second}" for each in found if not each.winner]:
        yield f"there is no clear difference {', or '.join(unclear)}"


def _counted(found: list[Comparison]) -> str:
    clear = sum(bool(each.winner) for each in found)
    return f"a difference is clear in {clear or 'none'} of {len(found):,} comparisons {found[0].family}"


def _statements(judged: list[Comparison]) -> Iterator[str]:
    """One for each family. Many comparisons are only counted, but for the paper's of C and Fortran."""
    for family, members in itertools.groupby(judged, lambda each: each.family):
        found = list(members)
        if len(found) > (1 if family == Family.ACROSS else _MOST_NAMED):
            languages = [each for each in found if {each.first.lower(), each.second.lower()} == {"c", "fortran"}]
            yield ", and ".join([*_named(languages), _counted(found)])
        elif len(found) > 2 and not any(each.winner for each in found):
            *names, last = dict.fromkeys(name for each in found for name in (each.first, each.second))
            yield f"there is no clear difference among {', '.join(names)} and {last}"
        else:
            yield ", and ".join(_named(found))


def _finding(groups: Mapping[str, pd.Series], judged: list[Comparison], model: str) -> Finding:
    note = "The config puts each program in a group, such as its language. Groups are compared by the best model,"
    note += f" {model}, and another may give another answer."
    if judged:
        text = f"Among the programs traced here, {'; '.join(_statements(judged))}."
        if any(len(scores) < FEWEST_IN_GROUP for scores in groups.values()):
            text += f" This run can't tell for a group of fewer than {FEWEST_IN_GROUP} programs."
        first, *further = dict.fromkeys(each.family for each in judged)
        if len(judged) > 1:
            note += f" The comparisons {first} hold together with 95% confidence."
            note += f" So, separately, do those {', and those '.join(further)}." * bool(further)
        else:
            note += " A clear difference has 95% confidence."
    else:
        text = "This run can't tell whether one group's miss rates are more predictable than another's, as it takes two"
        text += f" groups of {FEWEST_IN_GROUP} programs or more."
    rows = [
        Row([name, plain(len(each)), factor(each.mean()) if len(each) >= FEWEST_IN_GROUP else "too few programs"])
        for name, each in sorted(groups.items(), key=lambda named: -len(named[1]))[:MOST_ROWS]
    ]
    note += f" The table has the {len(rows)} largest of {len(groups):,} groups." * (len(groups) > len(rows))
    return Finding(
        "Is one group of programs more predictable than another?",
        text,
        Exhibit(["Group", "Programs", "Error factor"], rows),
        note,
        "Yes" if any(each.winner for each in judged) else "Can't tell",
    )


def blocks(
    scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str], java: Collection[str]
) -> Iterator[Block]:
    means = by_program(scores, groups, programs)
    grouped = means.drop(columns="uniform", errors="ignore").groupby(level=0, sort=False)
    table = grouped.agg(lambda values: plus_minus(*interval(values.to_numpy(), len(values))))
    table.insert(0, "Programs", grouped.size().map(plain))
    caption = "Log-likelihood by group, with 95% intervals over its programs."
    yield Table("likelihood-by-group", caption, table.reset_index(names="Group"))

    best = best_model(scores)
    of_best = by_group(means[best])
    found = list(comparisons(of_best, java))
    judged = [each for each in found if each.is_enough]
    if len(of_best) > 1:
        yield _finding(of_best, judged, best)
    if not found:
        return
    rows = [
        (f"{each.first} ({each.counts[0]})", f"{each.second} ({each.counts[1]})", each.gap, each.verdict, each.family)
        for each in found
    ]
    caption = f"Groups against each other, by {best}, with Welch's intervals."
    caption += " Groups of the same programs are compared program by program." * any(each.is_paired for each in found)
    columns = ["Group (programs)", "Against", "Difference, nats", "Verdict", "Family"]
    yield Table("group-differences", f"{caption} {WIDENING}", pd.DataFrame(rows, columns=columns))
    if judged:
        yield Answer(
            TOPIC,
            f"Groups of {FEWEST_IN_GROUP} programs or more, by {best}'s scores. {WIDENING}",
            [f"{each.first} against {each.second}: {each.verdict} ({each.gap} nats)" for each in judged],
            is_detail=True,
        )
