"""Sweeps over a dozen sizes, and questions to the selector that they give."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.selection.crossovers import Crossovers
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sweep import Sweep, find_sweep
from small_inputs import write_timings

SIZES = 2 ** np.arange(1, 16)
SORTS = {"insertion": lambda n: n**2.0, "std": lambda n: 11.0 * n, "radix": lambda n: 3600.0 + n}  # cross at 11 and 360


def noisy(times, seed, noise=0.03):
    rng = np.random.default_rng(seed)
    return {name: lambda n, time=time: time(n) * rng.lognormal(0, noise, len(n)) for name, time in times.items()}


def test_fifteen_sizes_give_a_selector_and_its_crossovers(in_process, tmp_path):
    said = in_process("select", write_timings(tmp_path / "t.csv", noisy(SORTS, 0), SIZES), "-o", "out")
    assert "faster than always using std" in said
    assert "over the 15 values of n that were timed" in said
    for rule in ("insertion where n is 2 to 8", "std where n is 16 to 256", "radix where n is 512 to 32,768"):
        assert rule in said
    assert Selector.load("out").predict({"n": SIZES}).tolist() == ["insertion"] * 3 + ["std"] * 5 + ["radix"] * 7
    (line,) = json.loads((tmp_path / "out/metrics.json").read_text())["sweep"]["lines"]
    assert line["limits"] == pytest.approx([11, 360], 0.1)
    assert (tmp_path / "out/figures/selector-crossovers.pdf").exists()


@pytest.mark.parametrize(("model", "name"), [("svm", "pairwise"), ("forest", "forest")])
def test_a_model_that_is_asked_for_is_used(tmp_path, model, name):
    metrics = select(write_timings(tmp_path / "t.csv", SORTS, SIZES), tmp_path / "out", SelectorSettings(model=model))
    assert metrics["model"]["model"] == name
    assert Selector.load(tmp_path / "out").predict({"n": [2, 64, 32768]}).tolist() == [*SORTS]


@pytest.mark.parametrize("seed", range(50))
def test_without_noise_each_value_gets_its_fastest_algorithm(seed):
    rng = np.random.default_rng(seed)
    values = pd.Series(rng.choice(10**5, rng.integers(4, 30), replace=False) + 1.0)
    seconds = np.exp(np.outer(np.log(values), rng.random(4)) - 6 * rng.random(4))
    table = values.to_frame("n")
    assert (
        Crossovers.fit(Sweep("n"), table, seconds).scores(table, [0] * 4).argmin(axis=1) == seconds.argmin(axis=1)
    ).all()


def test_sweeps_of_noise_are_seldom_worthwhile_and_clear_crossovers_are(tmp_path):
    def is_worthwhile(times, seed):
        table = write_timings(tmp_path / "t.csv", noisy(times, seed, 0.05))
        return select(table, tmp_path / "out")["worthwhile"]

    assert sum(is_worthwhile(dict.fromkeys("abc", np.sqrt), seed) for seed in range(40)) <= 1
    assert all(is_worthwhile({"a": np.sqrt, "b": lambda n: n**0.25 * 3}, seed) for seed in range(10))


def test_a_change_at_the_last_size_alone_is_not_called_worthless(in_process, tmp_path):
    cliff = {"a": lambda n: n * np.where(n == n.max(), 9.0, 1), "b": lambda n: 1.3 * n}
    said = in_process("select", write_timings(tmp_path / "t.csv", noisy(cliff, 0)), "-o", "out")
    assert "can't tell" in said
    assert "b where n is 4,096 (the fastest on 1 of 1)" in said


def test_an_algorithm_is_not_chosen_where_its_timing_stopped(tmp_path):
    times = SORTS | {"insertion": lambda n: np.where(n <= 8, n**2.0, np.nan)}
    metrics = select(write_timings(tmp_path / "t.csv", times, SIZES), tmp_path / "out")
    assert Selector.load(tmp_path / "out").predict({"n": [8, 16, 32768]}).tolist() == [*SORTS]
    assert metrics["worthwhile"]


def test_nor_is_it_then_the_one_to_beat(in_process, tmp_path):
    times = {"insertion": lambda n: np.where(n <= 64, n**2.0, np.nan), "merge": lambda n: 100.0 * n}
    said = in_process("select", write_timings(tmp_path / "t.csv", times | {"heap": lambda n: 115.0 * n}), "-o", "out")
    assert "faster than always using merge" in said
    assert "leaving aside insertion, timed on only part of the range" in said


def lines_of(tmp_path, name, values, crossovers):
    rng = np.random.default_rng(0)
    table = pd.DataFrame([(n, value) for n in SIZES[:12] for value in values], columns=["n", name])
    times = {"a": table.n**2.0, "b": table.n * table[name].map(dict(zip(values, crossovers, strict=True)))}
    table.assign(**{key: time * rng.lognormal(0, 0.02, len(time)) for key, time in times.items()}).to_csv(
        tmp_path / "t.csv", index=False
    )
    return "select", "t.csv", "-o", "out", "--seconds", "a,b"


def test_a_sweep_for_each_label_has_crossovers_of_its_own(in_process, tmp_path):
    said = in_process(*lines_of(tmp_path, "kind", ["dense", "sparse"], [12, 700]))
    assert "faster than always using" in said
    assert "use a where kind is dense and n is 2 to 8" in said
    assert "use a where kind is sparse and n is 2 to 512" in said
    assert [in_process("choose", "out", "n=100", f"kind={kind}") for kind in ("Dense", "sparse")] == ["b", "a"]


def test_between_two_lines_the_nearer_one_answers(in_process, tmp_path):
    in_process(*lines_of(tmp_path, "threads", [1, 4, 16], [12, 50, 700]))
    assert Selector.load("out").predict({"n": 100, "threads": [5, 12, 99]}).tolist() == ["b", "a", "a"]


@pytest.mark.parametrize("count", [3, 20])
def test_a_column_without_effect_makes_no_lines(in_process, tmp_path, count):
    said = in_process(*lines_of(tmp_path, "seed", range(7, 7 + count), [100] * count))
    assert "Rows that differ only in seed are taken as repeats" in said
    assert "use a where n is 2 to 64 (the fastest on 6 of 6)" in said
    assert in_process("choose", "out", "n=8") == in_process("choose", "out", "n=8", "seed=1234") == "a"


def test_a_switch_is_not_rounded_past_a_value_that_was_timed(in_process, tmp_path):
    times = {"a": lambda n: 1.2 ** (n - 100_004.5), "b": lambda n: 1.0 + 0 * n}
    said = in_process("select", write_timings(tmp_path / "t.csv", times, range(100_000, 100_012)), "-o", "out")
    assert re.search(r"passes about 100,004(\.\d)?\. ", said)


def test_what_a_sweep_is():
    sizes = pd.DataFrame({"n": SIZES, "kind": "dense"})
    rising = {
        "elements": sizes.n // 8,
        "case": range(1, 16),
        "day": range(20270101, 20270116),
        "file": SIZES.astype(str),
    }
    assert find_sweep(sizes.assign(**rising)) == Sweep("n")
    assert find_sweep(sizes.assign(kind=[*"xyz"] * 5)) == Sweep("n", ("kind",))
    for other in ({"k": SIZES % 11}, {"kind": [*"vwxyz"] * 3}, {"n": [*SIZES[1:], np.nan]}):
        assert find_sweep(sizes.assign(**other)) is None


def test_a_dozen_instances_that_are_no_sweep_get_a_model(tmp_path):
    table = pd.DataFrame({"n": range(12), "k": np.arange(12) * 5 % 12, "is_warm": [True, False] * 6})
    table.assign(a=np.where(table.is_warm, 1, 9), b=3).to_parquet(tmp_path / "t.parquet")
    select(tmp_path / "t.parquet", tmp_path / "out", SelectorSettings(trees=40), seconds=["a", "b"])
    assert [Selector.load(tmp_path / "out").choose(n=3, k=3, is_warm=word) for word in ("True", False)] == [*"ab"]


@pytest.fixture(scope="module")
def selector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("choose")
    table = pd.DataFrame({"size": range(10, 410, 10), "kind": ["dense", "sparse"] * 20, "cores": 2})
    table.assign(a=table["size"], b=200).to_csv(folder / "t.csv", index=False)
    select(folder / "t.csv", folder / "out", SelectorSettings(trees=20, model="forest"), seconds=["a", "b"])
    return folder / "out"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("size=50 kind=dnese", "knows no kind 'dnese'. Did you mean dense?"),
        ("size=50 kind=dense bogus=1", "no feature named bogus. It knows size, kind, cores"),
        ("size=50 kind=dense size=300", "size is given twice"),
        ("size=50 kind=dense Size=300", "size is given twice"),
        ("size=big kind=dense", "size=big is no number"),
        ("kind=dense", "needs size"),
    ],
)
def test_choose_refuses_a_slip(in_process, selector, words, message):
    with pytest.raises(PerfcastError, match=message):
        in_process("choose", selector, *words.split())


def test_choose_says_when_it_guesses(perfcast, in_process, selector):
    done = perfcast("choose", selector, "size=-5", "kind=dense")
    assert (done.returncode, done.stdout) == (0, "a\n")
    assert done.stderr == "perfcast: size=-5 is outside what was measured (10 to 400), so this choice is a guess\n"
    assert "cores=64 is outside" in in_process("choose", selector, "size=50", "kind=dense", "cores=64")
    assert "size is unknown" in in_process("choose", selector, "size=", "kind=dense")
    assert in_process("choose", selector, "SIZE=400", "kind=Sparse", "cores=2") == "b"
    with pytest.warns(UserWarning, match="outside what was measured"):
        assert Selector.load(selector).choose(size=10**6, kind="dense") == "b"
