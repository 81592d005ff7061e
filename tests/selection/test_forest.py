"""The forest and the kernel ridge regression, against plain versions and scikit-learn's."""

import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge as PlainRidge

from perfcast.selection import kernel_ridge
from perfcast.selection.extra_trees import LEAF
from perfcast.selection.forest import Forest, grow
from perfcast.selection.kernel_ridge import KernelRidge


def smooth(rng, count, width=4, noise=0.1):
    encoded = rng.random((count, width), np.float32)
    truth = np.column_stack([np.sin(5 * encoded[:, 0]), encoded[:, 0] * encoded[:, 1], -encoded[:, 1]])
    return encoded, truth + rng.normal(0, noise, truth.shape)


def leaf_of(forest, root, instance):
    node = root
    while (column := forest.nodes.columns[node]) != LEAF:
        node = node + 1 if instance[column] <= forest.nodes.thresholds[node] else forest.nodes.links[node]
    return node


@pytest.mark.parametrize("seed", range(8))
def test_each_leaf_holds_the_mean_of_its_instances_and_survives_saving(tmp_path, seed):
    rng = np.random.default_rng(seed)
    count, leaf = rng.integers(1, 90), rng.integers(1, 5)
    encoded, targets = smooth(rng, count)
    encoded = encoded.round(seed % 3)  # so that some instances are alike
    forest = grow(encoded, targets, 3, seed, leaf).forest
    for root, scores in zip(forest.roots, forest.by_tree(encoded), strict=True):
        leaves = np.array([leaf_of(forest, root, instance) for instance in encoded])
        assert np.unique(leaves, return_counts=True)[1].min() >= min(leaf, count)
        np.testing.assert_allclose(scores, [targets[leaves == node].mean(axis=0) for node in leaves], atol=1e-6)
    forest.save(tmp_path / "forest")
    fresh = rng.random((50, 4), np.float32)
    np.testing.assert_array_equal(Forest.load(tmp_path / "forest", 4).scores(fresh), forest.scores(fresh))


def test_it_is_as_accurate_as_scikit_learns_and_its_held_out_error_is_that_of_new_instances():
    rng = np.random.default_rng(0)
    (encoded, targets), (fresh, truth) = smooth(rng, 1500, 12), smooth(rng, 3000, 12)
    theirs = ExtraTreesRegressor(60, max_features=5, random_state=0).fit(encoded, targets).predict(fresh)
    ours = grow(encoded, targets, 60, 0).forest.scores(fresh)
    assert ((ours - truth) ** 2).mean() == pytest.approx(((theirs - truth) ** 2).mean(), rel=0.05)
    forest, held_out, importances = grow(encoded, targets, 150, 0, folds=3)
    assert ((held_out - targets) ** 2).mean() == pytest.approx(((forest.scores(fresh) - truth) ** 2).mean(), rel=0.1)
    assert importances[:2].min() > 5 * importances[2:].max()


@pytest.mark.parametrize(("count", "outputs"), [(3700, 14), (40_000, 10)])
def test_a_stored_forest_is_a_few_megabytes(tmp_path, count, outputs):
    rng = np.random.default_rng(0)
    grow(rng.random((count, 8), np.float32), rng.random((count, outputs)), 300, 0, folds=3).forest.save(tmp_path / "f")
    assert (tmp_path / "f").stat().st_size < 4.5e6


@pytest.mark.parametrize("seed", range(12))
def test_a_damaged_forest_is_refused_and_never_walked(tmp_path, seed):
    rng = np.random.default_rng(seed)
    grow(*smooth(rng, 40), 4, 0).forest.save(tmp_path / "forest")
    arrays = load_file(tmp_path / "forest")
    name = ("columns", "rows", "steps")[seed % 3]
    if name == "steps" or seed % 2:
        arrays[name] = arrays[name][:-1]
    else:
        arrays[name][rng.integers(len(arrays[name]))] = 200
    save_file(arrays, tmp_path / "forest")
    with pytest.raises(ValueError, match=r"broken|cannot assign"):
        Forest.load(tmp_path / "forest", 4)


def test_a_forest_of_version_1_predicts_as_scikit_learn_did(tmp_path):
    rng = np.random.default_rng(0)
    encoded, targets = smooth(rng, 200)
    theirs = ExtraTreesRegressor(5, random_state=0).fit(encoded, targets)
    trees = [tree.tree_ for tree in theirs.estimators_]
    names = {"left_child": "children_left", "right_child": "children_right", "feature": "feature"}
    arrays = {
        name: np.concatenate([getattr(tree, theirs) for tree in trees])
        for name, theirs in (names | {"threshold": "threshold"}).items()
    }
    arrays["regrets"] = np.concatenate([tree.value[..., 0] for tree in trees]).astype(np.float32)
    save_file(arrays | {"nodes": np.array([tree.node_count for tree in trees])}, tmp_path / "forest")
    at_thresholds = rng.choice(arrays["threshold"][arrays["left_child"] > 0], (5000, 4)).astype(np.float32)
    ours = Forest.load(tmp_path / "forest", 4).scores(at_thresholds)
    np.testing.assert_allclose(ours, theirs.predict(at_thresholds), atol=1e-6)


def test_kernel_ridge_and_its_left_out_scores_equal_scikit_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "_RIDGES", (0.1,))
    rng = np.random.default_rng(0)
    (encoded, targets), fresh = smooth(rng, 80), rng.random((100, 4), np.float32)
    model, left_out = KernelRidge.fit(encoded, targets, np.array([4.0, 2, 1, 0]))
    model.save(tmp_path / "ridge")

    def plain(rows, asked):
        kernel, points = Matern(np.sqrt(3), nu=1.5), encoded[rows] * model.scales
        fitted = PlainRidge(0.1, kernel="precomputed").fit(kernel(points), targets[rows] - targets.mean(axis=0))
        return fitted.predict(kernel(asked * model.scales, points)) + targets.mean(axis=0)

    ours = KernelRidge.load(tmp_path / "ridge").scores(fresh)
    np.testing.assert_allclose(ours, plain(np.arange(80), fresh), atol=1e-3)
    for row in (0, 41, 79):
        np.testing.assert_allclose(left_out[row], plain(np.arange(80) != row, encoded[[row]])[0], atol=1e-3)


def test_kernel_ridge_learns_from_more_instances_than_it_has_landmarks():
    rng = np.random.default_rng(0)
    (encoded, targets), (fresh, truth) = smooth(rng, 6000, noise=0.5), smooth(rng, 500, noise=0)
    few, many = (KernelRidge.fit(encoded[:count], targets[:count], np.ones(4))[0] for count in (700, 6000))
    assert len(many.landmarks) == 700
    assert ((many.scores(fresh) - truth) ** 2).mean() < 0.5 * ((few.scores(fresh) - truth) ** 2).mean()


def test_the_process_that_compiles_grows_the_same_forest_as_those_that_follow(tmp_path):
    script = """if True:
        import numpy as np
        from perfcast.selection.forest import grow
        encoded, targets = np.random.default_rng(0).random((2, 500, 5), np.float32)
        print(grow(encoded, targets, 9, 0).importances.tolist())"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(2))
    assert first == second
