"""The options of the commands that run a program."""

import argparse
from collections.abc import Callable
from typing import Any

from perfcast.cli.parser import assignments, given
from perfcast.errors import PerfcastError
lazy from perfcast.tracing.settings import Program


def add_program_options(add: Callable[..., Any]) -> None:
    """`add` is a group's add_argument."""
    add("--time-limit", metavar="SECONDS", help="stop after this long, and keep what was traced")
    add("--exit-code", dest="exit_codes", metavar="CODES", help="exit codes to accept besides 0; 128+N is signal N")
    add("--cwd", metavar="DIR", help="the program's working folder")
    add("--env", action="append", default=[], metavar="NAME=VALUE", help="set a variable for the program; repeatable")
    add("--stdin", metavar="FILE", help="the program's standard input (ours)")
    add("command", nargs=argparse.REMAINDER, metavar="-- COMMAND...", help="the program and its arguments")


def has_program_options(options: argparse.Namespace) -> bool:
    return bool(options.command or options.env or given(options, ("time_limit", "exit_codes", "cwd", "stdin")))


def parse_program(options: argparse.Namespace, verb: str) -> Program:
    words = options.command[options.command[:1] == ["--"] :]
    if not words:
        raise PerfcastError(f"no program to {verb}: put its command after --")
    values = given(options, Program.model_fields) | {
        "command": words,
        "env": dict(assignments(options.env, "NAME=VALUE", "--env ")),
    }
    if options.exit_codes:
        values["exit_codes"] = f"0,{options.exit_codes}"
    return Program.parse(values)
