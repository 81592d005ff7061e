"""Time whole programs with the library preloaded, beside no setting and OpenBLAS's own settings.

python benchmarks/whole_programs.py results/RUN/gemm/MACHINE/libperfcast_gemm.so

Tune the library only on the tuning half. The held-out half shows whether the gains carry over to other programs.
"""

import argparse
import csv
import math
import os
import sys
from pathlib import Path
from statistics import geometric_mean

import pandas as pd

import compiled_programs
from perfcast.errors import reported
from program_runs import TOLERANCE, WIDER_TOLERANCES, Program, Run, race
from timed import show

HERE = Path(__file__).resolve().parent
HALVES = ("tuning", "held-out")
SETTINGS = (*(f"OPENBLAS_THREAD_TIMEOUT={power}" for power in (4, 18, 22)), "OPENBLAS_NUM_THREADS=1")
LOWEST_TARGET, MEAN_TARGET = 0.97, 1.15
SHARED_LIMIT = 60.0


def sources() -> dict[Path, str]:
    """Map each program's file to its half."""
    found = {HERE / "training_loop.py": "tuning"}
    for half in HALVES:
        folder = HERE / "programs" / half.replace("-", "_")
        found |= dict.fromkeys(sorted([*folder.glob("*.py"), *folder.glob("*.c")]), half)
    return found


def prepared(source: Path, half: str) -> Program:
    if source.suffix == ".c":
        return Program(source.stem, half, [str(compiled_programs.built(source))], {})
    env = {}
    if source.stem == "mopac":
        env["PATH"] = os.pathsep.join([str(compiled_programs.installed() / "bin"), os.environ.get("PATH", os.defpath)])
    return Program(source.stem, half, [sys.executable, str(source)], env)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add, halves = parser.add_argument, sources()
    add("library", type=Path, help="the shared library to preload")
    add("--half", choices=HALVES, help="run only this half")
    add("--only", nargs="+", choices=[source.stem for source in halves], metavar="NAME", help="of %(choices)s")
    add("--rounds", type=int, default=5, help="take medians over this many (default: %(default)s)")
    add("--settings", nargs="*", choices=SETTINGS, metavar="SETTING", help="any or none of %(choices)s")
    add("--copies", type=int, default=1, help="run this many at once, by default without the settings")
    add("--limit", type=float, help=f"cut a run off after these seconds (default: {SHARED_LIMIT:g} with --copies)")
    add("--raw", type=Path, metavar="FILE.csv", help="write every run's seconds")
    options = parser.parse_args()
    if options.settings is None:
        options.settings = SETTINGS if options.copies == 1 else ()
    if options.limit is None:
        options.limit = math.inf if options.copies == 1 else SHARED_LIMIT
    options.sources = {
        source: half
        for source, half in halves.items()
        if options.half in (None, half) and (not options.only or source.stem in options.only)
    }
    if not options.library.is_file():
        parser.error(f"{options.library} is not a file")
    if not options.sources:
        parser.error(f"none of those programs is in the {options.half} half")
    if min(options.rounds, options.copies, options.limit) <= 0:
        parser.error("--rounds, --copies and --limit must be positive")
    return options


def measure(options: argparse.Namespace) -> pd.DataFrame:
    runs, programs = [], [prepared(source, half) for source, half in options.sources.items()]
    contestants = {"plain": {}, "library": {"LD_PRELOAD": str(options.library.resolve())}}
    contestants |= {setting: dict([setting.split("=")]) for setting in options.settings}
    with Path(options.raw or os.devnull).open("w", newline="", buffering=1) as raw:
        writer = csv.writer(raw, lineterminator="\n")
        writer.writerow(Run._fields)
        for program in programs:
            for run in race(program, contestants, options.rounds, options.copies, options.limit):
                took = f"{run.seconds:.2f} s{', cut off' if run.cut_off else ''}"
                print(f"{run.program}, round {run.round}, {run.contestant}: {took}", file=sys.stderr, flush=True)
                writer.writerow(run)
                runs.append(run)
    return pd.DataFrame(runs)


def marked(ratio: float, may_be_higher: bool, may_be_lower: bool) -> str:
    if may_be_higher and may_be_lower:
        return "unknown"
    return f"{'>=' if may_be_higher else '<=' if may_be_lower else ''}{ratio:.3f}x"


def report(runs: pd.DataFrame, copies: int) -> None:
    groups = runs.groupby(["half", "program", "contestant"], sort=False)
    seconds = groups["seconds"].median().unstack(sort=False)
    # A median is only a lower bound if at least half of its runs were cut off.
    cut = groups["cut_off"].mean().unstack(sort=False) >= 0.5
    settings = [name for name in seconds.columns if name != "library"]
    best = min(settings, key=lambda name: geometric_mean(seconds[name]))

    def speed(rows: list[tuple[str, str]], name: str, over: str) -> str:
        mean = geometric_mean(seconds.loc[rows, over] / seconds.loc[rows, name])
        return marked(mean, name != over and cut.loc[rows, over].any(), name != over and cut.loc[rows, name].any())

    def speeds(rows: list[tuple[str, str]]) -> dict[str, str]:
        return {"Over plain": speed(rows, "library", "plain"), "Over the best setting": speed(rows, "library", best)}

    everything = list(seconds.index)
    programs = [
        {"Program": row[1], "Half": row[0], "Plain, s": seconds.loc[row, "plain"]} | speeds([row]) for row in everything
    ]
    at_once = f", with {copies} copies at once" if copies > 1 else ""
    show(f"The library's speed{at_once}. The best single setting is {best}", pd.DataFrame(programs))
    means = [{"Setting": name, "Over plain": speed(everything, name, "plain")} for name in settings]
    show("Each setting's speed, as a geometric mean", pd.DataFrame(means))

    summary, over_plain = [], seconds["plain"] / seconds["library"]
    for half in (*HALVES, "all"):
        if rows := [row for row in everything if half in (row[0], "all")]:
            worst = over_plain.loc[rows].idxmin()
            lowest = f"{speed([worst], 'library', 'plain')} ({worst[1]})"
            summary.append({"Half": half, "Programs": len(rows), **speeds(rows), "Lowest over plain": lowest})
    targets = f"no program under {LOWEST_TARGET}x plain; a mean of at least {MEAN_TARGET}x the best single setting"
    show(f"The library's speed, as geometric means. Targets: {targets}", pd.DataFrame(summary))
    wider = "".join(f", or {tolerance:g} for {name}" for name, tolerance in WIDER_TOLERANCES.items())
    print(f"\nAll answers agree within a relative tolerance of {TOLERANCE:g}{wider}.")
    if cut.any(axis=None):
        print("A run that was cut off counts as the limit. Then >= marks a lower bound, and <= an upper bound.")


if __name__ == "__main__":
    with reported():
        arguments = parse()
        report(measure(arguments), arguments.copies)
