"""Selectors on problems whose answers are known."""

import json

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.selection.evaluation import evaluate
from perfcast.selection.pairwise import Pairwise
from perfcast.selection.problem import Problem
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.svm import Svm

QUICK = SelectorSettings(trees=40, folds=3)


def sorting(count, seed=0):
    """Insertion wins below 100 elements. Above, radix wins on integers and merge on the rest."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"size": np.exp(rng.uniform(1, 9, count)), "kind": rng.choice(["int", "text"], count)})
    table["junk"] = np.where(rng.random(count) < 0.3, np.nan, rng.random(count))
    radix = np.where(table.kind == "int", 70, np.inf)
    table = table.assign(insertion=table["size"], merge=100.0, radix=np.maximum(radix, 150 - table["size"]))
    return table.melt(["size", "kind", "junk"], var_name="algorithm", value_name="seconds")


def run(tmp_path, table, settings=QUICK):
    table.to_parquet(tmp_path / "t.parquet")
    return select(tmp_path / "t.parquet", tmp_path / "out", settings)


@pytest.mark.parametrize("model", ["auto", "svm", "forest"])
def test_learns_and_the_saved_selector_answers(tmp_path, model):
    metrics = run(tmp_path, sorting(300).sample(frac=0.93, random_state=0), QUICK.model_copy(update={"model": model}))
    assert metrics["worthwhile"]
    assert metrics["gap_closed"]["value"] > 0.75
    selector = Selector.load(tmp_path / "out")
    asked = {"Size": [5, 3000, 3000, 1e12], "kind": ["int", "INT", "text", "text"], "junk": None}
    assert selector.predict(asked).tolist() == ["insertion", "radix", "merge", "merge"]
    with pytest.warns(UserWarning, match="knows no kind 'never seen'"):
        assert selector.choose(size=5, kind="never seen", junk=0.5) == "insertion"
    with pytest.raises(PerfcastError, match="needs kind"):
        selector.choose(size=5, junk=0.5)
    many = pd.concat([pd.DataFrame(asked)] * 5000)
    assert selector.predict(many).tolist() == selector.predict(asked).tolist() * 5000


def test_test_timings_change_no_choice_and_the_saved_selector_made_them(tmp_path):
    table = sorting(150).assign(split=np.tile(["train", "train", "test"], 150))
    run(tmp_path, table)
    first = pd.read_parquet(tmp_path / "out/predictions.parquet")
    assert len(first) == 50
    assert Selector.load(tmp_path / "out").predict(first).tolist() == first.chosen.tolist()
    run(tmp_path, table.assign(seconds=table.seconds.mask(table.split == "test", table.index % 7 + 1)))
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out/predictions.parquet"), first)


def test_noise_is_not_worth_selecting_on(tmp_path, perfcast):
    table = sorting(200)
    table["seconds"] = np.random.default_rng(1).uniform(1, 1.2, len(table))
    table.to_csv(tmp_path / "noise.csv", index=False)
    assert "Selection isn't worth it" in perfcast("select", "noise.csv", "-o", "out", "--folds", 3).stdout
    assert not json.loads((tmp_path / "out/metrics.json").read_text())["worthwhile"]
    assert "isn&#39;t worth it" in (tmp_path / "out/report.html").read_text()


def test_too_little_data_gives_the_single_best(tmp_path):
    metrics = run(tmp_path, sorting(3))
    assert metrics["model"] == {"model": "single best", "reason": "too little data"}
    assert Selector.load(tmp_path / "out").predict(sorting(3))[0] == metrics["single_best"]


def test_pairwise_scores_are_those_of_the_stored_libsvm_models(tmp_path):
    rng = np.random.default_rng(0)
    encoded, fresh = rng.random((2, 90, 4), np.float32)
    Pairwise.fit(encoded, encoded[:, :3].astype(float), gamma=2, cost=3).save(tmp_path / "pairs")
    margin = {
        pair: Svm.load(tmp_path / f"pairs/{pair}.libsvm").margins(fresh).clip(-1, 1) for pair in ("0-1", "0-2", "1-2")
    }
    lost = [margin["0-1"] + margin["0-2"], margin["1-2"] - margin["0-1"], -margin["0-2"] - margin["1-2"]]
    np.testing.assert_allclose(
        Pairwise.load(tmp_path / "pairs", 3, 4).scores(fresh), 0.5 + np.transpose(lost) / 4, atol=1e-4
    )


def problem_of(runs):
    features = pd.DataFrame({"x": range(np.shape(runs)[1])})
    return Problem(features, features, ["a", "b"], np.array(runs, float))


def test_metrics_by_hand():
    metrics = evaluate(problem_of([[[1, 2], [4, 1], [2, 1]]]), np.array([0, 1, 0]), seed=0)
    assert metrics["loss_under_oracle"]["value"] == pytest.approx(0.5 / 3)
    assert metrics["algorithms"]["a"]["gain_over"]["value"] == pytest.approx(4 ** (1 / 3) - 1)
    assert (metrics["single_best"], metrics["gain_over_single_best"]["value"]) == ("b", pytest.approx(0))
    assert metrics["gap_closed"]["value"] == pytest.approx(0)
    metrics = evaluate(problem_of([[[1, 2], [4, 1], [2, 1], [1, 1.25]]]), np.array([0, 1, 1, 1]), seed=0)
    assert metrics["gain_over_single_best"]["value"] == pytest.approx(2 ** (1 / 4) - 1)
    assert metrics["gap_closed"]["value"] == pytest.approx(0.5 / 0.7)
    assert metrics["noise_floor"] is None


def test_with_equal_algorithms_all_loss_is_the_noise_floor():
    runs = np.random.default_rng(0).uniform(1, 1.2, (2, 2000, 2))
    metrics = evaluate(problem_of(runs), np.arange(2000) % 2, seed=0)
    assert metrics["noise_floor"]["value"] == pytest.approx(metrics["loss_under_oracle"]["value"], abs=0.003)
    assert metrics["noise_floor"]["low"] > 0.02
    assert metrics["gain_over_single_best"]["low"] < 0 < metrics["gain_over_single_best"]["high"]
