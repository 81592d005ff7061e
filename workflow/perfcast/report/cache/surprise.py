"""Whether a model is surprised at changes of phase, or within phases."""

import math
from collections.abc import Iterator

import pandas as pd

from perfcast.output.name_lists import listed
from perfcast.report.forecast.predictability import TOPIC
from perfcast.report.page.blocks import Answer, Block, Table
from perfcast.report.page.numbers import interval, percent, plain, plus_minus

_ROUNDING = 1e-9  # in nats, by which a model that scores all windows alike may seem to tell them apart
HARDER, EASIER, UNCLEAR, _TOO_FEW, _UNTESTED, _ONE_PHASE = _VERDICTS = (
    "Harder to forecast at changes",
    "Easier to forecast at changes",
    "No clear difference at changes",
    "Too little to compare",
    "No change falls in a test window",
    "One phase",
)


def verdict(split: pd.Series) -> str:
    if not split.window_share:
        return _ONE_PHASE if split.phases == 1 else _UNTESTED
    if math.isnan(split.excess_low):
        return _TOO_FEW
    return HARDER if split.excess_low > _ROUNDING else EASIER if split.excess_high < -_ROUNDING else UNCLEAR


def _surprise_row(split: pd.Series) -> dict[str, object]:
    share = {"value": split.surprise_share, "low": split.surprise_share_low, "high": split.surprise_share_high}
    at_changes, within = (
        None if math.isnan(nats) else plain(nats, ".2f") for nats in (split.at_changes, split.within_phases)
    )
    return {
        "Workload": split.series,
        "Share of test windows at changes": percent(split.window_share),
        "Share of surprise at changes": percent(share["value"]) if math.isnan(share["low"]) else interval(share),
        "Nats a window at changes": at_changes,
        "Nats a window within phases": within,
        "Difference": None
        if math.isnan(split.excess)
        else plus_minus(split.excess, split.excess_low, split.excess_high),
        "Verdict": split.verdict,
    }


def surprise_blocks(splits: pd.DataFrame, model: str) -> Iterator[Block]:
    """`splits` are one model's rows of the surprise table, with the number of each workload's `phases`."""
    splits = splits.assign(verdict=splits.apply(verdict, axis=1))
    named: dict[str, list[str]] = {verdict: [] for verdict in _VERDICTS}
    for split in splits.itertuples():
        shares = f" ({percent(split.surprise_share)} of the surprise, in {percent(split.window_share)} of the windows)"
        named[split.verdict].append(split.series + shares * bool(split.window_share))
    several = splits[splits.phases > 1]
    if len(several):
        text = (
            f"Several phases were found in {len(several)} of {len(splits)} workloads, and in {len(named[HARDER])} of"
            f" those {model} is clearly more surprised at a change of phase than within one. Brackets give the changes'"
            " share of its surprise (minus its log-likelihood) and of the test windows. The rest lies within phases:"
        )
        yield Answer(TOPIC, text, [f"{verdict}: {listed(names)}" for verdict, names in named.items() if names])
    else:
        yield Answer(
            TOPIC, f"Only one phase was found in each of {listed(splits.series)}, so all surprise falls within phases."
        )
    caption = (
        f"Where {model}'s surprise falls. A change covers the first window of a visit to a phase, and the window on"
        " either side. If changes were no harder to forecast than the rest, the two shares would be equal. Intervals"
        " are 95%, for each workload alone, and need windows of both kinds in half of the run's tenths."
    )
    yield Table("surprise", caption, pd.DataFrame(_surprise_row(split) for _, split in splits.iterrows()))
