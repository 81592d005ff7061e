"""The mix of code in a miss table, on programs whose functions and phases are known."""

import os

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from perfcast.cache.events import ADDRESS_SHIFT, IS_FETCH, IS_JOINED, Events, Tally
from perfcast.cache.reading import code_mix, read_misses
from perfcast.cache.settings import CacheSettings
from perfcast.errors import PerfcastError
from perfcast.phases.clustering import find_phases, points_of
from perfcast.phases.functions import phase_functions
from perfcast.tables import read_facts
from perfcast.tracing.code_sampling import drawn
from perfcast.tracing.settings import Program
from perfcast.tracing.trace import misses, trace
from small_inputs import write_addresses

WINDOW = 256_000  # the shortest with 256 samples
SPIN = """
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#define SPIN(name) __attribute__((noinline)) void name(long n) { while (n--) __asm__ volatile("nop; nop"); }
"""
# Each turn of a loop is four instructions, so a call is five windows.
THREE_PHASES = """
SPIN(first) SPIN(second) SPIN(third)
int main(void) { for (int i = 0; i < 6; i++) { first(320000); second(320000); first(320000); third(320000); } }
"""


@pytest.fixture
def traced(tmp_path):
    def run(*command, name="table", tracer="fast", **cache):
        settings = CacheSettings(**{"window": WINDOW, "cache_bytes": (32768,)} | cache)
        trace(Program(command=command), tmp_path / f"{name}.parquet", settings, tracer)
        return tmp_path / f"{name}.parquet"

    return run


@pytest.fixture(scope="module")
def three_phases(compiled):
    return compiled(SPIN + THREE_PHASES)


def busiest(mix):
    """In order, the functions that have a window almost to themselves."""
    names = mix[mix.share > 0.9].function.astype(str)
    return names[names != names.shift()].tolist()


def test_known_phases_and_their_functions_are_found(traced, three_phases):
    table = traced(three_phases)
    mix = code_mix(table)
    assert [*mix.columns] == ["window", "object", "function", "share"]
    assert busiest(mix) == ["first", "second", "first", "third"] * 6
    assert np.allclose(mix.groupby("window").share.sum(), 1)
    assert mix.window.unique().tolist() == read_misses(table).window.unique().tolist()
    assert not any("/" in name for name in (*mix.object.unique(), *mix.function.unique()))

    phases = find_phases(points_of(mix, 120))
    top = phase_functions(mix, phases).groupby("phase").first()
    assert top.function.tolist() == ["first", "second", "third"]
    assert (top.object == "program").all()
    assert (top.share > 0.75).all()
    assert np.count_nonzero(np.diff(phases)) == 23


def test_two_runs_are_identical_and_later_windows_change_nothing(traced, three_phases):
    whole, again = (code_mix(traced(three_phases, name=name)) for name in ("one", "two"))
    pd.testing.assert_frame_equal(whole, again)
    start = code_mix(traced(three_phases, max_instructions=12 * WINDOW))
    assert start.to_numpy().tolist() == whole[whole.window < 12].to_numpy().tolist()


def test_skipped_instructions_are_in_no_window(traced, three_phases):
    mix = code_mix(traced(three_phases, skip_instructions=6 * WINDOW, max_instructions=3 * WINDOW))
    assert mix.to_numpy().tolist() == [[window, "program", "second", 1] for window in range(3)]


@pytest.mark.parametrize("line_bytes", [64, 4096])
def test_shares_are_unbiased_where_a_loop_keeps_step_with_the_samples(traced, compiled, line_bytes):
    """A turn has 8 instructions, 3 of them in `leaf`, and samples lie 1,000 apart. All lies in one line."""
    if os.uname().machine != "x86_64":
        pytest.skip("the program is x86 assembly")
    program = compiled(r"""
        __asm__(".p2align 6; .type leaf, @function; leaf: nop; nop; ret; .size leaf, .-leaf;"
                ".type loop, @function; loop: nop; nop; call leaf; dec %rdi; jnz loop; ret; .size loop, .-loop");
        void loop(long);
        int main(void) { loop(4000000); }""")
    mix = code_mix(traced(program, line_bytes=(line_bytes,)))
    shares = mix[mix.function == "leaf"].set_index("window").share.loc[2:120]
    assert shares.mean() == pytest.approx(3 / 8, abs=0.01)
    assert shares.std() < 0.04
    assert len(shares) == 119


def test_short_windows_are_counted_exactly(traced, three_phases):
    """Every instruction is then sampled, and a round of samples ends many times within a batch."""
    mix = code_mix(traced(three_phases, window=32, max_instructions=1_600_000))
    assert 32 * mix[mix.function == "first"].share.sum() == pytest.approx(4 * 320000, abs=8)


