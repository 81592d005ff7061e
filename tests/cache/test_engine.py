"""The engine against a plain LRU simulator, window by window."""

import random

import numpy as np
import pandas as pd
import pytest

from perfcast.cache.accesses import Accesses
from perfcast.cache.profile import Profile
from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import miss_table
from perfcast.errors import PerfcastError
from perfcast.system.progress import Progress
from perfcast.tracing.recording import Recording
from reference import assert_equals_plain, plain_misses


def program_like(rng, length):
    """Loops, jumps, hot and scattered data, data in code pages, address 0, and the top of 64 bits."""
    regions = [0, 0x400000, 0x400000 + 2**32, 2**64 - 2**21]
    spread = rng.choice([2**6, 2**10, 2**14, 2**20])
    data_share = rng.choice([0.0, 0.3, 0.6, 1.0])
    accesses, counter, recent = [], 0x400000, [0]
    while len(accesses) < length:
        if rng.random() >= data_share:
            size = rng.randint(1, 15)
            accesses.append((True, counter, size))
            counter = counter + size if rng.random() < 0.85 else 0x400000 + rng.randrange(spread)
        else:
            if rng.random() < 0.4:
                recent.append(rng.choice(regions) + rng.randrange(spread))
            address = recent[-min(len(recent), int(rng.paretovariate(0.5)))]
            accesses.append((False, address, rng.choice([1, 4, 8, 8, 8, 32, 200])))
    return accesses


def entries(accesses, line_bytes):
    """Fetches joined into runs, as the fast tracer joins them."""
    joined = []
    for is_fetch, address, size in accesses:
        if is_fetch and joined and 0 < joined[-1][2] < 63:
            line = (joined[-1][0] + joined[-1][1] - 1) // line_bytes
            if address // line_bytes == line == (address + size - 1) // line_bytes:
                joined[-1][2] += 1
                continue
        joined.append([address, size, int(is_fetch)])
    types = (np.uint64, np.uint16, np.uint8)
    return Accesses(*(np.array(column, kind) for column, kind in zip(zip(*joined, strict=True), types, strict=True)))


def run_engine(path, batch, settings, cuts=()):
    with miss_table(path, settings, {}) as writer:
        profile = Profile(settings, lambda windows: writer.add(0, windows))
        for start, stop in zip([0, *cuts], [*cuts, len(batch.sizes)], strict=True):
            if not profile.is_full:
                profile.feed(batch.part(start, stop))
        profile.finish()
    return pd.read_parquet(path)


