"""One HTML file that opens offline, with each figure also saved as PDF and each table as CSV."""

import base64
import io
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib.style

from perfcast.output.files import whole_file
from perfcast.output.folders import Contents, whole_folder
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Figure, Finding, Heading, Table
from perfcast.report.page.outline import Outline
from perfcast.report.page.spreadsheet import write_csv
from perfcast.report.page.style import STYLE
from perfcast.report.page.templates import load
from perfcast.report.page.terminal import summary
from perfcast.system.progress import Progress

_DPI = 130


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


def _outline(blocks: Iterable[Block], folder: Path) -> Outline:
    outline = Outline()

    def show(kind: str, **fields: Any) -> None:
        outline.current.evidence.append({"kind": kind, **fields})

    with Progress() as progress:
        for block in blocks:
            match block:
                case Heading(text):
                    outline.start(text)
                case Finding():
                    outline.current.findings.append(block)
                case Answer():
                    outline.add(block)
                case Figure(name, caption):
                    progress.show(f"drawing {name}")
                    show("figure", file=f"{name}.pdf", caption=caption, **_draw(block, folder))
                case Table(name, caption, frame):
                    write_csv(frame, folder / f"{name}.csv")
                    show("table", file=f"{name}.csv", caption=caption, frame=frame)
                case _:
                    show("text", text=block)
    outline.fold()
    return outline


def write_page(title: str, blocks: Iterable[Block], output: Path, figures: Path) -> str:
    """Returns the page's summary as plain text. `blocks` should be a generator, so that figures get our style."""
    with (
        whole_folder(figures, Contents("report")) as folder,
        matplotlib.style.context(STYLE, after_reset=True),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the tables have the name in full
        outline = _outline(blocks, folder)
    template = load("page/page.html", "page/report.css")
    with whole_file(output) as staged:
        staged.write_text(template.render(title=title, outline=outline, caveats_title=CAVEATS), "utf-8")
    return summary(outline)