def test_stripped_code_is_told_apart_by_its_offset(traced, compiled):
    mix = code_mix(traced(compiled(SPIN + THREE_PHASES, "-s", "-falign-functions=1024")))
    first, second, _, third = names = busiest(mix)[:4]
    assert len({first, second, third}) == 3
    assert all(name.startswith("[unnamed code at 0x") and int(name[17:-1], 16) < 2**16 for name in names)


def test_generated_code_has_no_file(traced, compiled):
    source = """SPIN(model)
        int main(void) {
            char *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            memcpy(code, model, 64), memcpy(code + 2048, model, 64);
            __builtin___clear_cache(code, code + 4096);
            ((void (*)(long))code)(320000), ((void (*)(long))(code + 2048))(320000);
        }"""
    mix = code_mix(traced(compiled(SPIN + source)))
    one, other = (int(name[17:-1], 16) for name in busiest(mix[mix.object == "[no file]"]))
    assert other - one == 2048


def test_a_library_that_takes_anothers_addresses_keeps_its_own_names(traced, compiled):
    """Both run within one batch of events."""
    libraries = [compiled(f"{SPIN} SPIN({name})", "-shared", "-fPIC") for name in ("early", "later")]
    source = """int main(int count, char **words) {
            void *places[2];
            for (int i = 0; i < 2; i++) {
                void *library = dlopen(words[1 + i], RTLD_NOW);
                ((void (*)(long))(places[i] = dlsym(library, i ? "later" : "early")))(20000);
                dlclose(library);
            }
            return places[0] != places[1];
        }"""
    mix = code_mix(traced(compiled(SPIN + source, "-ldl"), *libraries, window=20000))
    assert [name for name in busiest(mix) if name in ("early", "later")] == ["early", "later"]


def test_a_forked_child_knows_its_parents_code(traced, compiled):
    source = """SPIN(shared) SPIN(own)
        int main(void) { shared(2000000); if (fork()) wait(0); else shared(320000), own(320000); }"""
    table = traced(compiled(SPIN + source))
    assert busiest(code_mix(table))[0] == "shared"
    assert busiest(code_mix(table, 1))[:2] == ["shared", "own"]
    with pytest.raises(PerfcastError, match="has no process 2"):
        code_mix(table, 2)


def test_other_tables_have_no_mix(traced, three_phases, tmp_path):
    misses(write_addresses(tmp_path / "t.hex", range(0, 6400, 64)), tmp_path / "saved.parquet")
    pq.write_table(pq.read_table(traced(three_phases)), tmp_path / "copy.parquet")
    for table in (tmp_path / "saved.parquet", tmp_path / "copy.parquet", traced("true", tracer="lackey")):
        assert code_mix(table) is None


def test_version_1_has_no_mix(version_1):
    assert {code_mix(table) is None for table in version_1.glob("cache/misses/*.parquet")} == {True}


def test_a_damaged_mix_is_refused_and_leaves_the_rows_readable(traced, three_phases):
    table = traced(three_phases)
    rows, content = read_misses(table), bytearray(table.read_bytes())
    start = len(content) - 8 - pq.read_metadata(table).serialized_size - read_facts(table)["code_mix_bytes"]
    content[start + 4 : start + 200] = bytes(196)
    table.write_bytes(content)
    pd.testing.assert_frame_equal(read_misses(table), rows)
    with pytest.raises(PerfcastError, match="is damaged"):
        code_mix(table)


@pytest.mark.parametrize("window", [1, 31, 33, 50, 1001])
def test_every_instruction_is_as_likely_to_be_drawn(window):
    places = drawn(40000, window, np.random.default_rng(window))
    assert (np.diff(places) >= 0).all()
    assert np.allclose(np.bincount(places.ravel(), minlength=window), places.size / window, rtol=0.13)


@pytest.mark.parametrize("seed", range(10))
def test_the_fetch_of_each_instruction_is_found(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 2000)
    kinds = np.append(IS_FETCH, rng.choice(np.array([0, IS_FETCH, IS_FETCH | IS_JOINED], np.uint64), count - 1))
    repeats = rng.integers(32, size=count) * (rng.random(count) < rng.random())
    words = (np.arange(count, dtype=np.uint64) + 7) << ADDRESS_SHIFT | kinds | repeats.astype(np.uint64)
    latest_fetch = np.maximum.accumulate(np.arange(count) * (kinds == IS_FETCH))
    expected = np.repeat(latest_fetch, repeats + (kinds == IS_FETCH))
    events, addresses = np.empty(len(expected), np.int64), np.empty(len(expected), np.uint64)
    Tally(Events(words)).find_fetches(np.arange(len(expected)), events, addresses)
    assert (events == expected).all()
    assert (addresses == expected + 7).all()
