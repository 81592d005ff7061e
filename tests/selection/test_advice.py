"""What `select` advises, on tables that were built to mislead it."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.report.selection import verdicts
from perfcast.selection.evaluation import evaluate
from perfcast.selection.intervals import Design
from perfcast.selection.problem import Problem
from perfcast.selection.repeats import repeat_groups
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sources import read_problem
from perfcast.selection.times import is_higher_better

QUICK = SelectorSettings(trees=40, costs=[2], gammas=[2])


@pytest.fixture
def advise(tmp_path):
    """The metrics for a table, with the report's opening answers under `said`."""

    def run(table, settings=QUICK, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        metrics = select(tmp_path / "t.csv", tmp_path / "out", settings, **options)
        answers = list(verdicts.selection(metrics, ""))
        return metrics | {"said": " ".join(text for answer in answers for text in (answer.text, *answer.items))}

    return run


def long(wide, algorithms="ab"):
    features = list(wide.columns.drop([*algorithms]))
    return wide.melt(features, var_name="algorithm", value_name="seconds")


def problem_of(seconds, objective="relative", **features):
    features = pd.DataFrame(features or {"x": range(len(seconds))})
    return Problem(features, features, [*"abcde"[: len(seconds[0])]], np.array([seconds], float), objective)


def noise(count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"n": rng.integers(10**6, size=count)} | {name: rng.lognormal(0, 0.2, count) for name in "ab"})


def test_the_gain_is_over_the_algorithm_that_is_hardest_to_beat():
    """`a` is the fastest most often and loses the least share of speed, but where it loses it is 100 times slower."""
    seconds = [[1, 1.5, 9]] * 30 + [[100, 1.5, 1]] * 10
    chosen = np.argmin(seconds, axis=1)
    metrics = evaluate(problem_of(seconds), chosen, 0)
    assert (metrics["single_best"], metrics["gain_over_single_best"]["value"]) == ("b", pytest.approx(0.5))
    assert metrics["single_best_loss_under_oracle"]["value"] == pytest.approx(0.99 / 4)
    assert "50.0% (" in verdicts.gain(metrics)
    assert "faster than always using b, the single algorithm that is hardest to beat" in verdicts.gain(metrics)

    seconds = [[1, 4]] * 30 + [[1000, 990]] * 10
    in_total = evaluate(problem_of(seconds, "total"), np.argmin(seconds, axis=1), 0)
    assert (in_total["single_best"], in_total["gain_over_single_best"]["value"]) == ("b", pytest.approx(90 / 9930))
    assert "in total time" in verdicts.gain(in_total)


@pytest.mark.parametrize("seed", range(20))
def test_no_algorithm_is_harder_to_beat_than_the_one_named(seed):
    rng = np.random.default_rng(seed)
    problem = problem_of(rng.lognormal(0, 1, (30, 5)), ["relative", "total"][seed % 2])
    metrics = evaluate(problem, rng.integers(5, size=30), 0)
    for end in ("value", "low"):
        assert metrics["gain_over_single_best"][end] == min(
            algorithm["gain_over"][end] for algorithm in metrics["algorithms"].values()
        )


