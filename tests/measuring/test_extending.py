"""A new algorithm is timed beside one old one, and the other timings are kept unless that one has drifted."""

import math

import pandas as pd
import pytest

from perfcast.gemm import timing
from perfcast.gemm.libraries import LIBRARIES, library_path
from perfcast.gemm.protocol import Candidates
from perfcast.measuring.extending import drift
from perfcast.measuring.settings import Placement, Sampler
from perfcast.measuring.shards import write_shard
from perfcast.measuring.trials import Subject
from perfcast.tables import read_facts
from working_folder import SORTS, WorkingFolder, announcing

INSTANCES = [{"x": x} for x in range(1, 31)]


class Steady(Subject):
    def __init__(self, factors, slowdown=1):
        self.algorithms, self.set_up, self.calls = list(factors), {}, []
        self._factors, self._slowdown = factors, slowdown

    def identity(self, algorithm):
        return str(self._factors[algorithm])

    def prepare(self, instance):
        self._x = instance["x"]

    def trial(self, algorithm):
        self.calls.append(algorithm)
        return self._x * self._factors[algorithm] * self._slowdown


def measured(folder, subject, trials=2, **placement):
    path = folder / f"shards/same-{len(list(folder.glob('shards/*')))}.parquet"
    write_shard(subject, INSTANCES, trials, 0, Placement(**placement), {}, path)
    rows = pd.read_parquet(path)
    return (rows.seconds / rows.x).groupby(rows.algorithm).mean().round(6).to_dict(), read_facts(path)


@pytest.mark.parametrize("trials", [2, Sampler(budget_seconds=99)], ids=["exhaustive", "adaptive"])
def test_a_new_algorithm_is_timed_beside_the_fastest_old_one(tmp_path, trials):
    measured(tmp_path, Steady({"a": 3, "b": 2, "c": 4}), trials)
    times, facts = measured(tmp_path, subject := Steady({"a": 3, "b": 2, "c": 4, "d": 1}, slowdown=1.02), trials)
    assert set(subject.calls) == {"b", "d"}
    assert times == {"a": 3, "b": 2, "c": 4, "d": 1.02}
    assert facts["extensions"] == [{"added": ["d"], "beside": "b", "drift": pytest.approx(0.02), "kept": True}]


def test_after_a_drift_all_are_timed_again(tmp_path):
    measured(tmp_path, Steady({"a": 3, "b": 2}))
    times, _ = measured(tmp_path, Steady({"a": 3, "b": 2, "d": 1}, slowdown=1.1))
    assert times == {"a": 3.3, "b": 2.2, "d": 1.1}


def test_a_changed_algorithm_is_new_and_a_dropped_one_costs_nothing(tmp_path):
    measured(tmp_path, Steady({"a": 3, "b": 2, "c": 4}))
    assert measured(tmp_path, subject := Steady({"a": 3, "c": 4}))[0] == {"a": 3, "c": 4}
    assert not subject.calls
    assert measured(tmp_path, subject := Steady({"a": 3, "b": 2, "c": 5}))[0] == {"a": 3, "b": 2, "c": 5}
    assert set(subject.calls) == {"b", "c"}


def test_timings_under_other_conditions_are_not_kept(tmp_path):
    measured(tmp_path, Steady({"a": 3, "b": 2}))
    measured(tmp_path, subject := Steady({"a": 3, "b": 2, "d": 1}), pinning="close")
    assert set(subject.calls) == {"a", "b", "d"}


@pytest.mark.parametrize(
    ("now", "has_drifted"),
    [
        ([1.04] * 9, False),
        ([0.94] * 9, True),
        ([1] * 8 + [9], False),
        ([1] * 6 + [2] * 3, True),
        ([math.inf] * 9, True),
    ],
)
def test_what_counts_as_drift(now, has_drifted):
    before = pd.DataFrame({"x": range(9), "algorithm": "a", "trial": 0, "seconds": 1.0})
    assert drift(before, before.assign(seconds=now))[1] == has_drifted


def test_a_new_blas_library(tmp_path):
    first, second, *_ = (name for name in LIBRARIES if library_path(name))
    instances = [{"m": m, "k": 99, "n": 99, "precision": "float64"} for m in range(50, 60)]
    for number, libraries in enumerate([[first], [first, second]]):
        candidates = Candidates(libraries=libraries, threads=1, min_seconds=1e-4)
        timing.time_portfolio(
            instances, 2, 0, candidates, Placement(), path := tmp_path / f"shards/same-{number}.parquet"
        )
    (note,) = read_facts(path)["extensions"]
    assert note["added"] == [f"{second}-t1", f"carma-{second}-t1-d2"]
    assert pd.read_parquet(path).groupby("algorithm").size().tolist() == [20] * 5  # with the tiled kernel


def test_through_the_workflow(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "study", {"studies": [SORTS]})
    workdir.snakemake("timings")
    assert len(workdir.calls()) == 2 * 2 * 44  # an untimed run and a trial
    workdir.change({"studies": [SORTS | {"algorithms": SORTS["algorithms"] | {"new": announcing("new", 30)}}]})
    workdir.snakemake("timings")
    calls = [name for name, _ in workdir.calls()]
    assert (len(calls), calls.count("new")) == (2 * 2 * 44, 2 * 44)
    timings = pd.read_parquet(workdir.results / "studies/sort/local/timings.parquet")
    assert timings.algorithm.value_counts().to_dict() == {"rising": 44, "flat": 44, "new": 44}
