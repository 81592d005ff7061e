"""perfcast export."""

import argparse
from typing import Any

from perfcast.cli.parser import command
lazy from perfcast.selection.export.comment import worth
lazy from perfcast.selection.export.export import export


def register(commands: Any) -> None:
    add = command(commands, "export", _export, "selector -o pick.h").add_argument
    add("selector", metavar="SELECTOR", help="the folder that select wrote, or a run's selector folder")
    add("-o", "--output", required=True, metavar="FILE", help="FILE.h for C and C++, or FILE.py")


def _export(options: argparse.Namespace) -> None:
    """Write a saved selector as a C header or a Python module with no dependency."""
    print(*worth(export(options.selector, options.output)))
    print(f"Wrote {options.output}, whose opening comment says how to call it.")
