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


def test_a_failure_keeps_the_earlier_table(refused, perfcast, tmp_path):
    perfcast(*TRACE, "--", "true")
    earlier = (tmp_path / "t.parquet").read_bytes()
    refused(*TRACE, "--", "false", saying="exited with code 1")
    assert (tmp_path / "t.parquet").read_bytes() == earlier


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


IN_A_NAMESPACE = """
#define _GNU_SOURCE
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **arguments) {
    if (unshare(CLONE_NEWPID)) return 1;
    if (!fork()) {
        for (int child = 0; child < 4; child++)
            if (!fork()) return count > 1 ? pause() : 0;
        while (wait(0) > 0);
        return 0;
    }
    return wait(0) < 0;
}"""


@pytest.mark.parametrize("stopping", [False, True], ids=["it ends", "it is stopped"])
def test_processes_with_the_ids_of_a_programs_own_namespace_are_left_alone(tmp_path, compiled, stopping):
    """All runs in a namespace of its own, where three bystanders have the ids that the program's children see."""
    isolated = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("unshare is missing, or this user may not make a PID namespace")
    script = 'sleep 999 & sleep 999 & sleep 999 & "$@" && cut -d " " -f 1-3 /proc/[234]/stat'
    program = [compiled(IN_A_NAMESPACE), *["for ever"] * stopping]
    command = [PERFCAST, *TRACE, *["--time-limit", "5"] * stopping, "--", *program]
    done = subprocess.run(
        [*isolated, "sh", "-c", script, "sh", *command], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.stdout.splitlines() == [f"{pid} (sleep) S" for pid in (2, 3, 4)], done.stderr
    assert "6 process images ran" in done.stderr


def test_a_sleeping_program_ends_with_a_tracer_that_is_killed(tmp_path, compiled):
    program = compiled('#include <unistd.h>\nint main() { return write(1, "\\n", 1) && pause(); }')
    with subprocess.Popen([PERFCAST, *TRACE, "--", program], cwd=tmp_path, stdout=subprocess.PIPE) as running:
        running.stdout.read(1)
        running.kill()
    assert not alive(program)
