"""One HTML file that opens offline, with each figure also saved as PDF and each table as CSV."""

import base64
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import jinja2
import matplotlib.figure
import matplotlib.style
import pandas as pd

from perfcast import __version__
from perfcast.output import whole_file, whole_folder
from perfcast.report.style import STYLE

_DPI = 110


@dataclass
class Answer:
    """A finding in plain words. Answers open the page, wherever they are yielded."""

    text: str


@dataclass
class Heading:
    text: str


@dataclass
class Figure:
    name: str
    caption: str
    figure: matplotlib.figure.Figure


@dataclass
class Table:
    name: str
    caption: str
    frame: pd.DataFrame


Block = Answer | Heading | Figure | Table | str


def write_csv(frame: pd.DataFrame, path: Path | TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Signed numbers stay as they are."""

    def inert(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) and cell.strip("+-0123456789.,%to ()")
        return f"'{cell}" if is_formula else cell

    frame.map(inert).rename(columns=inert).to_csv(path, index=False)


def _rendered(blocks: Iterable[Block], folder: Path) -> Iterator[dict[str, Any]]:
    for block in blocks:
        match block:
            case Figure(name, caption, figure):
                figure.savefig(image := io.BytesIO(), format="png", dpi=_DPI)
                figure.set_layout_engine("none")  # the layout is done
                figure.savefig(folder / f"{name}.pdf", dpi=2 * _DPI, metadata={"CreationDate": None})
                yield {"kind": "figure", "caption": caption, "png": base64.b64encode(image.getvalue()).decode()}
            case Table(name, caption, frame):
                write_csv(frame, folder / f"{name}.csv")
                yield {"kind": "table", "caption": caption, "columns": frame.columns, "rows": frame.itertuples(False)}
            case Answer(text) | Heading(text):
                yield {"kind": type(block).__name__.lower(), "text": text}
            case _:
                yield {"kind": "text", "text": block}


def write_page(title: str, blocks: Iterable[Block], output: Path, figures: Path) -> list[str]:
    """Returns the page's answers. `blocks` should be a generator, so that figures are drawn in our style."""
    template = jinja2.Template(Path(__file__).with_suffix(".html").read_text(), autoescape=True, trim_blocks=True)
    with whole_folder(figures) as folder, matplotlib.style.context(STYLE, after_reset=True):
        rendered = list(_rendered(blocks, folder))
    with whole_file(output) as staged:
        staged.write_text(template.render(title=title, blocks=rendered, version=__version__), "utf-8")
    return [block["text"] for block in rendered if block["kind"] == "answer"]
