"""A change reruns the stages that depend on it and no other, with or without .snakemake/."""

import os
import shutil
import time

import pytest

from perfcast.results.config import CacheStudy, Config, GemmStudy
from perfcast.system.layout import ROOT
from study import CONFIG

END = {"report": 1, "manifest": 1}
SVM = {"train_svm": 1} | END
SELECTOR = {"train_selector": 1} | END
LIBRARY = {"compile_decision": 1, "build_library": 1} | SELECTOR
MODELS = {"fit_baseline": 4, "fit_network": 5, "score_models": 2, "fit_forecaster": 1, "partition": 1} | END
TRACES = {"trace": 4, "publish_misses": 3, "compare_runs": 1} | MODELS
ALL_GEMM = {"time_shard": 19, "merge_timings": 3} | SVM | LIBRARY
ALL_TIMING = ALL_GEMM | {"time_shard": 22, "merge_timings": 4, "train_selector": 2}
WORKLOADS, (SORT,) = CONFIG["cache"]["workloads"], CONFIG["studies"]


def gemm(**changes):
    return {"gemm": changes}


def cache(**changes):
    return {"cache": changes}


def sort(**changes):
    return {"studies": [SORT | changes]}


def first_workload(**changes):
    return cache(workloads=[WORKLOADS[0] | changes, *WORKLOADS[1:]])


CHANGES = {
    "nothing": ({}, {}),
    "measure": ({"measure": "never"}, {}),
    "run": ({"run": "other", "gemm": None, "cache": None}, {"time_shard": 3, "merge_timings": 1} | SELECTOR),
    "seed": ({"seed": 1}, ALL_TIMING | MODELS),
    "pinning": ({"machines": {"local": {"pinning": "close"}}}, ALL_TIMING),
    "constraint": ({"machines": {"local": {"constraint": "zen5"}}}, END),
    "second machine": (gemm(machine=["local", "other"]), ALL_GEMM),
    "fewer precisions": (gemm(precisions=["float64"]), {"merge_timings": 2} | SVM),
    "test shapes": (gemm(shapes={"test": 13}), {"time_shard": 2, "merge_timings": 1} | SVM),
    "trials": (gemm(timing={"trials": 3}), {"time_shard": 16, "merge_timings": 2} | SVM),
    "shard size": (gemm(shard_shapes=20), {"time_shard": 4, "merge_timings": 1} | SVM),
    "svm cost": (gemm(svm={"cost": 2}), SVM),
    "final selector": (gemm(portfolio={"selector": {"trees": 9}}), LIBRARY),
    "sampler": (gemm(portfolio={"adaptive": {"batch": 9}}), {"time_shard": 1, "merge_timings": 1} | LIBRARY),
    "study's selector": (sort(selector={"model": "svm"}), SELECTOR),
    "study's algorithm": (
        sort(algorithms=SORT["algorithms"] | {"new": "echo 9"}),
        {"time_shard": 3, "merge_timings": 1} | SELECTOR,
    ),
    "window": (cache(window=30_000), TRACES),
    "group": (first_workload(group="new"), END),
    "name": (first_workload(name="zip"), {"publish_misses": 1, "compare_runs": 1} | MODELS),
    "new workload": (
        cache(workloads=[*WORKLOADS, {"name": "ls", "group": "C", "command": "ls"}]),
        {"trace": 1, "publish_misses": 1} | MODELS,
    ),
    "series": (cache(series={"stream": "both"}), {"compare_runs": 1} | MODELS),
    "learning rate": (cache(forecast={"lstm": {"learning_rate": 0.1}}), {"fit_network": 1, "score_models": 1} | END),
    "horizon": (cache(forecast={"horizon": 4}), {"fit_forecaster": 1, "partition": 1} | END),
    "variants": (cache(mixer_variants=["all_series", "unseen"]), {"fit_network": 3, "score_models": 1} | END),
    "mixes": (cache(partition={"mixes": [["gzip", "jdeps"]]}), {"partition": 1} | END),
}
EDITS = {
    "workflow/perfcast/errors.py": {},
    "workflow/perfcast/report/page.html": END,
    "workflow/perfcast/gemm/paper.py": SVM,
    "workflow/perfcast/forecast/networks/lstm.py": {"fit_network": 1, "score_models": 1} | END,
    "workflow/perfcast/measuring/adaptive.py": {"time_shard": 1, "merge_timings": 1} | LIBRARY,
    "workflow/perfcast/cache/stack.py": TRACES,
    "kernels/library/abi.c": {"build_library": 1, "manifest": 1},
    "kernels/gemm/carma.c": ALL_GEMM,
}


