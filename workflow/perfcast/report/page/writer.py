"""One HTML file that opens offline, with each figure also saved as PDF and each table as CSV."""

import base64
import io
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.style

from perfcast.output.files import whole_file
from perfcast.output.folders import Contents, whole_folder
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Figure, Heading, Table
from perfcast.report.page.spreadsheet import write_csv
from perfcast.report.page.style import STYLE
from perfcast.report.page.templates import load
from perfcast.system.progress import Progress

_DPI = 130
_TERMINAL_WIDTH = 100


def _draw(block: Figure, folder: Path) -> dict[str, Any]:
    figure = block.figure
    figure.set_dpi(_DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # each save would else lay it out again
    figure.savefig(image := io.BytesIO(), format="png", dpi=_DPI)
    figure.savefig(drawing := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    (folder / f"{block.name}.pdf").write_bytes(drawing.getvalue())  # matplotlib would hide a full disk behind a crash
    width, height = figure.canvas.get_width_height()
    return {"png": base64.b64encode(image.getvalue()).decode(), "width": width, "height": height}


def _rendered(blocks: Iterable[Block], folder: Path, answers: dict[str, list[Answer]]) -> Iterator[dict[str, Any]]:
    with Progress() as progress:
        for block in blocks:
            match block:
                case Answer():
                    if block not in answers.setdefault(block.topic, []):
                        answers[block.topic].append(block)
                case Figure(name, caption):
                    progress.show(f"drawing {name}")
                    yield {"kind": "figure", "name": name, "caption": caption, **_draw(block, folder)}
                case Table(name, caption, frame):
                    write_csv(frame, folder / f"{name}.csv")
                    yield {"kind": "table", "name": name, "caption": caption, "frame": frame}
                case Heading(text):
                    yield {"kind": "heading", "text": text}
                case _:
                    yield {"kind": "text", "text": block}


def _for_the_terminal(answers: dict[str, list[Answer]]) -> Iterator[str]:
    def wrapped(text: str, lead: str) -> str:
        return textwrap.fill(
            text, _TERMINAL_WIDTH, initial_indent=lead, subsequent_indent=" " * len(lead), break_on_hyphens=False
        )

    for topic, on_topic in answers.items():
        yield topic
        for answer in on_topic:
            yield wrapped(answer.text, "  ")
            yield from (wrapped(item, "  - ") for item in answer.items)
            yield from (f"      {line}" for line in (answer.terminal_code or answer.code).splitlines())
        yield ""


def write_page(title: str, blocks: Iterable[Block], output: Path, figures: Path) -> str:
    """Returns the page's answers as plain text. `blocks` should be a generator, so that figures get our style."""
    answers: dict[str, list[Answer]] = {}
    with (
        whole_folder(figures, Contents("report")) as folder,
        matplotlib.style.context(STYLE, after_reset=True),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables have the name in full
        rendered = list(_rendered(blocks, folder, answers))
    answers = dict(sorted(answers.items(), key=lambda by_topic: by_topic[0] == CAVEATS))
    template = load("page/page.html")
    with whole_file(output) as staged:
        staged.write_text(template.render(title=title, answers=answers, blocks=rendered), "utf-8")
    return "\n".join(_for_the_terminal(answers))
