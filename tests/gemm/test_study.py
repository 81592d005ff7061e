"""Shapes, the timing protocol, and the paper's statistics."""

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.gemm import paper, timing
from perfcast.gemm.protocol import Protocol
from perfcast.gemm.shapes import Shapes
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.tables import read_facts, write_table


def test_the_papers_shapes():
    shapes = Shapes(smallest=64, largest=4096, grid=10, test=1000).cube(seed=0)
    assert {m for m, _, _ in shapes["train"]} == set(range(64, 4097, 448))
    assert len({*shapes["train"], *shapes["test"]}) == 2000
    assert all(64 <= size <= 4096 for shape in shapes["test"] for size in shape)


def test_planes_tie_two_dimensions():
    assert all(m == n for shapes in Shapes().plane("k", 0).values() for m, _, n in shapes)
    assert all(k == n for shapes in Shapes().plane("m", 0).values() for _, k, n in shapes)


def test_trials_alternate_and_the_first_place_rotates():
    assert list(timing.interleaved("ab", 2, turn=0)) == [(0, "a"), (0, "b"), (1, "b"), (1, "a")]
    assert next(timing.interleaved("ab", 2, turn=1)) == (0, "b")


def test_shards_from_unlike_machines_are_not_pooled_or_extended(tmp_path):
    protocol = Protocol(trials=3, min_seconds=1e-4)
    here, there = tmp_path / "here.parquet", tmp_path / "there.parquet"
    timing.measure_shard([(1, 1, 1), (200, 201, 203)], "float32", protocol, here)
    trials = pd.read_parquet(here)
    assert trials.groupby(["m", "algorithm"]).trial.apply(sorted).tolist() == [[0, 1, 2]] * 4
    assert trials.seconds[trials.m == 200].min() > 10 * trials.seconds[trials.m == 1].min() > 0

    facts = read_facts(here)
    facts["machine"]["cpu"] = "another CPU"
    write_table(there, trials, facts)
    with pytest.raises(PerfcastError, match="can't be pooled"):
        timing.merge_shards([(here, {}), (there, {})], tmp_path / "merged" / "timings.parquet")
    with pytest.raises(PerfcastError, match="holds timings from another CPU"):
        timing.measure_shard([(1, 1, 1)], "float32", protocol, tmp_path / "new.parquet")


def test_speed_is_the_best_trials_and_variation_is_over_trials():
    trials = pd.DataFrame({"algorithm": ["mkl", "mkl", "carma", "carma"], "seconds": [1, 0.5, 4, 4]})
    trials = trials.assign(m=1000, k=1000, n=1000, precision="float64", split="test")
    assert paper.peak_gflops(trials)[["blas", "carma"]].to_numpy().tolist() == [pytest.approx([4, 0.5])]
    assert paper.variation(trials) == pytest.approx(np.std([2, 4], ddof=1) / 3 / 2)


def test_statistics_by_hand():
    test = pd.DataFrame({"blas": [10, 10, 30], "carma": [20, 8, 10]})
    assert paper.statistics(test, np.array([True, True, False])) == pytest.approx(
        {
            "accuracy": 2 / 3,
            "vs_carma": (0 + 0 + 2) / 3,
            "vs_blas": (1 - 0.2 + 0) / 3,
            "gain_over_worst": (1 + 0 + 2) / 3,
            "loss_under_best": 0.2 / 3,
            "misclassification_error": 0.2,
            "correct_gain": 1.5,
        }
    )


def test_gamma_follows_the_range():
    assert SvmSettings().gamma_for(4096 - 64) == 1e-6
    assert SvmSettings().gamma_for((4096 - 64) // 4) == pytest.approx(16e-6)


def test_weights_favour_the_shape_with_much_at_stake():
    """One shape where CARMA is twice as fast, among neighbours where it is a little slower."""
    train = pd.DataFrame({"m": np.arange(100, 200, 10), "blas": 100.0, "carma": 99.0})
    train.loc[5, "carma"] = 200
    at = np.array([[150]])
    assert paper.fit(train, ["m"], SvmSettings(), 4032).predict(at).tolist() == [True]
    assert paper.fit(train, ["m"], SvmSettings(), 4032, weighted=False).predict(at).tolist() == [False]
