"""The options of the commands that read a saved trace."""

from collections.abc import Callable
from typing import Any


def add_saved_trace_options(add: Callable[..., Any]) -> None:
    """`add` is a group's add_argument."""
    add("--format", help="lackey, dinero, dinero-extended, champsim, champsim-cloudsuite, hex or decimal (recognised)")
    add(
        "--layout",
        metavar="COLUMNS",
        help="a text trace's columns, such as op,address:hex,size:dec; also pc:hex, block:dec:512, skip, and a last ..."
        " to ignore the rest (recognised if it can mean one thing)",
    )
    add("--allow-partial", action="store_true", help="count a trace that was cut short")


def how_it_was_read(facts: dict[str, Any]) -> str:
    """The option that reads a saved trace in the same way again."""
    if facts["format"] == "columns":
        return f"Read the trace as --layout {facts['layout']}"
    return f"Read the trace as --format {facts['format']}" + (f" ({facts['layout']})" if facts["layout"] else "")
