"""The output of `perf stat -I`: as perf 6.1 wrote it in a German locale, and made up in each of its layouts."""

import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from perfcast.errors import PerfcastError
from perfcast.forecast import perf_events, perf_lines
from perfcast.forecast.settings import SeriesSettings
from source_rates import read_rates

RECORDED = Path(__file__).with_name("perf_output")
PAIR = ("cache-misses", "cache-references")
IDLE = "<not counted>"
# As perfcast names each place, its cells in a line, and its keys in JSON.
PLACES = {
    "cpu": [(f"CPU{n}", [f"CPU{n}"], f'"cpu" : "{n}", ') for n in (0, 12)],
    "core": [(f"S0-D0-C{n}", [f"S0-D0-C{n}", "2"], f'"core" : "S0-D0-C{n}", "aggregate-number" : 2, ') for n in (0, 1)],
    "socket": [(f"S{n}", [f"S{n}", "128"], f'"socket" : "S{n}", "aggregate-number" : 128, ') for n in (0, 1)],
    "thread": [(name, [name], f'"thread" : "{name}", ') for name in ("C2 Compiler,1-77", "kworker/0:1-events-9")],
}
NOWHERE = ("", [], "")


def separated(time, count, event, running=100, place=NOWHERE, separator=",", point="."):
    percent = f"{running:.2f}".replace(".", point)
    return separator.join([f"{time:16.9f}", *place[1], str(count), "", event, "99961336", percent, "", ""])


def default(time, count, event, running=100, place=NOWHERE, thousands=",", point=".", groups=r"(\d{3})+"):
    count = re.sub(rf"(?<=\d)(?={groups}$)", thousands, str(count))
    share = f"  ({running:.2f}%)".replace(".", point) * (running < 100)
    metric = f"#   12{point}345 % of all cache refs (a guess)" * (count != IDLE)
    return f"{time:16.9f} {'   '.join(place[1])} {count:>18}      {event:<32} {metric}{share}"


def as_json(time, count, event, running=100, place=NOWHERE):
    return (
        f'{{"interval" : {time:.9f}, {place[2]}"counter-value" : "{count}{".000000" * isinstance(count, int)}", '
        f'"unit" : "", "event" : "{event}", "event-runtime" : 5, "pcnt-running" : {running:.2f}, "metric-value" : 0.0}}'
    )


LAYOUTS = {
    "json": as_json,
    **{f"-x{each!r}": partial(separated, separator=each) for each in (",", ";", "\t", " ", "|", ":", ", ")},
    "-x, with decimal commas": partial(separated, point=","),
    **{
        f"groups {each!r}": partial(default, thousands=each) for each in ("", ",", "'", "\u2019", "\u202f", "\xa0", " ")
    },
    "German": partial(default, thousands=".", point=","),
    "Indian": partial(default, groups=r"(\d\d)*\d{3}"),
    "Chinese": partial(default, groups=r"(\d{4})+"),
}
each_form = pytest.mark.parametrize("layout", [separated, default, as_json])


def run(counts, layout=separated, pair=PAIR, **options):
    """The lines for each interval's misses and accesses, a tenth of a second apart."""
    return [
        layout(number / 10, count, event, **options)
        for number, both in enumerate(counts, 1)
        for count, event in zip(both, pair, strict=True)
    ]


def in_time_order(lines):
    return sorted(lines, key=lambda line: float(re.search(r"\d+\.\d{9}", line)[0]))


@pytest.fixture
def read(tmp_path):
    """Returns each series as its rates by time, and the notes."""

    def read_lines(lines, **options):
        (tmp_path / "p.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        notes = []
        found = read_rates([tmp_path / "p.txt"], SeriesSettings(), tell=notes.append, **options)
        return {name: rates.to_dict() for name, rates in found.items()}, "\n".join(notes)

    return read_lines


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("default", [1, 38291 / 38295, 1, 1, 1]),
        ("separated", [36654 / 36659, 1, 1, 33993 / 33997, 1]),
        ("json", [35889 / 35894, 1, 1, 34908 / 34911, 37732 / 37733]),
    ],
)
def test_recorded_output(name, rates):
    path, notes = RECORDED / f"{name}.txt", []
    found = read_rates([path], SeriesSettings(), [("minor-faults", "page-faults")], tell=notes.append)[name]
    assert (found.tolist(), found.index.round(1).tolist()) == (rates, [0.1, 0.2, 0.3, 0.6, 0.7])
    assert "1 cut short by the end of the run, 2 <not counted> as the program didn't run" in notes[0]
    assert "so the rate is taken as 1" in notes[1]
    with pytest.raises(PerfcastError, match="cache-references is <not supported>"):
        read_rates([path], SeriesSettings())


