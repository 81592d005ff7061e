"""Pinning, SMT and NUMA placement."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import LIBRARIES, Algorithm, library_path
from perfcast.measuring.placement import chosen_cpus
from perfcast.measuring.settings import Placement
from perfcast.system.machine import Cpu

# Two nodes of two cores. CPUs 4 to 7 are the second threads of 0 to 3.
TWO_SOCKETS = [Cpu(number % 4 // 2, number % 4, number) for number in range(8)]


@pytest.mark.parametrize(
    ("settings", "numbers"),
    [
        ({"pinning": "close"}, [0, 1, 2, 3, 4, 5, 6, 7]),
        ({"pinning": "spread"}, [0, 2, 1, 3, 4, 6, 5, 7]),
        ({"pinning": "spread", "smt": False}, [0, 2, 1, 3]),
        ({"numa": "one_node"}, [0, 1, 4, 5]),
        ({"numa": "one_node", "smt": False}, [0, 1]),
    ],
)
def test_the_order_of_cpus(settings, numbers):
    assert [cpu.number for cpu in chosen_cpus(TWO_SOCKETS, Placement(**settings))] == numbers


@pytest.mark.skipif(not Path("/proc/self/numa_maps").exists(), reason="this kernel has no NUMA")
@pytest.mark.parametrize(
    ("numa", "policy"), [("first_touch", "default"), ("interleave", "interleave"), ("one_node", "bind")]
)
def test_commands_inherit_the_memory_policy(numa, policy):
    script = f"from perfcast.measuring.placement import *; take(Placement(numa={numa!r}))"
    script += "; os.system('head -1 /proc/self/numa_maps')"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if "Operation not permitted" in done.stderr:
        pytest.skip("this container forbids set_mempolicy")
    assert done.stdout.split()[1].startswith(policy)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("depth", [0, 1], ids=["its own threads", "carma"])
@pytest.mark.parametrize("library", [name for name in LIBRARIES if library_path(name)])
def test_a_trials_threads_get_a_cpu_each(library, depth):
    first, second, *_ = allowed = sorted(os.sched_getaffinity(0))
    with Bench([library], [second, first]) as bench:

        def affinities():
            return [os.sched_getaffinity(int(task.name)) for task in Path(f"/proc/{bench._process.pid}/task").iterdir()]

        bench.set_shape(600, 600, 600, "float64")
        bench.trial(Algorithm(library, 2, 1 - depth), 0.001)  # which leaves idle threads behind
        trial, seen = threading.Thread(target=bench.trial, args=[Algorithm(library, 2, depth), 0.3]), []
        trial.start()
        while trial.is_alive():
            seen.append([cpus for cpus in affinities() if len(cpus) == 1])
            trial.join(0.02)
        assert [{second}, {first}] in seen
        assert max(map(len, seen)) == 2
        bench.set_shape(1, 1, 1, "float64")
        assert all(cpus == set(allowed) for cpus in affinities())
