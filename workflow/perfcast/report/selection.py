"""What a selector is worth, in words, tables and figures, from the folder that `select` wrote."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure as Drawing

from perfcast.report import verdicts
from perfcast.report.blocks import Answer, Block, Figure, Table
from perfcast.report.numbers import interval, plain
from perfcast.report.style import BLUE, GREY, MARKERS, PALETTE, label, panels, plain_ticks
from perfcast.tables import read_facts

_MOST_DOTS = 3000
_MOST_FEATURES = 6


def _gains(algorithms: dict[str, Any]) -> Drawing:
    gains = 100 * pd.DataFrame({name: own["gain_over"] for name, own in algorithms.items()}).T.sort_values("value")
    figure, (axes,) = panels(1, 1, 0.4 + 0.22 * len(gains))
    errors = np.abs([gains.value - gains.low, gains.high - gains.value])
    axes.errorbar(gains.value, range(len(gains)), xerr=errors, fmt="o", color=BLUE, markersize=4)
    axes.set_yticks(range(len(gains)), [label(name, 45) for name in gains.index])
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set(xlabel="the selector's gain in speed over using this algorithm alone, %", ylim=(len(gains) - 0.5, -0.5))
    return figure


def _choices(predictions: pd.DataFrame, features: list[str], units: Mapping[str, str]) -> Drawing:
    """Each feature against the next."""
    pairs = list(zip(features, [*features[1:], features[0]], strict=True))[: len(features) if len(features) > 2 else 1]
    figure, axes = panels(len(pairs), 3, 3.2)
    shown = predictions.sample(min(len(predictions), _MOST_DOTS), random_state=0)
    names = shown.chosen.value_counts().index
    for own, (across, up) in zip(axes, pairs, strict=True):
        for number, name in enumerate(names):
            rows = shown[shown.chosen == name]
            marker = MARKERS[(number + number // len(PALETTE)) % len(MARKERS)]
            own.scatter(rows[across], rows[up], s=14, marker=marker, color=PALETTE[number % len(PALETTE)])
        scales = ["log" if 0 < 20 * shown[name].min() < shown[name].max() else "linear" for name in (across, up)]
        titles = [label(f"{name} ({units[name]})" if name in units else name, 40) for name in (across, up)]
        own.set(xlabel=titles[0], ylabel=titles[1], xscale=scales[0], yscale=scales[1])
        plain_ticks(own.xaxis, own.yaxis)
    figure.legend(axes[0].collections, [*map(label, names)], loc="outside upper center", ncols=4)
    return figure


def blocks(
    folder: Path, topic: str, prefix: str, lead: str = "Selection", units: Mapping[str, str] | None = None
) -> Iterator[Block]:
    metrics, predictions = (
        json.loads((folder / "metrics.json").read_text()),
        pd.read_parquet(folder / "predictions.parquet"),
    )
    yield from verdicts.selection(metrics, topic, lead)
    model = metrics["model"]
    scored = (
        f"on {metrics['held_out_instances']:,} of {metrics['instances']:,} instances, none of which it was trained on"
    )
    if metrics["held_out_instances"] == metrics["instances"]:
        scored = f"by cross-validation over all {metrics['instances']:,} instances"
    kind = ", ".join(filter(None, [model["model"], model.get("reason")]))
    yield f"The selector ({kind}) is scored {scored}. Intervals are 95%, from resampling those instances."
    rows = {
        "gain_over_single_best": "Gain over the single best algorithm, chosen on training data",
        "single_best_loss_under_oracle": "Loss of that algorithm under a perfect choice",
        "loss_under_oracle": "Loss of the selector under a perfect choice",
        "noise_floor": "Noise floor: loss of the repeat-run oracle, which picks what was fastest in another process",
        "gap_closed": "Gap closed, from the single best to a perfect choice",
        "gap_closed_to_repeat_oracle": "Gap closed, from the single best to the repeat-run oracle",
    }
    table = pd.DataFrame(
        [(text, interval(metrics[key])) for key, text in rows.items() if metrics[key]], columns=["Measure", "Value"]
    )
    yield Table(f"{prefix}-selection", "What selection is worth.", table)
    by_use = sorted(metrics["algorithms"].items(), key=lambda own: -own[1]["chosen"])
    each = [(name, plain(own["chosen"]), interval(own["gain_over"])) for name, own in by_use]
    table = pd.DataFrame(each, columns=["Algorithm", "Times chosen", "Selector's gain over it"])
    yield Table(f"{prefix}-algorithms", "Each algorithm.", table)
    yield Figure(f"{prefix}-gains", "The selector against each algorithm.", _gains(metrics["algorithms"]))
    varied = [
        name for name in predictions.select_dtypes("number") if name != "instance" and predictions[name].nunique() > 2
    ]
    if len(varied) > 1:
        yield Figure(
            f"{prefix}-choices", "Which algorithm is chosen where.", _choices(predictions, varied[:3], units or {})
        )


def usage(folder: Path, topic: str, place: Path) -> Answer:
    """`place` is the folder as users name it."""
    features = json.loads((folder / "metrics.json").read_text())["features"]
    arguments = [shlex.quote(f"{name}=VALUE") for name in features[:_MOST_FEATURES]] + ["..."] * (
        len(features) > _MOST_FEATURES
    )
    code = f"perfcast choose {shlex.quote(str(place))} {' '.join(arguments)}"
    return Answer(topic, "To ask the selector (Selector.load does the same in Python):", code=code)


def measuring(timings: Path) -> Iterator[Block]:
    facts, trials = read_facts(timings), pd.read_parquet(timings)
    train = trials[trials.split == "train"]
    cells = (train.trial == 0).sum() / (
        len(train.drop(columns=["algorithm", "trial", "seconds"]).drop_duplicates()) * trials.algorithm.nunique()
    )
    yield (
        f"Timed on {facts['machine']['cpu']} ({facts['machine']['threads']} threads) in {sum(facts['spent']):,.0f} s."
        f" On training instances {cells:.0%} of the algorithms were run. On test instances all were, by two processes."
    )
