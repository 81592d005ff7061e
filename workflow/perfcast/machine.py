"""Facts about the machine that this process runs on. None of them names a host, user or folder."""

import math
import os
import platform
import re
from pathlib import Path
from typing import Any

_CPU_FIELDS = ("model name", "cpu family", "model", "CPU implementer", "CPU part")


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


def _cpu_name(first: dict[str, str]) -> str:
    """Virtual machines often give one name to several generations, so the model's number goes with it."""
    if "cpu family" in first:
        return f"{first['model name']} (family {first['cpu family']}, model {first['model']})"
    return f"Arm (implementer {first.get('CPU implementer')}, part {first.get('CPU part')})"


def describe() -> dict[str, Any]:
    first = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text().partition("\n\n")[0], re.MULTILINE))
    allowed = sorted(os.sched_getaffinity(0))
    siblings = (Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") for cpu in allowed)
    return {
        "cpu": _cpu_name(first),
        "cpu_fields": {name: first[name] for name in _CPU_FIELDS if name in first},
        "architecture": platform.machine(),
        "cores": len({path.read_text() if path.exists() else path for path in siblings}),
        "threads": usable_cpus(),
        "affinity": allowed,
        "numa_nodes": len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))) or 1,
        "kernel": platform.release(),
    }
