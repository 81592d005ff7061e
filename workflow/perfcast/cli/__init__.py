"""The `perfcast` command. Each subcommand imports what it needs when it runs, so that --help is instant."""

import argparse
import gc
from collections.abc import Sequence

from perfcast import __version__
from perfcast.cli import folders, forecasting, profiling, reporting, selecting
from perfcast.cli.parser import Parser
from perfcast.errors import reported


def main(arguments: Sequence[str] | None = None) -> None:
    parser = Parser(
        prog="perfcast",
        description="Each stage of the perfcast workflow, on its own.",
        epilog="example: perfcast trace --help",
    )
    parser.add_argument("--version", action="version", version=f"perfcast {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for group in (profiling, forecasting, selecting, reporting, folders):
        group.register(commands)
    options: argparse.Namespace = parser.parse_args(arguments)
    with reported():
        options.run(options)
    gc.freeze()  # the collection at exit would walk all that numba imported, for a tenth of a second
