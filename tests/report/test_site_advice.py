"""What `perfcast profile` prints, for programs whose faults are known."""

import re
from itertools import chain

import numpy as np
import pytest

from perfcast.cache.levels import FETCH, READ, WRITE, Level
from perfcast.report.sites import ranking, wording
from perfcast.report.sites.terminal import describe
from perfcast.sites.counts import NO_ADDRESS, RunCounts, Site
from report.profiles import D1, DTLB, I1, KIB, L2, L3, TEMPLATE, at, loop, run, simulate, sweeps


def said(counts):
    return " ".join(describe(counts).split())


def places(counts):
    return [" ".join(text.split()) for text in describe(counts).split("\n\n") if re.match(r"\d\. ", text)]


def test_the_table_has_each_levels_totals():
    text = said(run(sweeps(at("scan"), 16 * KIB, 10), (I1, D1, L2)))
    assert "2,560 instructions and 2,560 data accesses" in text
    assert "I1 2 KiB, 4-way, 64 B lines 2,560 1 <0.1% 100% 0% 0%" in text
    assert "D1 4 KiB, 4-way, 64 B lines 2,560 2,560 100% 10.0% 90.0% 0%" in text
    assert "L2 32 KiB, 8-way, 64 B lines 2,561 257 10.0% 100% 0% 0%" in text


def test_the_size_that_is_named_removes_the_misses_and_a_smaller_one_does_not():
    def capacity_misses(cache_bytes):
        return simulate(sweeps(at("scan"), 24 * KIB, 20), [Level("D1", cache_bytes, 0, 64)]).misses[..., 1].sum()

    (place,) = places(run(sweeps(at("scan", 7), 24 * KIB, 20), (I1, D1)))
    assert place.startswith("1. scan in demo.c:7: 100% of the weighted misses Capacity: 7,296 misses in D1 (reads).")
    assert "(reads). For this code, D1 would have no capacity misses at 24 KiB (6x its size)" in place
    assert "smaller blocks" in place
    assert (capacity_misses(24 * KIB), capacity_misses(22 * KIB)) == (0, 7296)


def test_each_costly_level_gets_its_own_size():
    accesses = chain(sweeps(at("both"), 8 * KIB, 400), sweeps(at("both"), 64 * KIB, 5, start=2**20))
    (place,) = places(run(accesses, (I1, D1, L2)))
    assert "D1 would have 92% fewer capacity misses at 8 KiB (2x its size)." in place  # 399 * 128 of 55,168
    assert "L2 would have no capacity misses at 64 KiB (2x its size)." in place


def test_a_line_is_not_promised_the_size_that_its_function_needs():
    accesses = chain(sweeps(at("main", 1), 8 * KIB, 61), sweeps(at("main", 2), 64 * KIB, 6, start=2**20))
    first, _ = places(run(accesses, (I1, D1)))
    assert first.startswith("1. main in demo.c:1")
    assert "For the whole function, D1 would have 60% fewer capacity misses at 8 KiB" in first
    assert "and none at 64 KiB (16x its size)" in first
    assert "This place has 60.0% of those in D1, and may need another size" in first


def test_a_power_of_two_stride_is_a_conflict_that_the_advised_padding_cures():
    def columns(row_bytes):
        return run(loop(at("sums"), [row * row_bytes for row in range(16)] * 2000, WRITE), (I1, D1, L2))

    (place,) = places(columns(KIB))
    assert "Conflict: 31,984 misses in D1 (writes)." in place
    assert "a multiple of 1 KiB apart share a set of 4 lines" in place
    assert "pad each by one cache line" in place
    assert not re.search("Capacity|Cold|mixed|physical", place)
    assert columns(KIB + 64).processes[0].misses[..., 1:].sum() == 0


def test_conflicts_beyond_a_page_come_with_a_warning():
    (place,) = places(run(loop(at("sums"), [row * 16 * KIB for row in range(32)] * 50), (I1, D1, L3)))
    assert "In L3, addresses a multiple of 16 KiB apart share a set of 16 lines" in place
    assert "physical address" in place
    assert "In D1, addresses a multiple of 1 KiB apart share a set of 4 lines. In L3" in place


