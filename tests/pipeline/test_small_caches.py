"""Up to 0.2, the default cache sizes started at 8 lines. Those tables, and configs that rely on them, still work."""

import shutil

import pandas as pd
import pytest

from perfcast.cache.reading import read_misses
from perfcast.layout import ROOT
from perfcast.pipeline.manifest import verify
from perfcast.report.folders import compare, report
from working_folder import SCRIPTS, WorkingFolder, tracing_only

MISSES = "cache/misses/w0.parquet"


def with_series(cache_bytes, **keys):
    return {"cache": tracing_only("true")["cache"] | {"window": 500, "series": {"cache_bytes": cache_bytes}} | keys}


def sizes(results):
    return sorted(set(read_misses(results / MISSES, line_bytes=64).cache_bytes))


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    """A run by a copy of perfcast that has the old default."""
    home = tmp_path_factory.mktemp("old")
    for folder in ("workflow", "kernels", "envs"):
        shutil.copytree(ROOT / folder, home / "code" / folder)
    with (home / "code/workflow/perfcast/cache/settings.py").open("a") as source:
        source.write("_SMALLEST_DEFAULT = 0\n")
    workdir = WorkingFolder.create(home / "study", with_series("1K"))
    workdir.env["PYTHONPATH"] = str(home / "code/workflow")
    workdir.snakemake()
    assert sizes(workdir.results)[0] == 512
    return workdir


def test_an_old_table_is_rebuilt_from_without_tracing(old, tmp_path):
    workdir = WorkingFolder(tmp_path)
    workdir.run(SCRIPTS / "perfcast", "init", tmp_path, "--from", old.results)
    workdir.snakemake()
    assert workdir.shards() == old.shards()
    assert verify(workdir.results)
    pd.testing.assert_frame_equal(*(pd.read_parquet(run.results / "cache/scores.parquet") for run in (old, workdir)))
    for series in (512, "32K"):
        workdir.change({"cache": {"series": {"cache_bytes": series}}})
        assert "trace" not in workdir.pending()


def test_a_small_series_is_still_traced_and_is_compared_with_an_old_one(old, tmp_path):
    workdir = WorkingFolder.create(tmp_path / "new", with_series("1K"))
    workdir.snakemake()
    assert sizes(workdir.results) == sizes(old.results)[1:]
    assert "Cache size" in report(old.results, tmp_path / "again")
    assert "not comparable" not in compare([old.results, workdir.results], tmp_path / "both")


def test_a_small_series_that_another_line_size_cannot_have_is_refused(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "study", with_series("1K", line_bytes=[64, 256], ways=8))
    printed = workdir.snakemake("--dry-run", check=False).stdout
    assert "cache.series is smaller than the default sizes" in printed
    assert "Traceback" not in printed
