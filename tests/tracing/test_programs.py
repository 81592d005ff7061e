"""Real programs under the tracers."""

import os
import random
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from perfcast.cache.reading import miss_rates, read_misses
from perfcast.cache.settings import CacheSettings
from perfcast.tables import read_facts
from perfcast.toolchain.programs import find, find_valgrind, search_path
from perfcast.tracing.settings import Program
from perfcast.tracing.tool import tool_folder
from perfcast.tracing.trace import trace
from tracing.processes import alive

# sweep(n) reads n lines that nothing has touched, so it adds n cold misses to its process.
SWEEP = """
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static void *sweep(void *lines) {
    volatile char *memory = calloc((long)lines, 64);
    for (long i = 0; i < (long)lines; i++) memory[64 * i];
    return 0;
}
#define SWEEP(n) sweep((void *)n)
"""
START_UP_LINES = 6000


@pytest.fixture
def traced(tmp_path):
    def run(*command, tracer="fast", cache=None, **program):
        output = tmp_path / f"{tracer}.parquet"
        trace(Program(command=[*map(str, command)], stdout=tmp_path / "stdout", **program), output, cache, tracer)
        return output

    return run


@pytest.fixture
def text(tmp_path):
    rng = random.Random(0)
    words = [f"{rng.getrandbits(24):x}" for _ in range(20000)]
    (tmp_path / "text").write_text("\n".join(" ".join(rng.choices(words, k=6)) for _ in range(12000)))
    return tmp_path / "text"


def cold_misses(table):
    rows = pd.read_parquet(table).query("stream == 'data' and line_bytes == 64 and cache_bytes == 2**30")
    return rows.groupby("process").misses.sum().tolist()


def assert_swept(table, *lines):
    assert len(cold_misses(table)) == len(lines)
    for found, swept in zip(cold_misses(table), lines, strict=True):
        assert swept <= found < swept + START_UP_LINES


def programs(table):
    return [image["program"] for image in read_facts(table)["processes"]]


@pytest.mark.parametrize("cache", [{"window": 9973}, {"window": 9973, "line_bytes": "8,256", "ways": 2}])
def test_the_tracers_agree(traced, tmp_path, text, cache):
    (tmp_path / "short").write_text(text.read_text()[:9000])
    # The same environment puts the stack at the same addresses.
    same = {"env": {"VALGRIND_LIB": str(tool_folder(find_valgrind()))}, "cache": CacheSettings.parse(cache)}
    fast, lackey = (
        pd.read_parquet(traced("gzip", "-c", tmp_path / "short", tracer=tracer, **same))
        for tracer in ("fast", "lackey")
    )
    assert fast.window.max() > 50
    keys = ["window", "stream", "line_bytes", "cache_bytes"]
    pd.testing.assert_frame_equal(fast.drop(columns="misses"), lackey.drop(columns="misses"), rtol=0.02)
    assert fast.accesses.equals(lackey.accesses)
    # The two tools' runs differ by a few misses during start-up.
    later = fast.window > 20
    pd.testing.assert_series_equal(fast[later].set_index(keys).misses, lackey[later].set_index(keys).misses, atol=2)
    assert (fast.misses == lackey.misses).mean() > 0.9


@pytest.mark.parametrize("ways", [0, 8])
@pytest.mark.parametrize("command", [("gzip", "-c"), ("bzip2", "-c"), ("perl", "-ne", "$n{$_}++ for split")])
def test_totals_match_cachegrind(traced, text, command, ways):
    env = {"PATH": search_path(), "PERL_HASH_SEED": "0", "VALGRIND_LIB": str(tool_folder(find_valgrind()))}
    geometry = f"32768,{ways or 512},64"
    options = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"]
    peer = [find_valgrind(), *options, f"--I1={geometry}", f"--D1={geometry}", *command, text]
    log = subprocess.run(peer, env=os.environ | env, capture_output=True, check=True).stderr.decode()
    cache = CacheSettings(line_bytes=64, cache_bytes="32K", ways=ways)
    ours = read_misses(traced(*command, text, env=env, cache=cache)).groupby("stream").sum()
    for stream, letter in (("instr", "I"), ("data", "D")):
        for column, name in (("accesses", " +refs"), ("misses", "1 +misses")):
            theirs = int(re.search(rf"== {letter}{name}: +([\d,]+)", log)[1].replace(",", ""))
            assert ours[column][stream] == pytest.approx(theirs, rel=0.005)


def test_threads_share_one_address_space(traced, compiled):
    source = """int main() {
        pthread_t threads[3];
        for (int i = 0; i < 3; i++) pthread_create(threads + i, 0, sweep, (void *)100000);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    }"""
    assert_swept(traced(compiled(SWEEP + source, "-pthread")), 300_000)


def test_a_forked_child_has_caches_of_its_own(traced, compiled):
    source = "int main() { SWEEP(50000); if (fork()) wait(0), SWEEP(20000); else SWEEP(400000); }"
    table = traced(compiled(SWEEP + source))
    assert_swept(table, 70_000, 400_000)
    assert set(read_misses(table).process) == {1}


def test_a_child_that_outlives_its_parent_is_waited_for(traced, compiled):
    other = compiled(SWEEP + "int main() { SWEEP(90000); }")
    source = f'int main() {{ if (!fork()) setsid(), usleep(300000), execl("{other}", "other", NULL); }}'
    assert_swept(traced(compiled(SWEEP + source)), 0, 0, 90_000)


