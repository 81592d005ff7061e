"""The paper's claims, judged on made-up timings whose truth is known."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from perfcast.gemm import paper
from perfcast.gemm.evidence import evidence
from perfcast.gemm.largest_gap import largest_gap
from perfcast.gemm.levelling import LEVEL, NOT_LEARNED, RISING, levelling
from perfcast.gemm.shapes import Shapes
from perfcast.gemm.svm_settings import SvmSettings
from perfcast.report.gemm import paper as report
from perfcast.report.gemm import sentences
from perfcast.report.gemm.claims import few_shapes
from perfcast.report.page.blocks import CAVEATS, Answer, Table
from perfcast.results.paths import GemmResults, Results
from perfcast.tables import read_facts, write_table

HOLDS, FAILS, UNCLEAR = "holds", "doesn't hold", "can't tell here"
SHAPES = Shapes(smallest=64, largest=4096, grid=7, test=400, plane_grid=2, plane_test=0)
FLAT_CURVE = pd.DataFrame({"training_shapes": [1, 2], "accuracy": 0.5})


def timed(speed_up, noise=0.0, trials=2, splits=None):
    """`speed_up` is CARMA's true speed over MKL's, as a function of a frame of shapes."""
    rows = [(*shape, split) for split, shapes in (splits or SHAPES.cube(0)).items() for shape in shapes]
    shapes = pd.DataFrame(rows, columns=["m", "k", "n", "split"]).assign(precision="float64")
    sides = {"mkl": 1.0, "carma": 1 / speed_up(shapes)}
    table = pd.concat(
        [shapes.assign(algorithm=name, trial=trial, seconds=sides[name]) for name in sides for trial in range(trials)],
        ignore_index=True,
    )
    return table.assign(seconds=table.seconds * np.random.default_rng(0).lognormal(0, noise, len(table)))


def alike(shapes):
    return 1.0


def like_the_papers(shapes):
    """CARMA wins inside a ball around the corner of large k and small m and n, and by far in that corner."""
    distance = np.hypot(np.hypot(shapes.m - 64, shapes.n - 64), shapes.k - 4096)
    return np.where(distance == 0, 13, np.exp((4000 - distance) / 1800))


def claims_of(folder):
    """The report's blocks as far as its table of claims, and that table."""
    blocks = []
    for block in report.blocks(folder, "", ""):
        if isinstance(block, Table):
            return [each for each in blocks if isinstance(each, Answer)], block.frame
        blocks.append(block)
    raise AssertionError("the report has no table")


@pytest.fixture
def study(tmp_path, version_1):
    def run(speed_up, noise, trials=2, splits=None):
        folder, facts = GemmResults(tmp_path), read_facts(Results(version_1).gemm("local").table("timings"))
        write_table(folder.table("timings"), timed(speed_up, noise, trials, splits), facts)
        write_table(folder.table("planes"), timed(speed_up, splits=SHAPES.plane("k", 0)).assign(plane="k"))
        tables = [folder.table(name) for name in ("timings", "planes")]
        paper.evaluate(*tables, SvmSettings(convergence_repeats=3), 0, folder.paper, folder.table("predictions"))
        return claims_of(folder)

    return run


def verdicts(table, *phrases):
    return [table.Verdict[table.Claim.str.contains(phrase)].item() for phrase in phrases]


def said(answers):
    return " ".join(text for answer in answers for text in (answer.text, *answer.items))


def test_a_machine_like_the_papers(study, tmp_path):
    answers, table = study(like_the_papers, 0.04)
    holding = ("using either", "using CARMA", "using MKL", "picks the faster", "loses at most")
    holding += ("cost less", "decision boundary", "dominates", "large k", "11x")
    assert verdicts(table, *holding) == [HOLDS] * len(holding)
    assert verdicts(table, "between machines") == [UNCLEAR]
    assert re.search(r"m = 64, k = 4096, n = 64, where CARMA is 1[234]\.\d\dx as fast as MKL", said(answers))
    stored = json.loads((tmp_path / "paper/metrics.json").read_text())["precisions"]["float64"]
    assert stored["evidence"]["loss_under_best"]["value"] == pytest.approx(stored["weighted"]["loss_under_best"])


@pytest.mark.parametrize("noise", [0.005, 0.1])
def test_noise_alone_confirms_nothing(study, noise):
    answers, table = study(alike, noise)
    assert HOLDS not in set(table.Verdict)
    assert verdicts(table, "using CARMA", "using MKL", "picks the faster", "11x") == [FAILS] * 4
    assert "can't tell where the weighted SVM's accuracy levels off" in said(answers)


def test_a_selector_gets_no_credit_where_one_algorithm_always_wins(study):
    answers, table = study(lambda shapes: 0.5, 0.01)
    assert verdicts(table, "using either", "using MKL", "dominates", "large k", "11x") == [FAILS] * 5
    unclear = ("picks the faster", "loses at most", "unweighted", "levels off", "cost less", "decision", "curved")
    assert verdicts(table, *unclear) == [UNCLEAR] * len(unclear)
    assert re.search(r"where MKL is [12]\.\d\dx as fast as CARMA.* choose alike on all 400", said(answers))


def test_a_band_needs_a_curved_boundary(study):
    _, table = study(lambda shapes: np.where(abs(shapes.k - 2080) < 1000, 1.5, 0.7), 0.01)
    assert verdicts(table, "curved") == [HOLDS]


