"""The scores of all the series that a trace gives, which in the paper are six."""

from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from perfcast.report.cache.needs import ACCESSES
from perfcast.report.forecast.group_differences import WIDENING, Family, by_group, by_program, comparisons
from perfcast.report.page.blocks import Block, Table
from perfcast.report.page.numbers import plain, size


def blocks(
    scores: pd.DataFrame, groups: Mapping[str, str], programs: Mapping[str, str], java: Collection[str]
) -> Iterator[Block]:
    rows = []
    for (stream, line_bytes), of_series in scores.groupby(["stream", "line_bytes"], sort=False):
        means = of_series.groupby("model", sort=False).log_likelihood.mean()
        row = {"Accesses": ACCESSES[stream], "Line": size(line_bytes)}
        row |= {model: plain(mean, ".2f") for model, mean in means.drop("uniform", errors="ignore").items()}
        found = comparisons(by_group(by_program(of_series, groups, programs)[means.idxmax()]), java)
        judged = [each for each in found if each.is_enough and each.family != Family.ACROSS]
        rows.append(row | {f"{each.first} less {each.second}": each.gap for each in judged})
    caption = (
        "Mean log-likelihood of each series of a trace, in nats. Differences between groups are by each row's best"
        f" model. {WIDENING} That is for each row alone, and the comparisons across the two are left out."
    )
    yield Table("likelihood-by-stream", caption, pd.DataFrame(rows))