@pytest.mark.parametrize("options", [[], ["-x;"]])
def test_the_installed_perf(tmp_path, options):
    command = ["perf", "stat", "-I", "100", *options, "-e", "major-faults,page-faults", "-o", tmp_path / "p"]
    work = "import mmap, time\nend = time.time() + 0.4\nwhile time.time() < end: mmap.mmap(-1, 4096)[0] = 1"
    if not shutil.which("perf") or subprocess.run([*command, sys.executable, "-c", work]).returncode:
        pytest.skip("perf is not installed, or may not count")
    rates = read_rates([tmp_path / "p"], SeriesSettings(), [("major-faults", "page-faults")])["p"]
    assert len(rates) >= 2
    assert rates.median() < 0.1


@pytest.mark.parametrize("places", [None, *PLACES])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_counts_are_read_back(read, monkeypatch, layout, places):
    monkeypatch.setattr(perf_lines, "_BLOCK_CHARACTERS", 4000)
    rng, lines, expected = np.random.default_rng(list(f"{layout}{places}".encode())), [], {}
    spelling = str(rng.choice(["{}", "{}:u", "cpu_core/{}/", "cpu_atom/{}/u", "cpu/{},period=9/", "{} [cpu]"]))
    for place in PLACES.get(places, [NOWHERE]):
        accesses = (10 ** rng.uniform(0, 13, 25)).astype(int)
        misses, is_idle = rng.integers(accesses + 1), rng.random(25) < 0.2
        counts = [(IDLE, IDLE) if is_idle[n] else (int(misses[n]), int(accesses[n])) for n in range(25)]
        pair = [spelling.format(event) for event in PAIR]
        lines += run(counts, LAYOUTS[layout], pair, place=place, running=int(rng.choice([100, 49])))
        expected[f"p {place[0]}".strip()] = {(n + 1) / 10: misses[n] / accesses[n] for n in np.flatnonzero(~is_idle)}
    lines = in_time_order(lines)
    for noise in ("#   time   counts unit events", "", "loaded 12,345 rows", "0.123456789 seconds", '{"interval": 3}'):
        lines.insert(rng.integers(len(lines)), noise)
    assert read(lines)[0] == expected


@each_form
def test_intervals_without_a_rate_are_left_out_and_counted(read, layout):
    lines = run([(1, 4), (IDLE, IDLE), (0, 0), (1, 2**64 - 9), (9, 8), *[(0, 5)] * 9], layout)
    lines += [layout(1.5, IDLE, PAIR[0], 0), layout(1.5, 8, PAIR[1]), layout(1.6, 8, PAIR[1])]
    lines += [layout(1.7, 1, PAIR[0], 50), layout(1.7, 2, PAIR[1]), layout(1.72, 1, PAIR[0]), layout(1.72, 1, PAIR[1])]
    series, notes = read(lines)
    assert series == {"p": {0.1: 0.25, **{n / 10: 0 for n in range(6, 15)}, 1.7: 0.5}}
    assert notes.splitlines() == [
        "p.txt: misses are cache-misses and accesses are cache-references: 11 windows in 1 series. Intervals left out:"
        " 1 cut short by the end of the run, 1 with a line missing or broken,"
        " 1 <not counted> as the program didn't run, 1 <not counted> as an event had no counter,"
        " 1 with a count that overflowed, 1 without accesses, 1 with more misses than accesses",
        "p.txt: in 1 of those windows an event had a counter only part of the time, so the rate is an estimate",
    ]


@each_form
def test_each_usable_pair_is_a_series(read, layout):
    lines = run([(1, 10)] * 3, layout, ("L1-dcache-load-misses", "L1-dcache-loads"))
    lines += run([(1, 2)] * 3, layout, ("LLC-load-misses", "LLC-loads"))
    lines += run([(7, 2)] * 3, layout, ("iTLB-load-misses", "iTLB-loads"))
    lines += run([(7, "<not supported>")] * 3, layout, ("L1-icache-load-misses", "L1-icache-loads"))
    lines += run([(1, 5)] * 3, layout, ("branch-misses", "branches"))
    series, notes = read(in_time_order(lines))
    assert {name: rates[0.3] for name, rates in series.items()} == {
        "p L1-dcache-load-misses": 0.1,
        "p LLC-load-misses": 0.5,
    }
    assert "iTLB-load-misses exceeds iTLB-loads in 3 of 3 intervals" in notes
    assert "L1-icache-loads is <not supported>" in notes
    assert "events not used: branch-misses, branches" in notes
    assert read(in_time_order(lines), events=[("branch-misses", "branches")])[0]["p"][0.1] == 0.2


@pytest.mark.parametrize(
    "pair",
    [
        ("dTLB-store-misses:k", "dTLB-stores:k"),
        ("iTLB-load-misses", "iTLB-load"),
        ("LLC-prefetch-misses", "LLC-prefetches"),
        ("cpu_core/cache-misses:u/", "cpu_core/cache-references:u/"),
        ("LONGEST_LAT_CACHE.MISS", "LONGEST_LAT_CACHE.REFERENCE"),
        ("l2_rqsts.miss", "l2_rqsts.references"),
        ("armv8_pmuv3_0/l1d_cache_refill/", "armv8_pmuv3_0/l1d_cache/"),
    ],
)
def test_events_are_paired_by_name(pair):
    assert perf_events.pairs(["cycles", "cpu_atom/cache-references:u/", "dTLB-stores", *pair]) == [pair]


