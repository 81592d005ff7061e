"""Training on a GPU, where there is one."""

import numpy as np
import pandas as pd
import pytest

from perfcast.forecast.device import choose_device
from perfcast.forecast.forecast import forecast
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.settings import NETWORKS, ForecastSettings

pytestmark = pytest.mark.skipif(choose_device("auto") == "cpu", reason="there is no GPU that torch can use")


def test_a_gpu_learns_what_a_cpu_does_and_repeats_itself(tmp_path):
    levels = np.tile([-1, -3, -2, -4, -1.5], 400) + np.random.default_rng(0).normal(0, 0.05, 2000)
    pd.DataFrame({"miss_rate": 10**levels}).to_csv(tmp_path / "cycle.csv", index=False)

    def scores(device, name):
        settings = ForecastSettings.parse({"device": device, **{model: {"steps": 400} for model in NETWORKS}})
        return forecast([tmp_path / "cycle.csv"], tmp_path / name, settings=settings).set_index("model").log_likelihood

    on_gpu, networks = scores("cuda", "first"), list(NETWORKS)
    assert (on_gpu[networks] > on_gpu.marginal + 1).all()
    assert on_gpu.tolist() == pytest.approx(scores("cuda", "again").tolist(), abs=1e-6)
    assert on_gpu.tolist() == pytest.approx(scores("cpu", "cpu").tolist(), abs=0.15)
    assert len(Forecaster.load(tmp_path / "first").stream(10**levels).forecast(4)) == 4
