"""The workflow loses no file, takes no config for another, and times nothing beside another run's job."""

import os
import shutil
import subprocess
import time

import pytest

from perfcast.errors import PerfcastError
from perfcast.pipeline import manifest
from perfcast.pipeline.config_files import refuse_repeated_keys
from small_inputs import contents
from study import SCRIPTS, SORTS, Study

SELECTOR = "studies/sort/local/selector"
OTHER_MODEL = {"studies": [SORTS | {"selector": {"trees": 5}}]}


@pytest.fixture(scope="module")
def sorted_once(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("care") / "study", {"studies": [SORTS]})
    study.snakemake()
    return study


@pytest.fixture
def study(sorted_once, tmp_path):
    return sorted_once.copy(tmp_path / "study")


def assert_refused(study, name):
    before = contents(study.results)
    done = study.snakemake(check=False)
    assert done.returncode != 0
    assert f"that have changed since: results/default/{name}. Move them" in done.stdout
    assert contents(study.results) == before


@pytest.mark.parametrize("has_hidden_files", [True, False])
@pytest.mark.parametrize("name", ["figures/mine.pdf", f"{SELECTOR}/model/deep/notes.txt", "report.html"])
def test_a_rerun_deletes_no_file_that_was_added_or_edited(study, name, has_hidden_files):
    for path in list(study.results.rglob(".*"))[::-1] * (not has_hidden_files):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (study.results / name).parent.mkdir(exist_ok=True)
    (study.results / name).write_text("mine")
    study.change(OTHER_MODEL)
    assert_refused(study, name)


def test_nor_does_a_manifest_make_it_perfcasts(study):
    (study.results / "figures/mine.pdf").write_text("mine")
    assert "doesn't make, and that may be out of date: 1, such as figures/mine.pdf" in study.snakemake().stdout
    assert manifest.verify(study.results)
    shutil.rmtree(study.results / ".made")
    assert_refused(study, "figures/mine.pdf")
    (study.results / "figures/mine.pdf").rename(study.results / "mine.pdf")
    study.snakemake()
    assert (study.results / "mine.pdf").read_text() == "mine"


def test_nor_does_a_first_run_in_a_folder_of_the_users(tmp_path):
    study = Study.create(tmp_path / "study", {"studies": [SORTS]})
    study.results.mkdir(parents=True)
    (study.results / "summary.txt").write_text("mine")
    assert_refused(study, "summary.txt")
    assert not study.calls()


def test_a_key_written_twice_is_refused_by_name(tmp_path):
    study = Study.create(tmp_path / "study", {"studies": [SORTS]})
    twice = "studies:\n  - name: s\n    algorithms:\n      quick: ./a {n}\n      slow: ./b\n      quick: ./c\n"
    for name, options in (("other.yaml", ["--configfile", "other.yaml"]), ("config.yaml", [])):
        (study.folder / name).write_text(twice)
        done = study.snakemake(*options, check=False)
        assert f"{name}, line 6: studies.0.algorithms.quick is already set on line 4" in done.stdout
        assert done.returncode != 0


def test_but_a_merged_key_may_be_set_again(tmp_path):
    (tmp_path / "c.yaml").write_text("a: &base {x: 1}\nb: {<<: *base, x: 2}\nc: {x: 3, 'x': 4}")
    with pytest.raises(PerfcastError, match=r"line 3: c\.x is already set"):
        refuse_repeated_keys([tmp_path / "c.yaml"])


def test_two_runs_on_one_machine_take_turns(tmp_path):
    """The first run's command goes on until the second has said that it waits, or has begun to time."""
    holding = ["sh", "-c", "echo {size} >> $LOG; until [ -e $LOG.go ]; do sleep 0.05; done; echo 5"]
    small = {"train": 2, "test": 1, "algorithms": {"a": holding, "b": holding}}
    logs, runs, printed = [tmp_path / "first", tmp_path / "second"], [], tmp_path / "printed"
    env = {name: value for name, value in os.environ.items() if name != "PERFCAST_MACHINE_LOCK"}

    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.05)

    try:
        for log in logs:
            config = {"run": log.name, "studies": [SORTS | small | {"env": {"LOG": str(log)}}]}
            folder = Study.create(tmp_path / f"{log.name} study", config).folder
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
