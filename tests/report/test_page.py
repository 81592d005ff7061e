"""How the writer lays out a page, and its summary for the terminal."""

import math

import pandas as pd
import pytest

from perfcast.report.page.blocks import CAVEATS, Answer, Figure, Finding, Heading, Table
from perfcast.report.page.exhibit import Bar, Exhibit, Row
from perfcast.report.page.numbers import plain
from perfcast.report.page.style import panels
from perfcast.report.page.writer import write_page
from report.browser import chromium, visit

ODD = "<b>&amp;"


def blocks():
    yield Heading("First")
    yield "Some text."
    yield Table("short", "A short table.", pd.DataFrame({"n": range(8)}))
    yield Table("long", "A long table.", pd.DataFrame({"n": range(9)}))
    yield Answer(CAVEATS, "Take care.")
    yield Answer("Any topic", "Run this:", code="perfcast choose there", terminal_code="perfcast choose here")
    yield Answer("Any topic", "A detail.", is_detail=True)
    yield Heading("Second")
    for number in range(5):
        yield Figure(f"figure-{number}", f"Picture {number}.", panels(1, 1, 1)[0])
    rows = [Row([ODD, plain(5)], Bar(5, 4, 6)), Row(["a longer name", plain(1000)], Bar(1000))]
    yield Finding(f"Is {ODD} fast?", f"{ODD} is.", Exhibit([ODD, "Time"], rows), f"On {ODD}.", "Yes", "It was noisy.")


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    return folder / "report.html", write_page("Title", blocks(), folder / "report.html", folder / "figures")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


def texts(browser, selector, which="true"):
    script = f"return [...document.querySelectorAll(arguments[0])].filter(e => {which}).map(e => e.textContent)"
    return browser.execute_script(script, selector)


def test_findings_come_first_then_caveats_and_answers_head_their_sections(written):
    page = written[0].read_text()
    order = ["Read one caveat", "fast?", "It was noisy.", 'href="#part2" title', "Take care.", "<h2>First", "there"]
    places = [page.index(text, page.index("<main>")) for text in (*order, "A detail.", "Some text.", "<h2>Second")]
    assert places == sorted(places)
    assert "<b>" not in page
    assert "<script" not in page


def test_the_terminal_has_findings_commands_and_caveats_but_no_details(written):
    assert written[1].splitlines() == [
        *("First", "  Run this:", "      perfcast choose here", ""),
        *("Second", f"  Is {ODD} fast? Yes.", f"  {ODD} is.", "  It was noisy.", ""),
        *(f"    {ODD}        Time", f"    {ODD}           5", "    a longer name  1,000", "", f"  On {ODD}.", ""),
        *(CAVEATS, "  Take care."),
    ]


@pytest.mark.parametrize("width", [1280, 360])
def test_the_contents_stay_in_view_and_cover_no_heading(browser, written, width):
    found = visit(browser, written[0], width)
    assert (found["broken_links"], found["overflow"], found["console"]) == ([], False, [])
    assert texts(browser, "nav a") == ["Findings", CAVEATS, "First", "Second"]
    browser.find_element("link text", "First").click()
    assert browser.execute_script("return scrollY") > 0
    on_top = "(box => e.contains(document.elementFromPoint(box.left + 3, box.top + 3)))(e.getBoundingClientRect())"
    assert texts(browser, "nav li:first-child, #part1 h2", on_top) == ["Findings", "First"]


def test_what_is_folded_is_still_printed(browser, written):
    browser.get(written[0].as_uri())
    folded = [text.split(".")[0] for text in texts(browser, "details:not([open]) > summary")]
    assert folded == ["A long table", "Picture 1", "Picture 2", "Picture 3", "Picture 4"]
    assert len(texts(browser, "img, .part table, nav", "e.checkVisibility()")) == 3
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    printed = texts(browser, "img, .part table, nav", "e.checkVisibility()")
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
    assert len(printed) == 8


def test_bars_are_to_scale():
    signed = Exhibit(["x"], [Row(["a"], Bar(-1, -2, 0)), Row(["b"], Bar(6, math.nan, math.inf))])
    assert [signed.stretch(0, -1), signed.stretch(0, 6), signed.stretch(6, math.nan)] == [(12.5, 12.5), (25, 75), None]
    ratios = Exhibit(["x"], [Row(["a"], Bar(10, -1, 100))], 1, is_log=True)
    assert [ratios.stretch(1, 10), ratios.stretch(-1, 100)] == [(0, 50), None]
    assert Exhibit(["x"], [Row(["a"], Bar(0))]).stretch(0, 0) == (0, 0)


def test_a_page_needs_no_heading(tmp_path):
    text = write_page("Title", [Answer("Verdict", "Passed."), "Some text."], tmp_path / "p.html", tmp_path / "figures")
    page = (tmp_path / "p.html").read_text()
    assert text == "Verdict\n  Passed.\n"
    assert page.index("Passed.") < page.index("<h2>Details") < page.index("Some text.")
