"""Python's own settings, for the processes that perfcast starts."""

import gc
import sys


def suit_large_imports() -> None:
    gc.set_threshold(50_000)  # imports would set off hundreds of collections that free nothing


def suit_the_engine() -> None:
    sys.setswitchinterval(1e-4)  # else a thread that imports holds up the engine's threads for 5 ms at each call


def prepare_to_exit() -> None:
    """The last collection would walk all that numba imported, for a tenth of a second."""
    if "triton" not in sys.modules:  # which torch's optimisers import, and which reports leaks unless it is collected
        gc.freeze()
