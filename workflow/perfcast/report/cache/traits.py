"""How programs' traits go with their scores."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from perfcast.phases.correlation import FEWEST_PROGRAMS
from perfcast.report.forecast.predictability import TOPIC
from perfcast.report.page.blocks import Answer, Block, Table
from perfcast.report.page.numbers import Number, plain, size

TRAITS: dict[str, tuple[str, Callable[[float], Number]]] = {
    "code_bytes": ("Code footprint", size),
    "functions": ("Functions in a window", partial(plain, form=",.1f")),
    "phase_windows": ("Phase length", plain),
    "periodicity": ("Periodicity", partial(plain, form=".2f")),
    "curve_slope": ("Slope of the miss curve", partial(plain, form="z.2f")),
    "miss_ratio": ("Miss ratio", partial(plain, form=".3g")),
}
SEED_WARNING = " Where phases only just differ, their length depends on the seed, so try others."


def clearly_related(correlations: pd.DataFrame) -> pd.DataFrame:
    return correlations[(correlations.low > 0) | (correlations.high < 0)]


def relation(found: pd.Series) -> str:
    if found.programs < FEWEST_PROGRAMS:
        return f"can't tell: fewer than {FEWEST_PROGRAMS} programs"
    if found.low > 0 or found.high < 0:
        return f"programs with higher values are {'more' if found.low > 0 else 'less'} predictable"
    return "can't tell"


def estimate(found: pd.Series) -> Number | None:
    value, low, high = found.correlation, found.low, found.high
    return None if math.isnan(value) else Number(f"{value:z.2f} ({low:z.2f} to {high:z.2f})", value, "", low, high)


def _traits_answer(correlations: pd.DataFrame, programs: int, model: str) -> Answer:
    if programs < FEWEST_PROGRAMS:
        text = f"Relating predictability to a program's traits takes {FEWEST_PROGRAMS} programs, and this run has"
        return Answer(TOPIC, f"{text} {programs}.", is_detail=True)
    clear = [
        f"{TRAITS[found.trait][0]}: {relation(found)}. The rank correlation is {estimate(found)}."
        + SEED_WARNING * (found.trait == "phase_windows")
        for _, found in clearly_related(correlations).iterrows()
    ]
    across, tried = f"Across {programs} programs", correlations.correlation.count()
    if not clear:
        text = f"{across}, none of {tried} traits is clearly related to {model}'s score. That does not rule one out:"
        return Answer(TOPIC, f"{text} the table of correlations shows how strong each could still be.", is_detail=True)
    text = f"{across}, {model}'s score is related to {len(clear)} of {tried} traits. That shows no cause, and may"
    return Answer(TOPIC, f"{text} not hold for other kinds of program:", clear, is_detail=True)


def trait_blocks(traits: pd.DataFrame, correlations: pd.DataFrame) -> Iterator[Block]:
    model = traits.model.iloc[0]
    yield _traits_answer(correlations, traits.program.nunique(), model)
    table = pd.DataFrame(
        {"Workload": traits.series, "Program": traits.program, "Score": traits.log_likelihood.apply(plain, form=".2f")}
        | {title: traits[trait].map(show, na_action="ignore") for trait, (title, show) in TRAITS.items()}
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
            (TRAITS[found.trait][0], plain(found.programs), estimate(found), relation(found))
            for _, found in correlations.iterrows()
        ]
        caption = (
            f"Spearman's rank correlation of each trait with {model}'s log-likelihood. A program counts once, as the"
            f" mean of its workloads. The intervals are widened so that all {len(rows)} hold together with about 95%"
            " confidence."
        )
        columns = ["Trait", "Programs", "Rank correlation", "Verdict"]
        yield Table("trait-correlations", caption, pd.DataFrame(rows, columns=columns))
