"""No command loses a file of the user's, or leaves a stale one of its own."""

import os
import random
import shutil
import signal
import stat
import subprocess
import tarfile
import time
from pathlib import Path

import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast.forecast import forecast
from perfcast.forecast.forecaster import Forecaster
from perfcast.forecast.settings import ForecastSettings
from perfcast.selection.select import select
from perfcast.selection.selector import Selector
from small_inputs import contents, write_all, write_rates, write_timings
from working_folder import SCRIPTS

SMALL = ("--line-bytes", "64", "--cache-bytes", "1K,4K")
COMMANDS = {
    "trace": ("trace", "-o", "out/t.parquet", "--report", "out", *SMALL, "--", "test", "-s", "trace.hex"),
    "misses": ("misses", "trace.hex", "-o", "out/t.parquet", "--report", "out", *SMALL),
    "report": ("report", "misses.parquet", "-o", "out"),
    "select": ("select", "timings.csv", "-o", "out"),
    "svm": ("select", "timings.csv", "-o", "out", "--model", "svm", "--folds", "2"),
    "forecast": ("forecast", "rates.csv", "-o", "out", "--models", "marginal,delta"),
    "compare": ("compare", "first", "second", "-o", "out"),
    "results": ("report", "first", "-o", "out"),
    "init": ("init", "out"),
}
QUICK_MIXER = ForecastSettings.parse({"models": "marginal,mixer", "mixer": {"steps": 2}, "horizon": 2})


@pytest.fixture(autouse=True)
def _inputs(tmp_path, in_process):
    write_all(tmp_path)
    in_process("misses", "trace.hex", "-o", "misses.parquet", *SMALL)


