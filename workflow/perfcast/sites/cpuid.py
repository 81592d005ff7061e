"""The first-level data TLB of an x86-64 processor, from the CPUID instruction.

Linux doesn't publish it. The "TLB size" in /proc/cpuinfo is the sum of two second-level TLBs.
"""

import ctypes
import mmap
import os
import struct
from collections.abc import Callable
from typing import NamedTuple

PAGE_BYTES = 4096  # the page size that these entries are for
Cpuid = Callable[[int, int], tuple[int, ...]]  # from a leaf and a subleaf to EAX, EBX, ECX and EDX

# void cpuid(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
_MACHINE_CODE = bytes.fromhex(
    "53"  # push rbx
    "89f8 89f1 4989d0"  # mov eax, edi; mov ecx, esi; mov r8, rdx
    "0fa2"  # cpuid
    "418900 41895804 41894808 4189500c"  # store eax, ebx, ecx and edx at r8
    "5b c3"  # pop rbx; ret
)
_EXTENDED_LEAVES, _AMD_FIRST_LEVEL, _AMD_FULLY_ASSOCIATIVE = 0x80000000, 0x80000005, 0xFF
_INTEL_DESCRIPTORS, _INTEL_TLBS, _MOST_SUBLEAVES = 2, 0x18, 64
_DATA, _LOADS_ONLY = 1, 4  # types of TLB. Where loads and stores have one each, that for loads stands for both.


class Tlb(NamedTuple):
    entries: int
    ways: int  # 0 is fully associative


_QEMU_PLACEHOLDER = Tlb(255, 1)  # which QEMU reports whatever the real processor has
_DESCRIBED = {0x03: Tlb(64, 4)}  # by a byte of leaf 2, in Intel's processors from before leaf 0x18


def _amd(cpuid: Cpuid) -> Tlb | None:
    if cpuid(_EXTENDED_LEAVES, 0)[0] < _AMD_FIRST_LEVEL:
        return None
    ways, entries = divmod(cpuid(_AMD_FIRST_LEVEL, 0)[1] >> 16, 256)
    if not ways or (entries, ways) == _QEMU_PLACEHOLDER:
        return None
    return Tlb(entries, 0 if ways == _AMD_FULLY_ASSOCIATIVE else ways)


def _intel(cpuid: Cpuid) -> Tlb | None:
    if cpuid(0, 0)[0] >= _INTEL_TLBS:
        for subleaf in range(min(cpuid(_INTEL_TLBS, 0)[0] + 1, _MOST_SUBLEAVES)):
            _, ebx, sets, edx = cpuid(_INTEL_TLBS, subleaf)
            kind, level, has_small_pages, ways = edx & 0x1F, edx >> 5 & 7, ebx & 1, ebx >> 16
            if kind in (_DATA, _LOADS_ONLY) and level == 1 and has_small_pages:
                return Tlb(ways * sets, ways if sets > 1 else 0)
    # A register whose top bit is set holds no descriptors, and nor does the lowest byte of EAX.
    valid = (0 if register >> 31 else register for register in cpuid(_INTEL_DESCRIPTORS, 0))
    return next((_DESCRIBED[byte] for byte in struct.pack("<4I", *valid)[1:] if byte in _DESCRIBED), None)


def decode(cpuid: Cpuid) -> Tlb | None:
    _, ebx, ecx, edx = cpuid(0, 0)
    vendor = struct.pack("<3I", ebx, edx, ecx)
    reader = {b"GenuineIntel": _intel, b"AuthenticAMD": _amd, b"HygonGenuine": _amd}.get(vendor)
    tlb = reader(cpuid) if reader else None
    return tlb if tlb and tlb.entries and tlb.entries % (tlb.ways or 1) == 0 else None


def _instruction() -> Cpuid:
    memory = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    memory.write(_MACHINE_CODE)
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p)

    def cpuid(leaf: int, subleaf: int) -> tuple[int, ...]:
        registers = (ctypes.c_uint32 * 4)()
        prototype(ctypes.addressof(ctypes.c_char.from_buffer(memory)))(leaf, subleaf, registers)
        return tuple(registers)

    return cpuid


def data_tlb(cpu: int) -> Tlb | None:
    """None if this CPU doesn't tell, or if the system forbids what asking it takes."""
    if os.uname().machine != "x86_64" or ctypes.sizeof(ctypes.c_void_p) != 8:
        return None
    allowed = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {cpu})  # a hybrid processor's cores differ
        try:
            return decode(_instruction())
        finally:
            os.sched_setaffinity(0, allowed)
    except OSError:
        return None
