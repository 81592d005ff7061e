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
from perfcast.results.paths import TimingResults
from perfcast.results.redaction import redacted
from perfcast.tables import read_facts

_MOST_DOTS = 3000
_MOST_FEATURES = 6
_MOST_IN_LEGEND = 24


def _gains(algorithms: dict[str, Any]) -> Drawing:
    gains = 100 * pd.DataFrame({name: scores["gain_over"] for name, scores in algorithms.items()}).T.sort_values(
        "value"
    )
    figure, (axes,) = panels(1, 1, 0.4 + 0.22 * len(gains))
    errors = np.abs([gains.value - gains.low, gains.high - gains.value])
    axes.errorbar(gains.value, range(len(gains)), xerr=errors, fmt="o", color=BLUE, markersize=4)
    axes.set_yticks(range(len(gains)), [label(name, 45) for name in gains.index])
    axes.axvline(0, color=GREY, linestyle=":")
    axes.set(xlabel="the selector's gain in speed over using this algorithm alone, %", ylim=(len(gains) - 0.5, -0.5))
    return figure


def _scale(values: pd.Series | pd.Index) -> str:
    return "log" if 0 < 20 * values.min() < values.max() else "linear"


def _choices(predictions: pd.DataFrame, features: list[str], units: Mapping[str, str]) -> Drawing:
    """Each feature against the next."""
    pairs = list(zip(features, [*features[1:], features[0]], strict=True))[: len(features) if len(features) > 2 else 1]
    figure, axes = panels(len(pairs), 3, 3.2)
    shown = predictions.sample(min(len(predictions), _MOST_DOTS), random_state=0)
    names = shown.chosen.value_counts().index
    for panel, (across, up) in zip(axes, pairs, strict=True):
        for number, name in enumerate(names):
            rows = shown[shown.chosen == name]
            marker = MARKERS[(number + number // len(PALETTE)) % len(MARKERS)]
            panel.scatter(rows[across], rows[up], s=14, marker=marker, color=PALETTE[number % len(PALETTE)])
        scales = [_scale(shown[name]) for name in (across, up)]
        titles = [label(f"{name} ({units[name]})" if name in units else name, 40) for name in (across, up)]
        panel.set(xlabel=titles[0], ylabel=titles[1], xscale=scales[0], yscale=scales[1])
        plain_ticks(panel.xaxis, panel.yaxis)
    figure.legend(
        axes[0].collections[:_MOST_IN_LEGEND],
        [*map(label, names[:_MOST_IN_LEGEND])],
        loc="outside upper center",
        ncols=4,
    )
    return figure


def _crossovers(sweep: dict[str, Any]) -> Drawing:
    figure, axes = panels(len(sweep["lines"]), 2, 3.2 if len(sweep["lines"]) < 3 else 2.2, sharey=True)
    seconds = [pd.DataFrame(line["seconds"], line["values"], dtype=float) for line in sweep["lines"]]
    speeds = [100 * times.rdiv(times.min(axis=1), axis=0) for times in seconds]
    shown = pd.concat(speeds).max().fillna(0).nlargest(len(PALETTE)).index
    for panel, line, shares in zip(axes, sweep["lines"], speeds, strict=True):
        for name, marker in zip(shown, MARKERS, strict=False):
            panel.plot(shares[name], marker=marker, markersize=4, linewidth=1)
        for limit in line["limits"]:
            panel.axvline(limit, color=GREY, linestyle=":")
        if shares.notna().any(axis=None):
            panel.set_xscale(_scale(shares.index))
        panel.set(ylim=(0, 104), title=label(" and ".join(redacted(line["where"])), 50))
        plain_ticks(panel.xaxis)
    figure.supxlabel(label(sweep["feature"], 60), fontsize="medium")
    figure.supylabel("speed as a share of the fastest's, %", fontsize="medium")
    figure.legend(axes[0].lines[: len(shown)], [*map(label, shown)], loc="outside upper center", ncols=4)
    return figure


def read_metrics(timed: TimingResults) -> dict[str, Any]:
    """Those of format version 1 set the selector against another algorithm, so its choices are scored again."""
    metrics = json.loads((timed.selector / "metrics.json").read_bytes())
    if "folds" in metrics:
        return metrics
    from perfcast.selection.select import score_again  # scikit-learn takes a second to import

    return score_again(timed.selector, timed.table("timings"))


def blocks(
    folder: Path,
    metrics: dict[str, Any],
    topic: str,
    prefix: str,
    setting: str = "",
    units: Mapping[str, str] | None = None,
) -> Iterator[Block]:
    """`setting`, such as "In float64, ", leads each sentence that gives a gain."""
    predictions = pd.read_parquet(folder / "predictions.parquet")
    yield from verdicts.selection(metrics, topic, setting)
    model = metrics["model"]
    scored = (
        f"on {metrics['held_out_instances']:,} of {metrics['instances']:,} instances, none of which it was trained on"
    )
    if metrics["folds"] > 1:
        scored = f"by {metrics['folds']}-fold cross-validation over {metrics['held_out_instances']:,} instances"
    kind = ", ".join(filter(None, [model["model"], model.get("reason")]))
    noise_alone = ", except that those of gains are for these very instances, timed again" * bool(metrics["sweep"])
    yield f"The selector ({kind}) is scored {scored}. Intervals are 95%, for new instances like these{noise_alone}."
    rows = {
        "gain_over_single_best": f"Gain over {metrics['single_best']}, the single algorithm that is hardest to beat",
        "single_best_loss_under_oracle": "Least loss of any single algorithm under a perfect choice",
        "loss_under_oracle": "Loss of the selector under a perfect choice",
        "noise_floor": "Noise floor: loss of the repeat-run oracle, which picks what was fastest in another process",
        "gap_closed": "Gap closed, from that least loss to a perfect choice",
        "gap_closed_to_repeat_oracle": "Gap closed, from that least loss to the repeat-run oracle",
    }
    table = pd.DataFrame(
        [(text, interval(metrics[key])) for key, text in rows.items() if metrics[key]], columns=["Measure", "Value"]
    )
    yield Table(f"{prefix}-selection", verdicts.led(setting, "what selection is worth."), table)
    by_use = sorted(metrics["algorithms"].items(), key=lambda named: -named[1]["chosen"])
    each = [(name, plain(scores["chosen"]), interval(scores["gain_over"])) for name, scores in by_use]
    table = pd.DataFrame(each, columns=["Algorithm", "Times chosen", "Selector's gain over it"])
    yield Table(f"{prefix}-algorithms", verdicts.led(setting, "each algorithm on the held-out instances."), table)
    yield Figure(
        f"{prefix}-gains", verdicts.led(setting, "the selector against each algorithm."), _gains(metrics["algorithms"])
    )
    if metrics["sweep"]:
        caption = f"Up to {len(PALETTE)} algorithms along the sweep. The saved selector switches at any dotted lines."
        yield Figure(f"{prefix}-crossovers", caption, _crossovers(metrics["sweep"]))
        return
    varied = [
        name for name in predictions.select_dtypes("number") if name != "instance" and predictions[name].nunique() > 2
    ]
    if len(varied) > 1:
        yield Figure(
            f"{prefix}-choices",
            "Which algorithm was chosen for each held-out instance.",
            _choices(predictions, varied[:3], units or {}),
        )


def usage(metrics: dict[str, Any], topic: str, place: Path, place_here: Path | None = None) -> Answer:
    """`place` is the selector's folder as the page may show it, and `place_here` as the terminal does."""
    features = metrics["needed_features"]
    words = [f"{name}=VALUE" for name in features[:_MOST_FEATURES]] + ["..."] * (len(features) > _MOST_FEATURES)
    code, terminal_code = (
        shlex.join(["perfcast", "choose", str(path), *words]) for path in (place, place_here or place)
    )
    return Answer(topic, "To ask the selector (Selector.load does the same in Python):", (), code, terminal_code)


def measuring(timings: Path) -> Iterator[Block]:
    facts, trials = read_facts(timings), pd.read_parquet(timings)
    train = trials[trials.split == "train"]
    cells = (train.trial == 0).sum() / (
        len(train.drop(columns=["algorithm", "trial", "seconds"]).drop_duplicates()) * trials.algorithm.nunique()
    )
    yield (
        f"Timed on {facts['machine']['cpu']} ({facts['machine']['threads']} usable CPUs) in"
        f" {sum(facts['spent']):,.0f} s. On training instances {cells:.0%} of the algorithms were run. On test"
        " instances all were, by two processes."
    )