def test_repeated_advice_on_the_tlb_is_not_mistaken_for_that_on_the_data():
    def pages(name, start, passes):
        return loop(at(name), [start + page * (4 * KIB + 64) for page in range(200)] * passes)

    _, second = places(run(chain(pages("one", 0, 50), pages("two", 2**24, 40)), (I1, D1, DTLB)))
    assert "See the advice on capacity misses under 1." in second
    assert "See the advice on the TLB's capacity misses under 1." in second


def test_one_pass_is_cold_and_has_little_to_fix():
    text = said(run(sweeps(at("fill"), 64 * KIB, 1)))
    assert "There is little to fix unless the program can touch less memory: 100%" in text
    assert "would have" not in text


def test_a_program_that_fits_has_nothing_to_fix_and_gets_no_advice():
    counts = run(sweeps(at("sum"), 128, 20_000), (I1, D1, L2))
    assert "There is nothing to fix in these caches: the run has one weighted miss in 1,212" in said(counts)
    assert places(counts)[0].endswith("2 in L2. Cold: 1 miss in I1 (fetches) and 1 in L2.")


def test_mixed_causes_are_each_explained():
    strided = loop(at("work"), [2**20 + row * KIB for row in range(16)] * 200)
    (place,) = places(run(chain(sweeps(at("work"), 8 * KIB, 20), strided), (I1, D1)))
    assert re.search("mixed causes Conflict: 3,184 misses .* pad each .* Capacity: 2,432 misses .* blocks", place)


def test_the_tlb_and_code_get_their_own_advice_and_no_size_from_the_data_curve():
    pages = loop(at("hop"), [page * (4 * KIB + 64) for page in range(32)] * 100)
    code = [(at("long"), FETCH, 64 * line) for line in range(48)] * 50
    hop, long = places(run(chain(pages, code), (I1, D1, DTLB)))
    assert re.search(r"Capacity: 3,168 misses in DTLB \(reads\). The TLB covers 64 KiB.* huge pages", hop)
    assert re.search(r"Capacity: 2,352 misses in I1 \(fetches\).* less inlining", long)
    assert "would have" not in hop + long


def test_no_size_is_named_where_the_curve_does_not_explain_the_misses():
    code = [(at("long"), FETCH, 2**31 + 64 * line) for line in range(600)]
    crowded = run([*code, *sweeps(at("scan"), 16 * KIB, 1), *code] * 20, (I1, Level("D1", 4 * KIB, 4, 64), L2))
    other_lines = run(sweeps(at("scan"), 64 * KIB, 20), (I1, D1, Level("L2", 32 * KIB, 8, 128)))
    for counts in (crowded, other_lines, run(sweeps(at("scan"), 64 * KIB, 20), (L2,))):
        (place,) = (place for place in places(counts) if "scan" in place)
        assert re.search("Capacity: .* in L2", place)
        assert "L2 would have" not in place


def test_fewer_misses_at_a_later_level_rank_first_and_the_rule_is_stated():
    counts = run(chain(sweeps(at("near"), 8 * KIB, 80), sweeps(at("far"), 64 * KIB, 3, 2**20)), (I1, D1, L2))
    assert [place.split()[1] for place in places(counts)] == ["far", "near"]
    assert f"far in demo.c:1: {3072 * 11 / (3072 * 11 + 10240 + 1280 + 11):.1%} of" in said(counts)
    assert "a miss counts 1 in I1 or D1 and 10 in L2. This is a rule of thumb, not a time." in said(counts)
    assert ranking.weights((I1, D1, DTLB, L2, L3)).tolist() == [1, 1, 1, 3, 10]


