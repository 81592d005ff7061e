"""The plain LRU simulator that the engine must equal, written from the counting rules alone."""

from collections import Counter, OrderedDict, defaultdict


def plain_misses(accesses, window, line_bytes, cache_bytes, ways=0, skip=0, most=None):
    """Counts by (window, stream) for accesses given as (is_fetch, address, size).

    Returns {(window, stream): (accesses, misses, working set in bytes)}.
    """
    lines = cache_bytes // line_bytes
    ways = ways or lines
    caches = {stream: defaultdict(OrderedDict) for stream in ("instr", "data", "both")}
    counts, misses, touched = Counter(), Counter(), defaultdict(set)
    executed = 0
    for is_fetch, address, size in accesses:
        executed += is_fetch
        if most is not None and executed > skip + most:
            break
        number = (max(executed - 1, 0) - skip) // window
        for stream in ("instr" if is_fetch else "data", "both"):
            missed = False
            for line in range(address // line_bytes, (address + size - 1) // line_bytes + 1):
                cache_set = caches[stream][line % (lines // ways)]
                missed |= line not in cache_set
                cache_set[line] = None
                cache_set.move_to_end(line)
                if len(cache_set) > ways:
                    cache_set.popitem(last=False)
                touched[number, stream].add(line)
            counts[number, stream] += 1
            misses[number, stream] += missed
    return {
        (number, stream): (counts[number, stream], misses[number, stream], len(touched[number, stream]) * line_bytes)
        for number in {number for number, _ in counts if number >= 0}
        for stream in caches
    }


def assert_equals_plain(table, accesses, settings):
    for line_bytes in settings.line_bytes:
        for cache_bytes in settings.sizes(line_bytes):
            rows = table[(table.line_bytes == line_bytes) & (table.cache_bytes == cache_bytes)]
            found = {(r.window, r.stream): (r.accesses, r.misses, r.working_set_bytes) for r in rows.itertuples()}
            assert len(found) == len(rows)
            limits = settings.ways, settings.skip_instructions, settings.max_instructions
            assert found == plain_misses(accesses, settings.window, line_bytes, cache_bytes, *limits)


class _PlainLevel:
    def __init__(self, level):
        self.level, self.sets, self.whole, self.seen = level, defaultdict(OrderedDict), OrderedDict(), set()

    def access(self, address, size):
        """The cause of its miss, or None."""
        level = self.level
        missed = missed_whole = is_cold = False
        for line in range(address // level.line_bytes, (address + size - 1) // level.line_bytes + 1):
            missed |= _touch(self.sets[line % level.sets], line, level.ways or level.lines)
            missed_whole |= _touch(self.whole, line, level.lines)
            is_cold |= line not in self.seen
            self.seen.add(line)
        return None if not missed else "cold" if is_cold else "capacity" if missed_whole else "conflict"


def _touch(cache, line, room):
    missed = line not in cache
    cache[line] = None
    cache.move_to_end(line)
    if len(cache) > room:
        cache.popitem(last=False)
    return missed


def plain_hierarchy(accesses, levels):
    """For each access, {level's name: the cause of its miss there, or None} of the levels that it reaches."""
    caches = {level.name: _PlainLevel(level) for level in levels}
    later = [name for name in caches if name not in ("I1", "D1", "DTLB")]
    for is_fetch, address, size in accesses:
        outcomes = {}
        for name in ["I1" if is_fetch else "D1", *later]:
            if name not in caches:
                break
            outcomes[name] = caches[name].access(address, size)
            if not outcomes[name]:
                break
        if "DTLB" in caches and not is_fetch:
            outcomes["DTLB"] = caches["DTLB"].access(address, size)
        yield outcomes
