"""perfcast trace and misses beside Cachegrind, Lackey and libCacheSim.

python benchmarks/profiler.py [programs] [tracers] [log] [engine] [memory]
"""

import re
import shlex
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from perfcast.cache.accesses import Accesses
from perfcast.cache.profile import Profile, Windows

from perfcast.cache.levels import FETCH
from perfcast.cache.reading import read_misses
from perfcast.cache.settings import CacheSettings
from perfcast.toolchain.compiler import compile_c
from perfcast.toolchain.programs import find_valgrind
from perfcast.tracing import formats
from perfcast.tracing.tool import tool_folder
from perfcast.workloads.inputs import INPUTS
from timed import PERFCAST, Timed, show, timed

# Name: input, its scale, and a command that runs 1e9 instructions or more.
PROGRAMS = {
    "gzip": ("corpus", 0.6, "gzip -c corpus.txt"),
    "bzip2": ("corpus", 0.25, "bzip2 -c corpus.txt"),
    "xz": ("corpus", 0.06, "xz -c -T1 corpus.txt"),
    "perl": ("corpus", 0.05, "perl index.pl corpus.txt"),
    "sqlite": ("database", 0.15, "sqlite3 -bail :memory: '.read load.sql'"),
    "JVM": (None, 0, "jdeps -J-XX:+UseSerialGC -summary --module java.sql"),
    "pointer chase": (None, 0, "./chase 1024 1"),
}
LACKEY_SECONDS = 8  # a whole run would take Lackey a quarter of an hour, so its rate is taken from a start
TABLE = "table.parquet"


def prepare(folder: Path, name: str, scale: float | None = None) -> list[str]:
    kind, usual, command = PROGRAMS[name]
    if kind:
        INPUTS[kind](folder, scale or usual)
    compile_c([Path(__file__).with_name("chase.c")], folder / "chase")
    return shlex.split(command)


def ours(folder: Path, command: list[str], *options: str) -> Timed:
    return timed([PERFCAST, "trace", "-o", TABLE, *options, "--", *command], folder)


def cachegrind(folder: Path, command: list[str], ways: int) -> tuple[float, pd.Series]:
    options = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null"]
    options += [f"--I1=32768,{ways},64", f"--D1=32768,{ways},64"]
    options += ["--px-default=allregs-at-mem-access", "--px-file-backed=unwindregs-at-mem-access"] * (
        "jdeps" in command
    )
    # With our environment, the program's loader does the same work and its stack lies at the same addresses.
    run = timed([find_valgrind(), *options, *command], folder, VALGRIND_LIB=str(tool_folder(find_valgrind())))
    counts = re.findall(r"== (?:[ID] +refs|[ID]1 +misses): +([\d,]+)", run.messages)
    return run.seconds, pd.Series([int(count.replace(",", "")) for count in counts])


def totals(folder: Path) -> pd.Series:
    """In Cachegrind's order: instructions, their misses, data accesses, their misses."""
    sums = read_misses(folder / TABLE, line_bytes=64, cache_bytes=32768).groupby("stream").sum()
    return pd.Series(sums.loc[["instr", "data"], ["accesses", "misses"]].to_numpy().ravel())


def lackey_log(folder: Path, command: list[str], seconds: float) -> float:
    """Instructions a second while Lackey writes a log that nothing reads, its start-up left out."""
    lackey = [find_valgrind(), "--tool=lackey", "--trace-mem=yes", "--log-file=lackey.log"]
    start_up = timed([find_valgrind(), "--tool=none", "true"]).seconds
    run = timed(["timeout", seconds, *lackey, *command], folder, check=False)
    return (folder / "lackey.log").read_bytes().count(b"\nI ") / (run.seconds - start_up)


def programs(folder: Path) -> None:
    rows, errors = [], []
    for name in PROGRAMS:
        command = prepare(folder, name)
        seconds, counts = ours(folder, command).seconds, totals(folder)
        (full, full_counts), (eight, eight_counts) = (cachegrind(folder, command, ways) for ways in (512, 8))
        rate = counts[0] / seconds
        to_lackey = rate / lackey_log(folder, command, LACKEY_SECONDS)
        rows.append((name, counts[0] / 1e9, seconds, rate / 1e6, full / seconds, eight / seconds, to_lackey))
        if name in ("gzip", "bzip2", "xz"):
            errors.append((name, "full", *100 * (counts / full_counts - 1)))
            eight_way = ours(folder, command, "--ways", "8").seconds
            errors.append((name, f"8 ({eight_way:.1f} s)", *100 * (totals(folder) / eight_counts - 1)))
    ratios = ["x Cachegrind, fully associative", "x Cachegrind, 8-way", "x Lackey"]
    table = pd.DataFrame(rows, columns=["Program", "1e9 instructions", "Seconds", "M/s", *ratios])
    table.loc[len(table)] = {"Program": "geometric mean", **np.exp(np.log(table[["M/s", *ratios]]).mean())}
    show("Whole commands. Targets: 3x fully associative and 150x Lackey; long-term, 2x 8-way", table)
    counted = ["Instructions", "Instruction misses", "Data accesses", "Data misses"]
    show(
        "Difference from Cachegrind's totals, %. Target: 0.5",
        pd.DataFrame(errors, columns=["Program", "Ways", *counted]),
    )


