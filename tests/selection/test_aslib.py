"""ASlib scenarios of each kind, whose right answers are known."""

import numpy as np
import pandas as pd
import pytest
import yaml

from perfcast.errors import PerfcastError
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from perfcast.selection.settings import SelectorSettings
from perfcast.selection.sources import read_problem

SIZES = np.arange(1, 121)
QUICK = SelectorSettings(trees=30, folds=3)


@pytest.fixture
def scenario(tmp_path):
    def write(results, **changes):
        folder = tmp_path / "scenario"
        folder.mkdir(exist_ok=True)
        about = {"performance_measures": ["result"], "performance_type": ["solution_quality"], "maximize": [True]}
        about |= {
            "algorithm_cutoff_time": "?",
            "default_steps": ["basic"],
            "feature_steps": {"basic": {"provides": ["n"]}},
        }
        (folder / "description.txt").write_text(yaml.dump(about | changes))
        start = "@RELATION r\n@ATTRIBUTE instance_id STRING\n@ATTRIBUTE repetition NUMERIC\n"
        runs = "".join(
            f"i{n:03},1,{name},{'?,crash' if np.isnan(value) else f'{value},ok'}\n"
            for name, values in results.items()
            for n, value in zip(SIZES, values * np.ones(len(SIZES)), strict=True)
        )
        columns = "@ATTRIBUTE algorithm STRING\n@ATTRIBUTE result NUMERIC\n@ATTRIBUTE runstatus {ok,crash}\n"
        (folder / "algorithm_runs.arff").write_text(f"{start}{columns}@DATA\n{runs}")
        values = "".join(f"i{n:03},1,{n}\n" for n in SIZES)
        (folder / "feature_values.arff").write_text(f"{start}@ATTRIBUTE n NUMERIC\n@DATA\n{values}")
        return folder

    return write


@pytest.mark.parametrize(("maximize", "shift"), [([True], 0), (False, 0), (True, -50), ([False, True], 1e6)])
def test_quality_is_scored_in_its_own_unit_and_direction(scenario, tmp_path, maximize, shift):
    sign = 1 if np.ravel(maximize)[0] else -1
    results = {"small": np.where(SIZES <= 80, 0.9, 0), "large": np.where(SIZES <= 80, 0.5, 0.6), "poor": -0.2}
    folder = scenario({name: shift + sign * values for name, values in results.items()}, maximize=maximize)
    metrics = select(folder, tmp_path / "out", QUICK)
    assert Selector.load(tmp_path / "out").predict({"n": [10, 110]}).tolist() == ["small", "large"]
    assert (metrics["single_best"], metrics["worthwhile"], metrics["mean_seconds"]) == ("small", True, None)
    means = metrics["quality"]["means"]
    assert [sign * (means[name] - shift) for name in ("single_best", "oracle")] == pytest.approx([0.6, 0.8])
    assert metrics["gain_over_single_best"]["value"] == pytest.approx(abs(means["selector"] - means["single_best"]))
    assert metrics["loss_under_oracle"]["value"] == pytest.approx(abs(means["selector"] - means["oracle"]), abs=1e-9)
    assert metrics["gap_closed"]["value"] > 0.9


def test_the_report_and_the_export_speak_of_quality_and_not_of_speed(scenario, tmp_path, in_process):
    folder = scenario({"a": 1.0 * (SIZES <= 60), "b": 1.0 * (SIZES > 60)})
    said = in_process("select", folder, "-o", "out", "--folds", 3)
    assert "The measure is result, of which higher is better." in said
    assert "better than always using" in said
    assert "use a where n ≤ 60 (the best on 60 of 60)" in said
    for text in (said, (tmp_path / "out/pick.py").read_text()):
        assert not any(word in text.replace("95%", "") for word in ("fast", "speed", "%"))
    with pytest.raises(PerfcastError, match="result is no time"):
        select(folder, tmp_path / "other", SelectorSettings(objective="relative"))


def test_noise_in_quality_is_not_called_worthwhile(scenario, tmp_path):
    folder = scenario(dict(zip("abc", np.random.default_rng(0).normal(size=(3, len(SIZES))), strict=True)))
    assert not select(folder, tmp_path / "out", QUICK)["worthwhile"]


@pytest.mark.parametrize("maximize", [True, False])
def test_a_run_without_a_result_counts_as_the_worst(scenario, maximize):
    problem = read_problem(scenario({"a": np.where(SIZES == 1, np.nan, SIZES), "b": 50}, maximize=maximize))
    assert problem.quality.of_shortfall(problem.runs[0, 0, 0]) == pytest.approx(2 if maximize else 120)
    assert "Runs without a result (1)" in problem.reading[0]


@pytest.mark.parametrize(("cutoff", "failure"), [(100, 1000), ("?", 1200), (0, 1200)])
def test_times_with_and_without_a_cutoff_and_steps_that_describe_algorithms(scenario, cutoff, failure):
    steps = {"default_steps": ["basic", "code"], "algorithm_feature_steps": {"code": {"provides": ["lines"]}}}
    about = steps | {"performance_type": "runtime", "maximize": False, "algorithm_cutoff_time": cutoff}
    problem = read_problem(scenario({"a": SIZES, "b": np.where(SIZES == 1, np.nan, 7)}, **about))
    pd.testing.assert_frame_equal(problem.features, pd.DataFrame({"n": SIZES * 1.0}), check_column_type=False)
    assert problem.seconds()[[0, 1, -1]].tolist() == [[1, failure], [2, 7], [1000 if cutoff == 100 else 120, 7]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"maximize": ["?"]}, "true or false"), ({"default_steps": ["basic", "typo"]}, "KeyError 'typo'")],
)
def test_an_unclear_description_is_refused(scenario, changes, message):
    with pytest.raises(PerfcastError, match=message):
        read_problem(scenario({"a": SIZES, "b": 50}, **changes))
