"""Files that the benchmark tools themselves wrote."""

import json
from pathlib import Path

import numpy as np
import pytest

from perfcast.errors import PerfcastError
from perfcast.selection.sources import read_problem

FILES = Path(__file__).parent / "tool_files"
GOOGLE = ["google-1.7.csv", "google-1.7.json", "google-1.9.csv", "google-1.9.json"]


@pytest.mark.parametrize("name", GOOGLE)
def test_manual_times_failures_and_skips(name):
    problem = read_problem(FILES / name, only="BM_wait")
    expected = [[8, 14], [16, 18], [32, 26], [np.inf, 74]][name.startswith("google-1.9") :]
    assert (problem.algorithms, list(problem.features)) == (["fox", "hare"], ["arg0"])
    np.testing.assert_allclose(1e3 * problem.runs[0], expected)
    assert "A run failed in 1 of" in " ".join(problem.reading)
    assert problem.measured_on == "2 CPUs at 2596 MHz, 2027-01-04"


@pytest.mark.parametrize("name", GOOGLE)
def test_a_file_of_several_jobs_gives_no_advice(name):
    with pytest.raises(PerfcastError, match="--only REGEX"):
        read_problem(FILES / name)


def test_repetitions_in_several_units_beside_a_complexity_fit():
    problem = read_problem(FILES / "google-1.9.csv", only="heap|insertion")
    assert (problem.algorithms, problem.features.to_dict("list")) == (["heap", "insertion"], {"arg0": [8, 512]})
    np.testing.assert_allclose(1e9 * problem.runs[0], [[48.0079, 16.16285], [11005.5, 25737.05]])
    by_cpu = read_problem(FILES / "google-1.9.csv", ["bytes"], "heap|insertion", seconds=["cpu_time"])
    assert by_cpu.features.to_dict("list") == {"bytes": [32, 2048]}
    np.testing.assert_allclose(1e9 * by_cpu.runs[0, 0], [48.0084, 14.90225])


def test_a_rate_must_be_maximised():
    options = {"only": "heap|insertion", "seconds": ["items_per_second"]}
    with pytest.raises(PerfcastError, match="Add --maximize"):
        read_problem(FILES / "google-1.7.json", **options)
    assert read_problem(FILES / "google-1.7.json", maximize=True, **options).runs[0].argmin(axis=1).tolist() == [1, 0]


def test_templates_and_threads():
    problem = read_problem(FILES / "google-1.7.csv", only="BM_sort")
    assert problem.algorithms == ["std::deque<int>", "std::vector<int>"]
    assert problem.features.to_dict("list") == {"n": [8, 8, 64, 64], "threads": [1, 2, 1, 2]}


def test_a_fixture_with_only_aggregates():
    problem = read_problem(FILES / "google-1.9.csv", only="Fill")
    assert (problem.algorithms, problem.features.arg1.tolist()) == (["Assign", "Loop"], [0, -1])
    np.testing.assert_allclose(1e9 * problem.runs[0], [[3.4976, 1.78547], [16.3231, 14.2975]])
    assert "The file has only aggregates for 4 benchmarks, so their median is used." in problem.reading
    runs = json.loads((FILES / "google-1.9.json").read_text())["benchmarks"]
    medians = [run["real_time"] for run in runs if run["name"].startswith("Fill") and run["name"].endswith("median")]
    assert sorted(1e9 * read_problem(FILES / "google-1.9.json", only="Fill").runs.ravel()) == pytest.approx(
        sorted(medians)
    )


def test_hyperfines_json_says_which_runs_failed():
    whole, summary = (read_problem(FILES / f"hyperfine-1.20-list.{kind}") for kind in ("json", "csv"))
    assert whole.algorithms == summary.algorithms == ["false", "md5sum", "sha1sum"]
    assert np.isinf(whole.runs[0, :, 0]).all()
    np.testing.assert_allclose(whole.runs[0, :, 1:], summary.runs[0, :, 1:])
    assert "The CSV doesn't say which runs failed" in " ".join(summary.reading)


@pytest.mark.parametrize(
    ("name", "algorithms", "features"),
    [
        ("hyperfine-1.15-scan.csv", ["head -c {n}000 /dev/zero", "seq {n}"], {"n": [1, 2, 3]}),
        ("hyperfine-1.20-named.json", ["long", "short"], {"n": [1, 2]}),
        ("hyperfine-1.15-typed.csv", ["seq {arg0}", "shuf -i 1-{arg0}"], {"arg0": [1000, 100000]}),
    ],
)
def test_hyperfines_commands(name, algorithms, features):
    problem = read_problem(FILES / name)
    assert (problem.algorithms, problem.features.to_dict("list")) == (algorithms, features)


@pytest.mark.parametrize(
    ("group", "algorithms"), [("find", ["binary", "linear"]), ("copy", ["comprehension", "slice"])]
)
def test_pytest_groups(group, algorithms):
    path = FILES / "pytest-5.3.json"
    with pytest.raises(PerfcastError, match="--only REGEX"):
        read_problem(path)
    problem = read_problem(path, only=f"^{group}")
    assert (problem.algorithms, problem.features.to_dict("list")) == (algorithms, {"size": [4, 400]})
    medians = [test["stats"]["median"] for test in json.loads(path.read_text())["benchmarks"] if test["group"] == group]
    assert sorted(problem.runs.ravel()) == pytest.approx(sorted(medians))
    assert problem.measured_on == "AMD EPYC, 2 CPUs, CPython 3.11.7, 2027-01-04"
