"""Users' rules beside perfcast's, and perfcast as a module of another workflow. The examples are the manual's."""

import re
import shutil

import pandas as pd
import pytest
import yaml

from perfcast.layout import ROOT
from perfcast.pipeline.manifest import verify
from perfcast.selection.selector import Selector
from working_folder import SORTS, WorkingFolder, documented, tracing_only

WORST = "results/default/user/gzip-worst.csv"


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    config = tracing_only({"name": "gzip", "command": "gzip -c numbers.txt"})
    (user,), (rule,) = documented("Adding a rule", "yaml"), documented("Adding a rule", "python")
    workdir = WorkingFolder.create(tmp_path_factory.mktemp("extended") / "folder", config | yaml.safe_load(user))
    workdir.add_rules(rule)
    workdir.snakemake("all", WORST)
    return workdir


@pytest.fixture
def workdir(extended, tmp_path):
    return extended.copy(tmp_path / "folder")


def test_a_users_rule_reads_a_miss_table_and_its_config_key(workdir):
    table = pd.read_parquet(workdir.results / "cache/misses/gzip.parquet")
    table = table.query("stream == 'data' and line_bytes == 64 and cache_bytes == 32768")
    worst = pd.read_csv(workdir.folder / WORST).iloc[:, -1]
    assert worst.tolist() == pytest.approx(sorted(table.misses / table.accesses, reverse=True)[:10])
    assert verify(workdir.results)
    assert not workdir.pending("all", WORST)


def test_it_alone_runs_again_when_its_params_change(workdir):
    workdir.change({"user": {"worst_windows": 3}})
    assert workdir.pending("all", WORST) == {"worst_windows": 1}
    workdir.snakemake(WORST)
    assert len(pd.read_csv(workdir.folder / WORST)) == 3
    assert verify(workdir.results)


def test_or_its_code(workdir):
    snakefile = workdir.folder / "Snakefile"
    snakefile.write_text(snakefile.read_text().replace("nlargest", "nsmallest"))
    assert workdir.pending("all", WORST) == {"worst_windows": 1}


def test_it_follows_a_new_trace(workdir):
    (workdir.folder / "numbers.txt").write_text("other")
    assert workdir.pending(WORST) == {"trace": 1, "publish_misses": 1, "worst_windows": 1}


def test_a_users_variables_may_have_the_names_of_perfcasts(finished, tmp_path):
    workdir = finished.copy(tmp_path / "folder")
    workdir.change({"seed": 1, "cache": {"window": 30_000}})
    expected = workdir.pending()
    rules = "".join(path.read_text() for path in [ROOT / "workflow/Snakefile", *(ROOT / "workflow/rules").iterdir()])
    names = {*re.findall(r"\b[A-Z_]{4,}\b", rules), "jobs", "job_resources", "estimates", "by", "of_network"}
    workdir.add_rules("".join(f"{name} = 4\n" for name in names))
    assert workdir.pending() == expected


def test_a_config_file_that_comes_too_late_is_refused(workdir):
    (workdir.folder / "late.yaml").write_text("seed: 9")
    workdir.add_rules('configfile: "late.yaml"')
    assert "put configfile first" in workdir.snakemake(check=False).stdout


def test_a_rule_that_changes_a_workloads_input_fails_the_run_until_it_is_traced(workdir):
    workdir.add_rules('rule numbers:\n    output: "numbers.txt"\n    shell: "seq 90000 > {output}"')
    done = workdir.snakemake("misses", "--forcerun", "numbers", check=False)
    assert done.returncode != 0
    assert "already out of date, because numbers.txt has changed: run it again" in done.stdout
    assert ": trace: " in workdir.snakemake("misses").stdout


def test_its_incomplete_output_is_made_again(workdir):
    command = "echo half > {output}; [ -e go-on ] || {{ kill -9 $PPID; exit; }}; echo whole > {output}"
    workdir.add_rules(f'rule killing:\n    output: "mine.txt"\n    shell: "{command}"')
    assert workdir.snakemake("mine.txt", check=False).returncode == -9
    assert (workdir.folder / "mine.txt").read_text() == "half\n"
    (workdir.folder / "go-on").touch()
    workdir.snakemake("mine.txt")
    assert (workdir.folder / "mine.txt").read_text() == "whole\n"
    assert not list(workdir.folder.glob(".snakemake/perfcast/*.recipes"))


@pytest.fixture
def other_workflow(tmp_path):
    """With no profile, and no file from `perfcast init`."""
    workdir = WorkingFolder(tmp_path).fill({"theirs": 1, "perfcast": {"studies": [SORTS]}})
    (snakefile,) = documented("perfcast as a module", "python")
    (tmp_path / "Snakefile").write_text(snakefile)
    return workdir


def test_as_a_module(other_workflow):
    workdir = other_workflow
    assert "The report is results/default/report.html" in workdir.snakemake("--cores", "2").stdout
    assert verify(workdir.results)
    assert Selector.load(workdir.results / "studies/sort/local/selector").choose(size=5) == "rising"
    assert not workdir.pending("--cores", "2")

    shutil.rmtree(workdir.folder / ".snakemake")
    workdir.change({"perfcast": {"studies": [SORTS | {"selector": {"trees": 5}}]}})
    assert set(workdir.pending("--cores", "2")) == {"perfcast_train_selector", "perfcast_report", "perfcast_manifest"}


def test_a_module_with_a_prefix_is_refused(other_workflow):
    snakefile = other_workflow.folder / "Snakefile"
    snakefile.write_text(snakefile.read_text().replace("module perfcast:\n", 'module perfcast:\n    prefix: "x"\n'))
    assert "give the module no prefix" in other_workflow.snakemake("-c2", "perfcast_timings", check=False).stdout


def test_the_rule_graph_is_whole_after_a_finished_run(finished):
    graph = finished.snakemake("--rulegraph").stdout
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[source], names[target]) for source, target in re.findall(r"(\d+) -> (\d+)", graph)}
    sources = [path.read_text() for path in (ROOT / "workflow/rules").iterdir() if path.stem != "targets"]
    assert set(names.values()) == {"all", *re.findall(r"rule (\w+):", "".join(sources))}
    assert {("time_shard", "merge_timings"), ("trace", "fit_network"), ("fit_forecaster", "partition")} < edges
