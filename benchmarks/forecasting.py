"""The time and memory of perfcast forecast, with every model, on a short series and a long one.

python benchmarks/forecasting.py
"""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from timed import PERFCAST, show, timed


def phased_rates(count: int) -> np.ndarray:
    """Phases that recur, each with a rhythm of its own, and noise."""
    rng = np.random.default_rng(0)
    rhythms = [rng.uniform(-4, -1) + rng.normal(0, 0.2, rng.integers(3, 40)) for _ in range(6)]
    phases = [np.resize(rhythms[rng.integers(6)], rng.integers(50, 400)) for _ in range(count // 50)]
    return np.minimum(10 ** (np.concatenate(phases)[:count] + rng.normal(0, 0.04, count)), 1)


def childrens_memory() -> int:
    """In bytes. Pages that several of them share count once for each."""
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total


def main(folder: Path) -> None:
    rows = []
    for count in (10_000, 500_000):
        pd.DataFrame({"miss_rate": phased_rates(count)}).to_csv(folder / "rates.csv", index=False)
        with ThreadPoolExecutor() as thread:
            run, peak = thread.submit(timed, [PERFCAST, "forecast", "rates.csv", "-o", f"out-{count}"], folder), 0
            while wait([run], 0.5).not_done:
                peak = max(peak, childrens_memory())
        seconds, messages = run.result()
        rows.append((f"{count:,}", round(seconds), peak / 1e9, len(messages.splitlines())))
    columns = ["Windows", "Seconds", "Peak GB", "Lines of progress"]
    show("perfcast forecast. Target: 180 s for 10,000 windows", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
