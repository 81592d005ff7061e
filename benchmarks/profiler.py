"""perfcast profile, trace and misses beside Cachegrind, Lackey and libCacheSim.

python benchmarks/profiler.py [programs] [cores] [tracers] [log] [engine] [memory]
"""

import os
import re
import shlex
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from perfcast.cache.events import events_of
from perfcast.cache.levels import FETCH
from perfcast.cache.reading import read_misses
from perfcast.cache.settings import CacheSettings
from perfcast.cache.windows import WindowCounter
from perfcast.cache.workers import Job, Workers
from perfcast.cache.writer import Windows
from perfcast.cli import main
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
    "sort": ("corpus", 1.0, "sort --parallel=1 corpus.txt"),
    "g++": (None, 0, "g++ -O2 -S -o /dev/null containers.cpp"),
    "Packmol": ("mixture", 0.12, "packmol -i mixture.inp"),
}
UNTUNED = ("sort", "g++", "Packmol")  # the engine was never profiled on these
CONTAINERS = "#include <map>\nint size(int key) { std::map<int, int> counts; counts[key]++; return counts.size(); }\n"
LEVELS = {"I1": "32768,8,64", "D1": "32768,8,64", "LL": "8388608,16,64"}
TABLE = "table.parquet"
MODES = {
    "profile": ["profile", *(f"--level={name}={shape}" for name, shape in LEVELS.items())],
    "profile, this machine": ["profile"],
    "trace": ["trace", "-o", TABLE],
    "trace, one cache": ["trace", "-o", TABLE, "--ways=8", "--cache-bytes=32K", "--line-bytes=64"],
}
ROUNDS = 3
LACKEY_SECONDS = 8  # a whole run would take Lackey a quarter of an hour


def prepare(folder: Path, name: str, scale: float | None = None) -> list[str]:
    kind, usual, command = PROGRAMS[name]
    if kind:
        INPUTS[kind](folder, scale or usual)
    compile_c([Path(__file__).with_name("chase.c")], folder / "chase")
    (folder / "containers.cpp").write_text(CONTAINERS)
    return shlex.split(command)


def ours(folder: Path, command: list[str], *options: str) -> Timed:
    return timed([PERFCAST, "trace", "-o", TABLE, *options, "--", *command], folder)


def cachegrind(folder: Path, command: list[str]) -> tuple[float, pd.Series]:
    options = ["--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=/dev/null", "--trace-children=yes"]
    options += [f"--{name}={shape}" for name, shape in LEVELS.items()]
    if "jdeps" in command:
        options += ["--px-default=allregs-at-mem-access", "--px-file-backed=unwindregs-at-mem-access"]
    # With our environment, the program's loader does the same work and its stack lies at the same addresses.
    run = timed([find_valgrind(), *options, *command], folder, VALGRIND_LIB=str(tool_folder(find_valgrind())))
    counts = re.findall(r"== (?:[ID] +refs|[ID]1 +misses): +([\d,]+)", run.messages)
    return run.seconds, pd.Series(np.reshape([int(count.replace(",", "")) for count in counts], (-1, 4)).sum(axis=0))


def totals(folder: Path) -> pd.Series:
    """In Cachegrind's order: instructions, their misses, data accesses, their misses."""
    sums = read_misses(folder / TABLE, line_bytes=64, cache_bytes=32768).groupby("stream").sum()
    return pd.Series(sums.loc[["instr", "data"], ["accesses", "misses"]].to_numpy().ravel())


def lackey_log(folder: Path, command: list[str]) -> None:
    lackey = [find_valgrind(), "--tool=lackey", "--trace-mem=yes", "--log-file=lackey.log"]
    timed(["timeout", LACKEY_SECONDS, *lackey, *command], folder, check=False)


def programs(folder: Path) -> None:
    rows, errors = {}, []
    for name in PROGRAMS:
        command, rounds = prepare(folder, name), []
        for _ in range(ROUNDS):
            theirs, their_counts = cachegrind(folder, command)
            rounds.append(
                [theirs, *(timed([PERFCAST, *mode, "--", *command], folder).seconds for mode in MODES.values())]
            )
        theirs, *seconds = np.median(rounds, axis=0)
        rows[name] = [totals(folder)[0] / 1e9, theirs, *theirs / np.array(seconds)]
        if name in ("gzip", "bzip2", "xz"):
            errors.append((name, *100 * (totals(folder) / their_counts - 1)))
    table = pd.DataFrame.from_dict(rows, "index", columns=["1e9 instructions", "Cachegrind, s", *MODES])
    logs = np.log(table[[*MODES]])
    for title, some in (("tuned", logs.drop([*UNTUNED])), ("untuned", logs.loc[[*UNTUNED]]), ("all", logs)):
        table.loc[f"geometric mean, {title}"] = np.exp(some.mean())
    targets = "profile 1.2x and none under 0.9x, trace 1.0x, one cache 1.2x; long-term, 2x"
    show(f"Speed of whole commands over Cachegrind's. Targets: {targets}", table.reset_index(names="Program"))
    counted = ["Program", "Instructions", "Instruction misses", "Data accesses", "Data misses"]
    show("Difference from Cachegrind's totals, %. Target: 0.5", pd.DataFrame(errors, columns=counted))


