"""Which CPUs and memory a timing process gets. The programs that it starts inherit both."""

import ctypes
import os
import platform
from collections import Counter
from collections.abc import Sequence

from perfcast.errors import PerfcastError
from perfcast.measuring.settings import Placement
from perfcast.system import machine
from perfcast.system.machine import Cpu

_SET_MEMPOLICY = {"x86_64": 238, "aarch64": 237}  # the C library has no wrapper
_POLICIES = {"one_node": 2, "interleave": 3}  # MPOL_BIND and MPOL_INTERLEAVE
_MOST_NODES = 1024


def chosen_cpus(cpus: Sequence[Cpu], placement: Placement) -> list[Cpu]:
    """In the order in which threads take them. No core gets a second thread before every core has one."""
    in_core: Counter[int] = Counter()
    in_node: Counter[tuple[int, int]] = Counter()
    ranks = {}
    for cpu in sorted(cpus):
        sibling = in_core[cpu.core]
        if (placement.smt or not sibling) and (placement.numa != "one_node" or cpu.node == min(cpus).node):
            ranks[cpu] = sibling, in_node[sibling, cpu.node] if placement.pinning == "spread" else 0
        in_core[cpu.core] += 1
        in_node[sibling, cpu.node] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _set_memory_policy(policy: str, nodes: set[int]) -> None:
    mask = sum(1 << node for node in nodes).to_bytes(_MOST_NODES // 8, "little")
    number, mode, bits = map(ctypes.c_long, (_SET_MEMPOLICY[platform.machine()], _POLICIES[policy], _MOST_NODES))
    if ctypes.CDLL(None, use_errno=True).syscall(number, mode, mask, bits):
        raise PerfcastError(f"can't set numa to {policy} here ({os.strerror(ctypes.get_errno())}): use first_touch")


def take(placement: Placement) -> list[int]:
    """Confine this process. Returns the CPUs to pin threads to, in order, or none without pinning."""
    cpus = chosen_cpus(machine.allowed_cpus(), placement)
    os.sched_setaffinity(0, [cpu.number for cpu in cpus])
    if placement.numa in _POLICIES:
        _set_memory_policy(placement.numa, {cpu.node for cpu in cpus})
    return [cpu.number for cpu in cpus if placement.pinning != "none"]
