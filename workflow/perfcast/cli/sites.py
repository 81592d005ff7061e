"""perfcast profile and diff."""

import argparse
import sys
from typing import Any

from perfcast.cli.parser import command
from perfcast.cli.program import add_program_options, has_program_options, parse_program
from perfcast.cli.reporting import announce
from perfcast.cli.saved_trace import add_saved_trace_options, how_it_was_read
from perfcast.errors import PerfcastError
from perfcast.system.interpreter import suit_the_engine
lazy from perfcast.profiling.diff import diff
lazy from perfcast.profiling.profile import profile, profile_saved
lazy from perfcast.report.cache.diff import describe as describe_difference
lazy from perfcast.report.sites.terminal import describe

MISSES_ROSE = 3  # as 1 is any command's error, and 2 is a wrong option
_DEFAULT_FOLDER = "perfcast-profile"


def register(commands: Any) -> None:
    parser = command(commands, "profile", _profile, "-- ./solver case.in")
    add = parser.add_argument
    add("-o", "--output", default=_DEFAULT_FOLDER, metavar="DIR", help=f"the folder to write ({_DEFAULT_FOLDER})")
    add(
        "--level",
        dest="levels",
        action="append",
        default=[],
        metavar="NAME=SIZE,WAYS,LINE",
        help="a level of another machine, such as D1=48K,12,64; repeat it for the whole hierarchy. I1 sees fetches, D1"
        " and DTLB see data, and each other level sees the misses of those before it. 0 ways is fully associative"
        " (this machine's levels)",
    )
    add = parser.add_argument_group("saved trace").add_argument
    add("--trace", metavar="FILE", help="profile this in place of a program; plain or compressed; - is standard input")
    add_saved_trace_options(add)
    add_program_options(parser.add_argument_group("program").add_argument)

    add = command(commands, "diff", _diff, "before after --fail-above 5").add_argument
    add("old", metavar="OLD_DIR", help="a folder that `perfcast profile` wrote")
    add("new", metavar="NEW_DIR", help="another")
    add("-o", "--output", metavar="DIR", help="also write a report and a table of all functions there")
    add(
        "--fail-above",
        metavar="PERCENT",
        help=f"exit with status {MISSES_ROSE} if any level's misses rose by more than this, and by more than 1 in"
        " 10,000 of the old run's accesses",
    )


def _profile(options: argparse.Namespace) -> None:
    """Show where and why a program misses in the cache, by function and source line."""
    suit_the_engine()

    if options.trace is not None:
        if has_program_options(options):
            raise PerfcastError("--trace reads a saved trace and runs nothing: leave out the program and its options")
        counts = profile_saved(
            options.trace, options.output, options.levels, options.format, options.layout, options.allow_partial
        )
        print(how_it_was_read(counts.facts), file=sys.stderr)
    elif options.format or options.layout or options.allow_partial:
        raise PerfcastError("--format, --layout and --allow-partial describe a saved trace: name it with --trace")
    else:
        counts = profile(parse_program(options, "profile"), options.output, options.levels)

    print(announce(describe(counts), options.output), file=sys.stderr)  # standard output is the program's


def _diff(options: argparse.Namespace) -> None:
    """Show how the misses changed between two profiles, by level and function, and fail if they rose."""
    difference = diff(options.old, options.new, options.output, options.fail_above)
    description = describe_difference(difference)
    print(description if options.output is None else announce(description, options.output))
    if difference.failed:
        sys.exit(MISSES_ROSE)
