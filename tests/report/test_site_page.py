"""A profile's report.html: its numbers, its source listings, its size, and how it behaves in a browser."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from selenium.webdriver.common.by import By

from perfcast.cache.levels import READ
from perfcast.report.sites import charts, source
from perfcast.report.sites.page import render
from perfcast.report.sites.ranking import Ranking
from perfcast.sites.counts import RunCounts, Site
from report.browser import chromium, visit
from report.profiles import D1, DTLB, I1, KIB, L2, LEVELS, SOURCE, at, demo, large, run, simulate, sweeps

HOSTILE = "</title></script></style>\"'><img src=x onerror=alert(1)><b>{{ 7 * 7 }}&amp;"
ROWS = """return [...document.querySelectorAll(arguments[0] + " tbody tr")]
    .map(row => [...row.cells].map(cell => cell.textContent))"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    file = tmp_path_factory.mktemp("source") / "demo.c"
    file.write_text(SOURCE)
    return run(demo(str(file)), notes=["The TLB's size is assumed."])


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page, checks what must hold for every page, and returns its text."""

    def opened(counts, width=1400, title="Cache profile"):
        (tmp_path / "report.html").write_text(render(counts, title), "utf-8")
        found = visit(browser, tmp_path / "report.html", width)
        assert (found["console"], found["requests"], found["overflow"], found["broken_links"]) == ([], [], False, [])
        assert not {"b", "img"} & set(found["elements"])
        assert len(browser.find_elements(By.TAG_NAME, "script")) == 1
        return browser.execute_script("return document.body.innerText")

    return opened


def number(text):
    return int(text.replace(",", ""))


@pytest.mark.parametrize("width", [1400, 360])
def test_the_page_has_every_part(show, browser, profile, width):
    text = show(profile, width)
    assert (
        text.index("total_mass in demo.c:30 has 35.1%")
        < text.index("The TLB's size is assumed.")
        < text.index("Levels")
    )
    assert "no prefetcher" in text
    assert "because the file is missing" in text
    drawn = browser.execute_script("return [...document.querySelectorAll('svg svg')].map(svg => svg.getBBox().height)")
    assert len(drawn) == len(LEVELS) + 6 + 5  # The loader has no data, and so no curve.
    assert min(drawn) > charts.SPAN / 2


def test_the_tables_and_the_source_have_the_simulators_counts(show, browser, profile):
    show(profile)
    (process,) = profile.processes
    site = [site.function for site in process.sites].index("transpose")
    misses = process.misses[site].sum(2)
    expected = [misses[0, 0], *misses[1:, 1], *misses[:, 2], *misses[:, 3], *misses[1:, 4], 57_600, 28_800, 28_800]
    for table in ("#function-table", "#line-table"):
        (row,) = (row for row in browser.execute_script(ROWS, table) if row[0].startswith("transpose"))
        assert list(map(number, row[3:])) == expected
    (row,) = (row for row in browser.execute_script(ROWS, ".source") if row[0] == "15")
    assert (row[1].strip(), list(map(number, row[4:]))) == ("b[j][i] = a[i][j];", misses.sum(0).tolist())
    by_cause = [list(map(number, row[4:7])) for row in browser.execute_script(ROWS, "#level-table")]
    assert by_cause == process.misses.sum((0, 1)).tolist()


def test_a_click_sorts_by_value_and_a_second_reverses(show, browser):
    counts = large(3000)
    show(counts)
    buttons = browser.find_elements(By.CSS_SELECTOR, "#line-table button")

    def after_clicking(column):
        buttons[column].click()
        return [row[column] for row in browser.execute_script(ROWS, "#line-table")]

    reads = list(map(number, after_clicking(4)))
    assert reads == sorted(reads, reverse=True)
    assert reads[:10] == sorted(counts.processes[0].misses[:, READ, 1].sum(1), reverse=True)[:10]
    assert list(map(number, after_clicking(4))) == reads[::-1]
    causes = after_clicking(2)
    assert causes == sorted(causes)
    shares = [float(text.strip("<%")) for text in after_clicking(1)]
    assert shares == sorted(shares, reverse=True)


def test_hostile_text_stays_text(show, browser, tmp_path):
    file = tmp_path / '<b>"x.c'
    file.write_bytes(HOSTILE.encode() + b"\x1b\xff\n")
    levels = (D1, L2._replace(name=HOSTILE))
    site = Site(HOSTILE, f"{HOSTILE}\u202e\udcff", str(file), 1)
    processes = [simulate(sweeps(site, 64 * KIB, 3), levels, process, HOSTILE) for process in (1, 2)]
    show(RunCounts(levels, processes, {"notes": [HOSTILE]}), 360, HOSTILE)
    assert browser.title == HOSTILE
    assert browser.execute_script(ROWS, ".source")[0][1] == f"{HOSTILE}\\x1b\ufffd"
    name = browser.find_element(By.CSS_SELECTOR, "#function-table .subject").get_attribute("title")
    assert name == f"{HOSTILE}\\u202e\\udcff\n{HOSTILE}"


@pytest.mark.parametrize("levels", [(D1,), (I1, L2), (DTLB,), (D1, L2, DTLB)])
@pytest.mark.parametrize("function", ["", "0x401200"])
def test_a_saved_trace_without_fetches_in_any_hierarchy(show, levels, function):
    accesses = [(Site("a.din", function, "", 0), READ, 64 * line) for line in range(900)] * 3
    text = show(run(accesses, levels, format="dinero"), 360)
    assert "misses per 1,000 accesses" in text
    assert ("Miss ratio of its data accesses" in text) == (D1 in levels)
    assert not re.search("Source|-g", text)


def test_runs_with_nothing_counted(show):
    assert "No access reached" in show(RunCounts(LEVELS, [], {}))
    assert "No access reached" in show(run([(at("f"), READ, 0)], (I1,)))


def test_processes_are_added_in_tables_and_apart_in_charts(show, browser):
    processes = [simulate(sweeps(at("scan"), n * 8 * KIB, 5), (I1, D1), n) for n in (1, 2)]
    text = show(RunCounts((I1, D1), processes, {}), 360)
    assert text.index("In process 2 (demo)") < text.index("In process 1 (demo)")
    assert "The charts are of process 2 (demo)." in text
    assert [row[-1] for row in browser.execute_script(ROWS, "#process-table")] == ["1,280", "640"]
    assert [row[4] for row in browser.execute_script(ROWS, "#line-table")] == ["1,920"]


def test_the_page_stays_small_for_a_huge_run(show):
    counts = large(200_000, 500)
    assert len(render(counts, "gcc")) < 600_000
    assert "Of the 20,000 functions that miss" in show(counts, 360)


def test_a_steady_rate_is_flat_through_a_partial_last_period():
    process = simulate(sweeps(at("scan"), 64 * 1001, 1), (D1,))
    assert process.instructions % process.period
    chart = charts.over_time(process, D1, process.timeline[:, :, 0], [("red", "scan")])
    assert (chart.areas, chart.y_ticks[-1]) == ([("M0 1000V0H1000V1000Z", "red", "scan")], (0, "1,000"))


def test_a_curve_drops_at_the_size_of_the_data_and_levels_stand_at_their_sizes():
    counts = run(sweeps(at("scan"), 16 * KIB, 4))
    chart = charts.miss_ratio(Ranking(counts).function(0), LEVELS)
    ticks, marks = ({text: position for position, text in found} for found in (chart.x_ticks, chart.marks))
    assert (list(marks), marks["D1"], marks["L3"]) == (["D1", "L2", "L3"], ticks["4 KiB"], ticks["256 KiB"])
    points = np.array(re.findall(r"(\d+) (\d+)", chart.line), int)
    assert chart.y_ticks[-1] == (0, "100%")
    assert points[-1].tolist() == [round(10 * ticks["16 KiB"]), 750]  # One sweep in four is cold.
    assert not points[:-1, 1].any()


def listing(file, line=2, program="/missing/demo"):
    return render(run(sweeps(at("scan", line, str(file), str(program)), 8 * KIB, 2)), "").partition('id="source"')[2]


def test_lines_are_numbered_as_a_compiler_numbers_them(tmp_path):
    (tmp_path / "a.c").write_bytes(b"one\x0c\xe2\x80\xa8\r\n\ttwo\r\n" + b"x" * 9999 + b"\n" * 4 + b"far\n")
    text = listing(tmp_path / "a.c")
    assert re.search(r'hot"><td class="zero">2</td><td class="text code">    two</td>', text)
    assert not re.search("far|x{300}|warning", text)


def test_a_source_newer_than_its_object_is_shown_with_a_warning(tmp_path):
    for seconds, name in enumerate(("old", "a.c", "new")):
        (tmp_path / name).write_text("one\ntwo\n")
        os.utime(tmp_path / name, (seconds, seconds))
    assert re.search("(?s)This file is newer than old.*two", listing(tmp_path / "a.c", program=tmp_path / "old"))
    assert "is newer" not in listing(tmp_path / "a.c", program=tmp_path / "new")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda path: None, "the file is missing"),
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "not a regular file"),
        (lambda path: path.symlink_to(path), "t be read"),
        (lambda path: path.write_bytes(b"a\n\0\n"), "not text"),
        (lambda path: path.write_text("one\n"), "fewer lines"),
        (lambda path: (path.touch(), os.truncate(path, source.MAX_FILE_BYTES + 1)), "larger than 16 MiB"),
    ],
)
def test_the_page_says_why_a_source_is_not_shown(tmp_path, make, why):
    make(tmp_path / "a.c")
    text = listing(tmp_path / "a.c")
    assert why in text
    assert "<table" not in text


def test_code_without_lines_gets_a_hint():
    assert "Compile with -g" in listing("", 0)


def test_no_heavy_library_is_imported():
    script = """
import sys
from perfcast.report.sites import page, terminal
from report.profiles import large
page.render(large(100), ""), terminal.describe(large(100))
print(*sorted({"pandas", "matplotlib", "pyarrow", "numba", "scipy", "jinja2"} & set(sys.modules)))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "jinja2\n"
