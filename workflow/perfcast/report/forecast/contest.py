"""How far perfcast's forecaster is ahead of the best of the paper's networks, if it is."""

from collections.abc import Iterator, Mapping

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


def blocks(scores: pd.DataFrame, programs: Mapping[str, str]) -> Iterator[Block]:
    """`scores` may have a `repeat` for each seed. A program with several workloads counts once."""
    scores = scores.assign(repeat=scores.get("repeat", 0), program=scores.series.map(programs))
    means = scores.pivot_table("log_likelihood", ["repeat", "program"], "model")
    rivals = [name for name in PAPERS_NETWORKS if name in means]
    if not rivals or "mixer" not in means:
        return
    leads = {
        (ours, rival): lead((means[ours] - means[rival]).unstack().to_numpy())
        for ours in _INPUTS
        if ours in means
        for rival in rivals
    }
    best, (seeds, count) = means[rivals].mean().idxmax(), means["mixer"].unstack().shape
    which = f"the best of the paper's {len(rivals)} networks here" if len(rivals) > 1 else "one of the paper's networks"
    text = f"Against {best}, {which}, perfcast's mixer {_verdict(*leads['mixer', best])}."
    if "rounded" in means:
        text += f" Given only the bins that {best} reads, it {_verdict(*leads['rounded', best])}."
    text += f" That is a mean over {count} program{'s' * (count > 1)} and {seeds} seed{'s' * (seeds > 1)}"
    yield Answer(TOPIC, text + (", and another seed may move it." if seeds == 1 else "."))
    rows = [(rival, _INPUTS[ours], plus_minus(*found)) for (ours, rival), found in leads.items()]
    caption = "The mixer's lead on the same windows, with 95% intervals over programs" + " and seeds" * (seeds > 1)
    yield Table("mixer-lead", f"{caption}.", pd.DataFrame(rows, columns=["Over", "The mixer reads", "Lead, nats"]))
