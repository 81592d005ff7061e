"""Profiles whose truth is known: small programs, written as their accesses, run through a plain simulator."""

import itertools
from collections import OrderedDict, defaultdict

import numpy as np

from perfcast.cache.levels import FETCH, READ, WRITE, Level
from perfcast.sites.counts import ProcessCounts, RunCounts, Site

KIB = 1024
I1, D1, L2 = Level("I1", 2 * KIB, 4, 64), Level("D1", 4 * KIB, 4, 64), Level("L2", 32 * KIB, 8, 64)
L3, DTLB = Level("L3", 256 * KIB, 16, 64), Level("DTLB", 16 * 4 * KIB, 4, 4 * KIB)
LEVELS = (I1, D1, L2, L3, DTLB)
TEMPLATE = "void std::__introsort_loop<{0}, long, __gnu_cxx::__ops::_Iter_less_iter>({0}, {0}, long)".format(
    "__gnu_cxx::__normal_iterator<std::pair<std::__cxx11::basic_string<char>, int>*, "
    "std::vector<std::pair<std::__cxx11::basic_string<char>, int> > >"
)
SOURCE = """#include <stddef.h>
#define N 120

double a[N][N], b[N][N], grid[24][128];
struct particle { double x, y, z, mass, vx, vy, vz, charge; } particles[6000];

void fill(void) {
    for (size_t i = 0; i < 6000; i++)
        particles[i].mass = 1;
}

void transpose(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            b[j][i] = a[i][j];
}

/* Each row of the grid has 1,024 bytes. */
double column_sums(void) {
    double sum = 0;
    for (int j = 0; j < 128; j++)
        for (int i = 0; i < 24; i++)
            sum += grid[i][j];
    return sum;
}

double total_mass(void) {
    double sum = 0;
    for (size_t i = 0; i < 6000; i++)
        sum += particles[i].mass;
    return sum;
}
"""


class _Cache:
    def __init__(self, level):
        self.level, self.sets, self.whole, self.seen = level, defaultdict(OrderedDict), OrderedDict(), set()

    def cause(self, address):
        """The index of the miss's cause, or None for a hit."""
        line = address // self.level.line_bytes
        hit = _touch(self.sets[line % self.level.sets], line, self.level.ways or self.level.lines)
        would_hit, is_new = _touch(self.whole, line, self.level.lines), line not in self.seen
        self.seen.add(line)
        return None if hit else 0 if is_new else 2 if would_hit else 1


def _touch(lines, line, capacity):
    hit = lines.pop(line, False)
    lines[line] = True
    if len(lines) > capacity:
        lines.popitem(last=False)
    return hit


def _curves(data, functions, d1):
    """From the function and address of each data access."""
    stack, distances = [], [[] for _ in range(functions)]
    for function, address in data:
        line = address // d1.line_bytes
        distance = stack.index(line) if line in stack else np.inf
        distances[function].append(distance)
        if distance < np.inf:
            del stack[distance]
        stack.insert(0, line)
    longest = max((distance for found in distances for distance in found if distance < np.inf), default=0)
    sizes = []
    for lines in (eighths << shift for shift in itertools.count() for eighths in range(8, 16)):
        sizes = [lines] if lines <= d1.lines else [*sizes, lines]
        if lines > longest and lines >= d1.lines:
            break
    curves = [(np.array(found)[:, None] >= sizes).sum(0) for found in distances]
    return np.array(curves), np.array(sizes) * d1.line_bytes


