"""Findings in plain words, for the report and the terminal alike."""

from typing import Any


def interval(estimate: dict[str, float]) -> str:
    return f"{estimate['value']:.1%} ({estimate['low']:.1%} to {estimate['high']:.1%})"


def selection_verdict(metrics: dict[str, Any]) -> list[str]:
    best, gain = metrics["single_best"], interval(metrics["gain_over_single_best"])
    if metrics["worthwhile"]:
        sentences = [f"Selection is {gain} faster than always using {best}, the best single algorithm."]
    else:
        sentences = [f"Selection isn't worth it on this evidence: use {best}. Selecting gains {gain} over it."]
    sentences.append(f"It loses {interval(metrics['loss_under_oracle'])} to a perfect choice.")
    if metrics["noise_floor"]:
        sentences.append(f"Timing noise alone costs {interval(metrics['noise_floor'])}.")
    if count := metrics["unmeasured_choices"]:
        sentences.append(f"{count:,} choices were never timed, and count as their instance's slowest time.")
    if count := metrics["instances_left_out"]:
        sentences.append(f"{count:,} instances had a time for one algorithm only, and are left out.")
    return sentences
