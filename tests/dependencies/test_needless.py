"""Nothing is measured again for a change that the command can't have noticed."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from perfcast.toolchain.programs import find


def test_a_python_script_beside_new_files(folder, source):
    folder.write({"script.py": "import json, local\nopen('case7.txt').read()", "local.py": "", "case7.txt": ""})
    subprocess.run([sys.executable, "-m", "compileall", "-q", "local.py"], check=True)
    shard = folder.measure(source, [sys.executable, "script.py"])
    folder.write({"notes.txt": "", "other.py": "", "plots/a.png": ""})
    shutil.rmtree("__pycache__")
    assert folder.changed(shard) is None
    folder.write({"local.py": "x = 1"})
    assert folder.changed(shard) == "local.py has changed"


def test_a_python_script_that_compiles_its_modules(folder):
    folder.write({"script.py": "import local, json\nopen('case7.txt').read()", "local.py": "", "case7.txt": ""})
    shard = folder.measure("timed", [sys.executable, "script.py"])
    folder.write({"notes.txt": ""})
    shutil.rmtree("__pycache__")
    assert folder.changed(shard) is None


def test_a_module_folder_that_is_named_through_a_link(folder):
    script = "import local, other\nopen('modules/case7.txt').read()"
    folder.write({"../script.py": script, "modules/local.py": "", "modules/case7.txt": "", "more/other.py": ""})
    for name in ("modules", "more"):
        Path(f"../{name}-link").symlink_to(Path(name).resolve())
    links = ":".join(f"{Path.cwd().parent}/{name}-link" for name in ("modules", "more"))
    shard = folder.measure("timed", ["env", f"PYTHONPATH={links}", sys.executable, "../script.py"])
    assert Path("modules/__pycache__").is_dir()
    folder.write({"modules/notes.txt": ""})
    assert folder.changed(shard) is None
    folder.write({"modules/other.py": ""})
    assert folder.changed(shard) == "modules/other.py has appeared"


def test_a_jvm(folder):
    folder.write({"Main.java": "class Main { public static void main(String[] words) {} }"})
    subprocess.run([find("javac"), "Main.java"], check=True)
    shard = folder.measure("timed", "java -cp . Main")
    subprocess.run([find("java"), "-cp", ".", "Main"], check=True)
    folder.write({"notes.txt": "", "Main.java": ""})
    assert folder.changed(shard) is None
    folder.write({"Main.class": ""})
    assert folder.changed(shard) == "Main.class has changed"


def test_a_compiler(folder):
    folder.write({"main.c": '#include "size.h"\nint main() {}', "size.h": ""})
    shard = folder.measure("timed", "sh -c 'cc main.c -o main && ./main'")
    assert folder.changed(shard) is None
    Path("main").unlink()
    assert folder.changed(shard) is None
    folder.write({"size.h": "\n"})
    assert folder.changed(shard) == "size.h has changed"


def test_all_that_a_command_writes(folder, source):
    folder.write({"in.sh": "", "log": "", "state": "1", "old": ""})
    script = """
        ls; cat log state old; echo 1 >> log; echo 2 1<> state; rm -f old; chmod +x in.sh; cat in.sh
        mkdir -p out/deep; cp in.sh out/deep/part; mv out/deep/part whole; cat whole; ls out; cd out; cat ../in.sh"""
    shard = folder.measure(source, ["sh", "-c", script])
    assert folder.changed(shard) is None
    shutil.rmtree("out")
    Path("whole").unlink()
    folder.write({"log": "more", "state": "3", "old": "back", "logs/job.log": "", ".snakemake/log": ""})
    assert folder.changed(shard) is None
    folder.write({"in.sh": "1"})
    assert folder.changed(shard) == "in.sh has changed"


def test_what_another_algorithm_writes_on_a_later_instance(folder):
    folder.write({"shared1": "", "shared2": ""})
    algorithms = {"reader": "cat shared2", "writer": "sh -c 'echo 1 >> shared{i}'"}
    shard = folder.time(algorithms, [{"i": 1}, {"i": 2}])
    Path("shared2").unlink()
    assert folder.changed(shard) is None


def test_the_kernel_s_files_and_touched_files(folder, source):
    folder.write({"in.txt": "1"})
    shard = folder.measure(source, "sh -c 'cat /proc/uptime in.txt; head -c 1 /dev/urandom; ls /proc'")
    os.utime("in.txt")
    assert folder.changed(shard) is None


def test_a_log_that_grows_in_a_listed_folder(folder):
    folder.write({"a.txt": "1", "run.log": ""})
    os.mkfifo("gate")
    with subprocess.Popen(["sh", "-c", "exec 3> gate; echo progress >> run.log"]):
        shard = folder.measure("fast", "sh -c 'cat *.txt gate > out'")
    assert Path("run.log").read_text()
    assert folder.changed(shard) is None


def test_a_built_in_input(folder):
    assert folder.changed(folder.measure("fast", "sh -c 'ls; cat water.mop'", input="water")) is None


def test_a_program_that_is_named_in_full_ignores_path(folder, source, monkeypatch):
    shard = folder.measure(source, ["/bin/sh", "-c", f"{shutil.which('gzip')} -V"])
    folder.write({"bin/gzip": "#!/bin/sh\n", "bin/sh": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", f"{Path.cwd()}/bin:{os.environ['PATH']}")
    assert folder.changed(shard) is None


@pytest.mark.parametrize("edited", ["data/a", "../beside"])
def test_a_copied_working_folder_is_checked_by_its_contents(folder, source, tmp_path_factory, monkeypatch, edited):
    folder.write({"data/a": "77", "../beside": "1"})
    shard = folder.measure(source, "grep -r 77 data ../beside")
    original, copy = Path.cwd().parent, tmp_path_factory.mktemp("copy") / "project"
    subprocess.run(["cp", "-r", original, copy], check=True)
    folder.write({edited: "changed in the original"})
    monkeypatch.chdir(copy / "work")
    assert folder.changed(shard) is None
    folder.write({edited: "2"})
    assert folder.changed(shard) == f"{edited} has changed"


@pytest.mark.parametrize("command", ["cat {}/in.txt", "./run.sh"])
def test_a_copy_whose_command_names_the_original(folder, tmp_path, monkeypatch, command):
    folder.write({"in.txt": "1", "run.sh": f"#!/bin/sh\nls; cat {Path.cwd()}/in.txt"})
    shard = folder.measure("timed", command.format(Path.cwd()))
    shutil.copytree(".", tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")
    assert folder.changed(shard) is None
    folder.write({"../work/in.txt": "2"})
    assert folder.changed(shard) == f"{tmp_path}/work/in.txt has changed"
    shutil.rmtree("../work")
    assert folder.changed(shard) is None


def test_another_host_has_other_system_files(folder, tmp_path, monkeypatch):
    """One folder stands for /usr on both hosts. The login node's is older than the measurement, and differs."""
    usr = tmp_path / "root/usr"
    folder.write({"../login/usr/lib": "login", "../login/usr/extra": "", "../login/usr/bin/tool": "#!/bin/sh\n"})
    folder.write({f"{usr}/lib": "node", f"{usr}/driver": "", f"{usr}/bin/tool": "#!/bin/sh\n\n", "in.txt": "1"})
    monkeypatch.setenv("PATH", f"{usr}/bin:{os.environ['PATH']}")
    Path("linked").symlink_to(usr / "lib")  # as a virtual environment's python is
    script = f"ls {usr}; test -e {usr}/extra; tool; cat {usr}/[ld]* in.txt linked"
    shard = folder.measure("timed", ["sh", "-c", script])
    shutil.rmtree(usr.parent)
    (tmp_path / "login").rename(usr.parent)
    assert folder.changed(shard)
    monkeypatch.setattr(socket, "gethostname", lambda: "login")
    assert folder.changed(shard) is None
    with monkeypatch.context() as patch:
        patch.setenv("PATH", f"{tmp_path}/newer/bin:{os.environ['PATH']}")
        folder.write({"../newer/bin/tool": "#!/bin/sh\n\n\n"})
        assert folder.changed(shard) == "PATH now leads to another tool"
    folder.write({usr / "new": ""})
    assert folder.changed(shard) == f"{usr}/new has appeared"
    (usr / "new").unlink()
    folder.write({"in.txt": "2"})
    assert folder.changed(shard) == "in.txt has changed"
    folder.write({usr / "lib": "upgraded"})
    assert folder.changed(shard) == f"{usr}/lib has changed"
