"""The part of the report that asks what makes a program predictable: phases, surprise and traits."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from perfcast.cache.summary import Summary
from perfcast.output.name_lists import listed
from perfcast.phases.correlation import FEWEST_PROGRAMS
from perfcast.phases.file_names import TABLES
from perfcast.report.cache.phase_figures import rates_by_phase
from perfcast.report.page.blocks import Answer, Block, Heading, Table
from perfcast.report.page.numbers import Number, interval, percent, plain, plus_minus, size
from perfcast.report.page.style import pages
from perfcast.report.page.text import printable
from perfcast.results.paths import CacheResults

TOPIC = "What makes a program predictable"
_FUNCTIONS_SHOWN, _LONGEST_NAME = 3, 70
_ROUNDING = 1e-9  # in nats, by which a model that scores all windows alike may seem to tell them apart
_TRAITS: dict[str, tuple[str, Callable[[float], Number]]] = {
    "code_bytes": ("Code footprint", size),
    "functions": ("Functions in a window", partial(plain, form=",.1f")),
    "phase_windows": ("Phase length", plain),
    "periodicity": ("Periodicity", partial(plain, form=".2f")),
    "curve_slope": ("Slope of the miss curve", partial(plain, form="z.2f")),
    "miss_ratio": ("Miss ratio", partial(plain, form=".3g")),
}
_SEED_WARNING = " Where phases only just differ, their length depends on the seed, so try others."
_HARDER, _EASIER, _UNCLEAR, _TOO_FEW, _UNTESTED, _ONE_PHASE = _VERDICTS = (
    "Harder to forecast at changes",
    "Easier to forecast at changes",
    "No clear difference at changes",
    "Too little to compare",
    "No change falls in a test window",
    "One phase",
)


def _function(row: pd.Series) -> str:
    name = row.function if len(row.function) <= _LONGEST_NAME else f"{row.function[: _LONGEST_NAME - 3]}..."
    elsewhere = "" if math.isnan(row.share_elsewhere) else f" ({row.share_elsewhere:.0%})"
    return printable(f"{name} in {row.object}: {row.share:.0%}{elsewhere}")


def _phase_table(workloads: Mapping[str, tuple[pd.Series, np.ndarray]], functions: pd.DataFrame) -> pd.DataFrame:
    rows, by_phase = [], functions.groupby(["series", "phase"])
    for name, (rates, phases) in workloads.items():
        visits = np.bincount(phases[np.diff(phases, prepend=-1) != 0])
        for phase, windows in enumerate(np.bincount(phases)):
            busiest = by_phase.get_group((name, phase)).head(_FUNCTIONS_SHOWN)
            rows.append(
                {
                    "Workload": name,
                    "Phase": plain(phase),
                    "Share of windows": percent(windows / len(phases)),
                    "Visits": plain(visits[phase]),
                    "Median miss rate": plain(rates[phases == phase].median(), ".3g"),
                    "Busiest functions": "; ".join(busiest.apply(_function, axis=1)),
                }
            )
    return pd.DataFrame(rows)


def _verdict(split: pd.Series) -> str:
    if not split.window_share:
        return _ONE_PHASE if split.phases == 1 else _UNTESTED
    if math.isnan(split.excess_low):
        return _TOO_FEW
    return _HARDER if split.excess_low > _ROUNDING else _EASIER if split.excess_high < -_ROUNDING else _UNCLEAR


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
    splits = splits.assign(verdict=splits.apply(_verdict, axis=1))
    named: dict[str, list[str]] = {verdict: [] for verdict in _VERDICTS}
    for split in splits.itertuples():
        shares = f" ({percent(split.surprise_share)} of the surprise, in {percent(split.window_share)} of the windows)"
        named[split.verdict].append(split.series + shares * bool(split.window_share))
    several = splits[splits.phases > 1]
    if len(several):
        text = (
            f"Several phases were found in {len(several)} of {len(splits)} workloads, and in {len(named[_HARDER])} of"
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


def _relation(found: pd.Series) -> str:
    if found.programs < FEWEST_PROGRAMS:
        return f"can't tell: fewer than {FEWEST_PROGRAMS} programs"
    if found.low > 0 or found.high < 0:
        return f"programs with higher values are {'more' if found.low > 0 else 'less'} predictable"
    return "can't tell"


def _estimate(found: pd.Series) -> Number | None:
    value, low, high = found.correlation, found.low, found.high
    return None if math.isnan(value) else Number(f"{value:z.2f} ({low:z.2f} to {high:z.2f})", value, "", low, high)


def _traits_answer(correlations: pd.DataFrame, programs: int, model: str) -> Answer:
    if programs < FEWEST_PROGRAMS:
        text = f"Relating predictability to a program's traits takes {FEWEST_PROGRAMS} programs, and this run has"
        return Answer(TOPIC, f"{text} {programs}.")
    clear = [
        f"{_TRAITS[found.trait][0]}: {_relation(found)}. The rank correlation is {_estimate(found)}."
        + _SEED_WARNING * (found.trait == "phase_windows")
        for _, found in correlations[(correlations.low > 0) | (correlations.high < 0)].iterrows()
    ]
    across, tried = f"Across {programs} programs", correlations.correlation.count()
    if not clear:
        text = f"{across}, none of {tried} traits is clearly related to {model}'s score. That does not rule one out:"
        return Answer(TOPIC, f"{text} the table of correlations shows how strong each could still be.")
    text = f"{across}, {model}'s score is related to {len(clear)} of {tried} traits. That shows no cause, and may"
    return Answer(TOPIC, f"{text} not hold for other kinds of program:", clear)


def trait_blocks(traits: pd.DataFrame, correlations: pd.DataFrame) -> Iterator[Block]:
    model = traits.model.iloc[0]
    yield _traits_answer(correlations, traits.program.nunique(), model)
    table = pd.DataFrame(
        {"Workload": traits.series, "Program": traits.program, "Score": traits.log_likelihood.apply(plain, form=".2f")}
        | {title: traits[trait].map(show, na_action="ignore") for trait, (title, show) in _TRAITS.items()}
    )
    caption = (
        f"Traits, beside {model}'s log-likelihood. The footprint is the code that the median window fetches, and"
        " its functions are counted as so many equally busy ones. Phase length is the windows in a mean visit, or in"
        " the trace if it has one phase. Periodicity runs from 0 for no cycle to 1 for a pure one. At a slope of 1,"
        " twice the series' cache has half the misses."
    )
    yield Table("traits", caption, table.dropna(axis=1, how="all"))
    if traits.program.nunique() >= FEWEST_PROGRAMS:
        rows = [
            (_TRAITS[found.trait][0], plain(found.programs), _estimate(found), _relation(found))
            for _, found in correlations.iterrows()
        ]
        caption = (
            f"Spearman's rank correlation of each trait with {model}'s log-likelihood. A program counts once, as the"
            f" mean of its workloads. The intervals are widened so that all {len(rows)} hold together with about 95%"
            " confidence."
        )
        columns = ["Trait", "Programs", "Rank correlation", "Verdict"]
        yield Table("trait-correlations", caption, pd.DataFrame(rows, columns=columns))


def blocks(folder: CacheResults, summaries: Mapping[str, Summary], window: int) -> Iterator[Block]:
    """Nothing, for a results folder of a release that wrote no such tables."""
    if not folder.table("phases").exists():
        return
    phases, functions, surprise, traits, correlations = (pd.read_parquet(folder.table(name)) for name in TABLES)
    workloads = {
        name: (summaries[name].rates, rows.phase.to_numpy()) for name, rows in phases.groupby("series", sort=False)
    }
    yield Heading(TOPIC)
    if lacking := [name for name in summaries if name not in workloads]:
        yield (
            f"No phases are shown for {listed(lacking)}, whose traces don't say which code ran. Only the fast tracer"
            " records that, and its earlier releases did not."
        )
    if workloads:
        yield (
            "A phase is a set of windows that run a similar mix of functions, and a visit is an unbroken stretch of it."
            " Phases are found from a sample of each window's instructions, without looking at its misses."
        )
        caption = "Miss rates over time, coloured by phase. Each workload's phases are its own."
        yield from pages("phases", caption, workloads, partial(rates_by_phase, window=window))
        caption = (
            "Phases, with each function's estimated share of the phase's instructions, and in brackets its share in the"
            " other phases. Code without a symbol is named by its 1 KiB block, which may hold several functions."
        )
        yield Table("phase-functions", caption, _phase_table(workloads, functions))
        model, counts = traits.model.iloc[0], phases.groupby("series").phase.nunique()
        splits = surprise[surprise.model == model]
        yield from surprise_blocks(splits.assign(phases=splits.series.map(counts)), model)
    yield from trait_blocks(traits, correlations)
