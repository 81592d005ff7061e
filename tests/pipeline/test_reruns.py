"""A change reruns the stages that depend on it and no other, with or without .snakemake/."""

import os
import shutil
import time

import pytest

from perfcast.gemm.libraries import library_path
from perfcast.layout import ROOT
from perfcast.results.config import CacheStudy, Config, GemmStudy
from working_folder import CONFIG, MEASURING

END = {"report": 1, "manifest": 1}
SVM = {"train_svm": 1} | END
SELECTOR = {"train_selector": 1} | END
LIBRARY = {"compile_decision": 1, "build_library": 1} | SELECTOR
SCORES = {"score_models": 1, "find_phases": 1} | END
MODELS = SCORES | {"fit_baseline": 4, "fit_network": 5, "score_models": 2, "fit_forecaster": 1, "partition": 1}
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
    "measure": ({"measure": "never"}, END),  # the report says so
    "user": ({"user": {"anything": 1}}, {}),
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
    "learning rate": (cache(forecast={"lstm": {"learning_rate": 0.1}}), {"fit_network": 1} | SCORES),
    "horizon": (cache(forecast={"horizon": 4}), {"fit_forecaster": 1, "partition": 1} | END),
    "variants": (cache(mixer_variants=["all_series", "unseen"]), {"fit_network": 3, "score_models": 1} | END),
    "seeds": (cache(seeds=2), {"fit_network": 4, "score_models": 3} | END),
    "other series": (cache(score_other_series=True), {"fit_baseline": 20, "fit_network": 20, "score_models": 1} | END),
    "mixes": (cache(partition={"mixes": [["gzip", "jdeps"]]}), {"partition": 1} | END),
}
EDITS = {
    "workflow/perfcast/errors.py": {},
    "workflow/perfcast/report/page/page.html": END,
    "workflow/perfcast/gemm/paper.py": SVM,
    "workflow/perfcast/forecast/networks/lstm.py": {"fit_network": 1} | SCORES,
    "workflow/perfcast/measuring/adaptive.py": {"time_shard": 1, "merge_timings": 1} | LIBRARY,
    "workflow/perfcast/report/page/page.css": END,
    "workflow/perfcast/report/page/report.css": END,
    "workflow/perfcast/report/cache/needs.py": END,
    "workflow/perfcast/cache/stack.py": TRACES,
    "workflow/perfcast/tracing/fast.py": TRACES,
    "workflow/perfcast/tracing/lackey.py": {},
    "kernels/tracer/events.c": TRACES,
    "kernels/library/abi.c": {"build_library": 1, "manifest": 1},
    "kernels/gemm/carma.c": ALL_GEMM,
}


@pytest.fixture
def workdir(finished, tmp_path):
    return finished.copy(tmp_path / "study")


def test_the_table_has_every_section():
    changes = [change for change, _ in CHANGES.values()]
    assert {key for change in changes for key in change} == set(Config.model_fields)
    assert {key for change in changes for key in change.get("gemm") or ()} == set(GemmStudy.model_fields)
    sections = set(CacheStudy.model_fields) - set(CacheStudy.__base__.model_fields) - {"tracer"}
    assert {key for change in changes for key in change.get("cache") or ()} > sections


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_config_changes(workdir, change, keeps_metadata):
    if not keeps_metadata:
        shutil.rmtree(workdir.folder / ".snakemake")
    workdir.change(CHANGES[change][0])
    assert workdir.pending() == CHANGES[change][1]


@pytest.fixture
def code(workdir, tmp_path):
    """A copy of perfcast, which the working folder then uses."""
    for folder in ("workflow", "kernels", "envs"):
        shutil.copytree(ROOT / folder, tmp_path / "code" / folder)
    workdir.env["PYTHONPATH"] = str(tmp_path / "code/workflow")
    return tmp_path / "code"


def append(path, text):
    with path.open("a") as source:
        source.write(text)


@pytest.mark.parametrize("file", EDITS)
def test_code_edits(workdir, code, file):
    append(code / file, "\n")
    assert workdir.pending() == EDITS[file]