def plant(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_changes_a_planted_file(tmp_path, in_process, version_1, command):
    """Files are planted beside and inside all that the command writes, and then in the place of each of its files."""
    rng, out = random.Random(command), tmp_path / "out"
    for name in ("first", "second"):
        shutil.copytree(version_1, tmp_path / name)
    in_process(*COMMANDS[command])
    made = sorted(name for name in contents(out) if not name.startswith(".") and name != "slurm")
    planted = {".hidden", "figures/mine.svg", "figures/mine.pdf", "model/notes.json", "models/mine/model.json"}
    for name in map(Path, rng.sample(made, min(len(made), 6))):
        planted |= {str(name.with_stem(f"my {name.stem}")), str(name.parent / "mine" / name.name), f"{name}~"}
    for name in planted:
        plant(out / name, name)
    for other in [command, rng.choice(["misses", "report", "select", "forecast"])][command == "init" :]:
        in_process(*COMMANDS[other])
        assert {name: (out / name).read_text() for name in planted} == {name: name for name in planted}

    # With its input spoilt, a command that got as far as working would fail for that reason.
    for source in ("timings.csv", "rates.csv", "trace.hex", "misses.parquet", "first/manifest.json"):
        (tmp_path / source).write_text("")
    for name in made:
        shutil.rmtree(out)
        plant(out / name)
        with pytest.raises(PerfcastError, match=r"would be replaced|already has"):
            in_process(*COMMANDS[command])
        assert contents(out) == {name: b"mine"}


def test_a_figure_beside_ours_is_kept(tmp_path, in_process):
    in_process("trace", "-o", "t.parquet", "--report", ".", *SMALL, "--", "true")
    plant(tmp_path / "figures/mine.svg")
    in_process("report", "t.parquet", "-o", ".")
    assert (tmp_path / "figures/mine.svg").read_text() == "mine"


@pytest.mark.parametrize("name", ["report.html", "metrics.json"])
def test_the_users_own_report_is_not_overwritten(tmp_path, refused, name):
    plant(tmp_path / name)
    refused("select", "timings.csv", "-o", ".", saying=f"{name} is not known to be perfcast's")
    assert (tmp_path / name).read_text() == "mine"


def test_nor_is_ours_once_it_is_edited(tmp_path, in_process):
    in_process(*COMMANDS["select"])
    plant(tmp_path / "out/figures/selector-algorithms.csv", "with my notes")
    with pytest.raises(PerfcastError, match="has changed since perfcast wrote it"):
        in_process(*COMMANDS["select"])


@pytest.mark.parametrize(
    "arguments",
    [
        "-o solver -- ./solver",
        "-o case.in -- ./solver case.in",
        "-o empty.in -- ./solver --in=empty.in",
        "-o empty.in --stdin empty.in -- ./solver",
        "-o misses.parquet -- ./solver misses.parquet",
        "-o new.out -- ./solver -o new.out",
        "-o sub/case.in --cwd sub -- ../solver case.in",
        "-o r --report r -- ./solver",
        "-o r --report r/inner -- ./solver",
        "-o r/report.html --report r -- ./solver",
    ],
)
def test_a_trace_never_replaces_its_program_or_input(tmp_path, in_process, arguments):
    plant(tmp_path / "solver", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    (tmp_path / "solver").chmod(0o755)
    for name, text in {"case.in": "data", "sub/case.in": "", "empty.in": ""}.items():
        plant(tmp_path / name, text)
    before = contents(tmp_path)
    with pytest.raises(PerfcastError, match="also an input"):
        in_process("trace", *arguments.split())
    assert contents(tmp_path) == before


def test_nor_what_its_program_writes(tmp_path, in_process):
    with pytest.raises(PerfcastError, match="not a miss table"):
        in_process("trace", "-o", "result", *SMALL, "--", "sh", "-c", "echo 42 > result")
    assert (tmp_path / "result").read_text() == "42\n"


def test_select_and_forecast_never_replace_their_input(tmp_path, in_process):
    for command, source, name in (("select", "timings", "predictions"), ("forecast", "rates", "scores")):
        (tmp_path / command).mkdir()
        pd.read_csv(f"{source}.csv").to_parquet(f"{command}/{name}.parquet")
        with pytest.raises(PerfcastError, match="also an input"):
            in_process(command, f"{command}/{name}.parquet", "-o", command)


def test_a_table_replaces_only_a_miss_table_or_an_empty_file(tmp_path, in_process):
    plant(tmp_path / "thesis.tex")
    pd.read_parquet("misses.parquet").to_parquet("by pandas.parquet")
    pq.write_table(pq.read_table("misses.parquet").slice(1), "by arrow.parquet")
    before = contents(tmp_path)
    for name in ("thesis.tex", "by pandas.parquet", "by arrow.parquet"):
        with pytest.raises(PerfcastError, match=f"{name} is not a miss table as perfcast wrote it"):
            in_process("misses", "trace.hex", "-o", name)
    assert contents(tmp_path) == before

    plant(tmp_path / "empty", "")
    (tmp_path / "link").symlink_to("misses.parquet")
    for name in ("empty", "link"):
        in_process("misses", "trace.hex", "-o", name, "--line-bytes", "128")
    assert (tmp_path / "link").is_symlink()
    assert {pd.read_parquet(name).line_bytes[0] for name in ("empty", "misses.parquet")} == {128}


def test_an_earlier_forecaster_is_gone(tmp_path, in_process):
    forecast(["rates.csv"], "out", settings=QUICK_MIXER)
    in_process("forecast", write_rates(tmp_path / "other.csv", seed=1), "-o", "out", "--models", "marginal,delta")
    assert {path.name for path in tmp_path.glob("out/[!.]*")} == {"scores.parquet", "models", "report.html", "figures"}
    assert {path.name for path in tmp_path.glob("out/models/*")} == {"marginal", "delta"}
    with pytest.raises(PerfcastError, match="holds no forecaster"):
        in_process("predict", "out", "rates.csv")


def test_so_is_a_report_on_an_earlier_selector_but_not_a_selector_under_a_report(tmp_path, in_process):
    in_process(*COMMANDS["select"])
    select("timings.csv", "out")
    assert {path.name for path in tmp_path.glob("out/[!.]*")} == {
        "metrics.json",
        "predictions.parquet",
        "model",
        "pick.h",
        "pick.py",
    }
    in_process(*COMMANDS["select"])
    in_process(*COMMANDS["report"])
    assert not list(tmp_path.glob("out/figures/selector-*"))
    assert Selector.load("out").choose(n=8) == "small"


def test_every_file_has_the_umasks_mode(tmp_path, perfcast):
    umask = 0o027
    script = f"""
from perfcast.forecast.forecast import *
forecast(["rates.csv"], "out/scores", settings=ForecastSettings.parse({QUICK_MIXER.model_dump()}))"""
    subprocess.run([SCRIPTS / "python", "-c", script], cwd=tmp_path, umask=umask, check=True)
    write_timings(tmp_path / "many.csv", sizes=range(10, 300, 10))
    perfcast("select", "many.csv", "-o", "out/selector", "--model", "forest", "--folds", 2, umask=umask)
    paths = list(tmp_path.glob("out/**/*"))
    assert sum(path.suffix == ".safetensors" for path in paths) == 3
    assert {stat.S_IMODE(path.stat().st_mode) | 0o111 & ~umask for path in paths} == {0o777 & ~umask}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_forecast_leaves_no_process_and_the_next_clears_up(tmp_path, in_process, number):
    write_rates(tmp_path / "long.csv", 20_000)
    command = [SCRIPTS / "perfcast", "forecast", "long.csv", "-o", "out", "--models", "lstm,wavenet"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as running:
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob(".*.checkpoint")) and time.monotonic() < deadline:
            time.sleep(0.05)
        workers = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(number)
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, 10)[1])
        printed = running.stderr.read()
    assert workers or len(os.sched_getaffinity(0)) == 1
    assert bool(list(tmp_path.glob(".partial-*/out"))) == (number == signal.SIGKILL)
    assert ("nothing was written but checkpoints" in printed) == (number == signal.SIGTERM)
    in_process(*COMMANDS["forecast"])
    assert not list(tmp_path.glob(".*"))