def test_a_simple_boundary_is_learned_from_few_shapes(study):
    answers, table = study(lambda shapes: np.where(shapes.k > 2416, 1.5, 0.7), 0.01)
    assert verdicts(table, "levels off") == [HOLDS]
    assert re.search(r"levels off by about \d+ of the 343 training shapes", said(answers))
    assert verdicts(table, "curved") != [HOLDS]


def test_one_trial_confirms_no_gap(study):
    answers, table = study(like_the_papers, 0.01, trials=1)
    assert verdicts(table, "11x") == [UNCLEAR]
    assert "maximum over single trials, so it may be noise" in said(answers)
    assert any(answer.topic == CAVEATS and "noise is unknown" in answer.text for answer in answers)


def test_a_few_shapes_decide_nothing_that_needs_an_interval(study):
    _, table = study(like_the_papers, 0.01, splits=Shapes(largest=4096, grid=2, test=1).cube(0))
    assert set(table.Verdict[~table.Claim.str.contains("11x")]) == {UNCLEAR}


def test_a_folder_of_version_1_is_judged_from_its_tables(version_1):
    answers, table = claims_of(Results(version_1).gemm("local"))
    assert verdicts(table, "using MKL", "using CARMA", "levels off") == [HOLDS, FAILS, UNCLEAR]
    assert "where CARMA is" in said(answers)


def test_noise_does_not_inflate_the_largest_gap():
    gap = largest_gap(timed(alike, 0.1, trials=4))
    assert max(gap["greatest_timed"].values()) > 1.35
    assert gap["ratio"] < 1.2


def test_a_gap_that_does_not_repeat():
    trials = timed(lambda shapes: 1.1)
    trials.loc[trials.query("algorithm == 'carma' and trial == 0").index[5], "seconds"] = 20
    gap = largest_gap(trials)
    assert (gap["winner"], gap["ratio"]) == ("blas", pytest.approx(1 / 1.1))
    assert "didn't repeat: it then ran at 0.91x the speed of CARMA" in sentences.largest_gap(gap, "MKL", "Here, ")


@pytest.mark.parametrize(
    ("accuracies", "has_learned", "expected"),
    [
        ([60, 75, 85, 86, 86, 86, 86], True, (LEVEL, 200)),
        ([86, 75, 80, 86, 86, 86, 86], True, (LEVEL, 500)),
        ([55, 60, 66, 76, 84, 86, 88], True, (RISING, 900)),
        ([52, 52, 52, 52, 52, 52, 52], False, (NOT_LEARNED, None)),
        ([51, 52, 52, 53, 54, 54, 54], True, (RISING, 800)),
    ],
)
def test_levelling(accuracies, has_learned, expected):
    curve = pd.DataFrame({"training_shapes": [10, 100, 200, 500, 800, 900, 1000], "accuracy": accuracies})
    found = levelling(curve.assign(accuracy=(curve.accuracy + 0.1 * curve.index) / 100), 0.515, has_learned)
    assert (found["state"], found["training_shapes"]) == expected


@pytest.mark.parametrize(
    ("state", "needed", "verdict"), [(LEVEL, 200, HOLDS), (LEVEL, 300, UNCLEAR), (RISING, 700, FAILS)]
)
def test_how_many_training_shapes_are_few(state, needed, verdict):
    metrics = {"training_shapes": 1000, "evidence": {"levelling": {"state": state, "training_shapes": needed}}}
    assert few_shapes(metrics).verdict == verdict


def judged(weighted_errs, unweighted_errs):
    """CARMA is 1.25x as fast where k is large, and MKL elsewhere. Each SVM errs on these of the 400 test shapes."""
    trials = timed(lambda shapes: np.where(shapes.k > 2080, 1.25, 0.8))
    test = trials.query("split == 'test' and trial == 0 and algorithm == 'mkl'")[["m", "k", "n", "precision"]]
    choices = {
        column: np.where((test.k > 2080) != np.isin(np.arange(len(test)), errs), "carma", "mkl")
        for column, errs in (("chosen", weighted_errs), ("chosen_unweighted", unweighted_errs))
    }
    return evidence(trials, test.assign(**choices), FLAT_CURVE)


@pytest.mark.parametrize(
    ("weighted_errs", "unweighted_errs", "verdict"),
    [
        (range(100), range(115), "The weighted SVM is better"),  # which two separate intervals wouldn't show
        (range(115), range(100), "The weighted SVM is worse"),
        (range(20), range(20, 44), "can't tell"),
        (range(0), range(2), "can't tell"),
        (range(30), range(30), "can't tell"),
    ],
)
def test_weighting(weighted_errs, unweighted_errs, verdict):
    found = judged(weighted_errs, unweighted_errs)["weighting"]
    losses = {kind: {"loss_under_best": 0} for kind in ("weighted", "unweighted")}
    assert verdict in sentences.weighting({"evidence": {"weighting": found}, "test_shapes": 400, **losses})
    assert found["loss_saved"]["value"] == pytest.approx(0.2 * (len(unweighted_errs) - len(weighted_errs)) / 400)


def test_scattered_mistakes_are_neither_cheap_nor_near_the_boundary(study):
    def with_exceptions(shapes):
        return np.where((shapes.k > 2416) != ((shapes.split == "test") & (shapes.index % 4 == 0)), 1.25, 0.8)

    _, table = study(with_exceptions, 0.01)
    assert verdicts(table, "decision boundary", "picks the faster", "loses at most") == [FAILS] * 3
    assert verdicts(table, "cost less") == [UNCLEAR]
