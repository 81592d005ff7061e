"""The parts of a report. Its sections yield them, and writer.py puts them together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

lazy import matplotlib.figure
lazy import pandas as pd

from perfcast.report.page.exhibit import Exhibit


@dataclass
class Answer:
    """A result or a piece of advice in words. It heads its section, or opens the page if no heading came before."""

    topic: str
    text: str
    items: Sequence[str] = ()
    code: str = ""
    terminal_code: str = ""  # in place of `code`, with paths that the page must not give away
    is_detail: bool = False  # of what a finding says, and so left out of the terminal's summary


@dataclass
class Finding:
    """One of the few that open the page, with a link to its section. Its reader knows neither paper."""

    question: str
    text: str  # which must be true for someone who reads nothing else
    exhibit: Exhibit | None = None
    note: str = ""  # explains the terms
    verdict: str = ""  # a word or two that answer the question
    caution: str = ""  # a reason to doubt it, such as noisy timings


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


Block = Answer | Finding | Heading | Figure | Table | str
CAVEATS = "Before you publish"  # the topic whose answers are gathered from all sections


def shareable(folder: Path) -> Path:
    """A folder as an answer's `code` may name it."""
    return Path(folder.name) if folder.is_absolute() else folder
