"""The example in the docs adds a network to a copy of the package, with one file and one line."""

import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from perfcast.layout import PACKAGE, ROOT

LIST = "NETWORKS: dict[str, Training] = {\n"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The variables with which Python imports the changed copy."""
    section = (ROOT / "docs/predictability.md").read_text().partition("### Adding a network")[2]
    source, line, *_ = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    copy = tmp_path_factory.mktemp("checkout") / "workflow/perfcast"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "forecast/networks/gru.py").write_text(source)
    settings = copy / "forecast/settings.py"
    settings.write_text(settings.read_text().replace(LIST, f"{LIST}    {line}"))
    return os.environ | {"PYTHONPATH": str(copy.parent)}


def test_the_command_scores_it_and_reports_on_it(environment, perfcast, tmp_path):
    (tmp_path / "cycle.csv").write_text("miss_rate\n" + "0.1\n0.001\n0.01\n0.0001\n" * 300)
    done = perfcast("forecast", "cycle.csv", "-o", "out", "--models", "marginal,gru", env=environment)
    assert done.returncode == 0, done.stderr
    scores = pd.read_parquet(tmp_path / "out/scores.parquet").set_index("model").log_likelihood
    assert scores["gru"] > scores["marginal"] + 1  # knowing the cycle is worth log(4)
    assert "gru scores" in (tmp_path / "out/report.html").read_text()
    stored = json.loads((tmp_path / "out/models/gru/model.json").read_text())
    assert (stored["model"], stored["settings"]["width"]) == ("gru", 24)


def test_its_config_key_is_checked_without_torch(environment):
    script = """
import sys
from perfcast.forecast.settings import ForecastSettings
settings = ForecastSettings.parse({"gru": {"steps": 7}})
gru, lstm = settings.training("gru", 1e6), settings.training("lstm", 1)
print("gru" in settings.models, gru.steps, gru.width, lstm.width, "torch" in sys.modules)
ForecastSettings.parse({"gru": {"width": 0, "stesp": 1}})
"""
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout == "True 7 24 96 False\n"
    assert "gru.width: Input should be greater than or equal to 1 (got 0)\ngru.stesp: unknown key" in done.stderr


def test_fitting_one_network_imports_no_other():
    script = """
import sys
from perfcast.forecast import lanes, model_fitting, network_files, networks, settings, training_loop
networks.network_class("wavenet")
print([name for name in settings.NETWORKS if f"{networks.__name__}.{name}" in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "['wavenet']\n"
