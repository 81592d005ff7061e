"""The parts of a report. Its sections yield them, and writer.py puts them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd


@dataclass
class Answer:
    """A finding in plain words. Answers open the page, by topic, wherever they are yielded."""

    topic: str
    text: str
    items: Sequence[str] = ()
    code: str = ""
    terminal_code: str = ""  # in place of `code`, with paths that the page must not give away


@dataclass
class Heading:
    text: str


@dataclass
class Figure:
    name: str
    caption: str
    figure: "matplotlib.figure.Figure"


@dataclass
class Table:
    name: str
    caption: str
    frame: "pd.DataFrame"


Block = Answer | Heading | Figure | Table | str
CAVEATS = "Before you publish"  # the topic that comes last


def shareable(folder: Path) -> Path:
    """A folder as an answer's `code` may name it."""
    return Path(folder.name) if folder.is_absolute() else folder
