"""The mixer's lead and the differences between groups, on scores whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from perfcast.forecast.scores import LIKELIHOODS, lead, score
from perfcast.report.forecast import contest, group_differences, ranking
from perfcast.report.page.blocks import Finding, Table
from perfcast.tables import write_table
from report.wording import said


def scores(**models):
    rows = [(f"s{place}", model, value) for model, row in models.items() for place, value in enumerate(row)]
    return pd.DataFrame(rows, columns=["series", "model", "log_likelihood"])


def own_programs(table):
    return {name: name for name in table.series}


def contested(table):
    return list(contest.blocks(table, table, own_programs(table)))


@pytest.mark.parametrize(("by_seed", "by_program"), [(0.1, 0.02), (0.01, 0.3), (0, 0)])
def test_the_leads_interval_holds_the_truth(by_seed, by_program):
    rng = np.random.default_rng(0)
    draws = (
        rng.normal(0, by_seed, (5, 1)) + rng.normal(0, by_program, 15) + rng.normal(0, 0.05, (5, 15))
        for _ in range(1500)
    )
    assert 0.935 <= np.mean([low <= 0 <= high for _, low, high in map(lead, draws)]) <= 0.998


def test_with_one_seed_it_is_the_paired_t_interval():
    ours, theirs = np.random.default_rng(0).normal(size=(2, 8))
    assert lead((ours - theirs)[None])[1:] == pytest.approx(ttest_rel(ours, theirs).confidence_interval())


@pytest.mark.parametrize(
    ("mixer", "verdict"),
    [
        ([-0.7, -1.69, -2.71], "is ahead of wavenet, at +0.30 nats a window (+0.28 to +0.32)"),
        ([-1.3, -2.29, -3.31], "is behind wavenet, at -0.30 nats a window (-0.32 to -0.28)"),
        ([-0.5, -2.2, -3], "is not clearly ahead of or behind wavenet, at +0.10"),
    ],
)
def test_the_lead_is_over_the_best_of_the_papers_networks(mixer, verdict):
    table = scores(lstm=[-2, -3, -4], wavenet=[-1, -2, -3], ngram=[0, 0, 0], mixer=mixer, rounded=[-1, -2.1, -2.9])
    text = said(contested(table))
    assert f"which is more than wavenet reads, perfcast's mixer {verdict}" in text
    assert "Given only the same bins, it is not clearly ahead of or behind wavenet" in text
    assert "3 programs and 1 seed, and another seed may move it" in text


def test_a_lead_that_one_seed_gives_all_programs_is_no_lead():
    seeds = [scores(lstm=[-2] * 9, mixer=[-2 + gain] * 9).assign(repeat=n) for n, gain in enumerate([0.5, 0, 0.1])]
    assert "not clearly ahead" in said(contested(pd.concat(seeds)))
    assert "can't tell it from chance" in said(
        contest.blocks(seeds[0], seeds[0], dict.fromkeys(seeds[0].series, "one"))
    )


def verdicts(table, groups, programs):
    *_, last = (block for block in group_differences.blocks(table, groups, programs, ()) if isinstance(block, Table))
    return last.frame.Verdict.tolist()


def test_a_verdict_needs_five_programs_a_group_and_not_five_inputs():
    table = scores(lstm=[-1, -1.1, -1.2, -1.1, -1, -3, -3.1, -3.2, -3.1, -3])
    groups = {name: "C" if place < 5 else "Fortran" for place, name in enumerate(table.series)}
    assert verdicts(table, groups, own_programs(table)) == ["C is more predictable"]
    assert "C against Fortran: C is more" in said(group_differences.blocks(table, groups, own_programs(table), ()))
    fewer = own_programs(table) | {"s1": "s0"}
    assert verdicts(table, groups, fewer) == ["can't tell: a group has fewer than 5 programs"]
    assert "is more predictable" not in said(group_differences.blocks(table, groups, fewer, ()))


@pytest.mark.parametrize(
    ("fortran", "verdict", "saying"),
    [
        ([-1, -1.1, -1.2, -1.1, -1], "Yes", "Fortran is more predictable than C."),
        ([-1, -2, -3, -4, -5], "Can't tell", "no clear difference"),
        ([-1, -1.1, -1.2, -1.1], "Can't tell", "it takes two groups of 5 programs or more"),
    ],
)
def test_the_finding_on_groups(fortran, verdict, saying):
    table = scores(lstm=[-3, -3.1, -3.2, -3.1, -3, *fortran])
    groups = {name: "C" if place < 5 else "Fortran" for place, name in enumerate(table.series)}
    (found,) = (b for b in group_differences.blocks(table, groups, own_programs(table), ()) if isinstance(b, Finding))
    assert (found.verdict, saying in found.text) == (verdict, True)
    assert ("[Fortran | 4 | too few programs]" in said([found])) == (len(fortran) == 4)


@pytest.mark.parametrize(
    ("mixer", "standing", "ratio"),
    [
        ([-0.7, -1.69, -2.71], "is ahead of wavenet", "1.35 times (1.32 to 1.38)"),
        ([-1.3, -2.29, -3.31], "is behind wavenet", "0.74 times (0.72 to 0.76)"),
        ([-0.5, -2.2, -3], "is not clearly ahead of or behind wavenet", "1.11 times (0.45 to 2.71)"),
    ],
)
def test_the_lead_in_plain_words(mixer, standing, ratio):
    table = scores(lstm=[-2, -3, -4], wavenet=[-1, -2, -3], mixer=mixer, rounded=[-1.5, -2.5, -3.51])
    found, *_ = contested(table)
    assert f"{standing}, the best of the paper's 2 networks here, with each trained only once." in found.text
    assert "Given only the rounded rates that wavenet reads, it is behind it." in found.text
    assert f"the right answer {ratio} the probability that wavenet does" in found.note
    assert "3 programs and 1 seed, and another seed may move it" in found.note
    assert "nats" not in said([found])


@pytest.mark.parametrize("variants", [{}, {"rounded": [-2.01, -2.99, -4]}])
def test_a_lead_from_fuller_input_is_never_given_as_one_on_equal_input(variants):
    found, detail, table = contested(scores(lstm=[-2, -3, -4], mixer=[-1, -2.01, -2.99], **variants))
    assert "is ahead of lstm" in found.text
    assert "That is not on equal input" in found.text
    assert "With its fuller input, the mixer gives the right answer 2.72 times" in found.note
    assert ("on equal input 1.00 times" in found.note) == bool(variants)
    assert "which is more than lstm reads" in detail.text
    assert [*table.frame["The mixer reads"]] == ["All that it is given", *["Only the same bins"] * len(variants)]


def test_models_are_ranked_by_their_error_factors():
    table = scores(uniform=[-5.545] * 2, marginal=[-3, -3], delta=[-1, -3])
    (found,) = contested(table)
    assert "delta has the smallest error factor, 1.22, and marginal is next with 1.72." in found.text
    assert "only by chance" in found.note
    assert not list(ranking.finding(table[table.model != "delta"]))


def test_modes_of_the_same_programs_are_compared_program_by_program():
    table = scores(lstm=[-1, -2, -3, -4, -5, -5.2, -4.21, -3.19, -2.2, -1.2])
    groups = {name: "compiled" if place < 5 else "mixed" for place, name in enumerate(table.series)}
    assert verdicts(table, groups, own_programs(table)) == ["no clear difference"]
    shared = {name: f"p{min(place, 9 - place)}" for place, name in enumerate(table.series)}
    assert verdicts(table, groups, shared) == ["compiled is more predictable"]


def test_seeds_are_averaged_window_by_window_unless_they_are_labelled(tmp_path):
    folders = [tmp_path / name for name in "abc"]
    for folder, values in zip(folders, ([-4, -4.0], [-1, -3.0], [-2, -2.5]), strict=True):
        write_table(folder / LIKELIHOODS, pd.DataFrame({"series": "s", "window": [7, 8], "log_likelihood": values}))
    models = ["marginal", "lstm", "lstm"]
    joined = score(models, folders, tmp_path / "scores.parquet")
    assert joined[["model", "log_likelihood", "gain"]].to_numpy().tolist() == [
        ["marginal", -4, 0],
        ["lstm", -2.125, 1.875],
    ]
    apart = score(models, folders, tmp_path / "scores.parquet", labels=[{"repeat": n} for n in (0, 0, 1)])
    assert apart.log_likelihood.tolist() == [-4, -2, -2.25]
    assert apart.gain.isna().tolist() == [False, False, True]


def test_a_clear_lead_over_the_best_network_names_another_over_which_it_is_unclear():
    table = scores(lstm=[-1.3, -2.31, -3.29], wavenet=[-0.5, -3.5, -3.5], mixer=[-1, -2, -3])
    text = contested(table)[0].text
    assert "is ahead of lstm, the best of the paper's 2 networks here, though not clearly ahead of wavenet" in text
