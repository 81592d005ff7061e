"""The `perfcast` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import argparse
import io
import sys
from collections.abc import Sequence

from perfcast import __version__
from perfcast.cli import exporting, folders, forecasting, profiling, reporting, selecting, sites
from perfcast.cli.parser import Parser
from perfcast.errors import reported
from perfcast.system import interpreter


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """The options, whose `run` is the subcommand's function."""
    parser = Parser(
        prog="perfcast",
        description="Each stage of the perfcast workflow, on its own.",
        epilog="example: perfcast trace --help",
    )
    parser.add_argument("--version", action="version", version=f"perfcast {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (sites, profiling, forecasting, selecting, exporting, reporting, folders):
        group.register(commands)
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> None:
    interpreter.suit_large_imports()
    options = parse(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # names go out as they came in, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with reported():
        options.run(options)
    interpreter.prepare_to_exit()
