"""Fixtures for the tests of selection."""

import pytest

from perfcast.selection.sources import read_problem


@pytest.fixture
def read(tmp_path):
    def run(text, features=None, **options):
        (tmp_path / "results").write_text(text, encoding="utf-8")
        return read_problem(tmp_path / "results", features, **options)

    return run