@pytest.fixture(params=["as written", "copied", "without hidden files"])
def first_release(tmp_path, request):
    """What select, forecast and misses --report wrote in version 0.1, which kept no record."""
    with tarfile.open(Path(__file__).with_name("folders-version-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    for path in list(tmp_path.glob("old/**/*")):
        if request.param == "copied":
            os.utime(path)
        elif request.param == "without hidden files" and path.name.startswith("."):
            path.unlink()
    return tmp_path / "old"


@pytest.mark.parametrize(("command", "name"), [("select", "selector"), ("forecast", "scores"), ("report", "profile")])
def test_a_folder_of_the_first_release_is_written_again(tmp_path, in_process, first_release, command, name):
    in_process(*COMMANDS[command])
    expected = {*contents(tmp_path / "out"), "figures/mine.pdf", "model/mine.json", "forecaster/notes.txt"}
    shutil.rmtree(tmp_path / "out")
    (first_release / name).rename(tmp_path / "out")
    for planted in ("figures/mine.pdf", "model/mine.json", "forecaster/notes.txt"):
        plant(tmp_path / "out" / planted)
    in_process(*COMMANDS[command])
    assert {*contents(tmp_path / "out")} == expected


@pytest.mark.parametrize("first_release", ["as written"], indirect=True)
@pytest.mark.parametrize("name", ["metrics.json", "report.html", "figures/selector-selection.csv"])
def test_unless_it_has_been_edited(in_process, first_release, name):
    path = first_release / "selector" / name
    path.write_text(path.read_text().replace("a", "b", 1))
    with pytest.raises(PerfcastError, match="would be replaced"):
        in_process("select", "timings.csv", "-o", "old/selector")


@pytest.mark.parametrize("first_release", ["as written"], indirect=True)
@pytest.mark.parametrize(
    ("command", "copied", "mine"),
    [("select", "selector/predictions.parquet", "metrics.json"), ("report", "profile/report.html", "miss_ratio.csv")],
)
def test_a_copy_of_one_of_its_files_vouches_for_no_file_of_the_users(
    tmp_path, in_process, first_release, command, copied, mine
):
    plant(tmp_path / "out" / mine)
    shutil.copy(first_release / copied, tmp_path / "out")
    with pytest.raises(PerfcastError, match=f"{mine} is not known to be perfcast's"):
        in_process(*COMMANDS[command])


def test_without_its_record_nothing_of_this_release_is_replaced(tmp_path, in_process):
    """An edit could not be told."""
    in_process(*COMMANDS["select"])
    (tmp_path / "out/.perfcast").unlink()
    with pytest.raises(PerfcastError, match="would be replaced"):
        in_process(*COMMANDS["select"])


@pytest.mark.parametrize("first_release", ["as written"], indirect=True)
def test_what_the_first_release_saved_still_answers(in_process, first_release):
    assert in_process("choose", "old/selector", "n=20", "kind=Dense", "cores=2") == "small"
    assert "outside what was measured (10 to 240)" in in_process("choose", "old/selector", "n=999", "kind=dense")
    with pytest.raises(PerfcastError, match="Did you mean dense"):
        in_process("choose", "old/selector", "n=20", "kind=dnese")
    assert 0.01 < Forecaster.load("old/scores").stream([0.1] * 9).forecast(1)["median"][0] < 0.5
    # Its 40 lines are swept ten times, and 8 KiB never filled.
    assert "between 2 and 4 KiB for data" in in_process("report", "old/misses.parquet", "-o", "out")
    in_process("misses", "trace.hex", "-o", "old/misses.parquet")
