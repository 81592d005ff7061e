"""How figures look."""

import math
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter

from perfcast.report.page import blocks
from perfcast.report.page.palette import PALETTE

MARKERS = "osD^vPX*"
PANELS_ON_A_PAGE = 12
WIDTH = 9.6  # inches
STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name with $ in it is text
}


def panels(count: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure with `count` axes in rows of `columns`, each row `height` inches tall."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, 0.6 + height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def pages(
    name: str, caption: str, items: Mapping[str, Any], draw: Callable[[dict[str, Any]], Figure]
) -> Iterator[blocks.Figure]:
    """As many figures as it takes for each to fit on a printed page."""
    count = math.ceil(len(items) / PANELS_ON_A_PAGE)
    for page in range(count):
        on_page = dict([*items.items()][page * PANELS_ON_A_PAGE :][:PANELS_ON_A_PAGE])
        suffix, part = (f"-{page + 1}", f" Part {page + 1} of {count}.") if count > 1 else ("", "")
        yield blocks.Figure(name + suffix, caption + part, draw(on_page))


def plain_ticks(*axes: Axis) -> None:
    """A log scale's own labels are mathematical text, which STYLE turns off."""
    for axis in axes:
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def label(name: str, width: int = 30) -> str:
    """On two lines at most. Long names often differ only at their ends, so the middle gives way."""
    short = name if len(name) < 2 * width else f"{name[: width - 5]}...{name[5 - width :]}"
    return short if len(short) <= width else textwrap.fill(short, width)