def test_an_interval_holds_although_folds_share_training_data():
    """On noise the true gain is 0. This selector takes what did best in the other folds, among instances of a kind."""
    missed = dict.fromkeys([1, 5], 0)
    for seed in range(150):
        logs = np.random.default_rng(seed).normal(0, 0.2, (5, 6, 4, 2))  # fold, kind, instance, algorithm
        in_folds = logs.sum(axis=2)
        chosen = np.repeat((in_folds.sum(axis=0) - in_folds).argmin(axis=2), 4)
        for folds in missed:
            metrics = evaluate(problem_of(np.exp(logs).reshape(-1, 2)), chosen, 0, Design(folds))
            gain = metrics["algorithms"]["a"]["gain_over"]
            missed[folds] += not gain["low"] <= 0 <= gain["high"]
    assert missed[5] <= 0.05 * 150 < missed[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_table_of_noise(advise, seed):
    metrics = advise(long(noise(200, seed)))
    assert not metrics["worthwhile"]
    assert "faster than" not in metrics["said"]
    assert "rule of thumb" not in metrics["said"]


def test_no_mistake_on_a_few_instances_is_no_proof_of_none():
    metrics = evaluate(problem_of([[1, 2], [2, 1]] * 6), np.array([0, 1] * 6), 0)
    assert metrics["loss_under_oracle"]["value"] == 0
    assert 0.05 < metrics["loss_under_oracle"]["high"] < 0.2


@pytest.mark.parametrize(
    ("seconds", "chosen", "saying"),
    [
        ([[1, 1.001], [1.001, 1]] * 50, [0, 1] * 50, "isn't worth it on this evidence: use a"),
        ([[1, 9], [9, 1]] * 6, [0, 1] * 4 + [1, 0] * 2, "can't tell"),
        ([[1, 9], [9, 1]] * 6, [0] * 12, "can't tell"),
        ([[1, 9], [9, 1]] * 2, [0, 1] * 2, "too early to tell"),
        ([[1, np.inf], [np.inf, 1]] * 20, [0, 1] * 20, "faster than .* with a tenfold penalty for each failed run"),
    ],
)
def test_no_and_cannot_tell(seconds, chosen, saying):
    assert re.search(saying, verdicts.gain(evaluate(problem_of(seconds), np.array(chosen), 0)))


def test_no_winner_without_a_majority(advise):
    """Above 100, three algorithms take turns at being fastest by a hair."""
    sizes = np.arange(1, 201)
    wide = pd.DataFrame({"n": sizes, "a": np.where(sizes <= 100, 1, 9)})
    for place, name in enumerate("bcd"):
        wide[name] = np.where(sizes <= 100, 9, 1 + 0.01 * (sizes % 3 != place))
    said = advise(long(wide, "abcd"))["said"]
    assert "a where n ≤ 100 (the fastest on 100 of 100)" in said
    assert re.search(r"no clear winner where n > 100 \(the selector picks \w, the fastest on 3[34] of 100\)", said)


def test_gaps_in_the_best_algorithms_timings_are_no_gain_over_it(advise):
    wide = noise(150).assign(a=1.0, b=2.0, c=3.0)
    wide.loc[::3, "a"] = np.nan
    metrics = advise(long(wide, "abc"))
    assert (metrics["single_best"], metrics["worthwhile"]) == ("a", False)
    assert "with a's time estimated on the 50 that lack one" in metrics["said"]


def repeated(counter, values=None, sizes=30, seed=0):
    """Each size favours an algorithm by chance, which says nothing of any other size."""
    rng = np.random.default_rng(seed)
    wide = noise(sizes, seed).loc[np.repeat(range(sizes), 10)].reset_index(drop=True)
    wide[["a", "b"]] *= rng.lognormal(0, 0.01, (len(wide), 2))
    return wide.assign(**{counter: np.tile(range(10), sizes) if values is None else values})


def test_a_counter_of_repeats_is_no_feature(advise):
    metrics = advise(long(repeated("Rep")))
    assert (metrics["features"], metrics["instances"], metrics["worthwhile"]) == (["n"], 30, False)
    assert "Rows that differ only in rep are taken as repeats" in metrics["said"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (repeated("rep"), {"features": ["n", "rep"]}),
        (repeated("Durchlauf"), {}),
        (repeated("host", [*"pqrstuvwxy"] * 30), {}),
        (repeated("started", np.arange(300) * 7.3).assign(pid=np.arange(300) * 11 % 307), {}),
        (repeated("instance", range(300)), {}),
        (repeated("fork", sizes=8), {}),
        (repeated("fork", sizes=80), {}),
    ],
    ids=["listed", "in another language", "a label", "two stamps", "an instance each", "few sizes", "many"],
)
def test_nor_do_repeats_under_any_other_name_show_a_gain(advise, table, options):
    metrics = advise(long(table), **options)
    assert metrics["distinct_instances"] == table.n.nunique()
    assert not metrics["worthwhile"]


def test_but_a_real_feature_that_looks_like_a_counter_does(advise, tmp_path):
    wide = repeated("threads").assign(a=lambda rows: 1 + rows.threads, b=4.0)
    metrics = advise(long(wide))
    assert metrics["worthwhile"]
    assert "threads" not in (metrics["grouped_despite"] or ())
    sizes = repeated("iteration", np.tile(np.arange(1, 11), 30))
    long(sizes.assign(a=sizes.a * sizes.iteration, b=sizes.b * sizes.iteration)).to_csv(tmp_path / "t.csv", index=False)
    problem = read_problem(tmp_path / "t.csv")
    assert (list(problem.features), repeat_groups(problem)) == (["n", "iteration"], None)


