"""The full study's workloads, and the programs that are installed only when a config names them."""

import json
import os
import re
import shutil
import subprocess
from collections import defaultdict

import pytest
import yaml

from perfcast.errors import PerfcastError
from perfcast.forecast.scores import FEWEST_IN_GROUP
from perfcast.layout import ROOT
from perfcast.toolchain import extras, install
from perfcast.workloads.inputs import INPUTS
from perfcast.workloads.settings import Workload
from working_folder import WorkingFolder, tracing_only

FULL = {
    keys["name"]: Workload.parse(keys)
    for keys in yaml.safe_load((ROOT / "examples/full.yaml").read_text())["cache"]["workloads"]
}
# Snakemake's main process notes what it would install, in place of installing it.
NOTING = """
from perfcast.toolchain import install
from perfcast.errors import PerfcastError

def noted(names):
    Path("asked.txt").write_text(" ".join(names))
    raise PerfcastError("no network")

install.install_packages = noted
"""


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """An empty folder in place of the installed programs' one. Gives its bin."""
    for module in (install, extras):
        monkeypatch.setattr(module, "INSTALLED", tmp_path / "programs")
    monkeypatch.setattr(install, "_RECORD", tmp_path / "programs/perfcast.json")
    (tmp_path / "programs/bin").mkdir(parents=True)
    return tmp_path / "programs/bin"


@pytest.fixture
def installs(programs, monkeypatch):
    """The packages that each install asked for. Nothing is fetched."""
    asked = []

    async def note(pins, _prefix):
        asked.append({re.split("[= ]", pin)[0] for pin in pins})

    monkeypatch.setattr(install, "install_pins", note)
    return asked


def test_the_full_study_has_enough_programs_in_each_group():
    groups = defaultdict(set)
    for workload in FULL.values():
        groups[workload.group].add(workload.program_name)
    assert min(map(len, groups.values())) >= FEWEST_IN_GROUP
    assert groups.keys() == {"C", "Fortran", "Java mixed", "Java interpreted", "Java compiled"}
    assert groups["Java mixed"] == groups["Java interpreted"] == groups["Java compiled"]


def test_the_default_install_has_no_extras(installs, monkeypatch):
    monkeypatch.setenv("PATH", "")
    install.install_missing()
    assert "mopac" in installs[-1]
    assert not installs[-1] & {"xtb", "modflow6", "calculix", "antlr", "saxon-he"}


def test_only_a_named_program_is_installed_and_only_once(installs, programs):
    for command in ("gzip", "mf6", "./xtb", "mf6", "antlr4"):
        extras.install_extra(command, str(programs))
    assert installs == [{"modflow6"}, {"modflow6", "antlr", "openjdk"}]


def test_a_later_default_install_keeps_the_extras(installs, programs):
    extras.install_extra("ccx", str(programs))
    install.install_missing()
    assert installs[-1] >= {"calculix", "blis"}


def test_a_program_on_path_is_not_installed(installs, programs, tmp_path):
    (tmp_path / "xtb").touch(0o755)
    extras.install_extra("xtb", f"{tmp_path}:{programs}")
    extras.install_extra("ccx", str(tmp_path))  # a workload's own PATH, on which ours would not be found
    assert not installs


def test_a_changed_pin_replaces_our_copy(installs, programs):
    (programs / "xtb").touch(0o755)
    (record := programs.with_name("perfcast.json")).write_text('{"installed": ["xtb=1.0"], "unavailable": []}')
    extras.install_extra("xtb", str(programs))
    assert json.loads(record.read_text())["installed"] == ["xtb=6.7.1"]


def test_a_failed_install_names_the_fix(programs, monkeypatch):
    async def fail(_pins, _prefix):
        raise OSError("no network")

    monkeypatch.setattr(install, "install_pins", fail)
    with pytest.raises(PerfcastError, match=r"(?s)could not install xtb=.*no network.*your own copy on PATH"):
        extras.install_extra("xtb", str(programs))


@pytest.mark.skipif(shutil.which("mf6") is not None, reason="PATH has MODFLOW")
def test_the_workflow_installs_only_for_a_real_run(tmp_path):
    workdir = WorkingFolder.create(tmp_path / "folder", tracing_only("mf6"))
    workdir.add_rules(NOTING)
    assert workdir.pending("misses")["trace"] == 1
    assert not (workdir.folder / "asked.txt").exists()
    done = workdir.snakemake("misses", check=False)
    assert done.returncode != 0
    assert "mf6 can't be traced.\nno network" in done.stdout
    assert (workdir.folder / "asked.txt").read_text() == "modflow6"


@pytest.mark.downloads
def test_the_extras_install_together_and_solve_their_inputs(programs, tmp_path):
    results = {
        "xtb": ("printed", r"normal exit of md"),
        "modflow": ("valley.lst", r"PERCENT DISCREPANCY = +-?0\.00"),
        "calculix": ("printed", r"Job finished"),
        "antlr-mixed": ("CommandsParser.java", r"class CommandsParser"),
        "saxon-mixed": ("printed", r"<h1>Week 1</h1>"),
    }
    for name, (file, expected) in results.items():
        workload = FULL[name]
        extras.install_extra(workload.command[0], str(programs))
        (folder := tmp_path / name).mkdir()
        INPUTS[workload.input](folder, 0.03)
        env = {"PATH": f"{programs}:{os.defpath}", "OMP_NUM_THREADS": "1"} | workload.env
        with (folder / "printed").open("w") as printed:
            subprocess.run(workload.command, cwd=folder, env=env, stdout=printed, check=True)
        assert re.search(expected, (folder / file).read_text(errors="replace")), name
    shutil.rmtree(programs.parent)
