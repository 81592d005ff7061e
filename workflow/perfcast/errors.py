"""Failures that users see without a traceback."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

_LONGEST_WORD, _LONGEST_LINE = 300, 800


def _shortened(found: re.Match[str]) -> str:
    kept = min(len(found[0]) // 4, _LONGEST_LINE // 3) if " " in found[0] else 40
    return f"{found[0][:kept]}...{found[0][-kept:]}"


class PerfcastError(Exception):
    """A failure whose message names the cause and, where there is one, the fix.

    Messages quote users' text, which may be of any length, so the middle of an overlong word or line is left out.
    """

    def __init__(self, message: str) -> None:
        message = re.sub(rf"(?<!\S)\S{{{_LONGEST_WORD},}}", _shortened, message)
        super().__init__(re.sub(rf"(?m)^.{{{_LONGEST_LINE},}}", _shortened, message))


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Say which file a failure is about."""
    try:
        yield
    except PerfcastError as error:
        raise PerfcastError(f"{source}: {error}") from None


@contextmanager
def reading_stored(path: os.PathLike[str] | str) -> Iterator[None]:
    """Around the reading of what perfcast stored, which may since have been cut short or edited."""
    try:
        yield
    except PerfcastError, MemoryError:
        raise
    except Exception as error:  # each file format's library has errors of its own
        if isinstance(error, OSError) and error.errno:
            raise
        cause = str(error).partition("\n")[0][:100]
        raise PerfcastError(f"{path} is damaged ({cause}): get it again, or make it again") from error


@contextmanager
def if_interrupted(outcome: str) -> Iterator[None]:
    """Say what an interruption of this block leaves behind, where that is more than nothing."""
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(outcome) from None


def _fail(message: str, status: int = 1) -> NoReturn:
    print(f"perfcast: {message}", file=sys.stderr, flush=True)
    if any(thread.name.startswith("ThreadPoolExecutor") for thread in threading.enumerate()):
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)  # Python would wait for their work, which nobody wants now
    sys.exit(status)


@contextmanager
def reported() -> Iterator[None]:
    """Around a whole command: end it with a plain message and a non-zero status, after it has cleaned up."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as nohup leaves it
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    except PerfcastError as error:
        _fail(str(error))
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        _fail(str(PerfcastError(f"{place}{error.strerror or error}")))
    except UnicodeEncodeError:
        _fail("a name has letters that this locale lacks: set LC_ALL=C.UTF-8, or use a name in ASCII")
    except MemoryError:
        _fail("out of memory")
    except KeyboardInterrupt as interruption:
        _fail(f"interrupted, and {str(interruption) or 'nothing was written'}", 128 + signal.SIGINT)
