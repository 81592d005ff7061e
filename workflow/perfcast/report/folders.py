"""Reports on finished results folders, wherever they come from. Only their data is read, and none of it changes."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from perfcast.errors import PerfcastError
from perfcast.output.folders import Contents, whole_folder
from perfcast.report import file_names
from perfcast.report.cache import miss_counts, needs
from perfcast.report.cache import study as cache_study
from perfcast.report.forecast.error_factor import MEANING, factor
from perfcast.report.gemm import kernels
from perfcast.report.machines import noise, set_up, transfer
from perfcast.report.page.blocks import Answer, Block, Heading, Table
from perfcast.report.page.numbers import interval, percent, plus_minus, size
from perfcast.report.page.writer import write_page
from perfcast.report.selection import selector, verdicts
from perfcast.report.selection.finding import overview
from perfcast.report.whole_run import write_report
from perfcast.results import manifest
from perfcast.results.paths import Results
from perfcast.results.run import Run
from perfcast.tables import read_facts


def _refuse_to_change(folders: Sequence[Path], output: Path) -> None:
    for folder in folders:
        if output.resolve().is_relative_to(folder.resolve()):
            raise PerfcastError(
                f"{output} would change {folder}, which its manifest describes: name a folder outside it"
            )


def _checked(folder: Path) -> dict:
    # The library is never loaded, and a report that was mailed on its own is no loss.
    manifest.check_files(folder, lambda name: name.suffix not in (".so", ".html", ".pdf", ".csv"))
    return manifest.read(folder)


def report(folder: str | Path, output: str | Path) -> str:
    """Write the folder's report again, in `output`. Returns its answers."""
    _refuse_to_change([Path(folder)], Path(output))
    with whole_folder(Path(output), Contents("report", file_names.RESULTS_FOLDER)) as staged:
        about, new = _checked(Path(folder)), Results(staged)
        unchecked = about.get("unchecked_measurements", {})
        write_report(Path(folder), about["config"], about["versions"], unchecked, new.report, new.figures, new.summary)
        return new.summary.read_text("utf-8")


def _labels(folders: Sequence[Path]) -> list[str]:
    """Folders' names, with the nearest parent's that tells them apart."""
    parts = [folder.resolve().parts for folder in folders]
    if len(set(parts)) < len(parts):
        raise PerfcastError("a folder is named twice: name each once")
    for up in range(1, min(map(len, parts))):
        if len(names := dict.fromkeys(path[-up] for path in parts)) == len(parts):
            return list(names)
    return [f"{path[-1]} {number}" for number, path in enumerate(parts, 1)]


def _selectors(runs: Mapping[str, Run], all_metrics: Mapping[Path, dict[str, Any]]) -> Iterator[Block]:
    rows, pairs, items, scored = [], [], [], {}
    for label, run in runs.items():
        for name, folder in run.timed().items():
            if folder.selector in all_metrics:
                metrics, facts = all_metrics[folder.selector], read_facts(folder.table("timings"))
                items.append(verdicts.gain(metrics, f"For {name} in {label}{kernels.forced(facts)}, "))
                scored[f"{name} in {label}{kernels.forced(facts)}"] = metrics
                rows.append(
                    (
                        label,
                        name,
                        metrics["single_best"],
                        interval(metrics["gain_over_single_best"]),
                        interval(metrics["loss_under_oracle"]),
                    )
                )
        for machine, folder in run.gemm.items():
            for precision, metrics in json.loads((folder.paper / "metrics.json").read_text())["precisions"].items():
                keys = ("accuracy", "vs_carma", "vs_blas", "loss_under_best")
                pairs.append((label, machine, precision, *(percent(metrics["weighted"][key]) for key in keys)))
    if rows or pairs:
        yield Heading("Selection")
    if rows:
        columns = [
            "Folder",
            "Study",
            "Single algorithm that is hardest to beat",
            "Selection's gain over it",
            "Loss under a perfect choice",
        ]
        yield Table("selectors", "Each selector on its own machine.", pd.DataFrame(rows, columns=columns))
        yield overview(scored)
        yield Answer("Selection", "Each selector is scored here on its own machine.", items)
    if pairs:
        columns = [
            "Folder",
            "Machine",
            "Precision",
            "Accuracy",
            "Against CARMA",
            "Against the library",
            "Loss under best",
        ]
        yield Table("pairs", "The paper's weighted SVM.", pd.DataFrame(pairs, columns=columns))


def _caches(runs: Mapping[str, Run]) -> Iterator[Block]:
    tables, described = [], []
    counted: list[miss_counts.Counted] = []
    for label, run in runs.items():
        if study := run.config.cache:
            scores = pd.read_parquet(run.results.cache.scores)
            best = scores.groupby("model").log_likelihood.mean().idxmax()
            scores = scores[scores.model == best].set_index("series")
            summaries = cache_study.read_summaries(run.results.cache, study)
            counted += miss_counts.counted(label, run.results.cache, study, summaries)
            table = cache_study.needs_table(summaries, study)
            table.insert(1, "Folder", label)
            table.insert(2, "Cache", f"{needs.kind(study.ways)}, {size(study.series.line_bytes)} lines")
            table["Log-likelihood"] = [
                plus_minus(*scores.loc[name, ["log_likelihood", "low", "high"]]) for name in table.Workload
            ]
            tables.append(table)
            described.append(
                f"{label}: {factor(scores.log_likelihood.mean())} by {best}, for {cache_study.series_text(study)}"
            )
    if tables:
        yield Heading("Miss rates")
        yield Answer("Miss rates", f"{MEANING} Over each folder's workloads, the best model's is:", described)
        table = pd.concat(tables).sort_values("Workload", kind="stable")
        yield Table("workloads", "Each folder's own series and kind of cache, and its best model's score.", table)
        yield from miss_counts.blocks(counted)


def _comparison(runs: Mapping[str, Run]) -> Iterator[Block]:
    timed = {f"{label}: {name}": folder for label, run in runs.items() for name, folder in run.timed().items()}
    # The paper's pair has no selector.
    all_metrics = {
        folder.selector: selector.read_metrics(folder) for folder in timed.values() if folder.selector.exists()
    }
    yield from transfer.blocks(runs)
    yield from _selectors(runs, all_metrics)
    yield from _caches(runs)
    yield Heading("Machines and noise")
    yield from set_up.hardware(
        {f"{label}: {name}": facts for label, run in runs.items() for name, facts in run.facts().items()}
    )
    if timed:
        yield from noise.blocks(timed, all_metrics)


def compare(folders: Sequence[str | Path], output: str | Path) -> str:
    """Write one report on several folders in `output`. Returns its answers."""
    paths = [*map(Path, folders)]
    _refuse_to_change(paths, Path(output))
    with whole_folder(Path(output), Contents("report", file_names.COMPARISON)) as staged:
        runs = {label: Run(path, _checked(path)["config"]) for label, path in zip(_labels(paths), paths, strict=True)}
        return write_page(f"perfcast: {', '.join(runs)}", _comparison(runs), staged / "report.html", staged / "figures")
