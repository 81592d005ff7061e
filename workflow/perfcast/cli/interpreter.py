"""Python's own settings, for the commands that run the cache engine."""

import gc
import sys


def suit_the_engine() -> None:
    gc.set_threshold(50_000)  # imports would set off hundreds of collections that free nothing
    sys.setswitchinterval(1e-4)  # else a thread that imports holds up the engine's threads for 5 ms at each call
