"""The report in a real browser."""

import pytest

from report.browser import chromium, visit


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.mark.parametrize("width", [1400, 360])
def test_every_figure_is_drawn_with_no_error_or_request(browser, finished, width):
    found = visit(browser, finished.results / "report.html", width)
    assert found["figures"] == len(list(finished.results.glob("figures/*.pdf"))) > 20
    assert (found["blank"], found["console"], found["requests"], found["overflow"]) == ([], [], [], False)
    assert found["broken_links"] == []
    assert not {"b", "script"} & set(found["elements"])


def test_a_faulty_page_would_be_noticed(browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text('<img alt="gone" src="gone.png"><p style="width: 999px">wide<script>fail()</script>')
    found = visit(browser, page, 360)
    assert (found["blank"], found["requests"], found["overflow"]) == (
        ["gone"],
        [(tmp_path / "gone.png").as_uri()],
        True,
    )
    assert any("fail" in entry["message"] for entry in found["console"])
