"""Work that is spread over threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from perfcast.system import machine


@contextmanager
def thread_pool(most: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """A thread for each usable CPU. After a failure or an interruption, work that is under way is not waited for."""
    pool = ThreadPoolExecutor(min(machine.usable_cpus(), most or machine.usable_cpus()))
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
