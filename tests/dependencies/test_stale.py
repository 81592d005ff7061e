"""Whatever a command really read calls for a new measurement when it changes."""

import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from perfcast.errors import PerfcastError

LIBRARY = "int answer(void) { return %d; }"


def test_a_file_whose_name_has_a_parameter(folder):
    folder.write({f"case{i}.txt": "1" for i in (6, 7, 8)})
    shard = folder.time({"cat": "cat case{i}.txt", "true": "true"}, [{"i": 6}, {"i": 7}])
    folder.write({"case8.txt": "2"})
    assert folder.changed(shard) is None
    folder.write({"case7.txt": "2"})
    assert folder.changed(shard) == "case7.txt has changed"


def test_a_file_in_a_pipeline(folder, source):
    folder.write({"piped.txt": "1"})
    shard = folder.measure(source, "sh -c 'gzip -c piped.txt | wc -c'")
    assert folder.changed(shard) is None
    folder.write({"piped.txt": "2"})
    assert folder.changed(shard) == "piped.txt has changed"


def test_a_folder_that_is_searched(folder, how):
    folder.write({"data/a": "77", "data/deep/b": "1"})
    shard = folder.measure(how, "grep -r 77 data")
    assert folder.changed(shard) is None
    folder.write({"data/deep/c": "1"})
    assert folder.changed(shard) == "data/deep/c has appeared"
    Path("data/deep/c").unlink()
    assert folder.changed(shard) is None
    folder.write({"data/deep/b": "2"})
    assert folder.changed(shard) == "data/deep/b has changed"


@pytest.mark.parametrize("edited", ["run.sh", "sourced.sh", "shell"])
def test_a_script_what_it_sources_and_its_interpreter(folder, how, edited):
    shutil.copy("/bin/sh", "shell")
    folder.write({"run.sh": f"#!{Path.cwd()}/shell\n. ./sourced.sh\n", "sourced.sh": "x=1\n"})
    shard = folder.measure(how, "./run.sh")
    with Path(edited).open("a") as file:
        file.write("\n")
    assert folder.changed(shard) == f"{edited} has changed"


def test_a_shared_library(folder, how, compiled, monkeypatch):
    for place, number in (("one", 1), ("same", 1), ("two", 2)):
        Path(place).mkdir()
        shutil.copy(compiled(LIBRARY % number, "-shared", "-fPIC"), f"{place}/libanswer.so")
    program = compiled("int answer(void); int main() { return !answer(); }", "-Lone", "-lanswer")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{Path.cwd()}/one")
    shard = folder.measure(how, program)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"/nowhere:{Path.cwd()}/same")
    assert folder.changed(shard) is None
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{Path.cwd()}/two:{Path.cwd()}/one")
    assert folder.changed(shard) == "LD_LIBRARY_PATH now leads to another libanswer.so"
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{Path.cwd()}/one")
    shutil.copy("two/libanswer.so", "one")
    assert folder.changed(shard) == "one/libanswer.so has changed"


def test_the_dynamic_loader(folder, source, compiled):
    (loader,) = {path.resolve() for path in Path("/").glob("lib*/ld-linux-*.so.?")}
    shutil.copy(loader, "loader")
    shard = folder.measure(source, compiled("int main() {}", f"-Wl,--dynamic-linker={Path.cwd()}/loader"))
    folder.write({"loader": "another"})
    assert folder.changed(shard) == "loader has changed"


def test_an_input_after_the_output_is_deleted(folder, how):
    folder.write({"in.txt": "1"})
    shard = folder.measure(how, "dd if=in.txt of=out.bin")
    Path("out.bin").unlink()
    assert folder.changed(shard) is None
    folder.write({"in.txt": "1" * 10})
    assert folder.changed(shard) == "in.txt has changed"
    Path("in.txt").unlink()
    assert folder.changed(shard) == "in.txt is gone"


def test_only_named_variables_are_inherited_and_they_count(folder, monkeypatch):
    for name in ("SIZE", "UNNAMED", "OVERRIDDEN", "SLURM_JOB_ID"):
        monkeypatch.setenv(name, "1")
    command = ["sh", "-c", "echo $SIZE,$UNNAMED,$OVERRIDDEN,$SLURM_JOB_ID > seen"]
    shard = folder.measure("timed", command, inherit=["SIZE", "OVERRIDDEN", "UNSET"], env={"OVERRIDDEN": "5"})
    assert Path("seen").read_text() == "1,,5,1\n"
    for name in ("UNNAMED", "OVERRIDDEN", "SLURM_JOB_ID", "TMPDIR"):
        monkeypatch.setenv(name, "2")
    assert folder.changed(shard) is None
    for name in ("SIZE", "UNSET", "HOME"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "2")
            assert folder.changed(shard) == f"the variable {name} has changed"


