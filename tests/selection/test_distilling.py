"""Trees from losses whose best tree is known, and the rules of thumb that describe them."""

import numpy as np
import pandas as pd
import pytest

from perfcast.report.selection.verdicts import _rule
from perfcast.selection import rule_tree
from perfcast.selection.distilled import Distilled
from perfcast.selection.distilling import distil
from perfcast.selection.encoding import Encoding, Term, terms
from perfcast.selection.problem import Problem, regrets
from perfcast.selection.regions import regions
from perfcast.selection.round_numbers import roundest
from perfcast.selection.rule_tree import Branch, Comparison
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.selector_tree import instances_like
from perfcast.selection.settings import SelectorSettings


def rules(features, seconds, tolerance=0.003):
    problem = Problem(features, features, list(seconds), np.array([pd.DataFrame(seconds)], float))
    labels = {name: sorted(features[name].dropna().unique()) for name in features.select_dtypes(exclude="number")}
    tree, _ = distil(features, regrets(problem.seconds(), "relative"), terms(features), labels, tolerance, 64)
    return {(region["algorithm"], *region["where"]) for region in regions(problem, tree)}


def test_numbers_and_labels():
    pairs = [(size, kind) for size in (1, 3, 7, 14, 180, 260) for kind in "xy"]
    grid = pd.DataFrame(pairs * 5, columns=["size", "kind"])
    is_small, is_x = grid["size"] < 100, grid.kind == "x"
    seconds = {"small": 9 - 8 * is_small, "x": 9 - 8 * (~is_small & is_x), "y": 9 - 8 * (~is_small & ~is_x)}
    assert rules(grid, seconds) == {
        ("small", "size ≤ 100"),
        ("x", "size > 100", "kind is x"),
        ("y", "size > 100", "kind is not x"),
    }


def test_a_rule_can_be_on_the_amount_of_work_or_on_the_shape():
    sizes = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (3000, 2)), columns=["m", "n"])
    found = rules(sizes, {"serial": sizes.m * sizes.n, "parallel": 500 + sizes.m * sizes.n / 2})
    assert found == {("serial", "m x n ≤ 1,000"), ("parallel", "m x n > 1,000")}
    assert rules(sizes, {"wide": sizes.m, "tall": 2 * sizes.n}) == {("wide", "m/n ≤ 2"), ("tall", "m/n > 2")}


def test_an_algorithm_that_loses_too_little_needs_no_rule():
    sizes = pd.DataFrame({"n": range(100)})
    seconds = {"a": np.where(sizes.n < 90, 1, 1.02), "b": np.where(sizes.n < 90, 2, 1)}
    assert rules(sizes, seconds) == {("a",)}
    assert len(rules(sizes, seconds, tolerance=0.001)) == 2


@pytest.mark.parametrize(
    ("if_unknown", "expected"),
    [
        (0, {("a", "n ≤ 30 or unknown"), ("b", "n > 30")}),
        (1, {("a", "n ≤ 30"), ("b", "n > 30 or unknown")}),
        (2, {("a", "n ≤ 30"), ("b", "n > 30"), ("c", "n is unknown")}),
    ],
)
def test_unknown_values_go_where_they_lose_least(if_unknown, expected):
    sizes = pd.DataFrame({"n": [*range(1, 61), *[np.nan] * 30]})
    winners = np.repeat([0, 1, if_unknown], 30)
    assert rules(sizes, {name: 9 - 8 * (winners == place) for place, name in enumerate("abc")}) == expected


def test_rules_that_gain_nothing_alone_are_found():
    points = pd.DataFrame(np.random.default_rng(0).integers(0, 20, (4000, 2)), columns=["x", "y"])
    is_odd = (points.x <= 10) != (points.y <= 10)
    assert len(found := rules(points, {"a": 1 + is_odd, "b": 2 - is_odd})) == 4
    assert {frozenset(rule) for rule in found} >= {frozenset({"a", "x ≤ 10", "y ≤ 10"})}


@pytest.mark.parametrize("seed", range(10))
def test_the_loss_is_as_stated_and_within_the_tolerance(seed):
    rng = np.random.default_rng(seed)
    sample = pd.DataFrame(rng.normal(size=(1500, 2)) * 10.0 ** rng.integers(-9, 9), columns=["x", "y"])
    losses = np.tanh((sample / sample.std()).to_numpy() @ rng.normal(size=(2, 4)) + rng.normal(size=4)) / 2
    sample = sample.mask(losses[:, :2] > 0.45).assign(kind=rng.choice(["p", "q", None], 1500))
    losses[:, 0] += 0.2 * (sample.kind == "p")
    tree, loss = distil(sample, losses, terms(sample), {"kind": ["p", "q"]}, 0.02, 200)
    assert loss == pytest.approx((losses[range(1500), rule_tree.choices(tree, sample)] - losses.min(axis=1)).mean())
    assert loss <= 0.02


