"""Facts about the machine that this process runs on. None of them names a host, user or folder."""

import math
import os
import platform
import re
from pathlib import Path
from typing import Any, NamedTuple

_CPU_FIELDS = ("model name", "cpu family", "model", "CPU implementer", "CPU part")


class Cpu(NamedTuple):
    node: int  # its NUMA node
    core: int  # the lowest number among its SMT siblings
    number: int


def _quota_cpus() -> float:
    """The tightest CPU quota of this process's control group and its parents, in CPUs."""
    quotas = [math.inf]
    for controllers, group in re.findall(r"^\d+:([^:]*):/(.*)$", Path("/proc/self/cgroup").read_text(), re.MULTILINE):
        for folder in (Path(group), *Path(group).parents):
            folder = Path("/sys/fs/cgroup", controllers, folder)
            files = [folder / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
            fields = " ".join(file.read_text() for file in files if file.exists()).split()
            if fields and fields[0].isdigit():
                quotas.append(int(fields[0]) / int(fields[1]))
    return min(quotas)


def usable_cpus() -> int:
    return max(1, int(min(len(os.sched_getaffinity(0)), _quota_cpus())))


def _cpu(number: int) -> Cpu:
    folder = Path(f"/sys/devices/system/cpu/cpu{number}")
    siblings = folder / "topology/thread_siblings_list"
    core = int(re.split("[-,]", siblings.read_text())[0]) if siblings.exists() else number
    return Cpu(min((int(link.name[4:]) for link in folder.glob("node[0-9]*")), default=0), core, number)


def allowed_cpus() -> list[Cpu]:
    return [_cpu(number) for number in sorted(os.sched_getaffinity(0))]


def _cpuinfo() -> dict[str, str]:
    return dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text().partition("\n\n")[0], re.MULTILINE))


def cpu_name() -> str:
    """Virtual machines often give one name to several generations, so the model's number goes with it."""
    first = _cpuinfo()
    if "cpu family" in first:
        return f"{first['model name']} (family {first['cpu family']}, model {first['model']})"
    return f"Arm (implementer {first.get('CPU implementer')}, part {first.get('CPU part')})"


def describe() -> dict[str, Any]:
    allowed = allowed_cpus()
    return {
        "cpu": cpu_name(),
        "cpu_fields": {name: value for name, value in _cpuinfo().items() if name in _CPU_FIELDS},
        "architecture": platform.machine(),
        "online_cpus": os.cpu_count(),
        "cores": len({cpu.core for cpu in allowed}),
        "threads": usable_cpus(),
        "affinity": [cpu.number for cpu in allowed],
        "numa_nodes": len({cpu.node for cpu in allowed}),
        "kernel": platform.release(),
    }
