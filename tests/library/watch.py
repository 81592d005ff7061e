"""For scripts that run under the preload: which threads do the work."""

import threading
import time
from pathlib import Path


def _others():
    return [task for task in Path("/proc/self/task").iterdir() if int(task.name) != threading.get_native_id()]


def _nanoseconds_once_asleep():
    while any((task / "stat").read_text().rpartition(") ")[2][0] != "S" for task in _others()):
        time.sleep(0.001)
    return {task: int((task / "schedstat").read_text().split()[0]) for task in _others()}


def helping(work):
    """For each other thread that runs for a millisecond while this one repeats `work` for sixty, whose it is."""
    work()
    before, start = _nanoseconds_once_asleep(), time.thread_time()
    while time.thread_time() < start + 0.06:
        work()
    busy = [task for task, after in _nanoseconds_once_asleep().items() if after - before.get(task, 0) > 1e6]
    names = [(task / "comm").read_text() for task in busy]
    return "+".join(sorted("ours" if name == "perfcast_gemm\n" else "theirs" for name in names)) or "none"
