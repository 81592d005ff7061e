"""What a selector is worth, in words, tables and figures, from the folder that `select` wrote."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.report.page.blocks import Answer, Block, Figure, Table
from perfcast.report.page.numbers import interval, plain
from perfcast.report.page.palette import PALETTE
from perfcast.report.selection import figures as draw
from perfcast.report.selection import verdicts
from perfcast.results.paths import TimingResults
from perfcast.tables import read_facts
lazy from perfcast.selection.select import score_again  # numba is slow to import

_MOST_FEATURES = 6


def read_metrics(timed: TimingResults) -> dict[str, Any]:
    """Those of format version 1 set the selector against another algorithm, so its choices are scored again."""
    metrics = json.loads((timed.selector / "metrics.json").read_bytes())
    if "folds" in metrics:
        return metrics

    return score_again(timed.selector, timed.table("timings"))


def _renamed(metrics: dict[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return metrics | {
        "single_best": names[metrics["single_best"]],
        "algorithms": {names[code]: scores for code, scores in metrics["algorithms"].items()},
        "timed_on_part_of_the_range": [names[code] for code in metrics["timed_on_part_of_the_range"]],
        "regions": [region | {"algorithm": names[region["algorithm"]]} for region in metrics["regions"]],
    }


def blocks(
    folder: Path,
    metrics: dict[str, Any],
    topic: str,
    prefix: str,
    setting: str = "",
    units: Mapping[str, str] | None = None,
    names: Mapping[str, str] | None = None,
) -> Iterator[Block]:
    """`setting`, such as "In float64, ", leads each sentence that gives a gain. Sentences use any `names`."""
    predictions = pd.read_parquet(folder / "predictions.parquet")
    yield from verdicts.selection(_renamed(metrics, names) if names else metrics, topic, setting)
    model = metrics["model"]
    scored = (
        f"on {metrics['held_out_instances']:,} of {metrics['instances']:,} instances, none of which it was trained on"
    )
    if metrics["folds"] > 1:
        scored = f"by {metrics['folds']}-fold cross-validation over {metrics['held_out_instances']:,} instances"
    kind = ", ".join(filter(None, [model["model"], model.get("reason")]))
    noise_alone = ", except that those of gains are for these very instances, timed again" * bool(metrics["sweep"])
    yield (
        f"The selector ({kind}) is scored {scored}. Intervals are 95%, for new instances like these{noise_alone}."
        " A perfect choice is the algorithm that did best on each instance, which only hindsight knows."
    )
    rows = {
        "gain_over_single_best": f"Gain over {metrics['single_best']}, the single algorithm that is hardest to beat",
        "single_best_loss_under_oracle": "Least loss of any single algorithm under a perfect choice",
        "loss_under_oracle": "Loss of the selector under a perfect choice",
        "noise_floor": "Noise floor: loss of the repeat-run oracle, which picks what was fastest in another process",
        "gap_closed": "Gap closed, from that least loss to a perfect choice",
        "gap_closed_to_repeat_oracle": "Gap closed, from that least loss to the repeat-run oracle",
    }
    values = [
        (text, interval(metrics[key]) if key.startswith("gap") else verdicts.amount(metrics, metrics[key]))
        for key, text in rows.items()
        if metrics[key]
    ]
    if tree := metrics.get("tree"):
        text = f"Loss of the exported tree, of {tree['rules']} rule{'s' * (tree['rules'] > 1)}, under a perfect choice"
        values.insert(3, (text, verdicts.amount(metrics, tree["loss_under_oracle"])))
    table = pd.DataFrame(values, columns=["Measure", "Value"])
    yield Table(f"{prefix}-selection", verdicts.led(setting, "what selection is worth."), table)
    by_use = sorted(metrics["algorithms"].items(), key=lambda named: -named[1]["chosen"])
    by_algorithm = [
        (name, plain(scores["chosen"]), verdicts.amount(metrics, scores["gain_over"])) for name, scores in by_use
    ]
    table = pd.DataFrame(by_algorithm, columns=["Algorithm", "Times chosen", "Selector's gain over it"])
    yield Table(f"{prefix}-algorithms", verdicts.led(setting, "each algorithm on the held-out instances."), table)
    yield Figure(
        f"{prefix}-gains",
        verdicts.led(setting, "the selector against each algorithm."),
        draw.gains(metrics["algorithms"], (metrics.get("quality") or {}).get("measure")),
    )
    if metrics["sweep"]:
        caption = f"Up to {len(PALETTE)} algorithms along the sweep. The saved selector switches at any dotted lines."
        yield Figure(f"{prefix}-crossovers", caption, draw.crossovers(metrics["sweep"]))
        return
    varied = [
        name for name in predictions.select_dtypes("number") if name != "instance" and predictions[name].nunique() > 2
    ]
    if len(varied) > 1:
        yield Figure(
            f"{prefix}-choices",
            "Which algorithm was chosen for each held-out instance.",
            draw.choices(predictions, varied[:3], units or {}),
        )


def usage(metrics: dict[str, Any], topic: str, place: Path, place_here: Path | None = None) -> Answer:
    """`place` is the selector's folder as the page may show it, and `place_here` as the terminal does."""
    features = metrics["needed_features"]
    words = [f"{name}=VALUE" for name in features[:_MOST_FEATURES]] + ["..."] * (len(features) > _MOST_FEATURES)
    commands = {"choose": words, "export": ["-o", "pick.h"]}
    code, terminal_code = (
        "\n".join(shlex.join(["perfcast", name, str(path), *rest]) for name, rest in commands.items())
        for path in (place, place_here or place)
    )
    text = "To ask the selector, or to compile it into your program (pick.py works as well):"
    return Answer(topic, text, (), code, terminal_code)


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
