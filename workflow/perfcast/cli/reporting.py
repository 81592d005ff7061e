"""perfcast report and compare."""

import argparse
from pathlib import Path
from typing import Any

from perfcast.cli.parser import command
from perfcast.errors import PerfcastError
lazy from perfcast.report import folders, profile
lazy from perfcast.report.folders import compare


def register(commands: Any) -> None:
    add = command(commands, "report", _report, "gzip.parquet -o gzip-report").add_argument
    add("source", metavar="SOURCE", help="a miss table, or a results folder")
    add("-o", "--output", required=True, metavar="DIR")
    add("--process", type=int, metavar="N", help="of a miss table (the one with most instructions)")

    add = command(commands, "compare", _compare, "results/default from-a-colleague -o comparison").add_argument
    add("folders", nargs="+", metavar="RESULTS_DIR")
    add("-o", "--output", required=True, metavar="DIR")


def announce(answers: str, folder: str | Path) -> str:
    return f"{answers}\nThe report is {Path(folder, 'report.html')}"


def _report(options: argparse.Namespace) -> None:
    """Write the report on a miss table, or a results folder's report again."""
    if Path(options.source).is_dir():
        answers = folders.report(options.source, options.output)
    else:
        answers = profile.report(options.source, options.output, options.process)
    print(announce(answers, options.output))


def _compare(options: argparse.Namespace) -> None:
    """Set results folders side by side in one report, with what each machine's selector loses on the others."""
    if len(options.folders) < 2:
        raise PerfcastError("name two results folders or more, or use `perfcast report` on one")

    print(announce(compare(options.folders, options.output), options.output))
