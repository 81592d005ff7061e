"""Whether selection pays, as the finding that opens a report."""

from collections.abc import Mapping
from typing import Any

from perfcast.report.page.blocks import Finding
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.selection import verdicts

INTERVALS = "Brackets are 95% intervals."
_MOST_RIVALS = 6


def gain_over(metrics: dict[str, Any], name: str) -> dict[str, float]:
    """The interval of the gain over the algorithm that is hardest to beat allows for having picked that one."""
    is_hardest = name == metrics["single_best"]
    return metrics["gain_over_single_best"] if is_hardest else metrics["algorithms"][name]["gain_over"]


def gain_row(metrics: dict[str, Any], name: str, *labels: str) -> Row:
    gain = gain_over(metrics, name)
    return Row([*(labels or [name]), verdicts.amount(metrics, gain)], Bar.of(gain), name == metrics["single_best"])


def rivals(metrics: dict[str, Any]) -> list[str]:
    """From the hardest to beat to the easiest, without those that were timed on only part of the range."""
    gains = {name: scores["gain_over"]["value"] for name, scores in metrics["algorithms"].items()}
    names = [name for name in gains if name not in metrics["timed_on_part_of_the_range"]]
    return sorted(names, key=lambda name: (name != metrics["single_best"], gains[name]))


def finding(metrics: dict[str, Any], subject: str, caution: str = "") -> Finding:
    names, exhibit = rivals(metrics), None
    note = "Selection means that a trained model, the selector, picks an algorithm for each input, or instance."
    note += " Held-out instances are those that it was not trained on." * (not metrics["sweep"])
    if metrics["has_enough_instances"]:
        rows = [gain_row(metrics, name) for name in names[:_MOST_RIVALS]]
        exhibit = Exhibit(["Instead of always using", "Gain from selection"], rows)
        note += f" The table has the {len(rows)} hardest to beat of {len(names):,} algorithms." * (
            len(names) > len(rows)
        )
        note += f" {INTERVALS}"
    question = f"Does it pay to choose among the algorithms of {subject}?"
    return Finding(question, verdicts.gain(metrics), exhibit, note, verdicts.verdict(metrics), caution)


def overview(all_metrics: Mapping[str, dict[str, Any]]) -> Finding:
    """Of several selectors, by name."""
    rows = [
        gain_row(metrics, metrics["single_best"], name, verdicts.verdict(metrics))._replace(is_stressed=False)
        if metrics["has_enough_instances"]
        else Row([name, verdicts.TOO_EARLY, ""])
        for name, metrics in all_metrics.items()
    ]
    paying = sum(bool(metrics["worthwhile"]) for metrics in all_metrics.values())
    return Finding(
        "Does it pay to choose an algorithm for each input?",
        f"Choosing is shown to beat the best single algorithm in {paying:,} case{'s' * (paying != 1)} of {len(rows):,},"
        " each on its own machine.",
        Exhibit(["Study", "Does it pay?", "Gain"], rows),
        INTERVALS,
    )
