"""Small made-up inputs for the commands."""

import numpy as np
import pandas as pd


def write_timings(path, seconds=None, sizes=None):
    """`seconds` gives each algorithm's time as a function of the sizes. By default `small` wins below 100."""
    sizes = 2 ** np.arange(1, 13) if sizes is None else np.asarray(sizes)
    seconds = seconds or {"small": lambda n: n**2.0, "large": lambda n: 100.0 * n}
    table = pd.DataFrame({"n": sizes} | {name: time(sizes) for name, time in seconds.items()})
    table.melt("n", var_name="algorithm", value_name="seconds").to_csv(path, index=False)
    return path


def write_rates(path, windows=120, seed=0):
    rates = 0.1 + 0.05 * np.sin(np.arange(windows)) + 0.01 * np.random.default_rng(seed).random(windows)
    pd.DataFrame({"miss_rate": rates}).to_csv(path, index=False)
    return path


def write_addresses(path, addresses):
    path.write_text("".join(f"{address:#x}\n" for address in addresses))
    return path


def write_all(folder):
    write_timings(folder / "timings.csv")
    write_rates(folder / "rates.csv")
    write_addresses(folder / "trace.hex", [64 * (line % 40) for line in range(400)])


def contents(folder):
    """Every file's bytes and every link's target, at any depth."""
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }
