"""Failures end in a line or two, soon, and without a traceback."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast.forecast import forecast
from perfcast.forecast.settings import ForecastSettings
from perfcast.selection.select import select
from perfcast.selection.settings import SelectorSettings
from small_inputs import write_all, write_timings
from working_folder import SCRIPTS

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
MOUNT = ["unshare", "--map-root-user", "--mount", "sh", "-c"]


@pytest.mark.parametrize(
    ("command", "kibibytes"),
    [
        ("select timings.csv", 4),
        ("select timings.csv --model forest --folds 2", 24),
        ("select timings.csv", 48),
        ("forecast rates.csv --models marginal,lstm", 64),
        ("forecast rates.csv --models delta", 40),
    ],
    ids=["at once", "in a forest", "in the report", "in a worker", "in a figure"],
)
def test_a_full_disk(tmp_path, command, kibibytes):
    write_all(tmp_path)
    (tmp_path / "disk").mkdir()
    small = f"mount -t tmpfs -o size={kibibytes}k none disk"
    if not shutil.which("unshare") or subprocess.run([*MOUNT, small], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("unshare is missing, or this user may not mount a small file system")
    script = f'{small}; "$@" -o disk/out; status=$?; ls -A disk; exit $status'
    words = [*MOUNT, script, "sh", SCRIPTS / "perfcast", *command.split()]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = (line for line in done.stderr.splitlines() if " step " not in line)
    assert line.startswith("perfcast: ")
    assert line.endswith(": No space left on device")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    write_all(folder)
    timings = write_timings(folder / "t.csv", sizes=range(1, 200, 2))
    for model in ("auto", "forest", "svm"):
        select(timings, folder / f"selector-{model}", SelectorSettings(model=model, trees=9))
    settings = ForecastSettings.parse({"models": "mixer", "mixer": {"steps": 1}, "horizon": 1})
    forecast([folder / "rates.csv"], folder / "scores", settings=settings)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *(f"selector-auto/model/{name}" for name in ("selector.json", "kernel_ridge.safetensors", "tree.json")),
        *("selector-forest/model/forest.safetensors", "selector-svm/model/pairwise/0-1.libsvm"),
        *(f"scores/forecaster/{name}" for name in ("model.json", "weights.safetensors")),
    ],
)
def test_a_saved_model_that_is_cut_short(saved, tmp_path, in_process, name):
    shutil.copytree(saved, tmp_path, dirs_exist_ok=True)
    folder = name.partition("/")[0]
    command = ("predict", folder, "rates.csv") if folder == "scores" else ("choose", folder, "n=5")
    command = ("export", folder, "-o", "pick.h") if name.endswith("tree.json") else command
    whole = (tmp_path / name).read_bytes()
    for length in np.linspace(0, len(whole) - 2, 25).astype(int):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(PerfcastError, match=f"^{name} is damaged[^\n]*$"):
            in_process(*command)


def test_a_miss_table_that_is_damaged_in_the_middle(tmp_path, in_process):
    (tmp_path / "t.din").write_text("2 1000\n0 8000\n" * 500)
    in_process("misses", "t.din", "-o", "t.parquet", "--window", "10")
    whole = (tmp_path / "t.parquet").read_bytes()
    (tmp_path / "t.parquet").write_bytes(whole[:4] + bytes(1500) + whole[1504:])
    for command in ("report", "forecast"):
        with pytest.raises(PerfcastError, match=r"t.parquet is damaged[^\n]*$"):
            in_process(command, "t.parquet", "-o", "out")


def test_an_ascii_locale(tmp_path, perfcast, refused):
    table = pd.DataFrame({"größe": range(40), "art": ["dünn", "dicht"] * 20})
    table.assign(**{"naïve": np.where(table.art == "dünn", 1, 9), "快速": 3}).to_csv(tmp_path / "ü.csv", index=False)
    options = {"env": os.environ | ASCII, "encoding": "utf-8"}
    done = perfcast("select", "ü.csv", "-o", "out", "--seconds", "naïve,快速", "--model", "forest", **options)
    assert "naïve where art is dünn" in done.stdout or "快速 where art is dicht" in done.stdout, done.stderr
    assert perfcast("choose", "out", "größe=3", "art=dünn", **options).stdout == "naïve\n"
    assert perfcast("choose", "out", "größe=3", "art=dicht", **options).stdout == "快速\n"
    refused(
        "select", "ü.csv", "-o", "ö", "--seconds", "naïve,快速", "--folds", 2, saying="set LC_ALL=C.UTF-8", **options
    )


@pytest.mark.parametrize("filling", [b"7", b"7 ", b"I 7,", b"\xff"])
def test_a_huge_line_gets_a_short_message(tmp_path, in_process, filling):
    (tmp_path / "line").write_bytes(filling * 2**22)
    for command in (["misses"], ["misses", "--format", "decimal"], ["select"], ["forecast"]):
        with pytest.raises(PerfcastError) as failure:
            in_process(*command, "line", "-o", "out")
        assert len(str(failure.value)) < 400


def test_so_does_a_huge_cell(tmp_path, in_process):
    for cell in ("x" * 10**5, "x " * 50_000):
        (tmp_path / "t.csv").write_text(f"n,algorithm,seconds\n1,a,{cell}\n")
        with pytest.raises(PerfcastError, match=r"^t.csv: row 2: seconds 'x.{,600} such as timeout$"):
            in_process("select", "t.csv", "-o", "out")


@pytest.fixture
def hundred(tmp_path):
    rng = np.random.default_rng(0)
    features = pd.DataFrame({"size": rng.random(300)})
    seconds = pd.DataFrame(1 + np.abs(features.to_numpy() - np.linspace(0, 1, 100))).add_prefix("variant ")
    features.join(seconds).melt("size", var_name="algorithm", value_name="seconds").to_csv(
        tmp_path / "t.csv", index=False
    )


@pytest.mark.usefixtures("hundred")
def test_a_hundred_algorithms_need_no_model_for_each_pair(tmp_path):
    metrics = select(tmp_path / "t.csv", tmp_path / "out", SelectorSettings(trees=40))
    assert metrics["worthwhile"]
    assert not (tmp_path / "out/model/pairwise").exists()


@pytest.mark.usefixtures("hundred")
def test_a_signal_does_not_wait_for_training(tmp_path):
    """Training here never ends, so any wait for it would be for ever."""
    script = """
import threading
from perfcast import cli
from perfcast.selection import validation
validation.train = lambda *_: (print(flush=True), threading.Event().wait())
cli.main(["select", "t.csv", "-o", "out"])"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as running:
        try:
            running.stdout.readline()
            time.sleep(0.2)
            running.send_signal(signal.SIGTERM)
            assert running.communicate(timeout=60)[1] == "perfcast: interrupted, and nothing was written\n"
        finally:
            running.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_a_long_csv_takes_little_more_memory_than_parquet(tmp_path):
    rng, count = np.random.default_rng(0), 1_500_000
    table = pd.DataFrame({"n": rng.integers(999, size=count), "algorithm": rng.choice(["mkl", "blis"], count)})
    table["seconds"] = rng.uniform(1, 2, count).round(4)
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_parquet(tmp_path / "t.parquet")
    script = """
import pathlib, sys
from perfcast.selection.sources import read_problem
print(read_problem(pathlib.Path(sys.argv[1])).runs.sum().round(6))
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])"""
    (total, peak), (expected, least) = (
        subprocess.check_output([sys.executable, "-c", script, tmp_path / name]).split()
        for name in ("t.csv", "t.parquet")
    )
    assert total == expected
    assert int(peak) < 1.4 * int(least)