def test_a_place_adds_up_its_processes_and_takes_the_curve_of_the_worst():
    sizes = {11: 8 * KIB, 12: 16 * KIB}
    processes = [simulate(sweeps(at("scan"), size, 11), (I1, D1), number) for number, size in sizes.items()]
    processes.insert(0, simulate(sweeps(at("other"), 20 * KIB, 11), (I1, D1)))
    first, second = places(RunCounts((I1, D1), processes, {}))
    assert "Capacity: 3,840 misses in D1" in first
    assert "For process 12 (demo), D1 would have no capacity misses at 16 KiB" in first
    assert "(reads). For this code, D1 would have no capacity misses at 20 KiB" in second
    assert "See the advice on capacity misses under 1." in second


def test_widely_spread_misses_point_to_the_function():
    accesses = [(at("interpret", line), READ, 64 * line) for line in range(1, 201)] * 10
    text = said(run(accesses, (D1,)))
    assert "have 2.5% of the total, so the misses are spread widely. The worst function, interpret, has 100%." in text
    assert "blocks" not in text


def test_notes_and_a_stopped_run_are_told():
    text = said(run(sweeps(at("scan"), KIB, 1), stopped="time_limit", notes=["The TLB's size is assumed."]))
    assert "not the whole run. The TLB's size is assumed." in text
    assert "no prefetcher" in text


@pytest.mark.parametrize(
    ("site", "facts", "expected", "hints"),
    [
        (Site("/usr/bin/xz", "", "", 0), {}, "1. unnamed code in xz:", True),
        (Site("[code at 0x1c000000]", "", "", 0), {}, "1. unnamed code in [code at 0x1c000000]:", False),
        (Site("a.trace", "0x401200", "", 0), {"format": "lackey"}, "each place is the address", False),
        (Site("a.din", NO_ADDRESS, "", 0), {"format": "dinero"}, "no addresses of instructions", False),
        (at("scan"), {}, "scan in demo.c:1", False),
    ],
)
def test_the_hint_to_compile_with_lines_comes_only_where_it_would_help(site, facts, expected, hints):
    text = said(run([(site, READ, 64 * line) for line in range(200)] * 3, **facts))
    assert expected in text
    assert ("-g" in text) == hints


def test_an_empty_run_is_not_called_healthy():
    assert said(RunCounts((D1,), [], {})).endswith("No access reached the simulated caches.")


def test_control_characters_do_not_reach_the_terminal():
    name = "a\x1b[2J\x07\r\n\x9b\u202e\udcff"
    levels = (D1, L2._replace(name=name))
    processes = [simulate(sweeps(Site(name, name, name, 1), 64 * KIB, 9), levels, n, name) for n in (1, 2)]
    text = describe(RunCounts(levels, processes, {"notes": [name]}))
    assert text.replace("\n", "").isprintable()
    assert r"1. a\x1b[2J\x07\r\n\x9b\u202e\udcff in" in text


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (TEMPLATE, "std::__introsort_loop<...>(...)"),
        (f"unsigned long find<Map<{'K' * 80}> >(Map<K> const&, {'V' * 40})", "find<Map<...> >(...)"),
        (f"Map<{'K' * 80}> (anonymous namespace)::make<int>()", "(anonymous namespace)::make<int>()"),
        ("std::vector<int>::at(unsigned long)", "std::vector<int>::at(unsigned long)"),
        (f"Out& operator<< <int>(Out&, Pair<{'x' * 80}> const&)", "Out& operator<< <int>(Out&, Pair<...> const&)"),
        (f"<Map<{'K' * 80}> as Drop>::drop", "<Map<...> as Drop>::drop"),
        ("a" * 250 + "z" * 250, f"{'a' * 33}...{'z' * 33}"),
    ],
)
def test_long_names_keep_what_identifies_them(name, short):
    assert wording.short_name(name) == short


def test_largest_equals_a_stable_sort():
    values = np.random.default_rng(0).integers(0, 9, 40)
    expected = sorted(np.flatnonzero(values).tolist(), key=lambda index: -values[index])
    for count in (1, 7, 99):
        assert ranking.largest(values, count).tolist() == expected[:count]
