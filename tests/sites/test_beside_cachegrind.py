"""Each function's misses beside Cachegrind's. `pytest -n0 -s` prints the largest differences."""

import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from perfcast.profiling.profile import profile
from perfcast.sites.names import readable
from perfcast.sites.reading import read_profile
from perfcast.toolchain.programs import find_valgrind, search_path
from perfcast.tracing.settings import Program
from perfcast.tracing.tool import tool_folder
from sites.building import build

# I1 and LL are small, so that short programs miss often in them.
GEOMETRY = {"I1": "4096,2,64", "D1": "32768,8,64", "LL": "262144,8,64"}
EVENTS = {"I1": ["I1mr"], "D1": ["D1mr", "D1mw"], "LL": ["ILmr", "DLmr", "DLmw"]}
UNNAMED = "???"


def cachegrind(program, env):
    """Misses by function and level. Cachegrind lists a function once for each file that was inlined into it."""
    output = program.with_suffix(".out")
    options = ["--tool=cachegrind", "--cache-sim=yes", "--show-below-main=yes", f"--cachegrind-out-file={output}"]
    options += [f"--{level}={geometry}" for level, geometry in GEOMETRY.items()]
    # Fortran's library sizes its buffers by the kind of file that it prints to, which moves the rest of the heap.
    with program.with_suffix(".stdout").open("w") as stdout:
        subprocess.run([find_valgrind(), "-q", *options, program], env=os.environ | env, stdout=stdout, check=True)
    rows, file, function = [], "", ""
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fl="):
            file = line[3:]
        elif line.startswith("fn="):
            function = line[3:]
        elif line[:1].isdigit():
            rows.append([readable(function, file.endswith(".f90")), *map(int, line.split()[1:])])
    counts = pd.DataFrame(rows, columns=["function", *events]).groupby("function").sum()
    return pd.DataFrame({level: counts[names].sum(axis=1) for level, names in EVENTS.items()})


@pytest.mark.parametrize(
    ("source", "flags", "own_function"),
    [
        ("mixture.c", ["-O2"], "transpose"),
        ("mixture.cpp", ["-O2"], "work::look_up<std::map<"),
        ("mixture.f90", ["-O2", "-fno-inline"], "kernels::flip"),
    ],
    ids=["C", "C++", "Fortran"],
)
def test_the_top_ten_functions_at_each_level_are_within_half_a_percent(tmp_path, source, flags, own_function):
    program = build(Path(__file__).parent / "programs" / source, tmp_path, *flags)
    # The same environment puts the stack at the same addresses.
    env = {"PATH": search_path(), "VALGRIND_LIB": str(tool_folder(find_valgrind()))}
    theirs = cachegrind(program, env)
    levels = [f"{level}={geometry}" for level, geometry in GEOMETRY.items()]
    profile(Program(command=[str(program)], env=env, stdout=tmp_path / "stdout"), tmp_path / "profile", levels)
    sites = read_profile(tmp_path / "profile").sites
    sites["function"] = sites.function.mask(sites.function.str.startswith("[code "), UNNAMED)
    ours = sites.pivot_table("misses", "function", "level", "sum", fill_value=0)

    assert any(own_function in name for name in ours.D1.nlargest(10).index)
    for level in GEOMETRY:
        top = theirs[level].drop(UNNAMED, errors="ignore").nlargest(10)
        differences = (ours[level][top.index] / top - 1).abs()
        print(f"{source} {level}: at most {differences.max():.4%}, in {top.min():,} to {top.max():,} misses")
        assert top.min() > 1000
        assert differences.max() <= 0.005, differences
