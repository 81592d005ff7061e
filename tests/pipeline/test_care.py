"""The workflow loses no file, takes no config for another, and times nothing beside another run's job."""

import os
import shutil
import subprocess
import sys
import time

import pytest

from perfcast.errors import PerfcastError
from perfcast.pipeline import manifest
from perfcast.pipeline.config_files import refuse_repeated_keys
from small_inputs import contents
from working_folder import SCRIPTS, SORTS, WorkingFolder

SELECTOR = "studies/sort/local/selector"
OTHER_MODEL = {"studies": [SORTS | {"selector": {"trees": 5}}]}


@pytest.fixture(scope="module")
def sorted_once(tmp_path_factory):
    workdir = WorkingFolder.create(tmp_path_factory.mktemp("care") / "study", {"studies": [SORTS]})
    workdir.snakemake()
    return workdir


@pytest.fixture
def workdir(sorted_once, tmp_path):
    return sorted_once.copy(tmp_path / "study")


def assert_refused(workdir, name):
    before = contents(workdir.results)
    done = workdir.snakemake(check=False)
    assert done.returncode != 0
    assert f"that have changed since: results/default/{name}. Move them" in done.stdout
    assert contents(workdir.results) == before


@pytest.mark.parametrize("has_hidden_files", [True, False])
@pytest.mark.parametrize("name", ["figures/mine.pdf", f"{SELECTOR}/model/deep/notes.txt", "report.html"])
def test_a_rerun_deletes_no_file_that_was_added_or_edited(workdir, name, has_hidden_files):
    for path in list(workdir.results.rglob(".*"))[::-1] * (not has_hidden_files):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (workdir.results / name).parent.mkdir(exist_ok=True)
    (workdir.results / name).write_text("mine")
    workdir.change(OTHER_MODEL)
    assert_refused(workdir, name)


def test_nor_does_a_manifest_make_it_perfcasts(workdir):
    (workdir.results / "figures/mine.pdf").write_text("mine")
    workdir.run(sys.executable, "-m", "perfcast.pipeline.recipe", "logs/default/manifest.log.json")
    assert manifest.verify(workdir.results)
    shutil.rmtree(workdir.results / ".made")
    assert_refused(workdir, "figures/mine.pdf")
    (workdir.results / "figures/mine.pdf").rename(workdir.results / "mine.pdf")
    assert "doesn't make with this config: 1, such as mine.pdf" in workdir.snakemake().stdout
    assert (workdir.results / "mine.pdf").read_text() == "mine"


@pytest.mark.parametrize("option", ["--forceall", "--delete-all-output"])
def test_no_option_of_snakemakes_replaces_a_measurement(workdir, option):
    before = workdir.shards()
    workdir.calls()
    workdir.snakemake(option)
    workdir.snakemake()
    assert workdir.shards() == before
    assert not workdir.calls()
    assert manifest.verify(workdir.results)


def test_a_second_workflow_does_not_unlock_a_living_one(workdir):
    workdir.add_rules(
        'rule waiting:\n    output: "done"\n    shell: "touch begun; until [ -e go ]; do sleep 0.1; done; touch done"'
    )
    first = subprocess.Popen([SCRIPTS / "snakemake", "waiting"], cwd=workdir.folder, stderr=subprocess.DEVNULL)
    try:
        while not (workdir.folder / "begun").exists():
            assert first.poll() is None
            time.sleep(0.05)
        assert "Directory cannot be locked" in workdir.snakemake("waiting", check=False).stdout
    finally:
        (workdir.folder / "go").touch()
    assert first.wait(60) == 0


@pytest.mark.parametrize("has_timed", [False, True])
def test_nor_does_a_jobs_first_run_in_a_folder_of_the_users(tmp_path, has_timed):
    workdir = WorkingFolder.create(tmp_path / "study", {"studies": [SORTS]})
    workdir.results.mkdir(parents=True)
    if has_timed:
        workdir.snakemake("timings")
        workdir.calls()
    (workdir.results / "summary.txt").write_text("mine")
    assert_refused(workdir, "summary.txt")
    assert not workdir.calls()


def test_a_file_that_is_added_during_a_run_is_moved_aside(workdir):
    adding = ["sh", "-c", "echo mine > results/default/figures/mine.pdf; echo {size}"]
    workdir.change({"studies": [SORTS | {"algorithms": SORTS["algorithms"] | {"adding": adding}}]})
    assert "moved results/default/figures/mine.pdf to" in workdir.snakemake().stdout
    assert [path.read_text() for path in workdir.results.glob("user/moved-*/figures/*")] == ["mine\n"]
    assert manifest.verify(workdir.results)


def test_results_that_lead_nowhere_are_refused(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "study", {"studies": [SORTS]})
    (workdir.folder / "results").symlink_to(tmp_path / "purged")
    assert "results is neither a folder nor a link to one" in workdir.snakemake(check=False).stdout


def test_a_damaged_mark_hides_no_change(workdir):
    for mark in (workdir.results / ".made").iterdir():
        mark.write_text("[]")
    assert set(workdir.pending()) == {"merge_timings", "train_selector", "report", "manifest"}


def test_a_key_written_twice_is_refused_by_name(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "study", {"studies": [SORTS]})
    twice = "studies:\n  - name: s\n    algorithms:\n      quick: ./a {n}\n      slow: ./b\n      quick: ./c\n"
    for name, options in (("other.yaml", ["--configfile", "other.yaml"]), ("config.yaml", [])):
        (workdir.folder / name).write_text(twice)
        done = workdir.snakemake(*options, check=False)
        assert f"{name}, line 6: studies.0.algorithms.quick is already set on line 4" in done.stdout
        assert done.returncode != 0


def test_but_a_merged_key_may_be_set_again(tmp_path):
    (tmp_path / "c.yaml").write_text("a: &base {x: 1}\nb: {<<: *base, x: 2}\nc: {x: 3, 'x': 4}")
    with pytest.raises(PerfcastError, match=r"line 3: c\.x is already set"):
        refuse_repeated_keys([tmp_path / "c.yaml"])


def test_two_runs_on_one_machine_take_turns(tmp_path):
    """The first run's command goes on until the second has said that it waits, or has begun to time."""
    holding = ["sh", "-c", "echo {size} >> $LOG; until [ -e $LOG.go ]; do sleep 0.05; done; echo 5"]
    small = {"untimed_run": False, "train": 2, "test": 1, "algorithms": {"a": holding, "b": holding}}
    logs, runs, printed = [tmp_path / "first", tmp_path / "second"], [], tmp_path / "printed"
    env = {name: value for name, value in os.environ.items() if name != "PERFCAST_MACHINE_LOCK"}

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)

    try:
        for log in logs:
            config = {"run": log.name, "studies": [SORTS | small | {"env": {"LOG": str(log)}}]}
            folder = WorkingFolder.create(tmp_path / f"{log.name} study", config).folder
            with printed.open("w") as file:
                runs.append(subprocess.Popen([SCRIPTS / "snakemake", "timings"], cwd=folder, env=env, stderr=file))
            wait_until(lambda log=log: log.exists() or "waiting for another run's job" in printed.read_text())
        assert [log.exists() for log in logs] == [True, False]
    finally:
        for log in logs:
            log.with_suffix(".go").touch()
        statuses = [run.wait(120) for run in runs]
    assert statuses == [0, 0]
    assert logs[1].exists()
