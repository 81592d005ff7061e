"""The hierarchy that --level describes, and this machine's."""

import os
import struct

import pytest

from perfcast.cache.levels import Level
from perfcast.errors import PerfcastError
from perfcast.sites import cpuid, this_machine
from perfcast.sites.hierarchy import hierarchy

FIELDS = ("level", "type", "size", "coherency_line_size", "ways_of_associativity", "number_of_sets")
D1, I1 = (1, "Data", "48K", 64, 12, 64), (1, "Instruction", "32K", 64, 8, 64)
L2, L3 = (2, "Unified", "2048K", 64, 16, 2048), (3, "Unified", "491520K", 64, 16, 491520)


def test_levels_are_as_given_in_any_case_and_unified_ones_keep_their_order():
    assert hierarchy(["dtlb=256k,0,4K", "Far=30MiB,20,128", "l2=1.25M,10,64", "d1=48K, 12, 64"]) == (
        Level("D1", 49152, 12, 64),
        Level("FAR", 30 * 2**20, 20, 128),
        Level("L2", 1310720, 10, 64),
        Level("DTLB", 262144, 0, 4096),
    )


@pytest.mark.parametrize(
    ("levels", "saying"),
    [
        ("D1", "--level D1: write NAME=SIZE,WAYS,LINE"),
        ("D1=32K,8", "write NAME=SIZE,WAYS,LINE"),
        ("D1=big,8,64", "SIZE: must be a size"),
        ("D1=0,8,64", "SIZE"),
        ("D1=32K,-1,64", "WAYS"),
        ("D1=48K,8,48", "48 is not a power of two"),
        ("D1=100,0,64", "not a whole number of 64-byte lines"),
        ("D1=32K,12,64", "whole number of sets"),
        ("D1=32K,1024,64", "whole number of sets"),
        ("D1=32K,8,64 L2=8G,8,64", "at most 67,108,864"),
        ("D1=32K,8,64 DTLB=64,0,4K", "entries times its page size"),
        ("D1=32K,8,64 d1=48K,12,64", "D1 is given twice"),
        ("L2=1M,8,64", "neither I1 nor D1"),
        ("I1=32K,8,64 DTLB=256K,0,4K", "DTLB would see nothing"),
        ("I1=32K,8,64 L1d=32K,8,64", "named D1"),
        ("D1=32K,8,64 ITLB=256K,0,4K", "only TLB"),
        ("D1=32K,8,64 L_2=1M,8,64", "letters and digits"),
        ("D1=32K,8,64 2=1M,8,64", "starts with a letter"),
        ("D1=32K,8,64 " + " ".join(f"L{depth}=1M,8,64" for depth in range(2, 10)), "9 levels are too many"),
    ],
)
def test_an_impossible_hierarchy_is_refused(levels, saying):
    with pytest.raises(PerfcastError, match=saying):
        hierarchy(levels.split())


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """The hierarchy of a machine whose CPUs, from number 4 up, have these caches."""

    def describe(*cpus, tlb=None):
        for cpu, caches in enumerate(cpus, 4):
            for index, values in enumerate(caches):
                (folder := tmp_path / f"cpu{cpu}/cache/index{index}").mkdir(parents=True)
                for name, value in zip(FIELDS, values, strict=True):
                    if value is not None:
                        (folder / name).write_text(f"{value}\n")
        monkeypatch.setattr(this_machine, "CPUS", tmp_path)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: {*range(4, 4 + len(cpus))})
        monkeypatch.setattr(os, "sysconf", lambda _: 4096)
        monkeypatch.setattr(cpuid, "data_tlb", lambda _: tlb)
        return this_machine.machine_hierarchy()

    return describe


def test_any_number_of_levels_and_sets(machine):
    levels, notes = machine([(4, "Unified", "1048576K", 128, None, 2**19), L3, D1, I1, L2], tlb=cpuid.Tlb(96, 6))
    shapes = [("I1", 64, 8), ("D1", 64, 12), ("L2", 2048, 16), ("L3", 491520, 16), ("L4", 2**19, 16), ("DTLB", 16, 6)]
    assert [(level.name, level.sets, level.ways) for level in levels] == shapes
    assert not notes


def test_what_is_assumed_or_differs_is_noted(machine):
    levels, notes = machine([(1, "Data", "4K", 64, 0, 1), L2], [D1, L2])
    assert (levels[0], levels[-1]) == (Level("D1", 4096, 0, 64), Level("DTLB", 64 * 4096, 0, 4096))
    assert "These are CPU 4's, and CPU 5 has others" in notes[0]
    assert "DTLB is assumed: 64 entries, fully associative, 4 KiB pages" in notes[1]


@pytest.mark.parametrize(
    ("caches", "saying"),
    [
        ([], "lists no cache"),
        ([D1, (2, "Unified", None, None, None, None)], "doesn't give the cache's size"),
        ([(1, "Data", "32K", 64, 0, None)], "doesn't give the cache's associativity"),
        ([D1, (2, "Data", "1024K", 64, 16, 1024)], "level 2 is of type Data"),
        ([(1, "Data", "32K", 64, 12, 3)], "whole number of sets"),
    ],
)
def test_a_machine_that_does_not_tell_suggests_levels(machine, caches, saying):
    with pytest.raises(PerfcastError, match=f"(?s){saying}.*--level"):
        machine(caches)


@pytest.mark.parametrize(
    ("vendor", "leaves", "expected"),
    [
        (b"AuthenticAMD", {(0x80000005, 0): (0, 0xFF60FF40, 0, 0)}, (96, 0)),
        (b"AuthenticAMD", {(0x80000005, 0): (0, 0x01FF01FF, 0, 0)}, None),  # QEMU's
        (b"AuthenticAMD", {}, None),
        (b"GenuineIntel", {(2, 0): (0x76036301, 0x00F0B5FF, 0, 0x00C30000)}, (64, 4)),
        (b"GenuineIntel", {(2, 0): (0x00FEFF03, 0x80000003, 0, 0)}, None),
        (
            b"GenuineIntel",
            {
                (0x18, 0): (4, 0, 0, 0),
                (0x18, 1): (0, 0x00080001, 32, 0x22),  # instructions
                (0x18, 2): (0, 0x0010000F, 1, 0x125),  # stores
                (0x18, 3): (0, 0x00040006, 8, 0x24),  # loads, in large pages
                (0x18, 4): (0, 0x00040001, 16, 0x24),
            },
            (64, 4),
        ),
        (b"CentaurHauls", {(0x80000005, 0): (0, 0xFF60FF40, 0, 0)}, None),
    ],
)
def test_the_data_tlb_is_decoded(vendor, leaves, expected):
    ebx, edx, ecx = struct.unpack("<3I", vendor)
    leaves = leaves | {(0, 0): (0x20, ebx, ecx, edx), (0x80000000, 0): (0x80000008, 0, 0, 0)}
    assert cpuid.decode(lambda *leaf: leaves.get(leaf, (0, 0, 0, 0))) == expected


def test_asking_the_real_processor_leaves_us_free_to_run_anywhere():
    allowed = os.sched_getaffinity(0)
    tlb = cpuid.data_tlb(min(allowed))
    assert tlb is None or 8 <= tlb.entries <= 1024
    assert os.sched_getaffinity(0) == allowed
