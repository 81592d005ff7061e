"""The report's findings, on inputs whose answers are known."""

import io
import math
import re

import numpy as np
import pandas as pd
import pytest

from perfcast.cache import summary
from perfcast.cache.reading import miss_rates, read_misses
from perfcast.cache.settings import CacheSettings
from perfcast.errors import PerfcastError
from perfcast.report.cache import partitioning
from perfcast.report.forecast.error_factor import within_factor
from perfcast.report.page.numbers import interval, size
from perfcast.report.page.spreadsheet import write_csv
from perfcast.tables import read_facts, write_table
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import trace

# One phase walks 48 KiB over and over, and the next 768 KiB.
PHASES = """
static volatile char bytes[768 << 10];
int main(void) {
    for (int size = 48 << 10; size <= 768 << 10; size *= 16)
        for (int touched = 0; touched < 2000000; touched += size / 64)
            for (int i = 0; i < size; i += 64) bytes[i];
}
"""


@pytest.fixture(scope="module")
def three_processes(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "sh.parquet"
    trace(Program(command=["sh", "-c", "ls / >/dev/null & seq 3000 >/dev/null; wait"]), path, CacheSettings(window=300))
    return path


def test_trace_says_how_much_cache_a_program_needs(compiled, perfcast, tmp_path):
    done = perfcast("trace", "-o", "phases.parquet", "--window", "1e5", "--report", "report", "--", compiled(PHASES))
    assert re.search(r"\n +data +between 512 KiB and 1 MiB\n", done.stderr)
    needed = pd.read_csv(tmp_path / "report/figures/cache-needed.csv", index_col=0)
    assert needed.loc["data, 64 B lines", "For 1 in 1,000 accesses (bytes)"] == 2**20
    ratios = summary.summarise(tmp_path / "phases.parquet").miss_ratios["data", 64]
    early, late = (ratios.iloc[len(ratios) * quarter // 4] for quarter in (1, 3))
    assert [early[2**15], early[2**16], late[2**19], late[2**20]] == pytest.approx([1, 0, 1, 0], abs=0.01)
    assert set(pd.read_csv(tmp_path / "report/working_set.csv")) == {
        "window",
        "stream",
        "line_bytes",
        "working_set_bytes",
    }


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_summary_equals_plain_sums(three_processes, rewritten, tmp_path, monkeypatch):
    path, facts = three_processes, read_facts(three_processes)
    if rewritten:  # with row groups and batches that cut windows in two
        monkeypatch.setattr(summary, "_BATCH_ROWS", 4000)
        write_table(path := tmp_path / "again.parquet", pd.read_parquet(three_processes), facts)
    for process in [None, *(image["process"] for image in facts["processes"])]:
        found, rows = summary.summarise(path, process, ("data", 64, 4096), True), read_misses(path, process)
        totals = rows.groupby(summary.CACHE)[["accesses", "misses"]].sum()
        pd.testing.assert_frame_equal(
            found.curves.set_index(summary.CACHE)[["accesses", "misses"]].sort_index(), totals
        )
        assert found.rates.tolist() == miss_rates(path, "data", 64, 4096, process).tolist()
        one_cache = rows[(rows.stream == "both") & (rows.line_bytes == 4096) & (rows.cache_bytes == 2**15)]
        assert found.working_sets["both", 4096].tolist() == one_cache.working_set_bytes.tolist()
        sums = one_cache.groupby(np.searchsorted(found.miss_ratios.index, one_cache.window, "right"))[
            ["misses", "accesses"]
        ].sum()
        assert found.miss_ratios["both", 4096, 2**15].tolist() == (sums.misses / sums.accesses.clip(lower=1)).tolist()


def test_a_shuffled_table_is_refused(three_processes, tmp_path):
    write_table(
        tmp_path / "t.parquet",
        pd.read_parquet(three_processes).sample(frac=1, random_state=0),
        read_facts(three_processes),
    )
    with pytest.raises(PerfcastError, match="rows moved"):
        summary.summarise(tmp_path / "t.parquet")


def test_an_even_guess_knows_the_rate_to_within_a_thousand():
    assert within_factor(-math.log(256)) == pytest.approx(1000)


def test_csv_has_whole_numbers_and_inert_text():
    gain = interval({"value": -0.012345, "low": -0.02, "high": 0.01})
    write_csv(pd.DataFrame({"=Name": ["-1+2"], "Gain": [gain], "Cache": [size(2**15)]}), text := io.StringIO())
    assert str(gain) == "-1.2% (-2.0% to 1.0%)"
    assert text.getvalue().splitlines() == [
        """'=Name,Gain (%),"Gain, low (%)","Gain, high (%)",Cache (bytes)""",
        "'-1+2,-1.2345,-2.0,1.0,32768",
    ]


def test_mixes_without_misses_save_nothing(tmp_path):
    policies = ["equal", "best_fixed", "last_window", "last_window_with_refills", "forecast", "oracle"]
    rows = pd.DataFrame({"mix": "a, b", "policy": policies, "misses": 0})
    write_table(tmp_path / "p.parquet", rows, {"cache_bytes": 4096, "allocations": 4})
    _, finding, *_, table = partitioning.blocks(tmp_path / "p.parquet")
    assert "gives as many misses as an equal split" in finding.text
    assert [cell.value for cell in table.frame.Forecast] == [0, 0]