def cores(folder: Path) -> None:
    rows, cpus = [], sorted(os.sched_getaffinity(0))
    for name in ("gzip", "sqlite"):
        command = prepare(folder, name)
        for mode in ("profile", "trace"):
            row: dict[str, object] = {"Program": name, "Command": mode}
            for count in sorted({1, min(2, len(cpus)), min(4, len(cpus)), len(cpus)}, reverse=True):
                pinned = ["taskset", "-c", ",".join(map(str, cpus[:count])), sys.executable, __file__, "--serial"]
                run = timed([*pinned, *MODES[mode], "--", *command], folder)
                row[f"Seconds on {count}"] = run.seconds
            program, step, everything = map(float, run.messages.split()[-3:])
            rows.append(
                row | {"Program, %": 100 * program / everything, "Longest ordered step, %": 100 * step / everything}
            )
    show("More cores, and the shares of the CPU time that can't be spread over them", pd.DataFrame(rows))


def _report_serial_work(arguments: list[str]) -> None:
    """Run perfcast, and print the CPU seconds of the traced program, of the longest ordered step, and of everything."""
    seconds: dict[int, float] = defaultdict(float)
    submit = Workers.submit

    def timing(job: Job[Any], scratch: object) -> Iterator[bool]:
        steps, start = 0, None
        for is_in_order in chain(job(scratch), [False]):
            if start is not None:
                seconds[steps] += time.thread_time() - start
            yield is_in_order
            steps, start = steps + 1, time.thread_time() if is_in_order else None

    with patch.object(Workers, "submit", lambda workers, job: submit(workers, partial(timing, job))):
        main(arguments)
    times = os.times()
    print(times.children_user + times.children_system, max(seconds.values()), sum(times[:4]), file=sys.stderr)


def tracers(folder: Path) -> None:
    command = prepare(folder, "gzip", 0.03)
    fast, lackey = (ours(folder, command, "--tracer", tracer).seconds for tracer in ("fast", "lackey"))
    row = {"1e6 instructions": totals(folder)[0] / 1e6, "fast, s": fast, "lackey, s": lackey, "Ratio": lackey / fast}
    show("perfcast trace on gzip with each tracer. Target: 50x", pd.DataFrame([row]))


def log(folder: Path) -> None:
    rows = []
    for name in ("gzip", "perl"):
        lackey_log(folder, prepare(folder, name))
        records = b"".join(re.findall(rb"^(?:I | [LSM]) \w+,\d+\n", (folder / "lackey.log").read_bytes(), re.MULTILINE))
        (folder / "long.log").write_bytes(records * (2 * 10**9 // len(records)))
        seconds = min(timed([PERFCAST, "misses", "long.log", "-o", TABLE], folder).seconds for _ in range(2))
        size = (folder / "long.log").stat().st_size / 1e6
        rows.append((name, size / 1e3, seconds, size / seconds))
    table = pd.DataFrame(rows, columns=["Log", "GB", "Seconds", "MB/s"])
    show("perfcast misses on a Lackey log, repeated to 2 GB and in the page cache. Target: 500 MB/s", table)


def _our_misses(addresses: np.ndarray, lines: int) -> int:
    windows: list[Windows] = []
    counter = WindowCounter(CacheSettings.parse({"line_bytes": 64, "cache_bytes": 64 * lines}), windows.append)
    parts = np.array_split(addresses, len(addresses) // 2**18 + 1)
    counter.count(events_of(part, np.ones(len(part), np.uint16), np.zeros(len(part), bool)) for part in parts)
    return int(windows[0].misses[0, 1])


def _their_misses(path: Path, count: int, lines: int, hashpower: int) -> tuple[float, int]:
    import libcachesim

    reader = libcachesim.TraceReader(str(path), libcachesim.TraceType.ORACLE_GENERAL_TRACE)
    cache = libcachesim.LRU(lines, hashpower=hashpower)
    start = time.perf_counter()
    ratio, _ = cache.process_trace(reader)
    return time.perf_counter() - start, round(ratio * count)


def engine(folder: Path) -> None:
    lackey_log(folder, prepare(folder, "perl"))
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


if __name__ == "__main__" and sys.argv[1:2] == ["--serial"]:
    _report_serial_work(sys.argv[2:])
elif __name__ == "__main__":
    parts = {part.__name__: part for part in (programs, cores, tracers, log, engine, memory)}
    with TemporaryDirectory() as scratch:
        for arguments in MODES.values():  # compiles the tool and the engine
            timed([PERFCAST, *arguments, "--", "true"], Path(scratch))
        for wanted in sys.argv[1:] or parts:
            parts[wanted](Path(scratch))
