"""perfcast diff."""

import pandas as pd
import pytest

from made_up_counts import D1, I1, L2, store_reads
from perfcast.errors import PerfcastError
from perfcast.profiling.diff import diff
from perfcast.report.page.numbers import change

F = ("/bin/p", "f")


@pytest.fixture
def pair(tmp_path):
    """Stores the profiles `old` and `new`. Options are for the new one."""

    def store(old, new, levels=(D1,), new_levels=None, **options):
        return (
            store_reads(tmp_path / "old", old, levels),
            store_reads(tmp_path / "new", new, new_levels or levels, **options),
        )

    return store


def test_functions_match_across_builds(pair):
    old = {
        ("/a/slow", "f"): 900,
        ("/a/slow", "gone"): 5,
        ("/a/slow", "[code in slow]"): 7,
        ("/a/helper", "h"): 1,
        ("/lib/libz.so.1.2", "f"): 40,
        ("[code at 0x1000]", "[code at 0x1000]"): 20,
        ("[code at 0x2000]", "[code at 0x2000]"): 10,
    }
    new = {
        ("/b/aide", "h"): 2,
        ("/b/fast", "f"): 100,
        ("/b/fast", "come"): 60,
        ("/b/fast", "[code in fast]"): 7,
        ("/opt/libz.so.1.3", "f"): 44,
        ("[code at 0x9000]", "[code at 0x9000]"): 33,
    }
    found = diff(*pair(old, new, process=2, line=50))
    assert found.functions[["object", "function", "old_misses", "new_misses"]].to_numpy().tolist() == [
        ["slow → fast", "f", 900, 100],
        ["slow → fast", "come", 0, 60],
        ["slow → fast", "gone", 5, 0],
        ["libz.so", "f", 40, 44],
        ["[generated code]", "[code without a name]", 30, 33],
        ["helper → aide", "h", 1, 2],
        ["slow → fast", "[code without a name]", 7, 7],
    ]
    assert found.levels.loc["D1", ["old_conflict", "new_conflict", "new_cold"]].tolist() == [983, 246, 0]


@pytest.mark.parametrize(
    ("before", "after", "limit", "failed"),
    [
        (100_000, 105_000, 5, False),
        (100_000, 105_001, "5%", True),
        (100_000, 100_700, 0.7, False),
        (100_000, 100_000, 0, False),
        (100_000, 1, 0, False),
        (1, 101, 5, False),  # a million reads make a rise of 100 tiny
        (1, 102, 5, True),
        (0, 100, 5, False),
        (0, 101, 1e6, True),
        (1, 100_000, None, False),
    ],
)
def test_a_rise_fails_if_it_is_above_the_limit_and_not_tiny(pair, before, after, limit, failed):
    assert diff(*pair({F: before}, {F: after}), fail_above=limit).failed == failed


def test_a_longer_run_does_not_make_its_own_rise_tiny(pair):
    assert diff(*pair({F: 10}, {F: 1000}, reads=10**9), fail_above=5).failed


def test_the_command_tells_a_rise_from_an_error(pair, perfcast):
    pair({F: [50_000, 2]}, {F: [52_501, 9]}, (D1, L2))
    rose = perfcast("diff", "old", "new", "--fail-above", 5)
    printed = " ".join(rose.stdout.split())
    assert rose.returncode == 3
    assert "D1 50,000 52,501 +2,501 +5.0% 0 0 +2,501" in printed
    assert "L2 misses rose from 2 to 9 (+350.0%), which is too few to count" in printed
    assert printed.endswith("Failed: D1 misses rose from 50,000 to 52,501 (+5.002%), which is above the limit of 5%.")
    assert perfcast("diff", "old", "new", "--fail-above", 6).returncode == 0
    assert perfcast("diff", "old", "none", "--fail-above", 6).returncode == 1


@pytest.mark.parametrize(
    ("options", "saying"),
    [
        ({"new_levels": (D1._replace(ways=6), L2)}, "D1 was 48 KiB, 12-way, 64 B lines, and is 48 KiB, 6-way"),
        ({"new_levels": (I1, D1, L2)}, "I1 was absent"),
        ({"new_levels": (D1,)}, "L2 was 1 MiB, 16-way, 64 B lines, and is absent"),
        ({"stopped": "time_limit"}, "new profile was stopped at its time limit"),
        ({"stopped": "partial_trace"}, "new profile is of a trace that is not whole"),
    ],
)
def test_unlike_runs_are_shown_with_a_warning_but_never_judged(pair, in_process, options, saying):
    pair({F: [9, 9]}, {F: [0] * len(options.get("new_levels", (D1, L2)))}, (D1, L2), **options)
    assert saying in in_process("diff", "old", "new").partition("Warning:")[2]
    with pytest.raises(PerfcastError, match=f"cannot judge.*{saying}"):
        in_process("diff", "old", "new", "--fail-above", 5)


def test_one_set_is_fully_associative_however_it_is_written(pair):
    assert not diff(*pair({F: 1}, {F: 1}, (D1._replace(ways=0),), (D1._replace(ways=D1.lines),))).obstacles


@pytest.mark.parametrize("limit", ["-1", "nan", "inf", "lots", ""])
def test_a_limit_is_a_percentage(limit):
    with pytest.raises(PerfcastError, match="give a percentage"):
        diff("old", "new", fail_above=limit)


def test_names_stay_text_in_the_files_and_on_the_terminal(pair, in_process, tmp_path):
    name = "=1+1<script>alert(1)</script>\x1b[2J"
    pair({("p", name): 10, F: 3}, {("p", name): 4, F: 3})
    assert "\x1b" not in in_process("diff", "old", "new", "-o", "out")
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert str(tmp_path) not in page
    row = pd.read_csv(tmp_path / "out/figures/function-changes-D1.csv").iloc[0]
    assert row[["Function", "Change", "Relative change (%)"]].tolist() == [f"'{name}", -6, -60]
    assert pd.read_parquet(tmp_path / "out/diff.parquet").new_misses.tolist() == [4, 3]


def test_a_profiles_own_report_is_not_replaced(pair):
    old, new = pair({F: 1}, {F: 2})
    with pytest.raises(PerfcastError, match="also an input"):
        diff(old, new, new)


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [(10**6, 1, "-99.9999%"), (10**6, 0, "-100.0%"), (10**6, 10**6 + 1, "+0.0001%"), (5, 5, "0%"), (0, 5, "from none")],
)
def test_a_change_is_not_rounded_to_nothing_or_everything(before, after, text):
    assert change(before, after).text == text
