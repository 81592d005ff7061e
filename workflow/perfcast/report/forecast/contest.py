"""How far perfcast's forecaster is ahead of the best of the paper's networks, if it is."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.forecast.scores import lead
from perfcast.forecast.settings import PAPERS_NETWORKS
from perfcast.report.forecast.predictability import TOPIC
from perfcast.report.page.blocks import Answer, Block, Table
from perfcast.report.page.numbers import plus_minus

_INPUTS = {"mixer": "Unrounded rates", "rounded": "The same bins"}


def _verdict(value: float, low: float, high: float) -> str:
    if pd.isna(low):
        return f"differs by {value:+z.2f} nats a window, which one program and one seed can't tell from chance"
    size = f"{abs(value):.2f} nats a window"
    if low > 0 or high < 0:
        near, far = sorted((abs(low), abs(high)))
        return f"is {'ahead' if low > 0 else 'behind'} by {size} ({near:.2f} to {far:.2f})"
    return f"is not clearly ahead or behind, at {value:+z.2f} nats a window ({low:+z.2f} to {high:+z.2f})"


def _standing(_: float, low: float, high: float) -> str:
    return "ahead of" if low > 0 else "behind" if high < 0 else "not clearly ahead of or behind"


def _in_probability(value: float, low: float, high: float) -> str:
    """A lead in nats is the logarithm of a ratio of probabilities."""
    value, low, high = np.exp([value, low, high])
    return f"{value:.2f} times" + f" ({low:.2f} to {high:.2f})" * pd.notna(low)


class _Contest(NamedTuple):
    leads: dict[tuple[str, str], tuple[float, float, float]]  # by the form of the mixer, and its rival
    best: str  # of the rivals
    which: str  # describes that one
    seeds: int
    basis: str


def _contest(scores: pd.DataFrame, programs: Mapping[str, str]) -> _Contest | None:
    """`scores` may have a `repeat` for each seed. A program with several workloads counts once."""
    scores = scores.assign(repeat=scores.get("repeat", 0), program=scores.series.map(programs))
    means = scores.pivot_table("log_likelihood", ["repeat", "program"], "model")
    rivals = [name for name in PAPERS_NETWORKS if name in means]
    if not rivals or "mixer" not in means:
        return None
    leads = {
        (ours, rival): lead((means[ours] - means[rival]).unstack().to_numpy())
        for ours in _INPUTS
        if ours in means
        for rival in rivals
    }
    best, (seeds, count) = means[rivals].mean().idxmax(), means["mixer"].unstack().shape
    which = f"the best of the paper's {len(rivals)} networks here" if len(rivals) > 1 else "one of the paper's networks"
    basis = f"over {count} program{'s' * (count > 1)} and {seeds} seed{'s' * (seeds > 1)}"
    return _Contest(leads, best, which, seeds, basis + ", and another seed may move it" * (seeds == 1))


def in_plain_words(scores: pd.DataFrame, programs: Mapping[str, str]) -> tuple[str, str]:
    """The verdict, and a note with its figures. Both are empty unless the mixer met one of the paper's networks."""
    if not (found := _contest(scores, programs)):
        return "", ""
    leads, best, which, seeds, basis = found
    text = f"perfcast's mixer is {_standing(*leads['mixer', best])} {best}, {which}"
    unbeaten = [rival for (ours, rival), (_, low, _) in leads.items() if ours == "mixer" and not low > 0]
    if unbeaten and best not in unbeaten:  # to be ahead of the best would else be read as ahead of all
        text += f", though not clearly ahead of {' or '.join(unbeaten)}"
    text += ", with each trained only once" * (seeds == 1)
    note = f"The mixer gives the right answer {_in_probability(*leads['mixer', best])} the probability that {best} does"
    if ("rounded", best) in leads:
        text += f". Given only the rounded rates that {best} reads, it is {_standing(*leads['rounded', best])} it"
        note += f", or from rounded rates {_in_probability(*leads['rounded', best])}"
    return f"{text}.", f"{note}. That is a geometric mean {basis}. Any brackets are 95% intervals."


def blocks(scores: pd.DataFrame, programs: Mapping[str, str]) -> Iterator[Block]:
    if not (found := _contest(scores, programs)):
        return
    leads, best, which, seeds, basis = found
    text = f"Against {best}, {which}, perfcast's mixer {_verdict(*leads['mixer', best])}."
    if ("rounded", best) in leads:
        text += f" Given only the bins that {best} reads, it {_verdict(*leads['rounded', best])}."
    yield Answer(TOPIC, f"{text} That is a mean {basis}.", is_detail=True)
    rows = [(rival, _INPUTS[ours], plus_minus(*each)) for (ours, rival), each in leads.items()]
    caption = "The mixer's lead on the same windows, with 95% intervals over programs" + " and seeds" * (seeds > 1)
    yield Table("mixer-lead", f"{caption}.", pd.DataFrame(rows, columns=["Over", "The mixer reads", "Lead, nats"]))
