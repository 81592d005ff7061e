"""A paper's claims beside a run's results, as both studies show them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import pandas as pd

from perfcast.report.page.blocks import Table


class Verdict(StrEnum):
    HOLDS = "holds"
    FAILS = "doesn't hold"
    UNKNOWN = "can't tell here"

    @classmethod
    def of(cls, holds: bool, fails: bool) -> Verdict:
        return cls.HOLDS if holds else cls.FAILS if fails else cls.UNKNOWN

    @classmethod
    def all_above(cls, intervals: Iterable[tuple[float, float]], bar: float) -> Verdict:
        lows, highs = zip(*intervals, strict=True)
        return cls.of(all(low > bar for low in lows), any(high < bar for high in highs))


class Claim(NamedTuple):
    text: str
    theirs: str
    ours: str
    verdict: Verdict


def claims_table(name: str, caption: str, claims: Iterable[Claim]) -> Table:
    return Table(name, caption, pd.DataFrame(claims, columns=["Claim", "The paper", "Here", "Verdict"]))
