"""The library's trees, from made-up timings whose winners are known."""

import json

import numpy as np
import pandas as pd
import pytest

from perfcast.gemm import decision
from perfcast.gemm.libraries import portfolio
from perfcast.gemm.portfolio import FEATURES
from perfcast.selection.problem import Problem
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.training import train
from stored_tree import inputs, walk

SHAPES = 400
MACHINE = {"cpu": "made up", "cpu_fields": {}}


@pytest.fixture
def choices(monkeypatch, tmp_path):
    """Given the seconds of the algorithms that don't take 1, returns each tree's choice for a cube of each size."""

    def run(seconds_at, libraries=("mkl", "openblas", "blis", "tiled")):
        rng, algorithms = np.random.default_rng(0), portfolio(dict.fromkeys(libraries, 2))
        shapes = pd.DataFrame(np.exp(rng.uniform(2, 7.6, (SHAPES, 3))).round(), columns=FEATURES[:3])
        shapes[list(FEATURES[3:])] = rng.integers(2, size=(SHAPES, 2))
        seconds = [[seconds_at(m).get(name, 1) for name in algorithms] for m in shapes.m]
        runs = seconds * rng.normal(1, 0.003, (2, SHAPES, len(algorithms)))
        problem = Problem(shapes, shapes, list(algorithms), runs, folds=np.where(np.arange(SHAPES) < 40, 0, -1))
        set_up = {"algorithms": {name: each._asdict() for name, each in algorithms.items()}, "libraries": {}}
        train(problem, SelectorSettings(model="forest", trees=20), 0).save(tmp_path / "selector")
        monkeypatch.setattr(decision, "read_problem", lambda _: problem)
        monkeypatch.setattr(decision, "read_facts", lambda _: {"set_up": set_up, "machine": MACHINE})
        decision.compile_decision(["float64"], [tmp_path], [tmp_path / "selector"], 0, tmp_path / "decision.json")
        stored = json.loads((tmp_path / "decision.json").read_text())["float64"]
        cubes = inputs(pd.DataFrame([[size] * 3 + [0, 0] for size in (20, 70, 1000)], columns=FEATURES))
        trees = {"tree": stored["tree"], **stored["beside"]}
        return {name: [walk(tree, cube) for cube in cubes] for name, tree in trees.items()}

    return run


def test_mkl_runs_only_as_the_programs_own_blas(choices):
    chosen = choices(lambda m: {"tiled-t1": 0.7, "tiled-t2": 0.6, "mkl-t2" if m > 300 else "blis-t1": 0.4})
    assert chosen["tree"] == chosen["openblas"] == ["tiled-t1", "tiled-t2", "tiled-t2"]
    assert chosen["mkl"] == ["tiled-t1", "tiled-t2", "fallback"]


@pytest.mark.parametrize(("seconds", "expected"), [(0.59, "tiled-t2"), (0.4, "carma-openblas-t2-d1")])
def test_openblas_is_loaded_only_for_a_clear_gain_and_carma_only_for_large_products(choices, seconds, expected):
    chosen = choices(lambda _: {"tiled-t1": 0.7, "tiled-t2": 0.6, "carma-openblas-t2-d1": seconds})
    assert chosen["tree"] == ["tiled-t1", "tiled-t2", expected]


def test_timings_with_nothing_that_the_library_can_run_still_give_a_decision(choices):
    assert choices(lambda _: {"mkl-t1": 0.5}, ["mkl"])["tree"] == ["mkl-t1"] * 3