def test_too_few_leaves_are_said_to_lose_more():
    sample = pd.DataFrame({"n": np.arange(400.0)})
    tree, loss = distil(sample, np.eye(2)[np.arange(400) // 10 % 2], terms(sample), {}, 0.003, 8)
    assert len([*rule_tree.leaves(tree)]) <= 8
    assert loss > 0.3


def test_round_numbers():
    lows, highs = np.array([(14, 180), (0.29, 0.31), (-3, 2), (7, 8), (1e15, 3e15), (96, 104), (0.1, 0.1000001)]).T
    assert roundest(lows, highs).tolist() == [100, 0.3, 0, 7, 2e15, 100, 0.1]
    ends = np.sort(np.random.default_rng(0).normal(size=(2, 999)) * 10.0 ** np.arange(-300, 300, 0.6)[:999], axis=0)
    assert ((ends[0] <= roundest(*ends)) & (roundest(*ends) < ends[1])).all()


def test_a_sample_keeps_the_ranges_and_what_goes_together():
    sizes = np.exp(np.random.default_rng(0).uniform(2, 9, 200)).round()
    features = pd.DataFrame({"n": sizes, "bytes": 8 * sizes, "gappy": np.where(sizes > 999, np.nan, sizes / 7)})
    sample = instances_like(features, np.random.default_rng(0))
    assert sample.n.between(sizes.min(), sizes.max()).all()
    assert sample.n.nunique() > 1000
    assert ((sample.bytes / 8 - sample.n).abs() <= 0.6).all()
    assert sample.gappy.isna().mean() == pytest.approx(features.gappy.isna().mean(), abs=0.02)
    assert np.log(sample.n).std() == pytest.approx(np.log(sizes).std(), rel=0.05)


def test_a_selectors_tree_loses_under_half_a_percent_on_new_instances_and_its_rules_are_the_reports(tmp_path):
    def timed(count, seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(np.exp(rng.uniform(1, 8, (count, 3))).round(), columns=["m", "n", "idle"])
        table["kind"] = rng.choice(["dense", "sparse"], count)
        blocked = 3000 + np.where(table.kind == "dense", 0.3, 0.8) * table.m * table.n
        return table, pd.DataFrame({"plain": table.m * table.n, "blocked": blocked, "thin": 40 * table.m + table.n**2})

    features, seconds = timed(500, 0)
    features.join(seconds).to_csv(tmp_path / "t.csv", index=False)
    metrics = select(tmp_path / "t.csv", tmp_path / "out", SelectorSettings(trees=60, folds=2), seconds=list(seconds))
    selector, distilled = Selector.load(tmp_path / "out"), Distilled.load(tmp_path / "out/model/tree.json")
    fresh, truth = timed(20_000, 1)
    lost = regrets(truth[selector.algorithms].to_numpy(), "relative")
    by_tree, by_selector = rule_tree.choices(distilled.tree, fresh), selector.scores(fresh).argmin(axis=1)
    assert (lost[range(20_000), by_tree] - lost[range(20_000), by_selector]).mean() < 0.005
    assert rule_tree.used_features(distilled.tree) == {"m", "n", "kind"}
    assert metrics["tree"]["loss_under_oracle"]["value"] == pytest.approx(lost[range(20_000), by_tree].mean(), abs=0.01)
    assert [rule["algorithm"] for rule in metrics["regions"]] == [
        selector.algorithms[leaf] for _, leaf in rule_tree.leaves(distilled.tree)
    ]
    assert sum(rule["instances"] for rule in metrics["regions"]) == 500


def test_each_of_many_labels_can_have_its_rule():
    kinds = pd.DataFrame({"kind": [f"k{number}" for number in range(64)]})
    assert len(rules(kinds, {"a": 1 + kinds.index % 2, "b": 2 - kinds.index % 2})) == 33


def test_a_leaf_that_only_unknown_values_reach_says_so():
    sizes = pd.DataFrame({"m": [1, 9, np.nan]})
    problem, m = Problem(sizes, sizes, [*"abc"], np.ones((1, 3, 3))), Term(("m",))
    by_two_limits = Branch(Comparison(m, "<=", 5), 0, Branch(Comparison(m, ">", 3), 1, 2))
    assert regions(problem, by_two_limits)[-1]["where"] == ["m is unknown"]


def test_a_rule_with_an_alternative_reads_in_one_way():
    region = {"where": ["m ≤ 5 or unknown", "n > 2"], "algorithm": "a", "instances": 3, "fastest_on": 3}
    assert "where (m ≤ 5 or unknown) and n > 2 " in _rule(region, "fastest")


def test_case_counts_only_for_the_labels_that_it_tells_apart():
    encoding = Encoding.fit(pd.DataFrame({"flag": ["-v", "-V", "Quiet"] * 2}))
    lower, upper, quiet, shouted = encoding(pd.DataFrame({"flag": ["-v", "-V", "Quiet", "QUIET"]})).tolist()
    assert lower != upper
    assert quiet == shouted


@pytest.mark.filterwarnings("error")
def test_features_may_be_tiny_and_have_any_name(tmp_path):
    first, second = np.random.default_rng(0).random((2, 150))
    table = pd.DataFrame({"self": 10 ** (-300 * first), "y": 1e-310 * (1 + second)})
    table.assign(a=1.5, b=1.0 + (first > 0.5)).to_parquet(tmp_path / "t.parquet")
    metrics = select(tmp_path / "t.parquet", tmp_path / "out", SelectorSettings(trees=30, folds=2), seconds=["a", "b"])
    assert metrics["tree"]["worthwhile"]
