"""Shapes, the timing protocol, and the paper's statistics."""

import platform

import numpy as np
import pandas as pd
import pytest

from perfcast.gemm import paper, timing
from perfcast.gemm.libraries import portfolio
from perfcast.gemm.portfolio import Portfolio
from perfcast.gemm.protocol import Candidates
from perfcast.gemm.shapes import Shapes
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.measuring.settings import Placement
from perfcast.tables import read_facts


def test_the_papers_shapes():
    shapes = Shapes(smallest=64, largest=4096, grid=10, test=1000).cube(seed=0)
    assert {m for m, _, _ in shapes["train"]} == set(range(64, 4097, 448))
    assert len({*shapes["train"], *shapes["test"]}) == 2000
    assert all(64 <= size <= 4096 for shape in shapes["test"] for size in shape)


def test_planes_tie_two_dimensions():
    assert all(m == n for shapes in Shapes().plane("k", 0).values() for m, _, n in shapes)
    assert all(k == n for shapes in Shapes().plane("m", 0).values() for _, k, n in shapes)


def test_every_candidate_is_checked_and_timed_on_transposed_shapes(tmp_path):
    instances = [
        {"m": m, "k": m + 2, "n": m + 5, "transpose_a": m % 2, "transpose_b": 1, "precision": "float32"}
        for m in (1, 300)
    ]
    timing.time_portfolio(
        instances, 2, 0, Candidates(threads=2, min_seconds=1e-4), Placement(), tmp_path / "shards/t.parquet"
    )
    trials, facts = pd.read_parquet(tmp_path / "shards/t.parquet"), read_facts(tmp_path / "shards/t.parquet")
    assert {*facts["set_up"]["libraries"], *facts["absent_libraries"]} == {"mkl", "openblas", "blis"}
    assert len(trials) == 2 * 2 * (4 * len(facts["set_up"]["libraries"]) + 2)
    assert trials.seconds[trials.m == 300].min() > 10 * trials.seconds[trials.m == 1].min() > 0
    assert "generic" not in facts["set_up"]["libraries"].get("blis", "") or platform.machine() != "x86_64"


def test_a_forced_kernel_is_recorded(tmp_path, monkeypatch):
    kernels = {"x86_64": "Nehalem", "aarch64": "ARMV8"}[platform.machine()]
    monkeypatch.setenv("OPENBLAS_CORETYPE", kernels)
    candidates = Candidates(libraries=["openblas"], threads=1, min_seconds=1e-4)
    instances = [{"m": 9, "k": 9, "n": 9, "precision": "float64"}]
    timing.time_portfolio(instances, 1, 0, candidates, Placement(), tmp_path / "shards/t.parquet")
    set_up = read_facts(tmp_path / "shards/t.parquet")["set_up"]
    assert set_up["forced_kernels"] == {"openblas": f"OPENBLAS_CORETYPE={kernels}"}
    assert kernels.lower() in set_up["libraries"]["openblas"].lower()


def test_the_portfolio_grows_with_the_threads():
    assert list(portfolio({"openblas": 16})) == [
        *("openblas-t1", "openblas-t4", "openblas-t16"),
        *("carma-openblas-t4-d2", "carma-openblas-t16-d4", "carma-openblas-t16-d5"),
    ]


def test_portfolio_shapes_are_log_uniform_and_held_out():
    train, test = map(pd.DataFrame, Portfolio().instances("float64", 0).values())
    assert (train.m.min(), train.m.max() <= 2048) == (8, True)
    assert np.histogram(np.log2(train.k), 4)[0] / len(train) == pytest.approx([0.25] * 4, abs=0.04)
    assert train.merge(test).empty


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