@pytest.mark.parametrize(
    ("command", "settings", "counted"),
    [
        ("gzip -V", {}, set()),
        ("java -version", {}, {"JAVA_HOME", "CLASSPATH"}),
        ([sys.executable, "-c", ""], {}, {"PYTHONPATH"}),
        ("sh -c 'echo $JAVA_HOME'", {}, {"JAVA_HOME"}),
        ("gzip -V", {"inherit": ["CLASSPATH"]}, {"CLASSPATH"}),
        ("gzip -V", {"untimed_run": False}, {"JAVA_HOME", "CLASSPATH", "PYTHONPATH"}),
    ],
)
def test_a_runtime_s_variables_count_where_it_may_read_them(folder, monkeypatch, command, settings, counted):
    shard = folder.measure("timed", command, **settings)
    for name in ("JAVA_HOME", "PYTHONPATH", "CLASSPATH"):
        with monkeypatch.context() as patch:
            patch.setenv(name, "/another")
            assert folder.changed(shard) == (f"the variable {name} has changed" if name in counted else None)


@pytest.mark.parametrize("command", ["gzip -V", "sh -c 'gzip -V'", "env gzip -V"])
def test_another_program_on_path(folder, source, command, monkeypatch):
    shard = folder.measure(source, command)
    folder.write({"../bin/unrelated": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", f"{Path.cwd().parent}/bin:{os.environ['PATH']}:/nowhere")
    assert folder.changed(shard) is None
    folder.write({"../bin/gzip": "#!/bin/sh\n"})
    assert folder.changed(shard) == "PATH now leads to another gzip"


def test_a_file_that_was_looked_for(folder, source):
    folder.write({"flag": "1"})
    shard = folder.measure(source, "sh -c 'test -e flag; test -e settings; true'")
    folder.write({"flag": "2"})
    assert folder.changed(shard) is None
    folder.write({"settings": ""})
    assert folder.changed(shard) == "settings has appeared"
    Path("flag").unlink()
    assert folder.changed(shard) == "flag is gone"


@pytest.mark.parametrize(("command", "target"), [("cat link", "{}/f"), ("grep -r 1 link", "{}"), ("cat link/f", "{}")])
def test_a_link_that_leads_elsewhere(folder, source, command, target):
    folder.write({"a/f": "1", "b/f": "11"})
    Path("link").symlink_to(target.format("a"))
    shard = folder.measure(source, command)
    assert folder.changed(shard) is None
    Path("link").unlink()
    Path("link").symlink_to(target.format("b"))
    assert "link" in folder.changed(shard)


def test_an_input_behind_a_link_that_the_command_makes(folder, source):
    folder.write({"real.dat": "1"})
    shard = folder.measure(source, "sh -c 'ln -s real.dat fort.1; cat fort.1; rm fort.1'")
    assert folder.changed(shard) is None
    folder.write({"real.dat": "2"})
    assert folder.changed(shard) == "real.dat has changed"


@pytest.mark.parametrize("edited", ["a/b/one", "a/two", "three", "a/program"])
def test_a_static_program_that_moves_between_folders(folder, source, compiled, edited):
    code = """
        #include <fcntl.h>
        #include <pthread.h>
        #include <unistd.h>
        void* enter(void* unused) { return (void*)(long)chdir("b"); }
        int main(int count, char** words) {
            if (count > 1) return open("../three", O_RDWR) < 0;
            int start = open(".", O_RDONLY);
            pthread_t thread;
            pthread_create(&thread, 0, enter, 0), pthread_join(thread, 0);
            if (access((char*)8, R_OK) == 0 || open("one", O_RDONLY) < 0) return 1;
            if (openat(start, "two", O_RDONLY) < 0) return 1;
            if (access("absent", F_OK) == 0 || fchdir(start)) return 1;
            return execl("./program", "program", "again", NULL);
        }"""
    folder.write({"a/b/one": "1", "a/two": "1", "three": "1"})
    shutil.copy(compiled(code, "-static", "-pthread"), "a/program")
    shard = folder.measure(source, "./program", cwd="a")
    assert folder.changed(shard) is None
    folder.write({"a/b/absent": ""})
    assert folder.changed(shard) == "a/b/absent has appeared"
    Path("a/b/absent").unlink()
    folder.write({edited: "2"})
    assert folder.changed(shard) == f"{edited} has changed"


def test_odd_bytes_in_a_name(folder, source):
    name = os.fsdecode(b'data/\xff\n") = 0 <\\x41>, \xc3\xa9')
    folder.write({name: "1"})
    shard = folder.measure(source, "grep -r 1 data")
    assert folder.changed(shard) is None
    folder.write({name: "2"})
    assert folder.changed(shard) == repr(os.fsencode(name))[1:] + " has changed"


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_the_input_and_the_files_of_a_trace_that_is_cut_short(folder, tracer):
    folder.write({"input": "1\n", "early": "1\n"})
    command = "sh -c 'read x < early; while :; do :; done'"
    shard = folder.measure(tracer, command, max_instructions=10**6, stdin="input")
    for name in ("input", "early"):
        folder.write({name: "2\n"})
        assert folder.changed(shard) == f"{name} has changed"


def test_an_edit_that_keeps_the_size_and_the_time(folder):
    folder.write({"in.txt": "1"})
    time.sleep(2.1)  # so that the file's stamp is trusted
    shard, before = folder.measure("timed", "cat in.txt"), Path("in.txt").stat()
    folder.write({"in.txt": "2"})
    os.utime("in.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    time.sleep(2.1)
    assert folder.changed(shard) == "in.txt has changed"


def test_python_modules_and_the_files_that_python_lists(folder):
    script = "import glob, json, local\nfor name in glob.glob('*.csv'): open(name).read()"
    folder.write({"script.py": script, "local.py": "x = 1", "a.csv": "1"})
    subprocess.run([sys.executable, "-m", "compileall", "-q", "local.py"], check=True)
    shard = folder.measure("timed", [sys.executable, "script.py"])
    folder.write({"notes.txt": "", "other.py": ""})
    assert folder.changed(shard) is None
    for name in ("b.csv", "json.py"):
        folder.write({name: ""})
        assert folder.changed(shard) == f"{name} has appeared"
        Path(name).unlink()
    folder.write({"local.py": "x = 2"})
    assert folder.changed(shard) == "local.py has changed"


def test_python_lists_its_folder_just_after_it_wrote_there(folder):
    script = "import pathlib, local\nfor path in pathlib.Path(__file__).parent.glob('*.csv'): path.read_text()"
    folder.write({"script.py": script, "local.py": "", "a.csv": "1"})
    shard = folder.measure("timed", [sys.executable, "script.py"])
    folder.write({"a-note.txt": "", "b.csv": ""})
    assert folder.changed(shard) == "b.csv has appeared"


def test_a_data_folder_that_python_lists(folder):
    folder.write({"data/a.csv": ""})
    script = "import os; os.path.exists('data'); os.path.isdir('data'); os.listdir('data')"
    shard = folder.measure("timed", [sys.executable, "-c", script])
    folder.write({"data/b.txt": ""})
    assert folder.changed(shard) == "data/b.txt has appeared"


@pytest.mark.parametrize("meddle", ["echo 2 > in.txt", "mv older in.txt", "rm in.txt", "echo > in.new"])
def test_an_input_that_is_modified_meanwhile(folder, source, meddle):
    folder.write({"in.txt": "1", "older": "3"})
    os.mkfifo("gate")

    def meddler():
        with Path("gate").open("w"):
            subprocess.run(meddle, shell=True, check=True)

    (thread := threading.Thread(target=meddler, daemon=True)).start()
    with pytest.raises(PerfcastError, match=r"^in\.\w+ was (modified|removed|added) while .* under writes"):
        folder.measure(source, "sh -c 'cat in.* gate'")
    thread.join()
    assert not list(Path().glob("results/**/*.parquet"))


def test_a_file_that_is_taken_off_writes(folder, source):
    folder.write({"logs/day.txt": "1"})
    writes = (Path("logs"), Path("out"))
    shard = folder.measure(source, "cp logs/day.txt out", writes=writes)
    folder.write({"logs/day.txt": "2"})
    assert folder.changed(shard, writes) is folder.changed(shard, writes[:1]) is None
    assert folder.changed(shard) == "logs/day.txt is no longer under writes"
