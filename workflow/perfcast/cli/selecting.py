"""perfcast select and choose."""

import argparse
import sys
from pathlib import Path
from typing import Any

from perfcast.cli.parser import assignments, command, given, text
from perfcast.cli.reporting import announce
from perfcast.errors import PerfcastError
lazy from perfcast.output.folders import whole_folder
lazy from perfcast.output.name_lists import listed
lazy from perfcast.report import file_names
lazy from perfcast.report.page.writer import write_page
lazy from perfcast.report.selection import command_page
lazy from perfcast.selection.select import CONTENTS, select
lazy from perfcast.selection.selector import Selector
lazy from perfcast.selection.settings import SelectorSettings


def register(commands: Any) -> None:
    add = command(commands, "select", _select, "timings.csv -o selector --features rows,columns").add_argument
    add(
        "timings",
        metavar="TIMINGS",
        help="CSV or Parquet with columns algorithm and seconds, an ASlib folder, or the results of Google Benchmark,"
        " hyperfine, JMH, pytest-benchmark or BenchmarkDotNet",
    )
    add("-o", "--output", required=True, metavar="DIR")
    add(
        "--features",
        type=text,
        metavar="NAMES",
        help="those known before a run, separated by commas (every other column)",
    )
    add("--algorithm", type=text, metavar="COLUMN", help="the column or parameter that names it (algorithm)")
    add("--seconds", type=text, metavar="COLUMNS", help="the column of times, or one for each algorithm (seconds)")
    add(
        "--maximize",
        action=argparse.BooleanOptionalAction,
        help="whether those columns hold rates, of which higher is better (as a column of units says, or else no)",
    )
    add("--only", type=text, metavar="REGEX", help="in a benchmark tool's results, the benchmarks to keep (all)")
    add("--objective", help="relative: every instance counts alike. total: seconds count (relative; total for ASlib)")
    add("--model", help="auto, svm or forest (auto)")
    add("--folds", metavar="N", help="to cross-validate on, if the table has no split or fold (5)")
    add("--seed", type=int, default=0, help="(0)")

    add = command(commands, "choose", _choose, "selector rows=5000 columns=16").add_argument
    add("selector", metavar="SELECTOR", help="the folder that select wrote, or a run's selector folder")
    add("features", nargs="*", type=text, metavar="FEATURE=VALUE", help="an empty value is unknown")


def _select(options: argparse.Namespace) -> None:
    """Train a selector that picks the fastest algorithm for each instance, and say what it gains."""
    settings = SelectorSettings.parse(given(options, SelectorSettings.model_fields))

    timings, output = Path(options.timings), Path(options.output)
    features, seconds = (names.split(",") if names else None for names in (options.features, options.seconds))
    name = text(timings.resolve().stem)
    with whole_folder(output, CONTENTS.including(*file_names.SELECT), [timings]) as folder:
        metrics = select(
            timings,
            folder,
            settings,
            features,
            options.seed,
            options.algorithm,
            seconds,
            options.maximize,
            options.only,
        )
        blocks = command_page.blocks(folder, metrics, timings, name, output)
        answers = write_page(f"Algorithm selection for {name}", blocks, folder / "report.html", folder / "figures")
    if metrics["reading"]:
        print(*metrics["reading"], "", sep="\n")
    counts = f"{metrics['instances']:,} instances, {len(metrics['algorithms'])} algorithms"
    print(f"{counts}, features {listed(metrics['features'])}\n", announce(answers, output), sep="\n")


def _choose(options: argparse.Namespace) -> None:
    """Print the algorithm that a saved selector picks for one instance."""
    instance = [(name, value or None) for name, value in assignments(options.features, "FEATURE=VALUE")]

    selector = Selector.load(options.selector)
    doubts = list(selector.domain.doubts(instance))
    if slips := [doubt.text for doubt in doubts if doubt.is_slip]:
        raise PerfcastError(slips[0])
    choice = selector.predict({name: [value] for name, value in instance})[0]
    for doubt in doubts:
        print(f"perfcast: {doubt.text}", file=sys.stderr)
    print(choice)
