"""Find processes that a run left behind."""

import time

import psutil


def alive(program):
    """Waits a moment for processes that have been killed to go."""
    for _ in range(100):
        found = [process for process in psutil.process_iter(["cmdline"]) if program in (process.info["cmdline"] or [])]
        if not found:
            break
        time.sleep(0.05)
    return found