HINDSIGHT = {
    "a_stddev": lambda rows: 0.1 * rows.a,
    "Time A (ms)": lambda rows: 1000 * rows.a,
    "a / b": lambda rows: rows.a / rows.b,
    "speedup": lambda rows: rows.b / rows.a,
    "winner": lambda rows: (rows.a < rows.b).astype(int),
    "stddev": lambda rows: rows[["a", "b"]].std(axis=1),
    "x": lambda rows: (rows.a / rows.b).round(2),
    "Vorsprung": lambda rows: (100 * (rows.b / rows.a - 1)).round(1),
    "a_rank": lambda rows: 1 + (rows.a > rows.b),
    "aStdDev": lambda rows: 0.1 * rows.a,
    "y": lambda rows: (rows.a < rows.b).astype(int),
    "z": lambda rows: (100 * (rows.a / rows.b - 1)).round(),
    "pick": lambda rows: np.where(rows.a < rows.b, "A", "B"),
}


@pytest.mark.parametrize("name", HINDSIGHT)
def test_a_column_known_only_after_the_run_is_refused(advise, name):
    table, key = noise(100).assign(**{name: HINDSIGHT[name]}), re.escape(name.lower().replace(" ", "_"))
    for layout, options in ((table, {"seconds": ["a", "b"]}), (long(table), {})):
        with pytest.raises(PerfcastError, match=f"(?s){key} may be known only after the run.*--features n$"):
            advise(layout, **options)


def test_even_where_it_is_listed_if_its_name_leaves_no_doubt(advise):
    with pytest.raises(PerfcastError, match="a_stddev is named like a result of the run"):
        advise(noise(50).assign(a_stddev=HINDSIGHT["a_stddev"]), seconds=["a", "b"], features=["n", "a_stddev"])


def test_statistics_of_the_input_are_features(tmp_path):
    rng, plain = np.random.default_rng(0), ["mean_degree", "max_row_nnz", "aspect_ratio", "a_rows", "iterations"]
    for names, listed in ((plain, None), (["stddev", "a_ratio"], ["n", "stddev", "a_ratio"])):
        noise(50).assign(**{name: rng.random(50) for name in names}).to_csv(tmp_path / "t.csv", index=False)
        assert list(read_problem(tmp_path / "t.csv", listed, seconds=["a", "b"]).features) == ["n", *names]


@pytest.mark.parametrize(
    "name",
    [
        "gflops",
        "GFLOP/s",
        "MB/s",
        "items_per_second",
        "ops/ms",
        "Throughput",
        "bandwidth_(gb/s)",
        "qps",
        "score",
        "gb_s",
        "tok_s",
        "opsPerSec",
        "tput",
        "throughput_5s",
    ],
)
def test_names_of_rates(name):
    assert is_higher_better(name)


@pytest.mark.parametrize(
    "name", ["seconds", "ns/op", "ms_per_iteration", "time_(ms)", "mean", "real_time", "cycles", "score_ms", "loops"]
)
def test_names_of_times(name):
    assert not is_higher_better(name)


def sorts():
    sizes = np.round(1.3 ** np.arange(8, 34))
    return long(pd.DataFrame({"n": sizes, "insertion": sizes**2, "merge": 332 * sizes}), ["insertion", "merge"])


def test_a_rate_is_refused_until_it_is_maximised(advise, in_process, tmp_path):
    table = sorts().assign(gflops=lambda rows: rows.n / rows.seconds).drop(columns="seconds")
    with pytest.raises(PerfcastError, match=r"gflops looks like a rate.*--maximize"):
        advise(table, seconds=["gflops"])
    in_process("select", "t.csv", "-o", "out", "--seconds", "gflops", "--maximize")
    assert Selector.load("out").predict({"n": [10, 330, 334, 5000]}).tolist() == ["insertion"] * 2 + ["merge"] * 2
    in_process("select", "t.csv", "-o", "out", "--seconds", "gflops", "--no-maximize")
    assert Selector.load("out").choose(n=10) == "merge"
    with pytest.raises(PerfcastError, match="rates don't add up"):
        advise(table, SelectorSettings(objective="total"), seconds=["gflops"], maximize=True)


@pytest.mark.parametrize(("units", "scales"), [(["ops/s", "ops/ms"], [-1, -1000]), (["ns/op", "µs/op"], [1e-9, 1e-6])])
def test_a_column_of_units_is_obeyed_row_by_row(advise, tmp_path, units, scales):
    table = sorts()
    scale = np.resize(scales, len(table))
    table = table.assign(
        Unit=np.resize(units, len(table)), Score=np.where(scale < 0, -1 / scale / table.seconds, table.seconds / scale)
    )
    metrics = advise(table.drop(columns="seconds"), seconds=["Score"])
    assert metrics["features"] == ["n"]
    assert metrics["mean_seconds"]["oracle"] == pytest.approx(table.groupby("n").seconds.min().mean())
    assert [rule["algorithm"] for rule in metrics["regions"]] == ["insertion", "merge"]