def simulate(accesses, levels=LEVELS, process=1, program="/bin/demo"):
    """`accesses` are (site, kind, address)."""
    accesses = list(accesses)
    sites = {site: number for number, site in enumerate(dict.fromkeys(site for site, _, _ in accesses))}
    functions = list(dict.fromkeys(site[:2] for site in sites))
    data = [(functions.index(site[:2]), address) for site, kind, address in accesses if kind != FETCH]
    instructions = len(accesses) - len(data)
    period = -(-(instructions or len(data)) // 128)
    reached = np.zeros((len(sites), 3, len(levels)), np.int64)
    misses = np.zeros((*reached.shape, 3), np.int64)
    timeline = np.zeros((len(functions), -(-(instructions or len(data)) // period), len(levels)), np.int64)
    caches, names, now = [_Cache(level) for level in levels], [level.name for level in levels], -1
    unified = [number for number, level in enumerate(levels) if level.is_unified]
    first = {name: [names.index(name)] if name in names else [] for name in ("I1", "D1", "DTLB")}
    for site, kind, address in accesses:
        now += kind == FETCH or not instructions
        for path in [first["I1"] + unified] if kind == FETCH else [first["D1"] + unified, first["DTLB"]]:
            for level in path:
                reached[sites[site], kind, level] += 1
                if (cause := caches[level].cause(address)) is None:
                    break
                misses[sites[site], kind, level, cause] += 1
                timeline[functions.index(site[:2]), max(now, 0) // period, level] += 1
    curves = np.zeros((len(functions), 0), np.int64), np.zeros(0, np.int64)
    if "D1" in names:
        curves = _curves(data, len(functions), levels[names.index("D1")])
    counts = list(sites), reached, misses, functions, timeline, period, *curves
    return ProcessCounts(process, program, instructions, len(data), *counts)


def run(accesses, levels=LEVELS, **facts):
    return RunCounts(levels, [simulate(accesses, levels)], {"stopped": None, "seconds": 1.0} | facts)


def at(function, line=1, file="/src/demo.c", program="/bin/demo"):
    return Site(program, function, file, line)


def loop(site, addresses, kind=READ):
    """One instruction and one data access for each address."""
    for address in addresses:
        yield site, FETCH, 2**30 + 64 * site.line
        yield site, kind, address


def sweeps(site, size, times, start=0, stride=64):
    return loop(site, list(range(start, start + size, stride)) * times)


def demo(file="/src/demo.c", program="/bin/demo"):
    """The accesses of SOURCE, and some by library code."""
    particles, a, b, grid, heap = (number * 2**22 + 4160 * number for number in range(1, 6))
    loader = Site("/lib/ld-linux-x86-64.so.2", "", "", 0)
    yield from ((loader, FETCH, 2**31 + 16 * step) for step in range(3000))
    yield from loop(at("fill", 9, file, program), range(particles, particles + 6000 * 64, 64), WRITE)
    for _ in range(2):
        site = at("transpose", 15, file, program)
        for i, j in itertools.product(range(120), repeat=2):
            yield from loop(site, [a + 8 * (120 * i + j)])
            yield from loop(site, [b + 8 * (120 * j + i)], WRITE)
        columns = [grid + 1024 * i + 8 * j for j in range(128) for i in range(24)]
        yield from loop(at("column_sums", 23, file, program), columns * 6)
        yield from sweeps(at("total_mass", 30, file, program), 6000 * 64, 1, particles)
        scattered = np.random.default_rng(0).integers(heap, heap + 48 * KIB, 5000).tolist()
        yield from loop(at(TEMPLATE, 1904, "/missing/include/stl_algo.h", program), scattered)


def large(sites, processes=1, levels=(I1, D1, L2, DTLB)):
    """Random counts, for the size of the page and the time that it takes. Processes share no site."""
    random, found = np.random.default_rng(0), []
    each = sites // processes
    for process in range(processes):
        names = [f"{TEMPLATE} [clone {process}.{number}]" for number in range(each // 10)]
        places = [at(names[n % len(names)], n + 1, f"/src/file{n % 300}.cc") for n in range(each)]
        misses = (random.pareto(1.5, (each, 1, 1, 1)) * random.integers(0, 99, (each, 3, len(levels), 3))).astype(int)
        for number, level in enumerate(levels):
            if not level.is_unified:
                misses[:, slice(READ, None) if level.name == "I1" else FETCH, number] = 0
        accesses = 9 * misses.sum(3)
        by_function = misses.sum((1, 3)).reshape(-1, len(names), len(levels)).sum(0)
        timeline = random.multinomial(by_function, np.full(128, 1 / 128)).transpose(0, 2, 1).copy()
        sizes = np.array([eighths * 512 << shift for shift in range(12) for eighths in range(8, 16)])
        curves = (by_function[:, 1:2] * np.linspace(1, 0.1, len(sizes))).astype(int)
        counts = places, accesses, misses, [("/bin/demo", name) for name in names], timeline, 1000, curves, sizes
        found.append(ProcessCounts(process, "/bin/demo", 128_000, 50_000, *counts))
    return RunCounts(levels, found, {"stopped": None, "seconds": 1.0})
