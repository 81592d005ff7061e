"""A change reruns the stages that depend on it and no other, with or without .snakemake/."""

import shutil

import pytest

from pipeline.study import CONFIG, Study

END = {"report": 1, "manifest": 1}
LIBRARY = {"train_selector": 1, "compile_decision": 1, "build_library": 1}
MODELS = {"fit_model": 9, "score_models": 2, "fit_forecaster": 1, "partition": 1}
WORKLOADS = CONFIG["cache"]["workloads"]
CHANGES = {
    "nothing": ({}, {}),
    "svm cost": ({"gemm": {"svm": {"cost": 2}}}, {"train_svm": 1} | END),
    "test shapes": ({"gemm": {"shapes": {"test": 13}}}, {"time_shard": 2, "merge_timings": 1, "train_svm": 1} | END),
    "final selector": ({"gemm": {"portfolio": {"selector": {"trees": 9}}}}, LIBRARY | END),
    "sampler": (
        {"gemm": {"portfolio": {"adaptive": {"batch": 9}}}},
        {"time_shard": 1, "merge_timings": 1} | LIBRARY | END,
    ),
    "learning rate": (
        {"cache": {"forecast": {"lstm": {"learning_rate": 0.1}}}},
        {"fit_model": 1, "score_models": 1} | END,
    ),
    "series": ({"cache": {"series": {"stream": "both"}}}, {"compare_runs": 1} | MODELS | END),
    "mixes": ({"cache": {"partition": {"mixes": [["gzip", "jdeps"]]}}}, {"partition": 1} | END),
    "group": ({"cache": {"workloads": [{**WORKLOADS[0], "group": "new"}, *WORKLOADS[1:]]}}, END),
    "new workload": (
        {"cache": {"workloads": [*WORKLOADS, {"name": "ls", "group": "C", "command": "ls"}]}},
        {"trace": 1, "publish_misses": 1} | MODELS | END,
    ),
}


@pytest.fixture
def study(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "study")
    return Study(tmp_path / "study")


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize("change", CHANGES)
def test_config_changes(study, change, keeps_metadata):
    if not keeps_metadata:
        shutil.rmtree(study.folder / ".snakemake")
    study.change(CHANGES[change][0])
    assert study.pending() == CHANGES[change][1]


def test_an_edited_input_traces_its_workload_alone(study):
    (study.folder / "numbers.txt").write_text("other")
    assert study.pending() == {"trace": 2, "compare_runs": 1, "publish_misses": 1} | MODELS | END


def test_a_change_that_is_undone(study):
    study.change({"gemm": {"svm": {"cost": 2}}})
    assert study.pending()
    study.change({"gemm": {"svm": {"cost": 1}}})
    assert not study.pending()
    study.change({"gemm": {"svm": {"cost": 2}}})
    study.snakemake("selectors")
    study.change({"gemm": {"svm": {"cost": 1}}})
    assert study.pending() == {"train_svm": 1} | END


def test_a_copy_measures_nothing_again(finished, tmp_path):
    copy = finished.copy(tmp_path / "copy")
    shutil.rmtree(copy.folder / ".snakemake")
    shutil.rmtree(copy.results / ".recipes")
    assert not {"time_shard", "trace"} & set(copy.pending())