@pytest.mark.parametrize(
    ("units", "options", "message"),
    [
        (["ops/s", "s/op"], {}, "unit mixes"),
        (["MB/s", "GB/s"], {}, "unit mixes"),
        (["ms", "furlongs"], {}, "row 3: unit 'furlongs'"),
        (["ms", "us"], {}, "seconds names its unit, but unit gives several"),
        (["ms"], {"maximize": True}, "unit says ms, so drop --maximize"),
    ],
)
def test_units_that_cannot_be_obeyed(advise, units, options, message):
    with pytest.raises(PerfcastError, match=message):
        advise(sorts().assign(unit=lambda rows: np.resize(units, len(rows))), **options)


def test_a_column_of_units_may_be_another_columns(advise):
    def winners(table, **options):
        return [rule["algorithm"] for rule in advise(table, features=["n"], **options)["regions"]]

    google = sorts().assign(items_per_second=lambda rows: 1 / rows.pop("seconds"), time_unit="ns")
    with_rates = sorts().assign(unit="GFLOP/s")
    for table, options in ((google, {"seconds": ["items_per_second"]}), (with_rates, {})):
        with pytest.raises(PerfcastError, match=r"belies. Add --maximize"):
            winners(table, **options)
        assert winners(table, maximize=table is google, **options) == ["insertion", "merge"]


def test_rates_and_units_that_are_named_elsewhere(advise):
    wide = sorts().pivot(index="n", columns="algorithm", values="seconds").reset_index()
    with pytest.raises(PerfcastError, match="mode says thrpt, which is not a time"):
        advise(sorts().rename(columns={"seconds": "value"}).assign(mode="thrpt"), seconds=["value"])
    with pytest.raises(PerfcastError, match="insertion_gflops looks like a rate"):
        advise(wide.rename(columns={"insertion": "insertion_gflops"}), seconds=["insertion_gflops", "merge"])
    in_units = wide[["n"]].assign(insertion_ms=1e3 * wide.insertion, merge_us=1e6 * wide["merge"])
    assert "use insertion_ms where n is 8 to 321" in advise(in_units, seconds=["insertion_ms", "merge_us"])["said"]


def test_a_table_in_which_every_run_failed(advise):
    with pytest.raises(PerfcastError, match="every run failed"):
        advise(sorts().assign(seconds="timeout"))


def test_algorithms_that_were_each_timed_on_one_instance(advise):
    with pytest.raises(PerfcastError, match="none of the 52 algorithms was timed on more than 1 of 26 instances"):
        advise(sorts().assign(algorithm=lambda rows: "./" + rows.algorithm + " " + rows.n.astype(str)))


def test_flags_that_differ_in_case_are_two_algorithms(tmp_path):
    def algorithms(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        return read_problem(tmp_path / "t.csv").algorithms

    wide = noise(20).rename(columns={"a": "zstd -b", "b": "gzip"})
    for factor in (10, 1):
        flags = long(wide.assign(**{"zstd -B": factor * wide["zstd -b"]}), ["zstd -b", "zstd -B", "gzip"])
        assert algorithms(flags) == ["gzip", "zstd -B", "zstd -b"]
    some = long(wide.assign(**{"zstd -B": 10 * wide["zstd -b"][:5]}), ["zstd -b", "zstd -B", "gzip"]).dropna()
    assert algorithms(some) == ["gzip", "zstd -B", "zstd -b"]

    trials = pd.concat([long(noise(20))] * 3, ignore_index=True)
    for is_shouted in (trials.n % 2 == 0, trials.index % 7 < 3):  # on other instances, and on other trials of the same
        shouted = trials.assign(algorithm=trials.algorithm.mask(is_shouted, trials.algorithm.str.upper()))
        assert [name.lower() for name in algorithms(shouted)] == ["a", "b"]


def test_and_two_values_of_a_feature(advise, in_process, tmp_path):
    wide = pd.concat(noise(20).assign(flag=flag, a=a, b=2.0) for flag, a in (("-b", 1.0), ("-B", 4.0)))
    assert advise(long(wide))["instances"] == 40
    assert json.loads((tmp_path / "out/metrics.json").read_text())["worthwhile"]
    assert [in_process("choose", "out", "n=500000", f"flag={flag}") for flag in ("-b", "-B")] == ["a", "b"]
