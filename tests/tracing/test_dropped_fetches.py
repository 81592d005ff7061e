"""The tool gives most fetches no event of their own. That must change no count."""

from pathlib import Path

import pandas as pd
import pytest

from perfcast.cache.settings import CacheSettings
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import trace

# With no loader, the program's accesses are the same in every run.
SOURCE = (Path(__file__).parents[1] / "sites/programs/mixture.c").read_text()
SMALLER = SOURCE.replace("SIDE = 256", "SIDE = 64").replace("FEW = 4000", "FEW = 150")


@pytest.fixture(scope="module")
def program(compiled):
    return compiled(SMALLER, "-static")


@pytest.mark.parametrize("ways", [0, 8])
@pytest.mark.parametrize("sizes", [{}, {"line_bytes": "64", "cache_bytes": "512,1K,4K"}], ids=["default", "tiny"])
def test_dropping_fetches_changes_no_window(program, tmp_path, monkeypatch, ways, sizes):
    cache = CacheSettings.parse({"window": 997, "ways": ways, **sizes})
    assert cache.safe_lines() > 0

    def table(name):
        trace(Program(command=[program], stdout=tmp_path / "stdout"), tmp_path / name, cache, "fast")
        return pd.read_parquet(tmp_path / name)

    dropped = table("dropped.parquet")
    monkeypatch.setattr(CacheSettings, "safe_lines", lambda _: 0)
    assert dropped.window.max() > 1000
    pd.testing.assert_frame_equal(dropped, table("kept.parquet"), check_exact=True)