def test_an_edit_to_a_module_that_is_imported_relatively(workdir, code):
    append(code / "workflow/perfcast/gemm/paper.py", "from . import beside\nfrom ..partition.apart import *\n")
    modules = [code / "workflow/perfcast/gemm/beside.py", code / "workflow/perfcast/partition/apart.py"]
    for module in modules:
        module.touch()
    target = "results/default/gemm/local/predictions.parquet"
    workdir.snakemake(target)
    for module in modules:
        assert not workdir.pending(target)
        module.write_text("\n")
        assert workdir.pending(target) == {"train_svm": 1}
        module.write_text("")


@pytest.mark.parametrize("variable", ["OPENBLAS_CORETYPE", "MKL_CBWR"])
def test_other_blas_kernels_are_timed_again(workdir, variable):
    """The paper's pair runs on MKL where there is one, and the portfolio on every library."""
    library, pair = variable.partition("_")[0].lower(), "mkl" if library_path("mkl") else "openblas"
    workdir.env[variable] = "another"
    assert workdir.pending().get("time_shard", 0) == 3 * bool(library_path(library)) + 16 * (library == pair)


def test_changes_on_the_command_line(workdir):
    assert workdir.pending("--config", "cache=null", "gemm={svm: {cost: 2}, portfolio: null}") == SVM


def test_an_edited_input_traces_its_workload_alone(workdir):
    (workdir.folder / "numbers.txt").write_text("other")
    assert workdir.pending() == TRACES | {"trace": 2, "publish_misses": 1}


def test_so_does_another_program_on_path(workdir, tmp_path):
    shutil.copy(shutil.which("true"), tmp_path / "gzip")
    workdir.env["PATH"] = f"{tmp_path}:{workdir.env['PATH']}"
    assert workdir.pending() == TRACES | {"trace": 2, "publish_misses": 1}


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_a_copy_with_new_times_hides_no_change_and_measures_nothing(finished, tmp_path, keeps_metadata):
    workdir = finished.copy(tmp_path / "copy", keeps_times=False)
    workdir.change(gemm(svm={"cost": 2}))
    workdir.pending()
    for path in workdir.results.rglob("*"):  # as if they were copied last
        os.utime(path)
    if not keeps_metadata:
        shutil.rmtree(workdir.folder / ".snakemake/metadata")
    assert set(SVM) <= set(pending := workdir.pending())
    assert not MEASURING & set(pending)


def test_a_dry_run_of_another_config_changes_nothing(workdir):
    assert workdir.pending("--config", "seed=1") == ALL_TIMING | MODELS
    assert not workdir.pending()


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_a_change_that_is_undone(workdir, keeps_metadata):
    workdir.change(gemm(svm={"cost": 2}))
    workdir.snakemake("selectors")
    assert workdir.pending() == END
    workdir.change(gemm(svm={"cost": 1}))
    if not keeps_metadata:
        shutil.rmtree(workdir.folder / ".snakemake/metadata")
    assert workdir.pending() == SVM


def test_times_in_the_future_hide_no_change(workdir):
    shutil.rmtree(workdir.folder / ".snakemake")
    for path in workdir.results.rglob("*"):
        os.utime(path, (time.time() + 9999,) * 2)
    workdir.change(gemm(svm={"cost": 2}))
    assert set(SVM) <= set(workdir.pending())


def test_an_edited_result_or_measurement_is_refused(workdir):
    (workdir.results / "cache/scores.parquet").write_text("other")
    assert "changed since: results/default/cache/scores.parquet" in workdir.snakemake("-n", check=False).stdout
    (shard := next(workdir.results.glob("cache/shards/perl*.parquet"))).write_text("other")
    assert f"{shard.name} has changed since it was measured" in workdir.snakemake("-n", check=False).stdout


def test_forcing_reaches_later_stages(workdir):
    assert workdir.pending("--forcerun", "train_svm") == SVM


def test_a_deleted_shard_is_measured_again_whatever_the_target(workdir):
    shutil.rmtree(workdir.folder / ".snakemake")
    next(workdir.results.glob("cache/shards/perl*.parquet")).unlink()
    assert workdir.pending("results/default/cache/scores.parquet")["trace"] == 1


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
def test_a_stage_alone(workdir, target, rules):
    for name in ("gemm/local/predictions", "cache/scores", "cache/partitioning"):
        (workdir.results / f"{name}.parquet").unlink()
    assert set(workdir.pending(target)) - {target} == rules
