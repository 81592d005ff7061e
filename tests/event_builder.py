"""Made-up programs, and their events as a tracer would write them."""

import numpy as np

from perfcast.cache.events import IS_FETCH, MAX_REPEATS, Events, events_of


def program_like(rng, length):
    """Loops, jumps, hot and scattered data, data in code pages, address 0, and at times the top of 64 bits."""
    regions = [0, 0x400000, 0x400000 + 2**32, rng.choice([2**48, 2**48, 2**64]) - 2**21]
    spread = rng.choice([2**6, 2**10, 2**14, 2**20])
    data_share = rng.choice([0.0, 0.3, 0.6, 1.0])
    sizes = [1, 4, 8, 8, 8, 32, 200] * 9 + [rng.choice([8, 900, 900, 1500])]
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
            accesses.append((False, address, rng.choice(sizes)))
    return accesses


def plain_events(accesses, labels=()):
    is_fetch, addresses, sizes = zip(*accesses, strict=True) if accesses else ((), (), ())
    arrays = np.array(addresses, np.uint64), np.array(sizes, np.uint16), np.array(is_fetch, bool)
    return events_of(*arrays, np.array(labels, np.uint32))


def with_repeats(accesses, line_bytes, safe_lines):
    """Fetches become repeats wherever the rules of kernels/tracer/events.c allow."""
    kept, repeats, line, lines_since = [], [], None, 0
    for place, (is_fetch, address, size) in enumerate(accesses):
        if not is_fetch:
            lines_since += (size + line_bytes - 2) // line_bytes + 1
        elif address // line_bytes == line == (address + size - 1) // line_bytes and repeats[-1] < MAX_REPEATS:
            lines, later = lines_since, place + 1
            while later < len(accesses) and not accesses[later][0]:
                lines, later = lines + (accesses[later][2] + line_bytes - 2) // line_bytes + 1, later + 1
            is_followed = later < len(accesses) and accesses[later][1] // line_bytes == line
            if not lines_since or (is_followed and lines <= safe_lines):
                repeats[-1] += 1
                continue
        if is_fetch:
            line, lines_since = (address + size - 1) // line_bytes, 0
        kept.append((is_fetch, address, size))
        repeats.append(0)
    events = plain_events(kept)
    if len(events.high_bits):  # as in a saved trace, which has no repeats
        return plain_events(accesses)
    last_events = np.cumsum([(size - 1) // 512 + 1 for _, _, size in kept], dtype=int) - 1
    events.words[last_events] |= np.array(repeats, np.uint64)
    return events


def batches_of(rng, accesses, count, make=plain_events):
    cuts = sorted(rng.choices(range(len(accesses) + 1), k=count - 1))
    return [make(accesses[start:stop]) for start, stop in zip([0, *cuts], [*cuts, len(accesses)], strict=True)]


def data_events(addresses, size=1, is_fetch=False):
    words = addresses.astype(np.uint64) << 16 | np.uint64((size - 1) << 6) | IS_FETCH * np.uint64(is_fetch)
    return Events(words)
