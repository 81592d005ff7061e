"""perfcast select and choose."""

import argparse
from pathlib import Path
from typing import Any

from perfcast.cli.parser import assignments, command, given
from perfcast.cli.reporting import announce


def register(commands: Any) -> None:
    add = command(commands, "select", _select, "timings.csv -o selector --features rows,columns").add_argument
    add("timings", metavar="TIMINGS", help="CSV or Parquet with columns algorithm and seconds, or an ASlib folder")
    add("-o", "--output", required=True, metavar="DIR")
    add("--features", metavar="NAMES", help="separated by commas (every other column)")
    add("--algorithm", default="algorithm", metavar="COLUMN", help="the column that names it (algorithm)")
    add(
        "--seconds",
        default="seconds",
        metavar="COLUMNS",
        help="the column of times, or one for each algorithm (seconds)",
    )
    add("--objective", help="relative: every instance counts alike. total: seconds count (relative; total for ASlib)")
    add("--model", help="auto, svm or forest (auto)")
    add("--folds", metavar="N", help="to cross-validate on, if the table has no split or fold (5)")
    add("--seed", type=int, default=0, help="(0)")

    add = command(commands, "choose", _choose, "selector rows=5000 columns=16").add_argument
    add("selector", metavar="SELECTOR", help="the folder that select wrote, or a run's selector folder")
    add("features", nargs="*", metavar="FEATURE=VALUE", help="an empty value is unknown")


def _select(options: argparse.Namespace) -> None:
    """Train a selector that picks the fastest algorithm for each instance, and say what it gains."""
    from perfcast.selection.settings import SelectorSettings

    settings = SelectorSettings.parse(given(options, SelectorSettings.model_fields))

    from perfcast.output import whole_folder
    from perfcast.report.page import write_page
    from perfcast.report.stages import of_select
    from perfcast.selection.select import select

    features, name = options.features.split(",") if options.features else None, Path(options.timings).resolve().stem
    with whole_folder(Path(options.output)) as folder:
        metrics = select(
            options.timings, folder, settings, features, options.seed, options.algorithm, options.seconds.split(",")
        )
        blocks = of_select(folder, Path(options.timings), name, Path(options.output))
        answers = write_page(f"Algorithm selection for {name}", blocks, folder / "report.html", folder / "figures")
    counts = f"{metrics['instances']:,} instances, {len(metrics['algorithms'])} algorithms"
    print(f"{counts}, features {', '.join(metrics['features'])[:200]}\n", announce(answers, options.output), sep="\n")


def _choose(options: argparse.Namespace) -> None:
    """Print the algorithm that a saved selector picks for one instance."""
    values = {name: [value or None] for name, value in assignments(options.features, "FEATURE=VALUE").items()}

    import pandas as pd

    from perfcast.selection.selector import Selector

    print(Selector.load(options.selector).predict(pd.DataFrame(values, index=[1]))[0])
