"""The hours that a dry run prints."""

import re

import yaml

from perfcast.layout import ROOT
from working_folder import SORTS, WorkingFolder


def hours(workdir, *arguments):
    printed = workdir.snakemake("--dry-run", *arguments).stdout
    found = re.findall(r"^  ([a-z ]+?) +(under )?([\d,.]+) h", printed, re.MULTILINE)
    return {stage: 0 if is_under else float(number.replace(",", "")) for stage, is_under, number in found}


def test_the_papers_settings_take_days_and_the_default_ones_minutes(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "folder", yaml.safe_load((ROOT / "config.yaml").read_text()))
    assert 0.1 <= hours(workdir)["in all"] < 1
    paper = hours(workdir, "--configfile", "examples/paper.yaml")
    assert paper["timings"] > 2000 * 2 * 15 * 0.2 / 3600  # shapes, algorithms, trials and a trial's least time
    assert paper["misses"] > 48
    assert paper["in all"] > paper["timings"] + paper["misses"]


def test_a_known_budget(tmp_path):
    study = SORTS | {"test": 1, "adaptive": {"budget_seconds": 7200}, "untimed_run": False}
    assert hours(WorkingFolder.create(tmp_path / "folder", {"studies": [study]}), "timings") == {
        "timings": 2,
        "in all": 2,
    }


def test_only_what_will_run_is_counted(finished, tmp_path):
    workdir = finished.copy(tmp_path / "folder")
    assert not hours(workdir)
    workdir.change({"gemm": {"svm": {"cost": 2}}})
    assert set(hours(workdir)) == {"selectors", "report", "in all"}
