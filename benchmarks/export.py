"""perfcast export: the three sorts of examples/sorts, and the time of one exported choice.

python benchmarks/export.py sorts | choice SELECTOR_FOLDER...
"""

import json
import runpy
import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perfcast.layout import ROOT
from perfcast.selection.distilled import Distilled
from perfcast.selection.rule_tree import leaves
from timed import PERFCAST, show

_CALLS = 2**20  # far more than a branch predictor can learn
_CALLER = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include "pick.h"

/* Not inlined, so that each choice is a whole call that the compiler knows nothing about. */
__attribute__((noipa)) static int choose(const double *x) { return pick_choose(ARGUMENTS); }

int main(void) {
    double *values = malloc(sizeof(double) * CALLS * WIDTH), best[2] = {1e9, 1e9};
    if (fread(values, sizeof(double) * WIDTH, CALLS, stdin) != CALLS) return 1;
    for (int round = 0; round < 10; round++) {
        struct timespec start, end;
        long mask = round % 2 ? CALLS - 1 : ~1023L;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (long call = 0; call < CALLS; call++) choose(values + (call & mask) * WIDTH);
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns = ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / CALLS;
        if (ns < best[round % 2]) best[round % 2] = ns;
    }
    printf("%f %f", best[0], best[1]);
}
"""


def _timings(folder: Path, repetitions: int, *flags: str) -> Path:
    source, program, results = ROOT / "examples/sorts/benchmark.cpp", folder / "benchmark", folder / "sorts.json"
    subprocess.run(["g++", "-O2", f"-I{folder}", *flags, source, "-o", program, "-lbenchmark", "-pthread"], check=True)
    options = [f"repetitions={repetitions}", "enable_random_interleaving=true", "min_time=0.02", f"out={results}"]
    subprocess.run([program, *(f"--benchmark_{option}" for option in options)], check=True, capture_output=True)
    return results


def sorts(folder: Path) -> None:
    subprocess.run([PERFCAST, "select", _timings(folder, 5), "-o", folder / "selector"], check=True)
    subprocess.run([PERFCAST, "export", folder / "selector", "-o", folder / "pick.h"], check=True)
    runs = pd.DataFrame(json.loads(_timings(folder, 15, "-DCHECK").read_text())["benchmarks"])
    runs = runs[runs.run_type == "iteration"]
    seconds = runs.real_time.groupby([*runs.name.str.split("/", expand=True).to_numpy().T]).median().unstack().T
    chosen = seconds.pop("chosen")
    seconds["a perfect choice"] = seconds.min(axis=1)
    ratios = seconds.div(chosen, axis=0)
    table = pd.DataFrame({"Geometric mean": np.exp(np.log(ratios).mean()), "Least": ratios.min(), "Most": ratios.max()})
    show(
        f"The chosen sort's speed on {len(chosen)} new sizes. Targets: over 1, and 0.97",
        table.reset_index(names="Over"),
    )


def _choice_times(folder: Path, selector: Path) -> tuple[object, ...]:
    """On values that are drawn at random over the trained ranges."""
    for name in ("pick.h", "pick.py"):
        subprocess.run([PERFCAST, "export", selector, "-o", folder / name], check=True, capture_output=True)
    distilled, rng = Distilled.load(selector / "model/tree.json"), np.random.default_rng(0)
    columns, arguments, tables = {}, [], ""
    for place, feature in enumerate(distilled.parameters):
        if feature.range:
            low, high = feature.range
            drawn = (
                np.exp(rng.uniform(np.log(low), np.log(high), _CALLS)) if low > 0 else rng.uniform(low, high, _CALLS)
            )
            columns[feature.name] = drawn.round() if low.is_integer() and high.is_integer() else drawn
            arguments.append(f"x[{place}]")
        else:
            columns[feature.name] = rng.integers(len(feature.labels or ()), size=_CALLS).astype(float)
            tables += f"static const char *labels{place}[] = {{{json.dumps(feature.labels)[1:-1]}}};\n"
            arguments.append(f"labels{place}[(int)x[{place}]]")
    (folder / "caller.c").write_text(tables + _CALLER.replace("ARGUMENTS", ", ".join(arguments)))
    sizes = [f"-DCALLS={_CALLS}", f"-DWIDTH={len(columns)}"]
    subprocess.run(["gcc", "-O2", *sizes, folder / "caller.c", "-o", folder / "caller"], check=True)
    values = pd.DataFrame(columns)
    in_c = subprocess.run([folder / "caller"], input=values.to_numpy().tobytes(), check=True, capture_output=True)

    for feature in distilled.parameters:
        if feature.labels:
            values[feature.name] = np.array(feature.labels)[values[feature.name].astype(int)]
    choose, instances = runpy.run_path(str(folder / "pick.py"))["choose"], values[:20_000].to_dict("records")
    seconds = min(timeit.repeat(lambda: [choose(**instance) for instance in instances], number=1, repeat=5))
    counts = len(columns), len([*leaves(distilled.tree)])
    return str(selector), *counts, *map(float, in_c.stdout.split()), 1e6 * seconds / len(instances)


def choice(folder: Path, *selectors: str) -> None:
    columns = ["Selector", "Features", "Rules", "C, repeated, ns", "C, random, ns", "Python, random, us"]
    rows = [_choice_times(folder, Path(selector)) for selector in selectors]
    show("One exported choice. Targets: 10 ns and 2 us", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"sorts": sorts, "choice": choice}[sys.argv[1]](Path(scratch), *sys.argv[2:])
