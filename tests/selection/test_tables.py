"""Timing tables as people save them."""

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.selection.sources import read_problem

CLEAN = "size,kind,algorithm,seconds\n1024,a b,mkl,0.5\n1024,a b,carma,1.25\n64,c,mkl,3\n64,c,carma,2.5\n64,c,carma,2\n"
SAVED_AS = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "title": "Timings of algorithm choices, in seconds\n\n" + CLEAN,
    "letter case": CLEAN.replace("algorithm,seconds", "Algorithm,SECONDS").replace("carma,2\n", "CARMA,2\n"),
    "empty rows and columns": CLEAN.replace("\n", ",,\n,,,,,\n\n"),
    "appended": CLEAN + "# second run\n" + CLEAN,
    "reordered": "\n".join([CLEAN.split("\n")[0], *CLEAN.split("\n")[:0:-1]]),
    "typed": CLEAN.replace("c,carma,2\n", "\uff43,carma.,\uff12\n"),
    "thousands": CLEAN.replace("1024", "1 024"),
    "row numbers": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
}


def problem_of(tmp_path, text, features=None):
    (tmp_path / "t.csv").write_text(text, newline="")
    return read_problem(tmp_path / "t.csv", features)


@pytest.mark.parametrize("saved", SAVED_AS)
def test_same_problem_however_saved(tmp_path, saved):
    problem = problem_of(tmp_path, SAVED_AS[saved])
    assert problem.algorithms == ["carma", "mkl"]
    assert problem.features.to_dict("list") == {"size": [1024, 64], "kind": ["a b", "c"]}
    assert problem.seconds().tolist() == [[1.25, 0.5], [2, 3]]


def test_parquet_reads_as_csv_does(tmp_path):
    expected = problem_of(tmp_path, CLEAN)
    pd.read_csv(tmp_path / "t.csv").astype({"kind": "category"}).to_parquet(tmp_path / "t.parquet")
    found = read_problem(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(found.features, expected.features)
    np.testing.assert_array_equal(found.runs, expected.runs)


def test_failures_and_gaps(tmp_path):
    text = "instance,x,algorithm,seconds\np,1,a,2\np,1,b,Timeout\np,1,c,\nq,,a,4\nq,NA,b,1\nq,,c,inf\n"
    problem = problem_of(tmp_path, text)
    np.testing.assert_array_equal(problem.seconds(), [[2, 20, np.nan], [4, 1, 40]])
    np.testing.assert_array_equal(problem.features.x, [1, np.nan])


def test_listed_features_leave_out_the_rest(tmp_path):
    text = "n,when,algorithm,seconds\n1,10:01,a,1\n1,10:02,b,2\n2,10:03,a,1\n2,10:04,b,2\n"
    with pytest.raises(PerfcastError, match="list the real features with --features"):
        problem_of(tmp_path, text)
    assert list(problem_of(tmp_path, text, ["N"]).features) == ["n"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (CLEAN.replace("seconds", "time"), "no column named seconds"),
        (CLEAN.replace("kind", "Size"), "two columns are named size"),
        (CLEAN.replace("0.5", "0"), "row 2: seconds '0' is not above zero"),
        ("title\n" + CLEAN.replace("1.25", "-1"), "row 4: seconds '-1' is not above zero"),
        (CLEAN.replace("0.5", "0.5 ms"), "row 2: seconds '0.5 ms'"),
        (CLEAN.replace("0.5", "0,5"), "row 2 has 5 cells"),
        (CLEAN.replace("0.5", '"0,5"'), "row 3: .* other rows have a decimal comma"),
        (CLEAN.replace("1024", '"1,024"'), "row 2: size '1,024' could have"),
        (CLEAN + "64,c,,7\n", "row 7: algorithm '' is empty"),
        (CLEAN + "6A,c,mkl,7\n", "row 7: size '6A' is not a number"),
        (CLEAN.replace("carma", "mkl"), "only one algorithm"),
        ("instance,algorithm,seconds\np,a,1\np,b,1\n", "no feature"),
        ("instance,x,algorithm,seconds\np,1,a,1\np,2,b,1\n", "row 3: x .* differs"),
        ("x,split,algorithm,seconds\n1,train,a,1\n1,test,b,1\n", "both trained on and held out"),
        ("x,split,algorithm,seconds\n1,valid,a,1\n1,valid,b,1\n", "row 2: split 'valid'"),
    ],
)
def test_bad_tables_are_refused_by_row_and_name(tmp_path, text, message):
    with pytest.raises(PerfcastError, match=f"^t.csv: .*{message}"):
        problem_of(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "virtual_best", "single_best", "features"),
    [
        ("CSP-2010", 6344.251, 7201.556, 86),
        ("MAXSAT12-PMS", 3127.236, 4893.141, 37),
        ("SAT11-HAND", 13360.664, 25589.269, 50),
        ("CPMP-2015", 227.605, 7002.907, 22),
    ],
)
def test_aslib_scenarios_give_the_published_par10(public_data, name, virtual_best, single_best, features):
    problem = read_problem(public_data / "aslib" / name)
    assert problem.seconds().min(axis=1).mean() == pytest.approx(virtual_best, abs=0.002)
    assert problem.seconds().mean(axis=0).min() == pytest.approx(single_best, abs=0.002)
    assert (problem.features.shape[1], set(problem.folds)) == (features, set(range(10)))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (
            "QR, March\n\nSize;Method;Time (ms)\n1;A;0,5\n1;B;2\n2;A;4\n2;B;timeout",
            {"algorithm": "method", "seconds": ["Time (ms)"]},
        ),
        ("QR, March\n\nSize;A;B\n1;0,5;2\n2;4;timeout", {"seconds": ["A", "B"]}),
    ],
    ids=["other names", "a column each"],
)
def test_tables_laid_out_otherwise(tmp_path, text, columns):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(PerfcastError, match=r"(?s)The columns are size, .*--seconds"):
        read_problem(tmp_path / "t.csv")
    problem = read_problem(tmp_path / "t.csv", **columns)
    assert (problem.algorithms, problem.features.to_dict("list")) == (["A", "B"], {"size": [1, 2]})
    assert problem.runs.tolist() == [[[0.5, 2], [4, float("inf")]]]