def test_exec_starts_a_new_image_and_a_failed_one_does_not(traced, compiled):
    other = compiled(SWEEP + "int main() { SWEEP(90000); }")
    source = f'int main() {{ execl("/none", "", NULL); SWEEP(30000); execle("{other}", "other", NULL, NULL); }}'
    assert_swept(traced(compiled(SWEEP + source)), 30_000, 90_000)


def test_a_killed_child_keeps_its_last_accesses(traced, compiled):
    source = """int main() {
        int ends[2], child; char byte;
        if (pipe(ends) || (child = fork()) < 0) return 1;
        if (!child) { SWEEP(30000); if (write(ends[1], "", 1)) pause(); }
        return read(ends[0], &byte, 1) != 1 || kill(child, SIGKILL) || wait(0) < 0;
    }"""
    assert_swept(traced(compiled(SWEEP + source)), 0, 30_000)


def test_closed_descriptors_and_forged_output_change_nothing(traced, compiled):
    source = """int main() {
        for (int fd = 0; fd < 2000; fd++) dprintf(fd, "I  04021030,4\\n L 1fff000208,8\\n"), close(fd);
        for (long fd = sysconf(_SC_OPEN_MAX), end = fd + 20; fd < end; fd++) dprintf(fd, "12345678"), close(fd);
        SWEEP(80000);
    }"""
    assert_swept(traced(compiled(SWEEP + source), stdin="/dev/null"), 80_000)


def test_a_compiler_driver_is_followed(traced, tmp_path):
    (tmp_path / "a.c").write_text("int twice(int x) { return 2 * x; }")
    table = traced(find("cc"), "-c", "a.c", cwd=tmp_path)
    assert (tmp_path / "a.o").exists()
    assert programs(table)[read_misses(table).process[0]].startswith(("cc1", "clang"))


def test_a_pipeline_behind_a_script_is_followed_and_named(perfcast, tmp_path, text):
    (tmp_path / "launch").write_text("#!/bin/sh\ngzip -c text | wc -c\n")
    (tmp_path / "launch").chmod(0o755)
    done = perfcast("trace", "-o", "t.parquet", "--", "./launch")
    assert int(done.stdout) > 1000
    assert {"launch", "gzip", "wc"} <= set(programs(tmp_path / "t.parquet"))
    assert re.search(r"A series uses the first below.\n  process \d+ \(gzip\)", done.stderr)


def test_input_folder_and_environment_reach_the_program(perfcast, tmp_path):
    (tmp_path / "inner").mkdir()
    script = 'read line; echo "$line $GREETING ${PWD##*/}"'
    options = ["--cwd", "inner", "--env", "GREETING=a b=$c"]
    done = perfcast("trace", "-o", "t.parquet", *options, "--", "sh", "-c", script, input="typed\n")
    assert done.stdout == "typed a b=$c inner\n"


def test_users_valgrind_options_are_ignored(traced, tmp_path):
    (tmp_path / ".valgrindrc").write_text("--no-such-option")
    assert programs(traced("true", cwd=tmp_path, env={"VALGRIND_OPTS": "--no-such-option"})) == ["true"]


def test_a_jvm_needs_no_flags(traced, tmp_path):
    """It recovers from null pointers in compiled code, which takes exact registers."""
    (tmp_path / "Nulls.java").write_text(
        """class Nulls {
            static int length(int[] array) { try { return array.length; } catch (Exception e) { return 1000; } }
            public static void main(String[] arguments) {
                long sum = 0;
                for (int i = 1; i <= 300000; i++) sum += length(i % 100000 == 0 ? null : new int[2]);
                System.out.println(sum);
            }
        }"""
    )
    jdk = Path(find("jdeps")).resolve().parent
    subprocess.run([jdk / "javac", "Nulls.java"], cwd=tmp_path, check=True)
    table = traced(jdk / "java", "-Xbatch", "-cp", ".", "Nulls", cwd=tmp_path)
    assert (tmp_path / "stdout").read_text() == f"{299997 * 2 + 3000}\n"
    assert len(miss_rates(table, "data", 64, 32768)) > 20


ENDLESS = "int main() { for (volatile long i = 0;; i++); }"


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_skipping_and_stopping(traced, compiled, tracer):
    program = compiled(ENDLESS)
    cache = CacheSettings(window=100_000, skip_instructions=500_000, max_instructions=250_001)
    rows = read_misses(traced(program, tracer=tracer, cache=cache), stream="both", line_bytes=64, cache_bytes=4096)
    assert rows.instructions.tolist() == [100_000, 100_000, 50_001]
    assert rows.misses.sum() == 0
    assert not alive(program)


@pytest.mark.parametrize("tracer", ["fast", "lackey"])
def test_a_time_limit_keeps_what_was_traced(traced, compiled, tracer):
    program = compiled(ENDLESS)
    facts = read_facts(traced(program, tracer=tracer, time_limit=2))
    assert facts["stopped"] == "time_limit"
    assert facts["processes"][0]["instructions"] > 0
    assert not alive(program)


def test_six_hundred_threads_at_once(traced, compiled):
    source = """
    static pthread_barrier_t barrier;
    static void *meet(void *lines) { pthread_barrier_wait(&barrier); return sweep(lines); }
    int main() {
        pthread_t threads[600];
        pthread_barrier_init(&barrier, 0, 600);
        for (int i = 0; i < 600; i++) if (pthread_create(threads + i, 0, meet, (void *)500)) return 1;
        for (int i = 0; i < 600; i++) pthread_join(threads[i], 0);
    }"""
    (misses,) = cold_misses(traced(compiled(SWEEP + source, "-pthread")))
    assert 600 * 500 < misses < 600 * 1000
