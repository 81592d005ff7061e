"""libperfcast_gemm beside MKL, OpenBLAS and BLIS, each in a process of its own, on shapes it never saw.

python benchmarks/gemm_library.py results/RUN/gemm/MACHINE
"""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import LIBRARIES, library_path
from perfcast.system import machine
from perfcast.toolchain.compiler import compile_c
from timed import show

ROUNDS = 3
SEED = 20270102
Contestant = tuple[list[str], dict[str, str]]


def race(contestants: dict[str, Contestant], shapes: np.ndarray) -> dict[str, np.ndarray]:
    """Each one's best seconds over rounds in which they take turns, as [shape, way of calling]."""
    text, best = "".join(f"{m} {k} {n}\n" for m, k, n in shapes), dict.fromkeys(contestants, np.array(np.inf))
    base = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    for _ in range(ROUNDS):
        for name, (command, env) in contestants.items():
            done = subprocess.run(command, input=text, env=base | env, stdout=subprocess.PIPE, text=True, check=True)
            best[name] = np.minimum(best[name], np.loadtxt(io.StringIO(done.stdout), ndmin=2))
    return best


def backend(program: Path, name: str, threads: int | None) -> Contestant:
    """At its default threads, or at these. BLIS's default is one, so it is given all, and its proper kernels."""
    env = {f"{name.upper()}_NUM_THREADS": str(threads or machine.usable_cpus())} if threads or name == "blis" else {}
    if name == "blis":
        with Bench([name]) as bench:
            env["BLIS_ARCH_TYPE"] = bench.versions[name].split()[-1]
    return [str(program), str(library_path(name)), "scipy_cblas_dgemm" if name == "openblas" else "cblas_dgemm"], env


def with_threshold(serial: np.ndarray, threaded: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Serial below one size and threaded above, at the size that is best in hindsight."""
    return min((np.where(work < size, serial, threaded) for size in work), key=lambda seconds: np.log(seconds).sum())


def row(name: str, theirs: np.ndarray, ours: np.ndarray) -> dict[str, object]:
    return {
        "Against": name,
        "Geometric mean": np.exp(np.log(theirs / ours).mean()),
        "Total time": theirs.sum() / ours.sum(),
        "Shapes within 10% or better": f"{(ours <= 1.1 * theirs).mean():.1%}",
    }


def main(folder: Path, program: Path) -> None:
    library, present = (folder / "libperfcast_gemm.so").resolve(), [name for name in LIBRARIES if library_path(name)]
    shapes = np.exp(np.random.default_rng(SEED).uniform(np.log(8), np.log(2048), (200, 3))).round().astype(int)
    ours: Contestant = [str(program), str(library), "cblas_dgemm"], {}
    numpy = [sys.executable, str(Path(__file__).with_name("matmul_calls.py"))]
    contestants = {"ours": ours, "numpy": (numpy, {}), "preloaded": (numpy, {"LD_PRELOAD": str(library)})}
    for name in present:
        contestants |= {name: backend(program, name, None), f"{name} serial": backend(program, name, 1)}
    times = race(contestants, shapes)
    for column, title in enumerate(("Each shape repeated", "Shapes in a mixed sequence", "Fresh operands")):
        seconds = {name: values[:, column] for name, values in times.items()}
        rows = [row(name, seconds[name], seconds["ours"]) for name in present]
        tuned = {
            name: with_threshold(seconds[f"{name} serial"], seconds[name], shapes.prod(axis=1)) for name in present
        }
        best = min(tuned, key=lambda name: np.log(tuned[name]).sum())
        rows.append(row(f"{best} with the best threading threshold", tuned[best], seconds["ours"]))
        rows.append(row("numpy.matmul, without LD_PRELOAD", seconds["numpy"], seconds["preloaded"]))
        show(
            f"{title}: our speed over theirs. Targets: 1.25x the best library, 95% of shapes; long-term, 2x MKL",
            pd.DataFrame(rows),
        )

    decision = json.loads((folder / "decision.json").read_text())["float64"]
    costs = {"Tree's loss to its model, %": 100 * decision["loss_to_model"]}
    costs |= {"To the model with every algorithm, %": 100 * decision["loss_to_model_with_every_algorithm"]}
    show("What the tree loses. Target: 0.3% to its model", pd.DataFrame([costs]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        compile_c([Path(__file__).with_name("gemm_calls.c"), "-ldl"], Path(scratch, "calls"))
        main(Path(sys.argv[1]), Path(scratch, "calls"))