def test_named_events_need_no_pmu_or_modifier():
    events = [f"{pmu}/{name}/u" for pmu in ("cpu_core", "cpu_atom") for name in ("r10", "r1")]
    assert perf_events.pairs(events, [("r10", "r1")]) == [tuple(events[:2]), tuple(events[2:])]


@pytest.mark.parametrize("heading", [[], ["# started on Mon Mar  1 09:00:00 2027", ""]])
def test_appended_runs_are_series_of_their_own(read, heading):
    lines = [*heading, *run([(1, 2)] * 3), *heading, *run([(1, 4)] * 2, default), *heading, *run([(1, 5)], as_json)]
    rates = {name: list(series.values()) for name, series in read(lines)[0].items()}
    assert rates == {"p run 1": [0.5] * 3, "p run 2": [0.25] * 2, "p run 3": [0.2]}


@pytest.mark.parametrize("share", ["[46.16%]", "[ 6.16%]", "#  2.25 % of all cache refs  [46.16%]", "( 6.16%)"])
def test_each_spelling_of_a_multiplexed_share_is_seen(read, share):
    series, notes = read(
        [f"     1.000000000   {count}   {event}    {share}" for count, event in zip("12", PAIR, strict=True)]
    )
    assert series == {"p": {1: 0.5}}
    assert "the rate is an estimate" in notes


def test_cgroups_are_series_of_their_own(read):
    lines = run([(1, 2)], pair=[f"{event},web" for event in PAIR]) + run([(1, 4)], pair=[f"{e},a/db" for e in PAIR])
    assert read(lines)[0] == {"p web": {0.1: 0.5}, "p a/db": {0.1: 0.25}}


def test_an_idle_thread_does_not_stop_the_others(read):
    busy, idle = PLACES["thread"]
    lines = run([(1, 2)] * 3, place=busy) + run([(1, 2), (IDLE, IDLE), (IDLE, IDLE)], place=idle)
    series, notes = read(in_time_order(lines), fewest=3)
    assert list(series) == [f"p {busy[0]}"]
    assert f"series p {idle[0]} is left out, as cache-misses has too few intervals with a rate, 1 where 3" in notes


@each_form
def test_a_line_that_the_program_broke_gives_no_rate(read, layout):
    lines = run([(1234, 2468)] * 3, layout)
    lines[0] = "working... " + lines[0]
    lines[2] = lines[2].replace("234", "234 rows done\n")
    series, notes = read(lines)
    assert series == {"p": {0.1: 0.5, 0.3: 0.5}}
    assert "1 with a line missing or broken" in notes


def test_a_table_that_looks_like_perfs_output_is_a_table(read):
    assert read(["miss_rate window series 95th", "0.123456789 0 gzip a"])[0] == {"gzip": {0: 0.123456789}}
    header = "end,count,unit,event,runtime,running,metric,miss_rate"
    assert read([header, *(f"{line}0.2" for line in run([(1, 2)]))])[0] == {"p": {0: 0.2, 1: 0.2}}


@pytest.mark.parametrize("printed", ["miss_rate", "counting misses and accesses"])
def test_a_programs_output_is_not_a_header(read, printed):
    assert read([printed, *run([(1, 2)])])[0] == {"p": {0.1: 0.5}}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (run([(1, 2)], pair=("r10", "r1")), {}, "among r10, r1: name two with --events MISSES ACCESSES"),
        (run([(1, 2)], pair=("cache-misses:u", "cache-references:k")), {}, "can't tell by name"),
        (run([(1, 2)]), {"events": [("a", "b")]}, "but the events are cache-misses, cache-references"),
        (run([(3, 2)], running=50), {}, "record with -e '{cache-misses,cache-references}'"),
        (run([(1, 2)]) + run([(1, 3)]), {}, "has two counts in one interval"),
        (run([(1, 2)] * 9)[::-1], {}, "line 3: the time goes back from 0.9 to 0.8"),
        (run([(1, 2), (IDLE, IDLE)]), {"fewest": 30}, "1 where 30 are needed (left out: 1 <not counted> as"),
        (
            run([(IDLE, IDLE)], running=0),
            {},
            "no interval has a rate for cache-misses (1 <not counted> as an event had",
        ),
        (run([(1, 2)], pair=("l3_miss", "l3_hit")), {"events": [("l3_miss", "l3_hit")]}, "l3_hit counts hits"),
        (["5010,,cache-misses,100,100.00,,"], {}, "give the output of `perf stat -I 100`"),
        (["miss_rate", "0.1"], {"events": [PAIR]}, "--events is for the output of `perf stat -I`"),
    ],
)
def test_refusals(read, lines, options, message):
    with pytest.raises(PerfcastError, match=re.escape(message)):
        read(lines, **options)
