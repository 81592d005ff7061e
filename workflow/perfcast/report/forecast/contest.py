"""How far perfcast's forecaster is ahead of the best of the paper's networks, if it is."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from perfcast.forecast.scores import lead
from perfcast.forecast.settings import PAPERS_NETWORKS
from perfcast.report.forecast import ranking
from perfcast.report.forecast.predictability import TOPIC
from perfcast.report.page.blocks import Answer, Block, Table
from perfcast.report.page.numbers import plus_minus

# What the main mixer is given depends on the release that fitted it, but is always more than the bins.
_INPUTS = {"mixer": "All that it is given", "rounded": "Only the same bins"}


class _Lead(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def standing(self) -> str:
        return "ahead of" if self.low > 0 else "behind" if self.high < 0 else "not clearly ahead of or behind"

    @property
    def in_nats(self) -> str:
        return f"{self.value:+z.2f} nats a window" + f" ({self.low:+z.2f} to {self.high:+z.2f})" * pd.notna(self.low)

    @property
    def in_probability(self) -> str:
        """A lead in nats is the logarithm of a ratio of probabilities."""
        value, low, high = np.exp(self)
        return f"{value:.2f} times" + f" ({low:.2f} to {high:.2f})" * pd.notna(low)


class _Contest(NamedTuple):
    leads: dict[tuple[str, str], _Lead]  # by the form of the mixer, and its rival
    best: str  # of the rivals
    seeds: int
    programs: int

    @property
    def basis(self) -> str:
        text = f"over {self.programs} program{'s' * (self.programs > 1)} and {self.seeds} seed{'s' * (self.seeds > 1)}"
        if self.seeds > 1:
            return text
        return text + (", and another seed may move it" if self.programs > 1 else ", which can't tell it from chance")


def program_means(scores: pd.DataFrame, programs: Mapping[str, str]) -> pd.DataFrame:
    """Each model's scores by seed, if `scores` has a `repeat`, and by program. A program counts once."""
    scores = scores.assign(repeat=scores.get("repeat", 0), program=scores.series.map(programs))
    return scores.pivot_table("log_likelihood", ["repeat", "program"], "model")


def papers_networks(means: pd.DataFrame) -> list[str]:
    return [name for name in PAPERS_NETWORKS if name in means]


def best_network(means: pd.DataFrame) -> str | None:
    """Of the paper's, from `program_means`."""
    return max(papers_networks(means), key=lambda name: means[name].mean(), default=None)


def describe_best(count: int) -> str:
    return f"the best of the paper's {count} networks here" if count > 1 else "one of the paper's networks"


def _contest(means: pd.DataFrame) -> _Contest | None:
    if "mixer" not in means or not (best := best_network(means)):
        return None
    leads = {
        (ours, rival): _Lead(*lead((means[ours] - means[rival]).unstack().to_numpy()))
        for ours in _INPUTS
        if ours in means
        for rival in papers_networks(means)
    }
    return _Contest(leads, best, *means["mixer"].unstack().shape)


def _verdict(found: _Contest) -> str:
    leads, best = found.leads, found.best
    over = {rival: each for (ours, rival), each in leads.items() if ours == "mixer"}
    text = f"perfcast's mixer is {over[best].standing} {best}, {describe_best(len(over))}"
    unbeaten = [rival for rival, each in over.items() if not each.low > 0]
    if unbeaten and best not in unbeaten:  # to be ahead of the best would else be read as ahead of all
        text += f", though not clearly ahead of {' or '.join(unbeaten)}"
    text += ", with each trained only once" * (found.seeds == 1)
    text += ". That is not on equal input, as the mixer is given more"
    if on_bins := leads.get(("rounded", best)):
        return f"{text}. Given only the rounded rates that {best} reads, it is {on_bins.standing} it."
    return f"{text} than the rounded rates that {best} reads."


def blocks(scores: pd.DataFrame, by_seed: pd.DataFrame, programs: Mapping[str, str]) -> Iterator[Block]:
    """The ranking of `scores`, with the mixer's lead in `by_seed` if it met one of the paper's networks there."""
    if not (found := _contest(program_means(by_seed, programs))):
        yield from ranking.finding(scores)
        return
    best, on_all = found.best, found.leads["mixer", found.best]
    note = f"With its fuller input, the mixer gives the right answer {on_all.in_probability} the probability that"
    note += f" {best} does"
    detail = f"With all that it is given, which is more than {best} reads, perfcast's mixer is {on_all.standing} {best}"
    detail += f", at {on_all.in_nats}."
    if on_bins := found.leads.get(("rounded", best)):
        note += f", and on equal input {on_bins.in_probability}"
        detail += f" Given only the same bins, it is {on_bins.standing} {best}, at {on_bins.in_nats}."
    note += f". That is a geometric mean {found.basis}. Any brackets are 95% intervals."
    yield from ranking.finding(scores, _verdict(found), note)
    yield Answer(TOPIC, f"{detail} That is a mean {found.basis}.", is_detail=True)
    rows = [(rival, _INPUTS[ours], plus_minus(*each)) for (ours, rival), each in found.leads.items()]
    caption = "The mixer's lead on the same windows, with 95% intervals over programs" + " and seeds" * (
        found.seeds > 1
    )
    caption += ". The paper's networks read only the series' bins, so a lead with all that the mixer is given is not"
    caption += " one on equal input."
    yield Table("mixer-lead", caption, pd.DataFrame(rows, columns=["Over", "The mixer reads", "Lead, nats"]))
