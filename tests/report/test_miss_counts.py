"""The miss counts of `perfcast compare`."""

import shutil

import pandas as pd
import pytest

from perfcast.cache.reading import read_misses
from perfcast.report.cache.miss_counts import Counted, blocks
from perfcast.report.folders import compare
from perfcast.results import manifest


def test_they_are_those_of_the_miss_tables(version_1, tmp_path):
    shutil.copytree(version_1, tmp_path / "second")
    answers = " ".join(compare([version_1, tmp_path / "second"], tmp_path / "out").split())
    study, table = manifest.read(version_1)["config"]["cache"], pd.read_csv(tmp_path / "out/figures/misses.csv")
    assert len(table) == 2 * len(study["workloads"])
    for row in table.itertuples():
        windows = read_misses(version_1 / f"cache/misses/{row.Workload}.parquet", **study["series"])
        assert [row.Instructions, row.Accesses, row.Misses] == [*windows[["instructions", "accesses", "misses"]].sum()]
        assert f"{row.Workload}: {row.Misses:,} in first; {row.Misses:,} in second (0%)" in answers


@pytest.mark.parametrize(
    ("changes", "remark"),
    [
        ({}, "-25.0%"),
        ({"cache": "large"}, "in another cache, so not comparable"),
        ({"part": "only 5 instructions"}, "over another part of the run, so not comparable"),
    ],
)
def test_a_change_is_given_only_for_like_with_like(changes, remark):
    first = Counted("gzip", "a", "small", "to the end", 9000, 5000, 2000)
    answer, *_ = blocks([first, first._replace(folder="b", misses=1500, **changes)])
    assert answer.items == [f"gzip: 2,000 in a; 1,500 in b ({remark})"]
