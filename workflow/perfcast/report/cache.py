"""The cache study's part of the report: Jha et al.'s figures, for these workloads."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

import pandas as pd

from perfcast.cache.curves import miss_ratio_curves
from perfcast.cache.reading import miss_rates, read_misses
from perfcast.report import cache_figures as draw
from perfcast.report import outlook, predictability
from perfcast.report.page import Answer, Block, Figure, Heading, Table
from perfcast.report.style import size
from perfcast.results import CacheResults
from perfcast.tables import read_facts

_FULL_WINDOWS = 10_000
_ENDINGS = {None: "its end", "max_instructions": "max_instructions", "time_limit": "time_limit"}


def _workloads(folder: CacheResults, study: dict[str, Any], rates: dict[str, pd.Series]) -> pd.DataFrame:
    rows = []
    for workload in study["workloads"]:
        name, facts = workload["name"], read_facts(folder.misses(workload["name"]))
        images, number = facts["processes"], study["series"]["process"]
        image = max(images, key=lambda own: own["instructions"]) if number is None else images[number]
        share = image["instructions"] / sum(own["instructions"] for own in images)
        process = image["program"] + (f", {share:.0%} of the instructions of {len(images)}" if len(images) > 1 else "")
        command = shlex.join(workload["command"])
        rows.append((name, workload["group"], command, process, f"{len(rates[name]):,}", _ENDINGS[facts["stopped"]]))
    return pd.DataFrame(rows, columns=["Workload", "Group", "Command", "Process", "Windows", "Traced to"])


def blocks(folder: CacheResults, study: dict[str, Any]) -> Iterator[Block]:
    which, scores = study["series"], pd.read_parquet(folder.scores)
    groups = {workload["name"]: workload["group"] for workload in study["workloads"]}
    rates = {name: miss_rates(folder.misses(name), **which) for name in groups}
    java = {name: group for name, group in groups.items() if re.search("java|jvm", group, re.IGNORECASE)}
    native = {name: group for name, group in groups.items() if name not in java}
    ways = f"{study['ways']}-way" if study["ways"] else "fully associative"
    facts = read_facts(folder.misses(next(iter(groups))))

    yield Heading("Cache miss rates")
    yield (
        f"After Jha et al. (2018). A series is the {which['stream']} miss rate of a {size(which['cache_bytes'])} {ways}"
        f" LRU cache with {size(which['line_bytes'])} lines, in windows of {study['window']:,} instructions. Traces are"
        f" from the {facts['tracer']} tracer, on {facts['valgrind']} and {facts['machine']['architecture']}."
    )
    yield Table("workloads", "Workloads, and the process whose series is used.", _workloads(folder, study, rates))
    families = [(number, kind, own) for number, kind, own in ((1, "Java", java), (2, "native", native)) if own]
    for number, kind, own in families:
        figure = draw.rates_over_time(
            {f"{name} ({group})": rates[name] for name, group in own.items()}, study["window"]
        )
        yield Figure(f"cache-figure-{number}", f"Figure {number}. Miss rates of {kind} programs over time.", figure)
    curves = {
        name: miss_ratio_curves(read_misses(folder.misses(name), which["process"], line_bytes=which["line_bytes"]))
        for name in groups
    }
    caption = f"Miss-ratio curves of whole runs, with {size(which['line_bytes'])} lines."
    yield Figure("cache-miss-ratio", caption, draw.miss_ratio_curves(curves))

    yield Heading("Predictability")
    yield from predictability.blocks(scores, {model: folder.model(model) for model in study["forecast"]["models"]})
    yield from predictability.groups(scores, groups)
    for number, kind, own in reversed(families):
        figure = draw.likelihoods(scores[scores.series.isin(own) & (scores.model != "uniform")], own)
        caption = f"Figure {5 - number}. Log-likelihood of {kind} programs, with 95% intervals. Uniform scores -5.545."
        yield Figure(f"cache-figure-{5 - number}", caption, figure)
    if study["mixer_variants"]:
        yield from predictability.variants(pd.read_parquet(folder.table("mixer_variants")))
    if any(workload["repeat"] for workload in study["workloads"]):
        yield from predictability.variation(pd.read_parquet(folder.table("variation")))
    if "mixer" in study["forecast"]["models"]:
        yield from outlook.forecasts(folder.forecaster)
    if study["partition"]:
        yield from outlook.partitioning(folder.table("partitioning"))
    if (shortest := min(map(len, rates.values()))) < _FULL_WINDOWS:
        yield Answer(
            f"This is a quick study of miss rates: its shortest series has {shortest:,} windows, and start-up weighs on"
            " a short run. Before you publish, run examples/full.yaml."
        )
