"""What is particular to the results of Google Benchmark, JMH, BenchmarkDotNet and pytest-benchmark."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import tool_layouts as layouts
from perfcast.errors import PerfcastError
from selection.tool_results import google, race, summary


@pytest.mark.parametrize(
    ("patterns", "algorithms", "features"),
    [
        (["BM_a/{}/threads:4", "BM_b/{}/threads:4"], ["a", "b"], ["arg0"]),
        (["BM_a/{}", "BM_a/{}/threads:2", "BM_b/{}/threads:1", "BM_b/{}/threads:2"], ["a", "b"], ["arg0", "threads"]),
        (["BM_x/p/{}/min_time:0.5/repeats:3/iterations:100/manual_time", "BM_x/q/{}/manual_time"], [*"pq"], ["arg0"]),
        (["BM_x<Quick, std::map<int, int>>/{}", "BM_x<Heap, std::map<int, int>>/{}"], ["Heap", "Quick"], ["arg0"]),
        (["BM_std/{}", "BM_radix<8>/{}", "BM_radix<11>/{}"], ["radix/11", "radix/8", "std"], ["arg0"]),
        (["BM_merge<32>/{}", "BM_radix<8>/{}"], ["merge/32", "radix/8"], ["arg0"]),
        (["BM_rolling_mean/{}", "BM_rolling_median/{}"], ["rolling_mean", "rolling_median"], ["arg0"]),
        (["BM_a/iterations:{}", "BM_b/iterations:{}"], ["a", "b"], ["iterations"]),
        (["BM_a/{}/x_mean", "BM_a/{}/x_stddev", "BM_b/{}/x_mean", "BM_b/{}/x_stddev"], ["a", "b"], ["arg0"]),
        (["BM_a/fold:{}", "BM_b/fold:{}"], ["a", "b"], ["fold_"]),
        (["BM_x/algo:0/Key Size:{}", "BM_x/algo:1/Key Size:{}"], ["0", "1"], ["key_size"]),
    ],
)
def test_googles_names(read, patterns, algorithms, features):
    problem = read(google(*patterns))
    assert (problem.algorithms, list(problem.features)) == (algorithms, features)


def test_jmh_modes(read):
    table, is_fox = race(), race().algorithm == "fox"
    expected = read(layouts.jmh_csv(table, "avgt")).runs
    both = layouts.jmh_csv(table.assign(seconds=1.0), "ss") + layouts.jmh_csv(table, "avgt")
    assert "The mode is avgt (average time), and not ss." in read(both).reading
    np.testing.assert_allclose(read(both).runs, expected)
    np.testing.assert_allclose(read(both, only=" ss").runs, 1)
    rest = layouts.jmh_csv(table[~is_fox], "avgt", 4)
    np.testing.assert_allclose(read(rest + layouts.jmh_csv(table[is_fox], "thrpt", 4)).runs, expected)
    with pytest.raises(PerfcastError, match=r"different modes \(avgt, ss\)"):
        read(rest + layouts.jmh_csv(table[is_fox], "ss", 4))
    np.testing.assert_allclose(
        read(
            layouts.jmh_csv(table, decimal=",")
            .replace("99.9", "99,9")
            .replace("Score Error (99,9%)", '"Score Error (99,9%)"')
        ).runs,
        expected,
    )
    assert read(layouts.jmh_json(table)).measured_on == "OpenJDK 64-Bit Server VM 21.0.2"


def test_dotnet_failures_missing_parameters_and_units_in_the_header(read):
    text = "Method,Job,N,Unused,Mean [us],Error [us]\n'a b',J,1,?,1.5,0\nc,J,1,?,NA,NA\n'a b',J,2,?,3,0\nc,J,2,?,4,0\n"
    problem = read(text)
    assert summary(problem) == (["a b", "c"], {"n": [1, 2]})
    np.testing.assert_allclose(1e6 * problem.runs[0], [[1.5, np.inf], [3, 4]])


def test_dotnets_error_shows_what_a_comma_means(read):
    rows = (f"{name};{n};{n}2,345 ms;0,152 ms\n" for name in "ab" for n in (1, 2))
    np.testing.assert_allclose(read("Method;N;Mean;Error\n" + "".join(rows)).runs[0, :, 0], [0.012345, 0.022345])


def test_dotnet_columns_by_place_unless_rearranged(read):
    text = layouts.dotnet_csv(race([8, 16]))
    assert list(read(text.replace(",n,", ",Max,")).features) == ["max"]
    rearranged = pd.read_csv(io.StringIO(text)).iloc[:, ::-1].to_csv(index=False)
    assert summary(read(rearranged)) == summary(read(text))


def test_dotnet_jobs(read):
    one = layouts.dotnet_csv(race([8, 16]))
    text = one + one.replace(".NET 8.0", ".NET 9.0").replace("DefaultJob", "Job-QWERTY")
    with pytest.raises(PerfcastError, match=r"could be method .*, runtime \(.NET 8.0, .NET 9.0\)"):
        read(text)
    assert list(read(text, algorithm="Method").features) == ["n", "runtime"]
    assert read(text, algorithm="Job", only="fox").algorithms == ["DefaultJob", "Job-QWERTY"]
    assert read(one).measured_on == ".NET 8.0, X64"


def test_pytest_objects_are_named_by_their_ids(read):
    tests = [
        {"name": f"test_x[{name}-{n}]", "params": {"f": f"UNSERIALIZABLE[<function <lambda> at 0x{place}>]", "n": n}}
        for place, name in enumerate(["in-place", "copy"])
        for n in (1, 2)
    ]
    text = json.dumps({"benchmarks": [test | {"stats": {"median": 1}} for test in tests]})
    assert summary(read(text)) == (["copy", "in-place"], {"n": [1, 2]})


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ({"json": "<function loads at 0x1>", "toml": "<function loads at 0x2>"}, ["json", "toml"]),
        ({"orjson": "<built-in function loads>", "ujson": "<built-in function loads>"}, ["orjson", "ujson"]),
        ({"first": "<function heap at 0x1>", "second": "<class 'a.Tree'>"}, ["a.Tree", "heap"]),
        ({"k-1": {"k": 1}, "k-4": {"k": 4}}, ["1", "4"]),
        ({"impl0": [2, 3], "impl1": [20, 30]}, ["20x30", "2x3"]),
        ({"flat": [2, 30], "tall": [30, 2]}, ["flat", "tall"]),
        ({"long": "x" * 900, "short": "x" * 90}, ["long", "short"]),
    ],
)
def test_pytest_values_that_make_no_label(read, values, labels):
    tests = [
        {
            "name": f"test_x[{name}-{n}]",
            "params": {"impl": f"UNSERIALIZABLE[{value}]" if "<" in value else value, "n": n},
        }
        for name, value in values.items()
        for n in (4, 40)
    ]
    text = json.dumps({"benchmarks": [test | {"stats": {"median": 1}} for test in tests]})
    assert summary(read(text)) == (labels, {"n": [4, 40]})


def test_dotnet_times_of_zero(read):
    text = layouts.dotnet_measurements_csv(race([8, 16]))
    table = pd.read_csv(io.StringIO(text))
    table.loc[table.index[table.Measurement_IterationStage == "Result"][0], "Measurement_Value"] = 0
    np.testing.assert_allclose(read(table.to_csv(index=False)).runs, read(text).runs)
    for layout in (layouts.dotnet_csv, layouts.dotnet_measurements_csv):
        with pytest.raises(PerfcastError, match="'fox' took no longer than an empty method"):
            read(layout(race([0, 8]).query("algorithm != 'tortoise'")))


def test_dotnet_arguments_that_print_alike(read):
    assert "print alike" in str(read(layouts.dotnet_csv(race([8, 16, 16]))).reading)
    assert "print alike" not in str(read(layouts.dotnet_csv(race([8, 16]))).reading)
