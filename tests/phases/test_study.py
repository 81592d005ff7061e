"""From miss tables and models to the tables of phases and the report's blocks."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from perfcast.cache.settings import CacheSettings
from perfcast.cache.summary import summarise
from perfcast.forecast.scores import LIKELIHOODS
from perfcast.forecast.settings import SeriesSettings
from perfcast.phases.file_names import TABLES
from perfcast.phases.study import write_tables
from perfcast.report.cache import phases as report
from perfcast.report.page.writer import write_page
from perfcast.results.paths import CacheResults
from perfcast.results.run import Run
from perfcast.tables import write_table
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import trace

# Each call lasts ten windows of 100,000 instructions.
TWO_PHASES = """
#define SPIN(name) __attribute__((noinline)) void name(long n) { while (n--) __asm__ volatile("nop; nop"); }
SPIN(first) SPIN(second)
int main(void) { for (int i = 0; i < 20; i++) first(250000), second(250000); }
"""


def page(folder, workloads, models, which, window):
    """Writes the tables, and returns the answers and the HTML of their part of the report."""
    tables, outputs = [*map(folder.misses, workloads)], map(folder.table, TABLES)
    write_tables(workloads, workloads, tables, models, [*map(folder.model, models)], which, 0, *outputs)
    series = which.stream, which.line_bytes, which.cache_bytes
    summaries = {name: summarise(folder.misses(name), series=series) for name in workloads}
    blocks = report.blocks(folder, summaries, window)
    answers = write_page("phases", blocks, folder.root / "page.html", folder.root / "figures")
    return " ".join(answers.split()), (folder.root / "page.html").read_text()


def test_surprise_that_was_put_at_the_changes_is_found_there(compiled, tmp_path):
    folder, program = CacheResults(tmp_path / "cache"), tmp_path / "<b>"
    shutil.copy(compiled(TWO_PHASES), program)
    settings = CacheSettings(window=100_000, max_instructions=40_000_000)
    trace(Program(command=[str(program)]), folder.misses("two"), settings)
    start_up = summarise(folder.misses("two"), working_sets=True).working_sets["instr", 64].gt(1000).sum()
    windows = np.arange(50, 350)
    for model, usual in (("marginal", -5.0), ("ngram", -1.0)):
        scores = np.where((windows - start_up + 1) % 10 == 0, -22.0, usual)  # the window in which a call ends
        likelihoods = pd.DataFrame({"series": "two", "window": windows, "log_likelihood": scores})
        write_table(folder.model(model) / LIKELIHOODS, likelihoods)

    answers, html = page(folder, ["two"], ["marginal", "ngram"], SeriesSettings(), settings.window)
    split = pd.read_parquet(folder.table("surprise")).set_index("model").loc["ngram"]
    assert (split.window_share, split.at_changes, split.within_phases) == pytest.approx((0.3, 8, 1))
    assert "Harder to forecast at changes: two (77.4% of the surprise, in 30.0% of the windows)" in answers
    assert "What makes a program predictable? This run can't tell which traits" in answers
    assert pd.read_parquet(folder.table("traits")).phase_windows[0] == pytest.approx(10, abs=0.5)
    assert "second in &lt;b&gt;" in html


def test_tables_without_a_mix_get_traits_and_no_phases(version_1, tmp_path):
    run = Run(version_1, json.loads((version_1 / "manifest.json").read_text())["config"])
    study, folder = run.config.cache, CacheResults(shutil.copytree(run.results.cache.root, tmp_path / "cache"))
    assert not [*report.blocks(folder, {}, study.window)]

    workloads = [workload.name for workload in study.workloads]
    answers, html = page(folder, workloads, [*map(str, study.forecast.models)], study.series, study.window)
    traits = pd.read_parquet(folder.table("traits"))
    assert (traits.code_bytes > 0).all()
    assert traits.phase_windows.isna().all()
    assert "No phases are shown for" in html
    assert "phase" not in answers
