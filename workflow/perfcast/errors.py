"""Failures that users see without a traceback."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class PerfcastError(Exception):
    """A failure whose message names the cause and, where there is one, the fix."""


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Say which file a failure is about."""
    try:
        yield
    except PerfcastError as error:
        raise PerfcastError(f"{source}: {error}") from None


@contextmanager
def reported() -> Iterator[None]:
    """Around a whole command: end it with a plain message and a non-zero status, after it has cleaned up."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    except PerfcastError as error:
        sys.exit(f"perfcast: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"perfcast: {place}{error.strerror or error}")
    except MemoryError:
        sys.exit("perfcast: out of memory")
    except KeyboardInterrupt:
        print("perfcast: interrupted, and nothing was written", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
