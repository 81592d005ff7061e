"""The shipped profile, on a real SLURM whose nodes have no network."""

import json
import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from cluster import slurm
from perfcast.pipeline.manifest import verify
from perfcast.tables import read_facts
from working_folder import CONFIG, ODD_NAME, SCRIPTS, SORTS, WorkingFolder, documented, tracing_only

CLUSTER = (sys.executable, slurm.__file__)
CANCEL_ONE = Path(__file__).with_name("cancel_one.sh")
# Only the polling is quicker than the profile's.
SNAKEMAKE = (SCRIPTS / "snakemake", "--profile", "slurm", "--slurm-init-seconds-before-status-checks", "1")
SNAKEMAKE += ("--seconds-between-status-checks", "1")


def at_a_site(folder, config, accounting=False):
    if reason := slurm.why_not(accounting):
        pytest.skip(reason)
    workdir = WorkingFolder.create(folder, config)
    profile = workdir.folder / "slurm/config.yaml"
    profile.write_text(profile.read_text().replace("# slurm_", "slurm_").replace("my-project", slurm.ACCOUNT))
    return workdir


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    config = {
        "machines": {"old": {"constraint": "old"}, "new": {"constraint": "new", "pinning": "close"}},
        "gemm": {
            "machine": "new",
            "shapes": {**CONFIG["gemm"]["shapes"], "plane_test": 0},
            "timing": CONFIG["gemm"]["timing"],
            "svm": CONFIG["gemm"]["svm"],
        },
        "studies": [{**SORTS, "name": "my sort"}],
        "cache": {
            **CONFIG["cache"],
            **{"workloads": CONFIG["cache"]["workloads"][1:2], "mixer_variants": [], "partition": None},
            "forecast": {"models": ["delta", "lstm"], "lstm": {"steps": 10}},
        },
    }
    workdir = at_a_site(tmp_path_factory.mktemp("cluster") / "my $study", config)
    workdir.run(*CLUSTER, CANCEL_ONE, *SNAKEMAKE)
    return workdir


@pytest.fixture(scope="module")
def jobs(workdir):
    lines = (workdir.folder / "jobs.txt").read_text().splitlines()
    jobs = pd.DataFrame(dict(re.findall(r"([\w/]+)=(.*?)(?= [\w/:]+=|$)", line)) for line in lines)
    return jobs.assign(rule=jobs.Comment.str.extract(r"rule_(\w+?)_wildcards"))


def test_both_studies_finish_on_both_nodes(workdir, jobs):
    assert verify(workdir.results) > 30
    assert set(jobs.NodeList[jobs.JobState == "COMPLETED"]) == {"n1", "n2"}
    assert set(pd.read_parquet(workdir.results / "cache/scores.parquet").series) == {ODD_NAME}
    assert not list(workdir.folder.rglob("owned"))
    assert not workdir.pending()


def test_a_cancelled_job_is_tried_again_with_more(jobs):
    (cancelled,) = jobs[jobs.JobState != "COMPLETED"].itertuples()
    (again,) = jobs[(jobs.Comment == cancelled.Comment) & (jobs.JobState == "COMPLETED")].itertuples()
    assert cancelled.JobState == "CANCELLED"
    assert int(again.MinMemoryNode.strip("M")) == 2 * int(cancelled.MinMemoryNode.strip("M"))
    assert pd.Timedelta(again.TimeLimit) == 2 * pd.Timedelta(cancelled.TimeLimit)


def test_timing_gets_a_whole_node_of_its_type(workdir, jobs):
    timing = jobs[jobs.rule == "time_shard"]
    assert set(timing.OverSubscribe) == {"NO"}
    assert set(zip(timing.Features, timing.NodeList, strict=True)) == {("old", "n1"), ("new", "n2")}
    assert all(f"_{job.Features}_shards" in job.Comment for job in timing.itertuples())
    for name in json.loads((workdir.results / "manifest.json").read_text())["measurements"]:
        facts = read_facts(workdir.results / name)
        if "set_up" in facts:
            assert facts["machine"]["affinity"] == sorted(os.sched_getaffinity(0))
            assert facts["set_up"]["pinning"] == ("close" if "/new/" in name else "none")


def test_each_machine_gets_a_selector(workdir):
    assert {path.parts[-2] for path in workdir.results.glob("studies/my sort/*/selector")} == {"old", "new"}
    assert len(pd.read_csv(workdir.results / "figures/study-my sort-transfer.csv")) == 2


def test_trivial_steps_stay_on_the_login_node(jobs):
    assert set(jobs.rule) == {"time_shard", "train_svm", "train_selector", "trace", "fit_network"}
    assert set(jobs.Partition) == {"batch"}


def test_with_accounting(tmp_path):
    workdir = at_a_site(tmp_path / "study", {"studies": [SORTS]}, accounting=True)
    script = '"$@" && sacct --allocations --noheader --parsable2 --format=Account,State'
    done = workdir.run(*CLUSTER, "--accounting", "sh", "-c", script, "sh", CANCEL_ONE, *SNAKEMAKE, "timings")
    assert done.stdout.count(f"{slurm.ACCOUNT}|COMPLETED") == 3
    assert done.stdout.count(f"{slurm.ACCOUNT}|CANCELLED by") == 1
    assert len(pd.read_parquet(workdir.results / "studies/sort/local/timings.parquet")) == 2 * (24 + 2 * 10)


def test_a_plain_user_runs_their_rule_on_a_miss_table(tmp_path):
    (user,), (rule,) = documented("Adding a rule", "yaml"), documented("Adding a rule", "python")
    config = tracing_only({"name": "gzip", "command": "gzip -c numbers.txt"}) | yaml.safe_load(user)
    workdir = at_a_site(tmp_path / "folder", config | {"studies": [SORTS | {"train": 4, "test": 2}]})
    workdir.add_rules(rule)
    slurm.give_to_user(workdir.folder)
    worst, script = "results/default/user/gzip-worst.csv", '"$@" && "$@" --dry-run && scontrol show jobs --oneliner'
    printed = workdir.run(*CLUSTER, "--user", "sh", "-c", script, "sh", *SNAKEMAKE, "timings", worst).stdout
    assert len(pd.read_csv(workdir.folder / worst)) == 10
    assert "Nothing to be done" in printed
    ran = re.findall(r"UserId=nobody.* JobState=COMPLETED .*Comment=rule_(\w+?)_wildcards", printed)
    assert set(ran) == {"time_shard", "trace", "worst_windows"}


def test_trainers_ask_for_a_gpu(workdir, tmp_path):
    """The node's GPU is make-believe, so the job gets there and says that torch finds none."""
    workdir = workdir.copy(tmp_path / "study")
    workdir.change({"cache": {"forecast": {"device": "cuda"}}})
    script = '"$@"; scontrol show jobs --oneliner'
    printed = workdir.run(*CLUSTER, "sh", "-c", script, "sh", *SNAKEMAKE, "--retries", "0", "--", "forecasts").stdout
    assert re.search(r" NodeList=n2 .*TresPerJob=gres.gpu.1", printed)
    assert "torch finds no GPU" in printed or torch.cuda.is_available()
