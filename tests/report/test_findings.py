"""The findings on selection that open a report, on timings whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

from perfcast.gemm import libraries
from perfcast.report.cache import miss_counts
from perfcast.report.gemm import findings
from perfcast.report.gemm.names import in_words
from perfcast.report.machines import noise
from perfcast.report.selection import finding
from perfcast.results.paths import TimingResults
from perfcast.selection.evaluation import evaluate
from perfcast.selection.problem import Problem
from perfcast.tables import write_table
from report.wording import said

ALGORITHMS = {
    "carma-blis-t2-d1": {"library": "blis", "threads": 2, "depth": 1},
    "openblas-t2": {"library": "openblas", "threads": 2, "depth": 0},
}
# Seconds of each algorithm on each instance, and the selector's choices.
YES = [[1, 4], [1, 4], [8, 1], [2, 1]] * 25, [0, 0, 1, 1] * 25
NO = [[1, 2]] * 40, [0] * 40
UNCLEAR = [[1, 9], [9, 1]] * 6, [0, 1] * 4 + [1, 0] * 2
TOO_EARLY = [[1, 9], [9, 1]] * 2, [0, 1] * 2


def scored(seconds, chosen):
    features = pd.DataFrame({"x": range(len(seconds))})
    problem = Problem(features, features, list(ALGORITHMS), np.array([seconds], float))
    return evaluate(problem, np.array(chosen), 0) | {"sweep": None}


def timed(case, **forced):
    facts = {"machine": {"cpu": "Zen"}, "set_up": {"algorithms": ALGORITHMS, "forced_kernels": forced}}
    return findings.Timed(scored(*case), facts, 0.9)


@pytest.mark.parametrize(
    ("case", "verdict", "saying"),
    [
        (YES, "Yes", r"is 100.0% \(.*\) faster than always using the best single one"),
        (NO, "No", r"isn't worth it on this evidence, with a gain of 0.0% \("),
        (UNCLEAR, "Can't tell", r"may or may not pay, with a gain of .* \(-"),
        (TOO_EARLY, "Too early to tell", "can't be judged on only 4 test shapes"),
    ],
)
def test_each_verdict(case, verdict, saying):
    found, general = findings.portfolio({"float64": timed(case)}, ""), finding.finding(scored(*case), "t")
    assert re.match(f"On Zen, choosing an algorithm for each float64 matrix product {saying}", found.text)
    assert found.verdict == general.verdict == verdict
    assert ("faster" in general.text) == (case is YES)
    assert (found.exhibit is None) == (general.exhibit is None) == (case is TOO_EARLY)


def test_the_table_names_algorithms_in_words_with_the_best_first():
    text = said([findings.portfolio({"float64": timed(NO)}, "")])
    assert "[CARMA on two threads over BLIS | 1.00x (1.00 to 1.00)] [OpenBLAS on two threads | 2.00x (" in text
    assert "its choices reach 90% of this speed in float64" in text


def test_one_precision_does_not_speak_for_the_other():
    found = findings.portfolio({"float64": timed(YES), "float32": timed(UNCLEAR)}, "")
    assert found.verdict == "Yes in float64, can't tell in float32"
    assert re.search("float64 matrix product is 100.0% .*; in float32 it may or may not pay", found.text)


def test_a_kernel_that_was_forced_in_one_precision_is_named_with_that_gain():
    found = findings.portfolio({"float64": timed(YES), "float32": timed(YES, openblas="OPENBLAS_CORETYPE=Haswell")}, "")
    first, second = found.text.split(". On ")
    assert ("float64" in first, "Haswell" in first, "float32" in second, "Haswell" in second) == (
        True,
        False,
        True,
        True,
    )


@pytest.mark.parametrize("threads", [1, 2, 24, 128])
def test_no_two_algorithms_have_the_same_name(threads):
    algorithms = libraries.portfolio(dict.fromkeys(["mkl", "openblas", "blis", libraries.TILED], threads))
    assert len(set(in_words(algorithms).values())) == len(algorithms)


@pytest.mark.parametrize(
    ("seconds", "caution"),
    [([0.99, 1, 1.01], ""), ([0.5, 1, 1.5], "The timings were noisy: repeated trials typically vary by 50%.")],
)
def test_noisy_timings_are_named_beside_the_finding(tmp_path, seconds, caution):
    folder = TimingResults(tmp_path)
    trials = pd.DataFrame({"n": 1, "algorithm": "a", "trial": range(3), "seconds": seconds, "split": "test"})
    write_table(folder.table("timings"), trials)
    assert noise.caution(folder) == caution


def test_an_overview_counts_only_what_is_shown_to_pay():
    text = said([finding.overview({"a": scored(*YES), "b": scored(*UNCLEAR), "c": scored(*TOO_EARLY)})])
    assert re.search(r"in 1 case of 3.*\[a \| Yes \| 100.0%.*\[b \| Can't tell .*\[c \| Too early to tell \| \]", text)


def test_the_largest_change_in_misses_is_one_of_like_with_like():
    gzip = miss_counts.Counted("gzip", "a", "small", "to the end", 9000, 5000, 2000)
    xz = gzip._replace(workload="xz")
    counts = [gzip, gzip._replace(folder="b", misses=1500), xz, xz._replace(folder="b", misses=1, cache="large")]
    _, found, _ = miss_counts.blocks(counts)
    assert "gzip changes most: from 2,000 misses in a to 1,500 in b (-25.0%)." in found.text
    assert "xz" not in said([found])
