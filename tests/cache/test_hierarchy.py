"""A hierarchy's counts against a plain simulator: by site, level and cause, over time, and as curves."""

import random
from collections import Counter

import numpy as np
import pytest

from event_builder import program_like
from perfcast.cache.hierarchy import HierarchyCounter
from perfcast.cache.levels import CAUSES, FETCH, READ, WRITE, Level
from perfcast.sites.labels import by_site
from perfcast.tracing.formats.reader import Records
from perfcast.tracing.labels import SavedTraceLabels
from reference import plain_hierarchy


def any_level(rng, name, line_bytes, scale):
    ways, sets = rng.choice([0, 1, 2, 3, 8, 12, 16, 20]), rng.choice([1, 2, 3, 4, 12]) * scale
    return Level(name, (ways or 5) * sets * line_bytes, ways, line_bytes)


def any_hierarchy(rng):
    usual = rng.choice([16, 64])
    names = rng.choice([["I1", "D1"]] * 6 + [["I1"], ["D1"]]) + ["L2", "L3", "L4"][: rng.randrange(4)]
    levels = [
        any_level(rng, name, rng.choice([usual] * 5 + [4, 128]), rng.choice([1, int(name[1]) ** 2])) for name in names
    ]
    return [*levels, *[any_level(rng, "DTLB", rng.choice([usual, 4096]), 1)] * ("D1" in names and rng.random() < 0.6)]


def count(rng, accesses, kinds, levels):
    _, addresses, sizes = zip(*accesses, strict=True)
    records = Records(np.array(addresses, np.uint64), np.array(sizes, np.uint16), np.array(kinds, np.uint8))
    cuts = sorted(rng.choices(range(len(kinds) + 1), k=rng.choice([0, 9])))
    labels = SavedTraceLabels("trace")
    batches = labels.labelled(map(records.part, [0, *cuts], [*cuts, len(kinds)], strict=True))
    return by_site(HierarchyCounter(levels, labels.label_functions).count(batches), labels.labels(), levels, 0, "trace")


def nonzero(counts, names):
    return {(names[first], *rest): counts[(first, *rest)] for first, *rest in np.argwhere(counts).tolist()}


@pytest.mark.parametrize("seed", range(120))
def test_equals_a_plain_simulator(seed):
    rng = random.Random(seed)
    levels, accesses = any_hierarchy(rng), program_like(rng, rng.choice([1, 70, 700, 9000]))
    accesses = [access for access in accesses[: rng.choice([0, 3000])] if not access[0]] + accesses
    kinds = [FETCH if is_fetch else rng.choice([READ, WRITE]) for is_fetch, _, _ in accesses]
    found = count(rng, accesses, kinds, levels)

    reached, misses, timeline, functions = Counter(), Counter(), Counter(), []
    function, clock, has_fetches = "[no instruction address]", 0, FETCH in kinds
    for (is_fetch, address, _), kind, outcomes in zip(accesses, kinds, plain_hierarchy(accesses, levels), strict=True):
        function, clock = hex(address) if is_fetch else function, clock + (is_fetch or not has_fetches)
        functions.append(function)
        for index, level in enumerate(levels):
            reached[function, kind, index] += level.name in outcomes
            if outcomes.get(level.name):
                misses[function, kind, index, CAUSES.index(outcomes[level.name])] += 1
                timeline[function, max(clock - 1, 0) // found.period, index] += 1
    sites, names = [site.function for site in found.sites], [name for _, name in found.functions]
    assert nonzero(found.accesses, sites) == +reached
    assert nonzero(found.misses, sites) == misses
    assert nonzero(found.timeline, names) == timeline
    assert found.timeline.shape[1] == -(-clock // found.period) in range(min(clock, 65), 129)
    assert (found.instructions, found.data_accesses) == (kinds.count(FETCH), len(kinds) - kinds.count(FETCH))

    data_level = next((level for level in levels if level.name == "D1"), None)
    if data_level is None:
        assert not len(found.curve_bytes)
        return
    assert 0.88 * data_level.cache_bytes < found.curve_bytes[0] <= data_level.cache_bytes
    last = len(found.curve_bytes) - 1
    for size in {0, rng.randint(0, last), max(last - 1, 0), last}:
        whole = Level("D1", int(found.curve_bytes[size]), 0, data_level.line_bytes)
        causes = [outcomes.get("D1") for outcomes in plain_hierarchy(accesses, [whole])]
        expected = Counter((function,) for function, cause in zip(functions, causes, strict=True) if cause)
        assert nonzero(found.curves[:, size], names) == expected
        assert ("capacity" in causes) == (size < last)


@pytest.mark.parametrize(
    ("stride", "lines", "cause"), [(64, 513, "capacity"), (4096, 9, "conflict"), (64, 512, None), (4096, 8, None)]
)
def test_a_loop_has_the_cause_that_its_shape_gives(stride, lines, cause):
    accesses = [(False, stride * line, 8) for line in range(lines)] * 11
    found = count(random.Random(0), accesses, [READ] * len(accesses), [Level("D1", 32768, 8, 64)])
    expected = {"cold": lines, "capacity": 0, "conflict": 0} | ({cause: 90} if cause else {})  # one set has 9 lines
    assert found.misses[0, READ, 0].tolist() == [*expected.values()]
