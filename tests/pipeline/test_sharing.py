"""A results folder that is moved, damaged, from another machine, or from the first release."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT
from perfcast.pipeline.manifest import verify
from perfcast.report.folders import compare, report
from perfcast.results import manifest
from working_folder import CONFIG, MEASURING, SCRIPTS, SORTS, WorkingFolder, announcing

LS = {"name": "ls", "group": "C", "command": "ls"}


@pytest.fixture
def moved(finished, tmp_path):
    """A new working folder that has been given the config, and the results without their hidden files."""
    workdir = WorkingFolder.create(tmp_path / "elsewhere")
    shutil.copytree(finished.results, workdir.results, copy_function=shutil.copy, ignore=shutil.ignore_patterns(".*"))
    return workdir


@pytest.fixture
def foreign(moved):
    ledger = json.loads((moved.results / "measurements.json").read_text())
    ledger["origins"] = dict.fromkeys(ledger["origins"], "another CPU")
    (moved.results / "measurements.json").write_text(json.dumps(ledger))
    return moved


def test_a_moved_folder_is_whole_and_is_not_measured_again(moved, perfcast):
    assert "files match the manifest" in perfcast("verify", moved.results).stdout
    assert not MEASURING & set(moved.pending())


def test_nor_is_it_where_a_workloads_file_is_missing(moved):
    (moved.folder / "numbers.txt").unlink()
    printed = moved.snakemake("--dry-run").stdout
    assert re.search("measurements in cache/ are used as stored, because .*missing here", printed)
    assert not MEASURING & set(moved.pending())


def test_another_machines_measurements_are_used_as_they_are(foreign):
    (foreign.folder / "numbers.txt").write_text("not their input")
    assert "from another machine (another CPU)" in foreign.snakemake("--dry-run").stdout
    assert not MEASURING & set(foreign.pending("--forceall"))
    assert foreign.pending("--config", "measure=here")["trace"] == 2


def test_the_report_says_so_wherever_it_is_made(tmp_path):
    theirs = WorkingFolder.create(tmp_path / "theirs", {"studies": [SORTS]})
    assert "used as they were stored" not in theirs.snakemake().stdout
    mine = WorkingFolder.create(tmp_path / "mine", {"studies": [SORTS]})
    shutil.copytree(theirs.results, mine.results)
    mine.snakemake()
    assert not mine.calls()
    report(mine.results, tmp_path / "again")
    for folder in (mine.results, tmp_path / "again"):
        assert re.search(
            "in studies/sort/local/, because .*another working folder", (folder / "report.html").read_text()
        )


@pytest.mark.parametrize(
    "change", [{"cache": {"workloads": [*CONFIG["cache"]["workloads"], LS]}}, {"gemm": {"shapes": {"test": 13}}}]
)
def test_and_are_not_extended(foreign, change):
    before = {path: path.read_bytes() for path in foreign.results.rglob("*") if path.is_file()}
    foreign.change(change)
    done = foreign.snakemake(check=False)
    assert done.returncode != 0
    assert "holds another machine's measurements (another CPU)" in done.stdout
    assert "Traceback" not in done.stdout
    assert {path: path.read_bytes() for path in foreign.results.rglob("*") if path.is_file()} == before


def test_but_this_machine_can_join_under_its_own_name(foreign):
    before = foreign.shards()
    foreign.change({"studies": [CONFIG["studies"][0] | {"machine": ["local", "mine"]}]})
    foreign.snakemake("results/default/studies/my sort/mine/timings.parquet")
    assert {str(path.parent) for path, _ in foreign.shards().items() - before.items()} == {
        "studies/my sort/mine/shards"
    }
    origins = json.loads((foreign.results / "measurements.json").read_text())["origins"]
    assert origins["studies/my sort/local"] == "another CPU" != origins["studies/my sort/mine"]


def test_nodes_of_a_cluster_are_not_stood_in_for(tmp_path):
    workdir = WorkingFolder.create(
        tmp_path / "study", {"machines": {"hopper": {"constraint": "amd"}}, "studies": [SORTS]}
    )
    assert "add --profile slurm" in workdir.snakemake(check=False).stdout
    assert not workdir.calls()


def test_verify_names_each_damaged_file(moved, tmp_path):
    (moved.results / "cache/scores.parquet").write_text("other")
    (moved.results / "report.html").unlink()
    (moved.results / "notes.txt").touch()
    faults = "changed: cache/scores.parquet\n  not in the manifest: notes.txt\n  missing: report.html"
    with pytest.raises(PerfcastError, match=faults):
        verify(moved.results)
    with pytest.raises(PerfcastError, match=r"changed: cache/scores.parquet$"):
        report(moved.results, tmp_path / "report")


def test_nothing_is_built_on_a_damaged_measurement(foreign, refused):
    (shard := next(foreign.results.glob("gemm/local/shards/*.parquet"))).write_text("other")
    assert f"{shard.name} has changed since it was measured" in foreign.snakemake(check=False).stdout
    refused("init", "new", "--from", foreign.results, saying=f"changed: gemm/local/shards/{shard.name}")


def test_a_newer_format_is_refused_by_all(moved, refused):
    (moved.results / "manifest.json").write_text(json.dumps({"format_version": manifest.FORMAT_VERSION + 1}))
    refused("verify", moved.results, saying="upgrade perfcast")
    refused("report", moved.results, "-o", "report", saying="upgrade perfcast")
    refused("init", "new", "--from", moved.results, saying="upgrade perfcast")
    assert "upgrade perfcast" in moved.snakemake(check=False).stdout
    assert (moved.results / "manifest.json").exists()


def test_no_file_holds_a_secret_or_a_folder_of_this_machine(finished, tmp_path):
    private_keys = {"env": {"TOKEN": "hunter2"}, "cwd": str(tmp_path)}
    workload = {"name": "a", "group": "C", "command": [shutil.which("gzip"), "-c", str(tmp_path / "study/numbers.txt")]}
    cache = CONFIG["cache"] | {"workloads": [workload | private_keys], "partition": None, "mixer_variants": []}
    workdir = WorkingFolder.create(
        tmp_path / "study", {"cache": cache | {"forecast": {"models": "delta"}}, "studies": [SORTS | private_keys]}
    )
    workdir.env["OTHER_TOKEN"] = "hunter2"
    workdir.snakemake()
    for path in [*workdir.results.rglob("*"), *finished.results.rglob("*")]:
        if path.is_file() and path.suffix != ".so":
            private = ("hunter2", tmp_path, finished.folder, ROOT, f"{Path.home()}/")
            assert not [text for text in private if str(text).encode() in path.read_bytes()], path


def test_what_one_selector_loses_on_another_machine(tmp_path):
    """The second machine's `flat` takes 20, not 50, so the first's selector is wrong between the two."""
    for name, flat in (("slow", 50), ("quick", 20)):
        sorts = SORTS | {
            "train": 60,
            "test": 30,
            "algorithms": SORTS["algorithms"] | {"flat": announcing("flat", flat)},
        }
        WorkingFolder.create(tmp_path / name, {"studies": [sorts]}).snakemake()
    answers = compare([tmp_path / name / "results/default" for name in ("slow", "quick")], tmp_path / "both")
    losses = pd.read_csv(tmp_path / "both/figures/study-sort-transfer.csv", index_col=0)["On quick/local (%)"]

    chosen = pd.read_parquet(tmp_path / "slow/results/default/studies/sort/local/selector/predictions.parquet")
    seconds = chosen["size"].where(chosen.chosen == "rising", 20)
    assert losses["slow/local"] == pytest.approx(100 * (1 - np.minimum(chosen["size"], 20) / seconds).mean())
    assert losses["slow/local"] > 5 > losses["quick/local"]
    assert "whose own loses" in answers


def test_version_1_opens_whole(version_1, tmp_path):
    assert manifest.read(version_1)["format_version"] == 1
    assert verify(version_1) > 50
    answers = report(version_1, tmp_path)
    assert all(topic in answers for topic in ("GEMM", "Study: sort", "Cache size", "Predictability", "Sharing a cache"))
    assert verify(version_1)


def test_version_1_is_compared_with_a_new_run(version_1, finished, tmp_path):
    compare([version_1, finished.results], tmp_path)
    losses = pd.read_csv(tmp_path / "figures/gemm-float64-transfer.csv", index_col=0)["On default/local (%)"]
    test = pd.read_parquet(finished.results / "gemm/local/timings.parquet").query(
        "precision == 'float64' and split == 'test'"
    )
    seconds = test.pivot_table("seconds", ["m", "k", "n"], test.algorithm == "carma", "min")
    model = svmutil.svm_load_model(str(version_1 / "gemm/local/paper/float64-weighted.libsvm"))
    is_carma = np.array(svmutil.svm_predict([], seconds.index.to_frame().to_numpy(float), model, "-q")[0]) == 1
    expected = 1 - seconds.min(axis=1) / np.where(is_carma, seconds[True], seconds[False])
    assert losses["first/local"] == pytest.approx(100 * expected.mean())

    metrics = json.loads((finished.results / "gemm/local/portfolio-float64/selector/metrics.json").read_text())
    losses = pd.read_csv(tmp_path / "figures/portfolio-float64-transfer.csv", index_col=0)["On default/local (%)"]
    assert losses["default/local"] == pytest.approx(100 * metrics["loss_under_oracle"]["value"])


def test_version_1_is_rebuilt_from_its_measurements_alone(version_1, tmp_path):
    workdir = WorkingFolder(tmp_path)
    workdir.run(SCRIPTS / "perfcast", "init", tmp_path, "--from", version_1)
    workdir.results = tmp_path / "results/first"
    before = workdir.shards()
    for path in [path for path in workdir.results.rglob("*") if path.is_file()]:
        if path.parent.name != "shards" and path.name != "measurements.json":
            path.unlink()
    workdir.snakemake()
    assert workdir.shards() == before
    assert verify(workdir.results)
    for name in ("gemm/local/timings.parquet", "gemm/local/predictions.parquet"):
        pd.testing.assert_frame_equal(*(pd.read_parquet(folder / name) for folder in (workdir.results, version_1)))
    old, new = (
        pd.read_parquet(run / "cache/scores.parquet").query("model == 'marginal'")
        for run in (version_1, workdir.results)
    )
    assert new.log_likelihood.tolist() == pytest.approx(old.log_likelihood.tolist())

    workdir.change({"cache": {"window": 777}})
    assert "measure is never" in workdir.snakemake(check=False).stdout


def test_version_1_is_taken_up_where_it_lies_under_its_own_profile(version_1, tmp_path):
    workdir = WorkingFolder(tmp_path)
    workdir.run(SCRIPTS / "perfcast", "init", tmp_path, "--from", version_1)
    (tmp_path / "profiles/default/config.yaml").write_text(
        "{cores: all, ignore-incomplete: true, rerun-triggers: mtime}"
    )
    pending = workdir.pending()
    assert {"merge_timings", "train_selector", "report", "manifest"} < set(pending)
    assert not MEASURING & set(pending)
