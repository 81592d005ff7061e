"""The rules of an output folder, apart from any command."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from perfcast.errors import PerfcastError
from perfcast.output.files import whole_file
from perfcast.output.folders import RECORD, Contents, whole_folder
from small_inputs import contents

NAMES = ["page", "table", "figures/a", "figures/b", "figures/deep/c", "model/old", "model/new", "model/pairs/0-1"]


def write(folder, files, command="first", inputs=()):
    with whole_folder(folder, Contents(command, tuple(files)), inputs) as staged:
        for name, text in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_text(text)


def shown(folder):
    return {name: text.decode() for name, text in contents(folder).items() if name != RECORD}


@pytest.mark.parametrize("seed", range(40))
def test_any_history_of_runs_and_edits(tmp_path, seed):
    """The plain model: who wrote each file last, and what is in it."""
    rng, folder, writers, expected = random.Random(seed), tmp_path / "out", {}, {}
    for step in map(str, range(25)):
        action, name = rng.choice(["run", "run", "run", "plant", "delete"]), rng.choice(NAMES)
        if action == "plant":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"mine {step}")
            writers[name], expected[name] = "user", f"mine {step}"
        elif action == "delete":
            for name in [name for name in writers if writers[name] == "user"]:
                (folder / name).unlink()
                del writers[name], expected[name]
        else:
            command, files = rng.choice(["first", "second"]), dict.fromkeys(rng.sample(NAMES, rng.randint(1, 3)), step)
            if any(writers.get(name) == "user" for name in files):
                with pytest.raises(PerfcastError, match="would be replaced"):
                    write(folder, files, command)
            else:
                write(folder, files, command)
                places = {name.partition("/")[0] for name in files}
                for name, writer in list(writers.items()):
                    if writer == command or (writer != "user" and name.partition("/")[0] in places):
                        del writers[name], expected[name]
                writers, expected = writers | dict.fromkeys(files, command), expected | files
        assert shown(folder) == expected


def test_a_clash_is_found_before_the_work_and_again_after_it(tmp_path):
    (tmp_path / "page").write_text("mine")
    with pytest.raises(PerfcastError, match="page is not known to be perfcast's"):
        whole_folder(tmp_path, Contents("first", ("page",))).__enter__()

    def work():
        with whole_folder(tmp_path, Contents("first", ("table",))) as staged:
            (staged / "table").write_text("ours")
            (tmp_path / "table").write_text("saved meanwhile")

    with pytest.raises(PerfcastError, match="table is not known to be perfcast's"):
        work()
    assert shown(tmp_path) == {"page": "mine", "table": "saved meanwhile"}


def test_a_copy_of_our_files_is_the_users(tmp_path):
    write(tmp_path, {"models/lstm/weights": "1"})
    shutil.copytree(tmp_path / "models/lstm", tmp_path / "models/best")
    write(tmp_path, {"models/delta/scores": "2"})
    assert shown(tmp_path) == {"models/best/weights": "1", "models/delta/scores": "2"}
    assert not (tmp_path / "models/lstm").exists()


@pytest.mark.parametrize("plant", [lambda path: path.symlink_to("nowhere"), lambda path: path.mkdir()])
def test_a_link_or_folder_in_a_files_place(tmp_path, plant):
    plant(tmp_path / "page")
    with pytest.raises(PerfcastError, match="page is not known to be perfcast's"):
        write(tmp_path, {"page": "ours"})


def test_a_file_in_a_folders_place(tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(PerfcastError, match="figures is not a folder"):
        write(tmp_path, {"figures/a": "ours"})


def test_an_input_is_found_under_any_name(tmp_path):
    write(tmp_path / "out", {"table": "ours"})
    os.link(tmp_path / "out/table", tmp_path / "hard")
    (tmp_path / "soft").symlink_to("out/table")
    for name in ("hard", "soft", "out/../out/table"):
        for files in ({"table": "new"}, {"page": "which makes the table stale"}):
            with pytest.raises(PerfcastError, match="also an input"):
                write(tmp_path / "out", files, inputs=[tmp_path / name])


def test_a_record_has_no_say_outside_its_folder(tmp_path):
    write(tmp_path / "theirs", {"page": "text"})
    (tmp_path / "mine").write_text("text")
    ((_, command, digest),) = json.loads((tmp_path / "theirs" / RECORD).read_text())["written"]
    entries = [[name, command, digest] for name in ("../mine", str(tmp_path / "mine"))]
    (tmp_path / "theirs" / RECORD).write_text(json.dumps({"written": entries}))
    write(tmp_path / "theirs", {"table": "new"})
    assert (tmp_path / "mine").read_text() == "text"


def test_a_failure_leaves_nothing(tmp_path):
    def work():
        with whole_folder(tmp_path / "out", Contents("first")) as staged:
            (staged / "first").touch()
            (staged / "no/such/folder").touch()

    with pytest.raises(FileNotFoundError):
        work()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("moves", range(3))
def test_a_kill_while_files_are_moved_in_leaves_no_mixture(tmp_path, moves):
    write(tmp_path, dict.fromkeys("abc", "old"))
    script = f"""
import os, pathlib, shutil
from perfcast.output.folders import Contents, whole_folder
left, move = iter(range({moves})), shutil.move
shutil.move = lambda *paths: os._exit(9) if next(left, None) is None else move(*paths)
with whole_folder(pathlib.Path(), Contents("first")) as staged:
    for name in "abc":
        (staged / name).write_text("new")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert [path.read_text() for path in tmp_path.glob("[abc]")] == ["new"] * moves
    write(tmp_path, {"a": "again"})
    assert shown(tmp_path) == {"a": "again"}


def test_only_an_abandoned_staging_folder_is_cleared(tmp_path):
    (tmp_path / ".partial-download").mkdir()
    (tmp_path / ".partial-download/table").write_text("mine")
    with whole_file(tmp_path / "table") as first:
        first.write_text("first")
        with whole_file(tmp_path / "table") as second:
            second.write_text("second")
    assert shown(tmp_path) == {"table": "first", ".partial-download/table": "mine"}
