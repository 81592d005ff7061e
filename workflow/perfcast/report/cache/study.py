"""The cache study's part of the report: Jha et al.'s figures, for these workloads."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import partial

import pandas as pd

from perfcast.cache.summary import Summary, summarise
from perfcast.report.cache import claims, every_series, needs, partitioning, phases
from perfcast.report.cache import figures as draw
from perfcast.report.forecast import contest, forecaster, group_differences, predictability
from perfcast.report.forecast.rate_figures import rates_over_time
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Heading, Table
from perfcast.report.page.numbers import plain, size
from perfcast.report.page.style import pages
from perfcast.results.config import CacheStudy
from perfcast.results.paths import CacheResults
from perfcast.results.stages import score_tables
from perfcast.system.progress import Progress
from perfcast.system.threads import thread_pool
from perfcast.tables import read_facts

_JAVA, _OTHERS = "the workloads in Java groups", "the workloads outside Java groups"
_FULL_WINDOWS = 10_000
_MOST_READERS = 8
_ENDINGS = {None: "its end", "max_instructions": "max_instructions", "time_limit": "time_limit"}


def read_summaries(folder: CacheResults, study: CacheStudy) -> dict[str, Summary]:
    which, names = study.series, [workload.name for workload in study.workloads]
    read = partial(summarise, process=which.process, series=(which.stream, which.line_bytes, which.cache_bytes))
    found = {}
    with thread_pool(_MOST_READERS) as threads, Progress() as progress:
        for name, summary in zip(names, threads.map(read, map(folder.misses, names)), strict=True):
            found[name] = summary
            progress.show(f"{len(found)} of {len(names)} miss tables read")
    return found


def series_text(study: CacheStudy) -> str:
    which = study.series
    return (
        f"the miss rate of {needs.ACCESSES[which.stream]} in a {size(which.cache_bytes)}"
        f" {needs.kind(study.ways)} with {size(which.line_bytes)} lines,"
        f" in windows of {study.window:,} instructions"
    )


def needs_table(summaries: Mapping[str, Summary], study: CacheStudy) -> pd.DataFrame:
    stream, line_bytes = study.series.stream, study.series.line_bytes
    return pd.DataFrame(
        {
            "Workload": name,
            "Miss ratio of the series": plain(summary.curve(stream, line_bytes)[study.series.cache_bytes], ".3g"),
            **needs.cells(summary, stream, line_bytes),
        }
        for name, summary in summaries.items()
    )


def _workloads(folder: CacheResults, study: CacheStudy, summaries: Mapping[str, Summary]) -> pd.DataFrame:
    rows = []
    for workload in study.workloads:
        facts, summary = read_facts(folder.misses(workload.name)), summaries[workload.name]
        process, images = summary.image["program"], facts["processes"]
        if len(images) > 1:
            share = summary.image["instructions"] / sum(image["instructions"] for image in images)
            process += f", {share:.0%} of the instructions of {len(images)}"
        command, ending = shlex.join(workload.command), _ENDINGS[facts["stopped"]]
        rows.append((workload.name, workload.group, command, process, plain(len(summary.rates)), ending))
    return pd.DataFrame(rows, columns=["Workload", "Group", "Command", "Process", "Windows", "Traced to"])


def _sizes(study: CacheStudy, summaries: Mapping[str, Summary]) -> Iterator[Block]:
    stream, line_bytes, cache = study.series.stream, study.series.line_bytes, needs.kind(study.ways)
    accesses = f"{needs.ACCESSES[stream]} in {size(line_bytes)} lines"
    yield Heading(needs.TOPIC)
    subject = f"the traced accesses to {needs.ACCESSES[stream]}"
    streams = {name: (summary, stream) for name, summary in summaries.items()}
    yield needs.finding(streams, line_bytes, study.ways, subject, "Programs")
    yield Table("cache-needed", f"{needs.caption(study.ways)} It is for {accesses}.", needs_table(summaries, study))
    curves = {name: summary.curves[summary.curves.line_bytes == line_bytes] for name, summary in summaries.items()}
    caption = f"Miss-ratio curves over all that was traced, for a {cache} with {size(line_bytes)} lines."
    yield from pages("cache-miss-ratio", caption, curves, draw.miss_ratio_curves)
    ratios = {name: summary.miss_ratios[stream, line_bytes] for name, summary in summaries.items()}
    caption = f"Misses by time and by the size of a {cache}, for {accesses}. Dark is few."
    yield from pages("cache-heat-map", caption, ratios, partial(draw.heat_maps, window=study.window))


def blocks(folder: CacheResults, study: CacheStudy) -> Iterator[Block]:
    summaries, scores = read_summaries(folder, study), pd.read_parquet(folder.scores)
    groups = {workload.name: workload.group for workload in study.workloads}
    java = {name: group for name, group in groups.items() if re.search("java(?!script)|jvm", group, re.IGNORECASE)}
    java_groups = set(java.values())
    others = {name: group for name, group in groups.items() if name not in java}

    yield Heading("Cache miss rates")
    yield (
        f"After Jha et al. (2018). A workload is one run of a program, and its series is {series_text(study)}. Traces"
        f" are from the {study.tracer} tracer."
    )
    yield Table("workloads", "Workloads, and the process whose series is used.", _workloads(folder, study, summaries))
    for number, kind, members in ((1, _JAVA, java), (2, _OTHERS, others)):
        rates = {f"{name} ({group})": summaries[name].rates for name, group in members.items()}
        caption = f"Figure {number}. Miss rates over time, of {kind}."
        yield from pages(f"cache-figure-{number}", caption, rates, partial(rates_over_time, window=study.window))
    yield from _sizes(study, summaries)

    yield Heading("Predictability")
    models = {model: folder.model(model) for model in study.forecast.models}
    yield from predictability.blocks(scores, models, "Program", f"The series is {series_text(study)}.")
    programs = {workload.name: workload.program_name for workload in study.workloads}
    yield from claims.blocks(scores, groups, programs, java_groups)
    by_seed = [folder.table("scores_by_seed")] if "scores_by_seed" in score_tables(study) else []
    first_seed = [folder.scores, *[folder.table("mixer_variants")] * bool(study.mixer_variants)]
    contested = pd.concat(map(pd.read_parquet, by_seed or first_seed))
    yield from contest.blocks(scores, contested, programs)
    yield from group_differences.blocks(scores, groups, programs, java_groups)
    if study.score_other_series:
        by_series = pd.read_parquet(folder.table("scores_by_series"))
        yield from every_series.blocks(by_series, groups, programs, java_groups)
    for number, kind, members in ((3, _OTHERS, others), (4, _JAVA, java)):
        caption = f"Figure {number}. Log-likelihood of {kind}, with 95% intervals."
        yield from predictability.figures(f"cache-figure-{number}", caption, scores, members)
    if study.mixer_variants:
        yield from predictability.variants(pd.read_parquet(folder.table("mixer_variants")))
    if any(workload.repeat for workload in study.workloads):
        yield from predictability.variation(pd.read_parquet(folder.table("variation")))
    yield from phases.blocks(folder, summaries, study.window)
    if "mixer" in study.forecast.models:
        yield from forecaster.blocks(folder.forecaster)
    if study.partition:
        yield from partitioning.blocks(folder.table("partitioning"))
    if (shortest := min(len(summary.rates) for summary in summaries.values())) < _FULL_WINDOWS:
        yield Answer(
            CAVEATS,
            f"This is a quick study of miss rates: its shortest series has {shortest:,} windows, and start-up weighs on"
            f" a short run. Trace {_FULL_WINDOWS:,} windows or more.",
        )
