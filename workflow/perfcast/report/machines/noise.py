"""How noisy a run's timings are."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.report.page.blocks import CAVEATS, Answer, Block, Table
from perfcast.report.page.numbers import interval, percent, plain
from perfcast.results.paths import TimingResults
from perfcast.tables import read_facts

_NOISY = 0.1


def _spread(trials: pd.DataFrame) -> float | None:
    """The median, over test instances and algorithms, of the trials' coefficient of variation."""
    test = trials[trials.split == "test"]
    seconds = test.groupby([*test.columns.drop(["trial", "seconds", "process"], errors="ignore")]).seconds
    spreads = (seconds.std() / seconds.mean()).dropna()
    return spreads.median() if len(spreads) else None


def caution(*timed: TimingResults) -> str:
    """For a finding that rests on these timings. It is empty if they are steady."""
    spreads = sorted(_spread(pd.read_parquet(folder.table("timings"))) or 0 for folder in timed)
    if spreads[-1] <= _NOISY:
        return ""
    ends = dict.fromkeys(f"{spreads[end]:.0%}" for end in (0, -1))
    return f"The timings were noisy: repeated trials typically vary by {' to '.join(ends)}."


def blocks(timed: Mapping[str, TimingResults], metrics: Mapping[Path, dict[str, Any]]) -> Iterator[Block]:
    """`metrics` has each selector's, by its folder."""
    rows = []
    for name, folder in timed.items():
        facts, spread = read_facts(folder.table("timings")), _spread(pd.read_parquet(folder.table("timings")))
        floor = interval(metrics[folder.selector]["noise_floor"] if folder.selector in metrics else None)
        rows.append((name, plain(sum(facts["spent"])), percent(spread), floor))
        if spread and spread > _NOISY:
            yield Answer(CAVEATS, f"{name}: trials vary by {percent(spread)}. Was other work running on the machine?")
        if kept := pd.DataFrame([extension for extension in facts["extensions"] if extension["kept"]]).to_dict("list"):
            yield (
                f"{name}: {', '.join(sorted({*sum(kept['added'], [])}))} joined later, timed beside"  # noqa: RUF017
                f" {', '.join(sorted({*kept['beside']}))}, whose median time over a shard had moved by at most"
                f" {percent(max(map(abs, kept['drift'])))}."
            )
    caption = (
        "Timing noise. The spread is the median coefficient of variation of an algorithm's trials on a test instance."
        " The floor is what is lost by picking what was fastest in another process."
    )
    yield Table("timing-noise", caption, pd.DataFrame(rows, columns=["Timings", "Seconds spent", "Spread", "Floor"]))
