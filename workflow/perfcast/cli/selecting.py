"""perfcast select."""

import argparse
from pathlib import Path
from typing import Any

from perfcast.cli.parser import command, given


def register(commands: Any) -> None:
    add = command(commands, "select", _select, "timings.csv -o selector --features rows,columns").add_argument
    add("timings", metavar="TIMINGS", help="CSV or Parquet with columns algorithm and seconds, or an ASlib folder")
    add("-o", "--output", required=True, metavar="DIR")
    add("--features", metavar="NAMES", help="separated by commas (every other column)")
    add("--objective", help="relative: every instance counts alike. total: seconds count (relative; total for ASlib)")
    add("--model", help="auto, svm or forest (auto)")
    add("--folds", metavar="N", help="to cross-validate on, if the table has no split or fold (5)")
    add("--seed", type=int, default=0, help="(0)")


def _select(options: argparse.Namespace) -> None:
    """Train a selector that picks the fastest algorithm for each instance, and say what it gains."""
    from perfcast.selection.settings import SelectorSettings

    settings = SelectorSettings.parse(given(options, SelectorSettings.model_fields))

    from perfcast.output import whole_folder
    from perfcast.report import selection
    from perfcast.report.page import write_page
    from perfcast.report.verdicts import selection_verdict
    from perfcast.selection.select import select

    features, name = options.features.split(",") if options.features else None, Path(options.timings).resolve().stem
    with whole_folder(Path(options.output)) as folder:
        metrics = select(options.timings, folder, settings, features, options.seed)
        blocks = selection.blocks(folder, name, "selector")
        write_page(f"Algorithm selection for {name}", blocks, folder / "report.html", folder / "figures")
    counts = f"{metrics['instances']:,} instances, {len(metrics['algorithms'])} algorithms"
    print(f"{counts}, features {', '.join(metrics['features'])[:200]}", *selection_verdict(metrics), sep="\n")
    print(f"See {options.output}/report.html")
