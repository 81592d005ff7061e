"""perfcast forecast's time, and how training grows with the length of a series.

python benchmarks/forecasting.py
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perfcast.forecast.settings import NETWORKS
from timed import PERFCAST, show, timed

# One pass over the training windows with its set-up and a validation, in a process of its own.
_ONE_PASS = """
import sys, time, numpy as np
from perfcast.forecast import training_loop
from perfcast.forecast.series import Series
from perfcast.forecast.settings import ForecastSettings, Split
series = Series.from_rates("s", np.load(sys.argv[1]), Split())
training = ForecastSettings().training(sys.argv[2])
steps = int(0.7 * len(series.bins)) // (training.batch * training.unroll)
training = training.model_copy(update={"steps": steps, "validate_every": steps})
with training_loop.repeatable("auto") as device:
    start = time.perf_counter()
    training_loop.train(sys.argv[2], [series], training, 0, device)
peak = open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]
print(time.perf_counter() - start, int(peak) / 1024, file=sys.stderr)
"""


def phased_rates(count: int) -> np.ndarray:
    """Phases that recur, each with a rhythm of its own, and noise."""
    rng = np.random.default_rng(0)
    rhythms = [rng.uniform(-4, -1) + rng.normal(0, 0.2, rng.integers(3, 40)) for _ in range(6)]
    phases = [np.resize(rhythms[rng.integers(6)], rng.integers(50, 400)) for _ in range(count // 50)]
    return np.minimum(10 ** (np.concatenate(phases)[:count] + rng.normal(0, 0.04, count)), 1)


def main(folder: Path) -> None:
    pd.DataFrame({"series": "s", "miss_rate": phased_rates(10_000)}).to_csv(folder / "rates.csv", index=False)
    seconds = timed([PERFCAST, "forecast", "rates.csv", "-o", "out"], folder).seconds
    show("perfcast forecast on 10,000 windows, with every model. Target: 180 s", pd.DataFrame({"Seconds": [seconds]}))
    rows = []
    for count in (10**5, 10**6):
        np.save(folder / "rates.npy", phased_rates(count))
        for model in sys.argv[1:] or NETWORKS:
            each, peak = timed([sys.executable, "-c", _ONE_PASS, "rates.npy", model], folder).messages.split()[-2:]
            rows.append((model, f"{count:,}", float(each), round(float(peak))))
    show(
        "One pass of training. Target: linear growth",
        pd.DataFrame(sorted(rows), columns=["Model", "Windows", "Seconds", "Peak MB"]),
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
