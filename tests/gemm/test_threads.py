"""An algorithm is recorded with the threads that really ran, on a node of any size."""

from pathlib import Path

import pytest

from perfcast.gemm import libraries, timing
from perfcast.gemm.bench import Bench
from perfcast.gemm.libraries import Algorithm, library_path, portfolio, roles
from perfcast.gemm.protocol import Candidates, Protocol
from perfcast.measuring.settings import Placement
from perfcast.tables import read_facts

OPENBLAS_MAX_THREADS = 64  # of the pinned build
TINY = [{"m": 9, "k": 9, "n": 9, "precision": "float64"}]


def threads_that_multiply(bench, algorithm):
    """Counted by the kernel: those whose CPU time grows during a product that is large enough for all."""

    def nanoseconds():
        tasks = Path(f"/proc/{bench._process.pid}/task").iterdir()
        return {task.name: (task / "schedstat").read_text().split()[0] for task in tasks}

    bench.set_shape(1, 1, 1, "float64")
    bench.trial(Algorithm(algorithm.library, 1, 0), 1e-6)  # which waits until idle threads sleep
    before = nanoseconds()
    bench.set_shape(1600, 300, 1600, "float64")
    bench.check("it", algorithm)
    return sum(before.get(task) != used for task, used in nanoseconds().items())


@pytest.mark.parametrize(
    ("library", "asked"), [("mkl", 4), ("mkl", 80), ("openblas", 4), ("openblas", 80), ("blis", 4), ("blis", 13)]
)
def test_the_granted_threads_are_those_that_run(library, asked):
    if library_path(library) is None:
        pytest.skip(f"this machine has no {library}")
    with Bench([library]) as bench:
        assert bench.granted_threads(library, asked) == threads_that_multiply(bench, Algorithm(library, asked, 0))


def test_carma_calls_openblas_from_no_more_threads_than_it_was_built_for():
    with Bench(["openblas"]) as bench:
        assert threads_that_multiply(bench, Algorithm("openblas", 80, 7)) == OPENBLAS_MAX_THREADS


@pytest.mark.parametrize(("library", "asked", "ran", "depth"), [("openblas", 80, 64, 6), ("blis", 13, 12, 4)])
def test_the_portfolio_names_the_threads_that_ran(tmp_path, library, asked, ran, depth):
    candidates = Candidates(libraries=[library], threads=asked, min_seconds=1e-5)
    timing.time_portfolio(TINY, 1, 0, candidates, Placement(), shard := tmp_path / "shards/t.parquet")
    algorithms = read_facts(shard)["set_up"]["algorithms"]
    assert {
        name: fields["threads"] for name, fields in algorithms.items() if library in name and fields["threads"] >= ran
    } == {
        f"{library}-t{ran}": ran,
        f"carma-{library}-t{ran}-d{depth}": ran,
        f"carma-{library}-t{ran}-d{depth + 1}": ran,
    }


def test_the_papers_pair_gets_the_same_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(libraries, "library_path", lambda name: None if name == "mkl" else library_path(name))
    protocol = Protocol(threads=80, trials=1, min_seconds=1e-5)
    timing.time_pair(TINY, protocol, Placement(), shard := tmp_path / "shards/t.parquet")
    assert read_facts(shard)["set_up"]["algorithms"] == {
        "openblas": {"library": "openblas", "threads": OPENBLAS_MAX_THREADS, "depth": 0},
        "carma": {"library": "openblas", "threads": OPENBLAS_MAX_THREADS, "depth": 6},
    }


def test_a_library_at_its_limit_stands_for_all_threads_on_another_machine():
    large, small = roles(portfolio({"mkl": 128, "openblas": 64})), roles(portfolio({"mkl": 8, "openblas": 8}))
    assert large["openblas-t64"] == small["openblas-t8"]
    assert large["carma-openblas-t64-d7"] == small["carma-openblas-t8-d4"]
    assert large["mkl-t128"] == small["mkl-t8"] != large["mkl-t64"]