@pytest.mark.parametrize("seed", range(60))
def test_equals_a_plain_simulator(tmp_path, seed):
    rng = random.Random(seed)
    accesses = program_like(rng, rng.choice([1, 70, 700, 6000]))
    accesses = [access for access in accesses[: rng.choice([0, 3000])] if not access[0]] + accesses
    instructions = sum(is_fetch for is_fetch, _, _ in accesses)
    lines = rng.sample([1, 4, 16, 64, 4096], 2) if seed % 2 else [rng.choice([8, 64])]
    ways = rng.choice([0, 0, 0, 1, 3, 8])
    capacities = [ways << shift for shift in (0, 2, 3, 6)] if ways else [1, 3, 8, 63, 64, 65, 700]
    settings = CacheSettings(
        window=rng.choice([1, 7, 100, 2500, 10**6]),
        line_bytes=lines,
        cache_bytes=[capacity * max(lines) for capacity in rng.sample(capacities, 3)],
        ways=ways,
        skip_instructions=rng.choice([0, 0, instructions // 3]),
        max_instructions=rng.choice([None, None, instructions // 2 + 1]),
    )
    batch = entries(accesses, min(lines))
    cuts = sorted(rng.choices(range(len(batch.sizes) + 1), k=rng.choice([0, 5])))
    assert_equals_plain(run_engine(tmp_path / "t.parquet", batch, settings, cuts), accesses, settings)

    with miss_table(tmp_path / "t.parquet", settings, {}) as writer:
        (recording := Recording(settings, writer, Progress())).record([batch], "")
    for line in lines:  # cold misses are those of a cache that never fills
        counts = plain_misses(accesses, 2**62, line, 2**70, 0, settings.skip_instructions, settings.max_instructions)
        for (_, stream), (_, misses, _) in counts.items():
            assert recording.images[0].cold_misses[stream][str(line)] == misses


@pytest.mark.parametrize(("spread", "window"), [(2**14, 50_001), (2**26, 50_001), (2**12, 17)])
def test_stays_exact_while_tables_grow_and_the_clock_is_renumbered(tmp_path, spread, window):
    rng = np.random.default_rng(spread)
    length = 600_000 if window > 100 else 160_000
    addresses = (spread * rng.random(length) ** 4).astype(np.uint64)
    batch = Accesses(addresses, np.ones(length, np.uint16), (rng.random(length) < 0.5).astype(np.uint8))
    settings = CacheSettings(window=window, line_bytes=16, cache_bytes=[spread // 8 + 16])
    accesses = list(zip(batch.fetches.tolist(), addresses.tolist(), [1] * length, strict=True))
    assert_equals_plain(run_engine(tmp_path / "t.parquet", batch, settings, [length // 3]), accesses, settings)


def test_a_sweep_misses_always_or_only_once(tmp_path):
    lines = 300_000
    addresses = np.tile(np.arange(lines, dtype=np.uint64) * 64, 40)
    batch = Accesses(addresses, np.full(len(addresses), 8, np.uint16), np.zeros(len(addresses), np.uint8))
    settings = CacheSettings(line_bytes=64, cache_bytes=[64 * (lines - 1), 64 * lines, 2**50])
    table = run_engine(tmp_path / "t.parquet", batch, settings, range(10**5, len(addresses), 10**5))
    assert table[table.stream == "data"].misses.tolist() == [40 * lines, lines, lines]


def test_refuses_more_lines_than_the_limit(tmp_path):
    batch = Accesses(np.arange(9000, dtype=np.uint64) << 20, np.ones(9000, np.uint16), np.zeros(9000, np.uint8))
    with pytest.raises(PerfcastError, match="more than 1,000 lines"):
        run_engine(tmp_path / "t.parquet", batch, CacheSettings(max_lines=1000))
    assert not list(tmp_path.iterdir())


def test_default_sizes():
    assert CacheSettings().sizes(64) == [2**power for power in range(9, 31)]
    assert CacheSettings().sizes(4096) == [2**power for power in range(15, 31)]
    assert CacheSettings(ways=12).sizes(64)[:3] == [768, 1536, 3072]
    assert CacheSettings.parse({"cache_bytes": "1.5m, 48KiB", "line_bytes": 64}).sizes(64) == [49152, 1572864]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"line_bytes": "48"}, "48 is not a power of two"),
        ({"cache_bytes": "1K"}, "not a whole number of 4096-byte lines"),
        ({"cache_bytes": "48K", "ways": 8, "line_bytes": 64}, "96 sets"),
        ({"cache_bytes": "32K", "ways": 16}, "0.5 sets"),
        ({"cache_bytes": "big"}, "cache_bytes.0: must be a size"),
        ({"window": 0}, "window"),
        ({"ways": -1}, "ways"),
    ],
)
def test_refuses_impossible_geometry(values, message):
    with pytest.raises(PerfcastError, match=message):
        CacheSettings.parse(values)


@pytest.mark.parametrize("seed", range(12))
def test_lines_that_repeat_alternate_and_are_spanned(tmp_path, seed):
    """A hot line between others, from a pool about the size of the cache."""
    rng = random.Random(seed)
    accesses, size = [], (1, 2, 3, 4, 8, 9)[seed % 6]
    while len(accesses) < 8000:
        hot, pool = rng.randrange(11), rng.choice([4, 11, 99])
        for _ in range(rng.randrange(30)):
            lines = [hot] * rng.choice([1] * 12 + [2]) + rng.choices(range(pool), k=rng.choice([1] * 12 + [2]))
            accesses += [(rng.random() < 0.1, 64 * line + 60, rng.choice([4] * 50 + [8, 100])) for line in lines]
    settings = CacheSettings(
        window=rng.choice([9, 500]), line_bytes=64, cache_bytes=64 * size, ways=rng.choice([0, size])
    )
    assert_equals_plain(run_engine(tmp_path / "t.parquet", entries(accesses, 64), settings), accesses, settings)
