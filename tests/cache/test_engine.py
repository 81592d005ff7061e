"""The engine against a plain LRU simulator, window by window."""

import random
from functools import partial

import numpy as np
import pandas as pd
import pytest

from event_builder import batches_of, data_events, program_like, with_repeats
from perfcast.cache import events as events_module
from perfcast.cache import sets, workers
from perfcast.cache.settings import CacheSettings
from perfcast.cache.writer import miss_table
from perfcast.errors import PerfcastError
from perfcast.system.progress import Progress
from perfcast.tracing.window_recording import WindowRecording
from reference import assert_equals_plain, plain_misses


def run_engine(path, batches, settings, images=None):
    with miss_table(path, settings, {}) as writer:
        (recording := WindowRecording(settings, writer, Progress())).record(batches, "")
    if images is not None:
        images += recording.images
    return pd.read_parquet(path)


def as_traced(rng, accesses, settings, count):
    repeating = partial(with_repeats, line_bytes=min(settings.line_bytes), safe_lines=settings.safe_lines())
    return batches_of(rng, accesses, count, repeating)


@pytest.mark.parametrize("seed", range(90))
def test_equals_a_plain_simulator(tmp_path, seed):
    rng = random.Random(seed)
    accesses = program_like(rng, rng.choice([1, 70, 700, 9000]))
    accesses = [access for access in accesses[: rng.choice([0, 3000])] if not access[0]] + accesses
    instructions = sum(is_fetch for is_fetch, _, _ in accesses)
    lines = rng.sample([1, 4, 16, 64, 4096], 2) if seed % 2 else [rng.choice([8, 64])]
    ways = rng.choice([0, 0, 0, 0, 0, 1, 3, 8, 12, 20])
    capacities = [ways << shift for shift in (0, 2, 3, 6)] if ways else [1, 3, 8, 63, 64, 65, 700]
    settings = CacheSettings(
        window=rng.choice([1, 7, 100, 2500, 10**6]),
        line_bytes=lines,
        cache_bytes=[capacity * max(lines) for capacity in rng.sample(capacities, 3)],
        ways=ways,
        skip_instructions=rng.choice([0, 0, instructions // 3]),
        max_instructions=rng.choice([None, None, instructions // 2 + 1]),
    )
    images = []
    table = run_engine(tmp_path / "t.parquet", as_traced(rng, accesses, settings, rng.choice([1, 6])), settings, images)
    assert_equals_plain(table, accesses, settings)
    for line in lines:  # cold misses are those of a cache that never fills
        counts = plain_misses(accesses, 2**62, line, 2**70, 0, settings.skip_instructions, settings.max_instructions)
        for (_, stream), (_, misses, _) in counts.items():
            assert images[0].cold_misses[stream][str(line)] == misses


@pytest.mark.parametrize(("spread", "window"), [(2**14, 50_001), (2**26, 50_001), (2**12, 17)])
def test_stays_exact_while_tables_grow(tmp_path, spread, window):
    rng = np.random.default_rng(spread)
    length = 600_000 if window > 100 else 160_000
    addresses, is_fetch = (spread * rng.random(length) ** 4).astype(np.uint64), rng.random(length) < 0.5
    events = data_events(addresses, 1, is_fetch)
    settings = CacheSettings(window=window, line_bytes=16, cache_bytes=[spread // 8 + 16])
    accesses = list(zip(is_fetch.tolist(), addresses.tolist(), [1] * length, strict=True))
    batches = [events.part(0, length // 3), events.part(length // 3, length)]
    assert_equals_plain(run_engine(tmp_path / "t.parquet", batches, settings), accesses, settings)


@pytest.mark.parametrize("threads", [1, 5])
def test_stays_exact_when_the_clock_is_renumbered(tmp_path, monkeypatch, threads):
    """Each round of a repeated trace after the first has the same counts, which the plain simulator gives."""
    monkeypatch.setattr(workers, "worker_count", lambda: threads)
    rng, length, rounds = np.random.default_rng(1), 30_000, 400  # three times the shortest clock
    addresses, is_fetch = (2**20 * rng.random(length) ** 3).astype(np.uint64), rng.random(length) < 0.3
    is_fetch[0] = True
    settings = CacheSettings(window=int(is_fetch.sum()), line_bytes=64, cache_bytes=[256, 2**12, 2**17, 2**19])
    events = data_events(np.tile(addresses, rounds), 1, np.tile(is_fetch, rounds))
    batches = [events.part(start, start + 77_777) for start in range(0, length * rounds, 77_777)]
    table = run_engine(tmp_path / "t.parquet", batches, settings)
    twice = 2 * list(zip(is_fetch.tolist(), addresses.tolist(), [1] * length, strict=True))
    assert_equals_plain(table[table.window < 2], twice, settings)
    assert table.window.max() == rounds - 1
    assert len(table[table.window > 0].drop(columns="window").drop_duplicates()) == len(settings.columns())


def test_a_sweep_misses_always_or_only_once(tmp_path):
    lines = 300_000
    events = data_events(np.tile(np.arange(lines) * 64, 40), 8)
    settings = CacheSettings(line_bytes=64, cache_bytes=[64 * (lines - 1), 64 * lines, 2**50])
    batches = [events.part(start, start + 10**5) for start in range(0, 40 * lines, 10**5)]
    table = run_engine(tmp_path / "t.parquet", batches, settings)
    assert table[table.stream == "data"].misses.tolist() == [40 * lines, lines, lines]


def test_refuses_more_lines_than_the_limit(tmp_path):
    batches = [data_events(np.arange(9000) << 20)] * 20
    with pytest.raises(PerfcastError, match="more than 1,000 lines"):
        run_engine(tmp_path / "t.parquet", batches, CacheSettings(max_lines=1000))
    assert not list(tmp_path.iterdir())


def test_default_sizes():
    assert CacheSettings().sizes(64) == [2**power for power in range(12, 31)]
    assert CacheSettings().sizes(4096) == [2**power for power in range(15, 31)]
    assert CacheSettings(ways=12).sizes(64)[:3] == [6144, 12288, 24576]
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
    table = run_engine(tmp_path / "t.parquet", as_traced(rng, accesses, settings, 2), settings)
    assert_equals_plain(table, accesses, settings)


@pytest.mark.parametrize("seed", range(8))
def test_stays_exact_in_pieces_and_when_the_clock_of_sets_runs_out(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(events_module, "_MOST_LINES", 900)
    monkeypatch.setattr(sets, "_LAST_TICK", 1500)
    rng = random.Random(seed)
    accesses = [
        access for each in program_like(rng, 4000) for access in [(True, 0x400000, 4)] * (rng.random() < 0.2) + [each]
    ]
    settings = CacheSettings(window=300, line_bytes=16, cache_bytes=[512, 8192], ways=[2, 8][seed % 2])
    table = run_engine(tmp_path / "t.parquet", as_traced(rng, accesses, settings, 1), settings)
    assert_equals_plain(table, accesses, settings)


@pytest.mark.parametrize("seed", range(12))
def test_sets_that_just_fit_and_just_overflow(tmp_path, seed):
    """Thinning must end a stretch at the touch that could evict a line of it, in whichever set."""
    rng = random.Random(seed)
    ways, accesses = (1, 3, 4, 8, 12, 20)[seed % 6], []
    while len(accesses) < 40_000:
        pool = [4 * line + rng.choice([0, 0, 0, 1]) for line in rng.sample(range(40), ways + rng.choice([0, 1, 3]))]
        accesses += [(rng.random() < 0.2, 64 * line, 8) for line in rng.choices(pool, k=rng.randrange(300))]
    settings = CacheSettings(window=7000, line_bytes=64, cache_bytes=[256 * ways, 512 * ways], ways=ways)
    table = run_engine(tmp_path / "t.parquet", as_traced(rng, accesses, settings, 1), settings)
    assert_equals_plain(table, accesses, settings)
