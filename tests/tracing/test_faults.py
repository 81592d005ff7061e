"""Each fault gives a clear error, no table, and no process left behind."""

import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tracing.processes import alive

TRACE = ("trace", "-o", "t.parquet")
PERFCAST = Path(sys.executable).with_name("perfcast")
CRASH = "int main() { return *(volatile int *)8; }"
# A program with a child in another session. Each says when it runs, and then one works and one sleeps for ever.
ENDLESS = """
#include <unistd.h>
int main() {
    int is_child = !fork() && setsid();
    if (write(1, "\\n", 1) && is_child) pause();
    for (volatile long i = 0;; i++);
}"""


def test_a_command_that_cannot_run(refused, tmp_path):
    (tmp_path / "notes").write_text("text")
    refused(*TRACE, "--", "no-such-program", saying="command not found: no-such-program")
    refused(*TRACE, "--", "./notes", saying="chmod +x notes")
    refused(*TRACE, "--cwd", "nowhere", "--", "true", saying="nowhere does not exist")
    refused(*TRACE, "--stdin", "nothing", "--", "true", saying="nothing: No such file")
    refused(*TRACE, saying="no program to trace")


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_an_exit_code_must_be_expected(refused, perfcast, tmp_path, tracer):
    command = ("--tracer", tracer, "--", "sh", "-c", "exit 3")
    refused(*TRACE, *command, saying="sh exited with code 3. If that is expected, use --exit-code 3")
    assert perfcast(*TRACE, "--exit-code", "3", *command).returncode == 0
    assert (tmp_path / "t.parquet").exists()


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_a_crash(refused, compiled, tracer):
    refused(*TRACE, "--tracer", tracer, "--", compiled(CRASH), saying="died of signal 11 (Segmentation fault)")


def test_a_crash_that_a_pipeline_hides(refused, compiled):
    refused(*TRACE, "--", "sh", "-c", f"{compiled(CRASH)} | cat", saying="a process started by sh died of signal 11")


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_an_instruction_that_valgrind_lacks(refused, compiled, tracer):
    instruction = {"x86_64": "vpxorq %zmm0, %zmm0, %zmm0", "aarch64": ".inst 0x2518e3e0"}[platform.machine()]
    program = compiled(f'int main() {{ __asm__ volatile("{instruction}"); }}')
    refused(*TRACE, "--tracer", tracer, "--", program, saying="Recompile it and its libraries without -march=native")


@pytest.mark.parametrize("script", ["exec /bin/true", "/bin/true; /bin/true", "(exit 0); exit 0"])
def test_lackey_refuses_what_it_cannot_keep_apart(refused, script):
    refused(*TRACE, "--tracer", "lackey", "--", "sh", "-c", script, saying="fast tracer")


def test_an_impossible_cache(refused):
    refused(*TRACE, "--cache-bytes", "48K", "--ways", "8", "--", "true", saying="96 sets, not a power of two")


def test_skipping_everything(refused):
    refused(*TRACE, "--skip-instructions", "1e9", "--", "true", saying="ends within the 1,000,000,000 instructions")


def test_too_many_lines(refused, compiled):
    program = compiled(
        "int main() { static volatile char all[1 << 26]; for (;;) for (int i = 0; i < 1 << 20;) all[64 * i++]; }"
    )
    refused(*TRACE, "--max-lines", "100000", "--", program, saying="more than 100,000 lines")
    assert not alive(program)


def test_a_failure_keeps_the_earlier_table(refused, tmp_path):
    (tmp_path / "t.parquet").write_text("earlier")
    refused(*TRACE, "--", "false", saying="exited with code 1")
    assert (tmp_path / "t.parquet").read_text() == "earlier"


def test_a_full_disk(tmp_path, compiled):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    small = f"mount -t tmpfs -o size=8k none {tmp_path}"
    if not shutil.which("unshare") or subprocess.run([*mount, small], capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    program = compiled(ENDLESS)
    script = f'{small}; "$@" > /dev/null; status=$?; ls -A {tmp_path}; exit $status'
    command = [PERFCAST, "trace", "-o", tmp_path / "t.parquet", "--window", "1000", "--", program]
    done = subprocess.run([*mount, script, "sh", *command], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "")
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert not alive(program)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption(tmp_path, compiled, number):
    program = compiled(ENDLESS)
    pipe = subprocess.PIPE
    command = ["env", "--default-signal", PERFCAST, *TRACE, "--", program]  # a shell's & would have SIGINT ignored
    with subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe) as running:
        assert running.stdout.read(2) == b"\n\n"
        time.sleep(0.2)
        os.kill(running.pid, number)
        assert running.communicate(timeout=60)[1] == b"perfcast: interrupted, and nothing was written\n"
    assert running.returncode == 130
    assert not list(tmp_path.iterdir())
    assert not alive(program)
