"""Profiles of real programs and traces, whose misses can be worked out from their source."""

import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from perfcast.cache.levels import CAUSES
from perfcast.profiling.profile import profile
from perfcast.report.sites.terminal import describe
from perfcast.sites.reading import COUNTS, read_profile
from perfcast.toolchain.programs import find_valgrind
from perfcast.tracing.settings import Program
from sites.building import build

LEVELS = ("I1=32K,8,64", "D1=32K,8,64", "L2=256K,8,64", "DTLB=256K,0,4096")
# load and store touch one byte in each line. Fresh memory lies where the loader has never been, so it starts cold.
WALKS = """
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define APART __attribute__((noinline))
char *fresh(long lines) {
    static long next = 1L << 30;
    void *at = (void *)__sync_fetch_and_add(&next, 1 << 25);
    return mmap(at, 64 * lines, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
APART long load(volatile char *memory, long lines, long stride, long passes) {
    long sum = 0;
    while (passes--)
        for (long i = 0; i < lines; i++)
            sum += memory[stride * i]; // load
    return sum;
}
APART void store(volatile char *memory, long lines) {
    for (long i = 0; i < lines; i++)
        memory[64 * i] = 1; // store
}
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program has x86 instructions")


@pytest.fixture
def built(tmp_path):
    def run(main, *flags):
        (tmp_path / "walks.c").write_text(WALKS + main)
        return build(tmp_path / "walks.c", tmp_path, "-O1", *flags)

    return run


@pytest.fixture
def profiled(tmp_path):
    """Returns the stored profile. What the terminal would show is kept in its `printed`."""

    def run(*command, levels=LEVELS, **program):
        program = Program(command=[*map(str, command)], stdout=tmp_path / "stdout", **program)
        run.printed = " ".join(describe(profile(program, tmp_path / "profile", levels)).split())
        return read_profile(tmp_path / "profile")

    return run


def marked(found, mark, level="D1"):
    """The rows of the line of walks.c that ends in this comment."""
    source = found.folder.parent / "walks.c"
    (line,) = [at for at, text in enumerate(source.read_text().splitlines(), 1) if text.endswith(f"// {mark}")]
    return found.sites[(found.sites.file == str(source)) & (found.sites.line == line) & (found.sites.level == level)]


def data(rows, by="kind"):
    """Accesses, misses, cold, capacity and conflict."""
    totals = rows[rows.kind != "fetch"].groupby(by)[COUNTS].sum()
    return {key: counts.tolist() for key, counts in totals.iterrows()}


def all_cold(count):
    return [count, count, count, 0, 0]


def test_reads_and_writes_are_counted_apart_at_each_level(built, profiled):
    source = """
    APART void copy(volatile char *to, volatile char *from) {
        for (long i = 0; i < 64 * 2048; i += 32)
            to[2 * i] = from[i]; // copy
    }
    int main() { copy(fresh(4096), fresh(2048)); }"""
    found = profiled(built(source))
    assert data(marked(found, "copy")) == {"read": [4096, 2048, 2048, 0, 0], "write": all_cold(4096)}
    assert data(marked(found, "copy", "L2")) == {"read": all_cold(2048), "write": all_cold(4096)}
    assert data(marked(found, "copy", "DTLB")) == {"read": [4096, 32, 32, 0, 0], "write": [4096, 64, 64, 0, 0]}


def test_inlined_code_has_its_own_line_in_each_function_that_it_went_into(built, profiled, tmp_path):
    (tmp_path / "peek.h").write_text("static inline char peek(volatile char *at) {\n    return *at;\n}\n")
    source = """#include "peek.h"
    APART void few(char *memory) { for (long i = 0; i < 3000; i++) peek(memory + 64 * i); }
    APART void many(char *memory) { for (long i = 0; i < 50000; i++) peek(memory + 64 * i); }
    int main() { few(fresh(3000)); many(fresh(50000)); }"""
    sites = profiled(built(source)).sites
    inlined = sites[(sites.file == str(tmp_path / "peek.h")) & (sites.level == "D1")]
    assert data(inlined, ["function", "line"]) == {("few", 2): all_cold(3000), ("many", 2): all_cold(50000)}
    assert "1. many in peek.h:2:" in profiled.printed


@pytest.mark.parametrize(
    ("call", "is_explained"), [("memset(fresh(90000), 1, 64 * 90000)", True), ("store(fresh(900000), 900000)", False)]
)
def test_misses_in_the_c_library_are_said_to_be_its_callers(built, profiled, call, is_explained):
    profiled(built(f"int main() {{ {call}; }}", "-fno-builtin"))
    assert ("has the misses of all its callers" in profiled.printed) == is_explained


def test_rust_names_are_readable(profiled, tmp_path):
    (tmp_path / "walk.rs").write_text("""mod grid {
        pub struct Grid(pub Vec<u8>);
        impl Grid {
            #[inline(never)]
            pub fn sweep(&mut self) { for i in 0..50000 { self.0[64 * i] = 1; } }
        }
    }
    fn main() { let mut g = grid::Grid(vec![0; 64 * 50000]); g.sweep(); std::hint::black_box(&g.0); }""")
    sites = profiled(build(tmp_path / "walk.rs", tmp_path, "-O")).sites.query("level == 'D1'")
    worst = sites.loc[sites.misses.idxmax()]
    assert re.fullmatch(r"<?walk::grid::Grid>?::sweep", worst.function)
    assert (Path(worst.file).name, worst.line, worst.kind, worst.accesses) == ("walk.rs", 5, "write", 50000)


def test_a_stripped_program_goes_to_its_object_file(built, profiled):
    program = built("int main() { store(fresh(50000), 50000); }", "-s")
    sites = profiled(program).sites.query("level == 'D1'")
    worst = sites.loc[sites.misses.idxmax()]
    assert (worst.object, worst.function, worst.file, worst.line) == (str(program), "[code in walks]", "", 0)
    assert worst.cold == pytest.approx(50000, abs=10)
    assert "1. [code in walks]:" in profiled.printed
    assert "Source lines are missing for walks" in profiled.printed


@on_x86
def test_generated_code_goes_to_its_region(built, profiled, tmp_path):
    source = r"""int main() {
        /* again: mov (%rdi), %al; mov %al, 1(%rdi); add $64, %rdi; dec %rsi; jnz again; ret */
        const char code[] = "\x8a\x07" "\x88\x47\x01" "\x48\x83\xc7\x40" "\x48\xff\xce" "\x75\xf2" "\xc3";
        void *region = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        ((void (*)(char *, long))memcpy(region, code, sizeof code))(fresh(200000), 200000);
        printf("%p", region);
    }"""
    sites = profiled(built(source)).sites
    region = f"[code at {(tmp_path / 'stdout').read_text()}]"
    rows = sites[(sites.object == region) & sites.level.isin(["I1", "D1"])].set_index("kind")
    assert rows.accesses.to_dict() == {"fetch": 5 * 200000 + 1, "read": 200000 + 1, "write": 200000}
    assert (rows.cold["read"], rows.misses["write"]) == (200000, 0)
    assert f"1. {region}:" in profiled.printed
    assert "Source lines are missing" not in profiled.printed


def test_a_forked_child_starts_with_empty_caches_and_no_counts(built, profiled):
    source = """int main() {
        char *memory = fresh(100);
        load(memory, 100, 64, 3);
        if (fork()) wait(0), store(fresh(7000), 7000);
        else load(memory, 100, 64, 2), store(fresh(9000), 9000);
    }"""
    found = profiled(built(source))
    assert data(marked(found, "load"), "process") == {0: [300, 100, 100, 0, 0], 1: [200, 100, 100, 0, 0]}
    assert data(marked(found, "store"), "process") == {0: all_cold(7000), 1: all_cold(9000)}
    assert "in 2 processes" in profiled.printed
    assert "16,000 misses in D1 (writes)" in profiled.printed


def test_each_program_of_a_pipeline_is_a_process(built, profiled):
    program = built("int main(int count, char **words) { long n = atol(words[1]); store(fresh(n), n); }")
    found = profiled("sh", "-c", f"{program} 20000 | {program} 30000")
    stores = data(marked(found, "store"), "process")
    assert sorted(stores.values()) == [all_cold(20000), all_cold(30000)]
    programs = {image["process"]: Path(image["program"]).name for image in found.summary["processes"]}
    assert {process for process, name in programs.items() if name == "walks"} == set(stores)


def test_threads_share_their_caches(built, profiled):
    source = """void *work(void *memory) { store(fresh(300000), 300000); return (void *)load(memory, 5000, 64, 1); }
    int main() {
        pthread_t threads[3];
        char *shared = fresh(5000);
        for (int i = 0; i < 3; i++) pthread_create(threads + i, 0, work, shared);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
    }"""
    found = profiled(built(source, "-pthread"))
    assert data(marked(found, "store"), "process") == {0: all_cold(900000)}
    assert marked(found, "load")[["accesses", "cold"]].sum().tolist() == [15000, 5000]


@on_x86
def test_a_masked_access_counts_only_its_chosen_elements(built, profiled):
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("the processor has no AVX2")
    # Each vector lies half in one line and half in the next. The mask chooses three elements in the first.
    source = r"""
    APART void masked(char *from, char *to) {
        static const int mask[8] = {-1, 0, -1, -1};
        asm volatile("vmovdqu %0, %%ymm1" :: "m"(mask));
        for (long at = 48; at < 128 * 3000; at += 128) {
            asm volatile("vpmaskmovd (%0), %%ymm1, %%ymm0" :: "r"(from + at) : "xmm0"); // masked load
            asm volatile("vpmaskmovd %%ymm0, %%ymm1, (%0)" :: "r"(to + at) : "memory"); // masked store
        }
    }
    int main() { masked(fresh(6000), fresh(6000)); }"""
    found = profiled(built(source))
    assert data(marked(found, "masked load")) == {"read": [9000, 3000, 3000, 0, 0]}
    assert data(marked(found, "masked store")) == {"write": [9000, 3000, 3000, 0, 0]}


def test_a_time_limit_leaves_a_profile_of_the_run_so_far(built, profiled):
    source = "int main() { char *memory = fresh(2000); for (;;) load(memory, 2000, 64, 1), usleep(1000); }"
    found = profiled(built(source), time_limit=3)
    accesses, misses, cold, capacity, conflict = data(marked(found, "load"))["read"]
    assert accesses > 10 * 2000
    assert (misses, cold, capacity, conflict) == (accesses, 2000, accesses - 2000, 0)
    assert found.summary["stopped"] == "time_limit"
    assert "stopped at its time limit" in profiled.printed


def test_the_counts_of_a_busy_program_agree_when_it_is_stopped(built, profiled):
    found = profiled(built("int main() { load(fresh(2000), 2000, 64, 1L << 40); }"), time_limit=2)
    accesses, misses, *_ = data(marked(found, "load"))["read"]
    assert accesses == misses > 2000
    (image,) = found.summary["processes"]
    totals = found.sites.groupby("level").accesses.sum()
    assert (totals["I1"], totals["D1"]) == (image["instructions"], image["data_accesses"])


@pytest.mark.parametrize(("sets", "cause"), [(48, "conflict"), (47, None), (1, None)])
def test_the_number_of_sets_need_not_be_a_power_of_two(built, profiled, sets, cause):
    """Forty lines that lie 48 lines apart share one of 48 sets, but each has its own among 47."""
    ways = 4 if sets > 1 else 40
    program = built("int main() { load(fresh(40 * 48), 40, 64 * 48, 100); }")
    found = profiled(program, levels=[f"D1={sets * ways * 64},{ways},64", "L2=15K,5,64"])
    again = 3960 if cause else 0
    assert data(marked(found, "load")) == {"read": [4000, 40 + again, 40, 0, again]}
    assert data(marked(found, "load", "L2")) == {"read": [40 + again, 40 + again, 40, 0, again]}  # also 48 sets


PHASES = "int main() { load(fresh(1500), 1500, 64, 100); store(fresh(100000), 100000); }"


def test_the_timeline_adds_up_to_the_sites_and_shows_the_phases(built, profiled):
    found = profiled("sh", "-c", f"{built(PHASES)}; true")
    keys = ["process", "object", "function", "level"]
    by_site = found.sites.groupby(keys).misses.sum()
    assert found.timeline.groupby(keys).misses.sum().to_dict() == by_site[by_site > 0].to_dict()
    busy = found.timeline.query("level == 'D1' and misses > 10").groupby("function").period
    assert busy.min()["load"] + 10 < busy.max()["load"] <= busy.min()["store"] < busy.max()["store"] - 10


def test_a_curve_drops_at_the_working_set(built, profiled):
    curves = profiled(built(PHASES)).curves.set_index(["function", "cache_bytes"]).misses.sort_index()
    fits = curves["load"].index >= 1500 * 64
    # The function's return address may miss as well.
    assert set(curves["load"][~fits]) <= {150_000, 150_001}
    assert set(curves["load"][fits]) <= {1500, 1501}
    assert set(curves["store"]) <= {100_000, 100_001}
    assert "capacity misses at 96 KiB (3x its size)" in profiled.printed


def test_callgrind_annotate_shows_the_counts_beside_the_source(built, profiled):
    annotate = shutil.which("callgrind_annotate") or pytest.skip("callgrind_annotate is not installed")
    found = profiled(built(PHASES))
    command = [annotate, "--show=D1mr,D1mw,D1capacity", "--show-percs=no", "--auto=yes", "callgrind.out"]
    done = subprocess.run(command, cwd=found.folder, capture_output=True, text=True, check=True)
    assert not done.stderr
    assert re.search(r"(?m)^ *150,000 +0 +148,500 .*// load$", done.stdout)
    assert re.search(r"(?m)^ *0 +100,000 +0 .*// store$", done.stdout)
    misses = found.sites.query("level == 'D1'").groupby("kind").misses.sum()
    assert re.search(rf"(?m)^ *{misses['read']:,} +{misses['write']:,} .*PROGRAM TOTALS", done.stdout)


def test_the_report_shows_the_programs_source_before_that_which_is_missing(built, profiled):
    source = """int main() {
        store(fresh(20000), 20000);
        volatile char *memory = fresh(90000);
    #line 1 "/missing/generated.c"
        for (long i = 0; i < 90000; i++) memory[64 * i];
    }"""
    page = (profiled(built(source)).folder / "report.html").read_text()
    assert "1. main in generated.c:1:" in profiled.printed
    assert page.index("// store") < page.index("The source is not shown")
    assert set(re.findall(r'href="#(file[^"]+)"', page)) <= set(re.findall(r'id="(file[^"]+)"', page))


def profile_trace(in_process, name):
    printed = in_process("profile", "--trace", name, "-o", "out", *(f"--level={level}" for level in LEVELS))
    return printed, read_profile("out").sites.query("level == 'D1'")


def test_a_lackey_log_blames_the_instruction_on_the_line_that_a_run_blames(built, profiled, in_process, tmp_path):
    program = built("int main() { load(fresh(64 * 20), 20, 4096, 500); }", "-no-pie")
    lackey = [find_valgrind(), "--tool=lackey", "--trace-mem=yes", "--log-file=log", program]
    subprocess.run(lackey, cwd=tmp_path, check=True)
    printed, sites = profile_trace(in_process, "log")
    worst, direct = sites.loc[sites.misses.idxmax()], marked(profiled(program), "load")
    assert worst[COUNTS].tolist() == data(direct)["read"] == [10000, 10000, 20, 0, 9980]
    assert "Read the trace as --format lackey" in printed
    assert f". {worst.function} in log:" in printed
    where = subprocess.run(["addr2line", "-e", program, worst.function], capture_output=True, text=True, check=True)
    assert where.stdout.split()[0].endswith(f"walks.c:{direct.line.item()}")


def test_a_pin_trace_is_blamed_on_its_instructions(in_process, tmp_path):
    reads = [f"0x401000: R {0x10000000 + 64 * line:#x}\n" for line in range(1000)]
    writes = [f"0x401abc: W {0x20000000 + 4096 * line:#x}\n" for line in range(9)]
    (tmp_path / "pinatrace.out").write_text("".join(reads * 5 + writes * 50) + "#eof\n")
    printed, sites = profile_trace(in_process, "pinatrace.out")
    assert sites.set_index(["function", "kind"])[[*CAUSES]].T.to_dict("list") == {
        ("0x401000", "read"): [1000, 4000, 0],
        ("0x401abc", "write"): [9, 0, 441],
    }
    assert "Read the trace as --layout pc:hex,op,address:hex" in printed
    assert "1. 0x401000 in pinatrace.out:" in printed
