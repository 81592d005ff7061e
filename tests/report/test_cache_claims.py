"""The table of the cache paper's claims, on scores whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from perfcast.forecast.scores import spread_ratio
from perfcast.report.cache import claims
from perfcast.results.run import Run
from report.made_up_study import ALIKE, AS_PUBLISHED, JAVA, REVERSED, WOBBLE, study

HOLDS, FAILS, UNKNOWN = "holds", "doesn't hold", "can't tell here"
ROWS = ["programs", "fortran", "spread", "jvms", "compiled", "mixed", "order", "uniform"]


def table(**models):
    found, *_ = claims.blocks(*study(**models))
    return found.frame.set_axis(ROWS), found.caption


def by_all_three(groups):
    return table(lstm=groups, wavenet=groups, samplernn=groups)[0]


def moved(groups, nats):
    return {name: np.add(scores, nats) for name, scores in groups.items()}


@pytest.mark.parametrize(
    ("groups", "verdicts"),
    [
        (AS_PUBLISHED, [HOLDS] * 8),
        (REVERSED, [HOLDS, FAILS, FAILS, HOLDS, FAILS, FAILS, FAILS, HOLDS]),
        (ALIKE, [*[UNKNOWN] * 6, FAILS, HOLDS]),
        (moved(ALIKE, -3.4), [*[UNKNOWN] * 6, FAILS, FAILS]),
    ],
    ids=["as published", "reversed", "alike", "no better than a guess"],
)
def test_verdicts(groups, verdicts):
    assert by_all_three(groups).Verdict.tolist() == verdicts


def test_the_figures_are_those_that_were_put_in():
    here = by_all_three(REVERSED).Here
    assert here["fortran"].startswith("Fortran less C: -2.20 ± 1.18 nats")
    assert "Java compiled less Java interpreted: -0.40 ± 0.03 nats" in here["compiled"]
    assert "in 0 of 5 programs. It is mixed, interpreted, compiled in 5." in here["order"]
    assert f"lstm {256 * np.exp(-2):.1f} (" in by_all_three(ALIKE).Here["uniform"]


def test_to_be_the_most_predictable_a_mode_must_lead_both_others():
    level = by_all_three(AS_PUBLISHED | {"Java interpreted": JAVA + 0.4}).Verdict
    assert (level["compiled"], level["mixed"]) == (UNKNOWN, HOLDS)
    assert by_all_three(AS_PUBLISHED | {"Java interpreted": JAVA + 1}).Verdict["compiled"] == FAILS


@pytest.mark.parametrize(
    ("change", "row", "reason"),
    [
        ({"Fortran": []}, "fortran", "no group named Fortran"),
        ({"C": WOBBLE[:4] - 3}, "spread", "It takes 5 programs, and C has 4"),
        ({"Fortran": [-1] * 5}, "spread", "the same score"),
        ({"Java mixed": []}, "compiled", 'no Java group with "mixed"'),
        ({"Java 17 mixed": JAVA}, "order", 'more than one Java group with "mixed"'),
        ({"Java compiled": [], "Java precompiled": JAVA}, "jvms", 'no Java group with "compiled"'),
        ({"Java mixed": [], "Java-others mixed": JAVA}, "order", "all three modes has 0"),
        ({}, "uniform", "didn't fit wavenet or samplernn"),
    ],
)
def test_what_the_run_lacks_is_named(change, row, reason):
    found = table(lstm=AS_PUBLISHED | change)[0].loc[row]
    assert (found.Verdict, reason in found.Here) == (UNKNOWN, True)


def test_programs_do_not_differ_by_the_chance_extremes_of_many():
    assert table(lstm={"C": [-2, -2.13]})[0].Verdict["programs"] == HOLDS
    assert table(lstm={"C": np.linspace(-2, -2.13, 25)})[0].Verdict["programs"] == UNKNOWN
    assert "only one program" in table(lstm={"Java mixed": [-1], "Java compiled": [-3]})[0].Here["programs"]


def test_the_papers_best_network_judges_and_a_better_model_that_disagrees_is_named():
    frame, caption = table(lstm=moved(ALIKE, -2), wavenet=AS_PUBLISHED, mixer=moved(REVERSED, 0.5))
    assert "by wavenet, the best of the paper's 2 networks here. Elsewhere groups are compared by mixer" in caption
    assert frame.Verdict["fortran"] == HOLDS
    assert frame.Here["fortran"].endswith('By mixer, the verdict would be "doesn\'t hold".')
    assert "mixer" not in frame.Here["jvms"]


def test_without_the_papers_networks_the_best_model_judges():
    frame, caption = table(marginal=moved(REVERSED, -1), ngram=AS_PUBLISHED)
    assert caption.endswith("by ngram, the best model, as none of theirs was fitted.")
    assert frame.Verdict.tolist() == [*[HOLDS] * 7, UNKNOWN]
    assert not list(claims.blocks(*study(uniform=ALIKE)))


def test_the_interval_of_a_ratio_of_spreads_holds_the_truth():
    rng = np.random.default_rng(0)
    found = (spread_ratio(rng.normal(0, 2, 5), rng.normal(0, 1, 12)) for _ in range(2000))
    assert np.mean([low < 2 < high for _, low, high in found]) == pytest.approx(0.95, abs=0.015)


def test_the_scores_of_version_1_give_a_table(version_1):
    run = Run(version_1, json.loads((version_1 / "manifest.json").read_text())["config"])
    scores = pd.read_parquet(run.results.cache.scores)
    found, *_ = claims.blocks(scores, dict.fromkeys(scores.series, "C"), {name: name for name in scores.series}, ())
    assert found.frame.Verdict[1:].eq(UNKNOWN).all()