@pytest.fixture
def study(finished, tmp_path):
    return finished.copy(tmp_path / "study")


def test_the_table_has_every_section():
    changes = [own for own, _ in CHANGES.values()]
    assert {key for own in changes for key in own} == set(Config.model_fields)
    assert {key for own in changes for key in own.get("gemm") or ()} == set(GemmStudy.model_fields)
    sections = set(CacheStudy.model_fields) - set(CacheStudy.__base__.model_fields) - {"tracer"}
    assert {key for own in changes for key in own.get("cache") or ()} > sections


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_config_changes(study, change, keeps_metadata):
    if not keeps_metadata:
        shutil.rmtree(study.folder / ".snakemake")
    study.change(CHANGES[change][0])
    assert study.pending() == CHANGES[change][1]


@pytest.mark.parametrize("file", EDITS)
def test_code_edits(study, tmp_path, file):
    for folder in ("workflow", "kernels", "envs"):
        shutil.copytree(ROOT / folder, tmp_path / "code" / folder)
    with (tmp_path / "code" / file).open("a") as source:
        source.write("\n")
    study.env["PYTHONPATH"] = str(tmp_path / "code/workflow")
    assert study.pending() == EDITS[file]


def test_changes_on_the_command_line(study):
    assert study.pending("--config", "cache=null", "gemm={svm: {cost: 2}, portfolio: null}") == SVM


def test_an_edited_input_traces_its_workload_alone(study):
    (study.folder / "numbers.txt").write_text("other")
    assert study.pending() == TRACES | {"trace": 2, "publish_misses": 1}


def test_so_does_another_program_on_path(study, tmp_path):
    shutil.copy(shutil.which("true"), tmp_path / "gzip")
    study.env["PATH"] = f"{tmp_path}:{study.env['PATH']}"
    assert study.pending() == TRACES | {"trace": 2, "publish_misses": 1}


def test_a_change_that_is_undone(study):
    study.change(gemm(svm={"cost": 2}))
    study.snakemake("selectors")
    assert study.pending() == END
    study.change(gemm(svm={"cost": 1}))
    assert study.pending() == SVM


def test_times_in_the_future_hide_no_change(study):
    for path in study.results.rglob("*"):
        os.utime(path, (time.time() + 9999,) * 2)
    study.change(gemm(svm={"cost": 2}))
    assert study.pending() == SVM


def test_an_edited_result_is_made_again_but_an_edited_measurement_is_refused(study):
    (study.results / "cache/scores.parquet").write_text("other")
    assert study.pending() == {"score_models": 1} | END
    (shard := next(study.results.glob("cache/shards/perl*"))).write_text("other")
    assert f"{shard.name} has changed since it was measured" in study.snakemake("-n", check=False).stdout


def test_forcing_reaches_later_stages_and_no_measurement(study):
    assert study.pending("--forcerun", "train_svm") == SVM
    forced = study.pending("--forceall")
    assert forced["fit_network"] == 5
    assert not {"time_shard", "trace"} & set(forced)


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        ("timings", set()),
        ("library", set()),
        ("misses", set()),
        ("selectors", {"train_svm"}),
        ("forecasts", {"score_models"}),
        ("partitioning", {"partition"}),
    ],
)
def test_a_stage_alone(study, target, rules):
    for name in ("gemm/local/predictions", "cache/scores", "cache/partitioning"):
        (study.results / f"{name}.parquet").unlink()
    assert set(study.pending(target)) - {target} == rules