def tracers(folder: Path) -> None:
    command = prepare(folder, "gzip", 0.03)
    fast, lackey = (ours(folder, command, "--tracer", tracer).seconds for tracer in ("fast", "lackey"))
    row = {"1e6 instructions": totals(folder)[0] / 1e6, "fast, s": fast, "lackey, s": lackey, "Ratio": lackey / fast}
    show("perfcast trace on gzip with each tracer. Target: 50x", pd.DataFrame([row]))


def log(folder: Path) -> None:
    rows = []
    for name in ("gzip", "perl"):
        lackey_log(folder, prepare(folder, name), LACKEY_SECONDS)
        records = b"".join(re.findall(rb"^(?:I | [LSM]) \w+,\d+\n", (folder / "lackey.log").read_bytes(), re.MULTILINE))
        (folder / "long.log").write_bytes(records * (2 * 10**9 // len(records)))
        seconds = min(timed([PERFCAST, "misses", "long.log", "-o", TABLE], folder).seconds for _ in range(2))
        size = (folder / "long.log").stat().st_size / 1e6
        rows.append((name, size / 1e3, seconds, size / seconds))
    table = pd.DataFrame(rows, columns=["Log", "GB", "Seconds", "MB/s"])
    show("perfcast misses on a Lackey log, repeated to 2 GB and in the page cache. Target: 500 MB/s", table)


def _our_misses(addresses: np.ndarray, lines: int) -> int:
    windows: list[Windows] = []
    profile = Profile(CacheSettings.parse({"line_bytes": 64, "cache_bytes": 64 * lines}), windows.append)
    for part in np.array_split(addresses, len(addresses) // 2**18 + 1):
        profile.feed(Accesses(part, np.ones(len(part), np.uint16), np.zeros(len(part), np.uint8)))
    profile.finish()
    return int(windows[0].misses[0, 1])


def _their_misses(path: Path, count: int, lines: int, hashpower: int) -> tuple[float, int]:
    import libcachesim

    reader = libcachesim.TraceReader(str(path), libcachesim.TraceType.ORACLE_GENERAL_TRACE)
    cache = libcachesim.LRU(lines, hashpower=hashpower)
    start = time.perf_counter()
    ratio, _ = cache.process_trace(reader)
    return time.perf_counter() - start, round(ratio * count)


def engine(folder: Path) -> None:
    lackey_log(folder, prepare(folder, "perl"), LACKEY_SECONDS)
    with (folder / "lackey.log").open("rb") as file, formats.opened(file, "lackey") as (_, reader, stream):
        real = np.concatenate([batch.addresses[batch.kinds != FETCH] for batch in reader.batches(stream)])
    rng, count, rows = np.random.default_rng(0), 2 * 10**7, []
    cases = [
        ("perl's data", np.resize(real, count), 512),
        ("Zipf", (rng.zipf(1.1, count) % 2**22 * 2654435761 % 2**22 * 64).astype(np.uint64), 2**14),
        ("uniform over 256 MB", rng.integers(2**28, size=count, dtype=np.uint64), 2**14),
    ]
    _our_misses(real, 512)
    for name, addresses, lines in cases:
        records = np.zeros(count, [("time", "<u4"), ("id", "<u8"), ("size", "<u4"), ("next", "<i8")])
        records["id"], records["size"] = addresses // 64, 1
        records.tofile(folder / "oracle.bin")
        theirs, their_misses = min(_their_misses(folder / "oracle.bin", count, lines, power) for power in (16, 20))
        start = time.perf_counter()
        misses = _our_misses(addresses, lines)
        seconds = time.perf_counter() - start
        rows.append((name, lines, count / seconds / 1e6, count / theirs / 1e6, theirs / seconds, misses - their_misses))
    columns = ["Addresses", "Lines", "perfcast, M/s", "libCacheSim, M/s", "Ratio", "Difference in misses"]
    show(
        "The engine beside libCacheSim's LRU on its binary format, at one size. Target: 2x",
        pd.DataFrame(rows, columns=columns),
    )


def memory(folder: Path) -> None:
    rows = []
    for name, command in (
        ("true", ["true"]),
        ("pointer chase, 1 GiB", prepare(folder, "pointer chase")),
        ("gzip", prepare(folder, "gzip", 0.3)),
        ("gzip, ten times over", ["gzip", "-c", *["corpus.txt"] * 10]),
    ):
        # The traced program's own memory would hide ours, so perfcast reports on itself as it ends.
        script = "from perfcast.cli import main; import sys; main(); sys.stderr.write(open('/proc/self/status').read())"
        run = timed([sys.executable, "-c", script, "trace", "-o", TABLE, "--", *command], folder)
        rows.append(
            (name, totals(folder)[0] / 1e9, run.seconds, int(run.messages.partition("VmHWM:")[2].split()[0]) / 1024)
        )
    table = pd.DataFrame(rows, columns=["Program", "1e9 instructions", "Seconds", "Peak MB"])
    show("Memory of perfcast itself. Targets: 1,500 MB for 1 GiB, flat in length, and `true` in 2 s", table)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (programs, tracers, log, engine, memory)}
    with TemporaryDirectory() as scratch:
        ours(Path(scratch), ["true"], "--ways", "8")  # compiles the tool and the engine
        for wanted in sys.argv[1:] or parts:
            parts[wanted](Path(scratch))
