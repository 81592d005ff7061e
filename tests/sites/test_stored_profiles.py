"""A profile's files hold its counts, whoever reads them."""

import json
import re
import shutil
import subprocess
from itertools import product

import numpy as np
import pandas as pd
import pytest

from made_up_counts import LEVELS, random_image, run, store_reads
from perfcast.cache.levels import CAUSES, FETCH, KINDS, READ, WRITE
from perfcast.errors import PerfcastError
from perfcast.sites.counts import Site
from perfcast.sites.reading import read_profile
from perfcast.sites.writer import writing_data

NAMES = ("main", "(1) odd", "two\nlines\nfn=injected", "größe<T>", "ns::f(int, char)")
SITES = [Site(*parts) for parts in product(("/bin/p", "/lib/l.so"), NAMES, ("/src/a.c", ""), (0, 7, 120))]


def stored(folder, counts):
    with writing_data(folder, counts, "p\nevents: X"):
        pass
    return read_profile(folder)


@pytest.fixture
def counts():
    return run(random_image(SITES, 0), random_image([], 1), random_image(SITES[40:9:-1], 3), notes=["A note."])


def rows(table):
    return sorted(table.itertuples(index=False, name=None))


@pytest.mark.parametrize("functions_at_once", [3, 1000])
def test_the_tables_have_every_count(tmp_path, counts, monkeypatch, functions_at_once):
    monkeypatch.setattr("perfcast.sites.parquet._FUNCTIONS_AT_ONCE", functions_at_once)
    profile = stored(tmp_path, counts)
    sites, timeline, curves = [], [], []
    for image in counts.processes:
        for (site, kind, level), accesses in np.ndenumerate(image.accesses):
            causes = image.misses[site, kind, level]
            where = (image.process, *image.sites[site], KINDS[kind], LEVELS[level].name)
            sites += [(*where, accesses, sum(causes), *causes)] * bool(accesses)
        for (function, period, level), misses in np.ndenumerate(image.timeline):
            timeline += [(image.process, *image.functions[function], period, LEVELS[level].name, misses)] * bool(misses)
        for (function, size), misses in np.ndenumerate(image.curves):
            if image.curves[function].any():
                curves.append((image.process, *image.functions[function], image.curve_bytes[size], misses))
    assert [rows(table) for table in (profile.sites, profile.timeline, profile.curves)] == [
        *map(sorted, (sites, timeline, curves))
    ]
    plain = pd.read_parquet(tmp_path / "sites.parquet")
    assert ", ".join(plain) == (
        "process, object, function, file, line, kind, level, accesses, misses, cold, capacity, conflict"
    )
    assert not plain.select_dtypes("category").size


def test_the_summary_has_the_hierarchy_and_its_totals(tmp_path, counts):
    profile = stored(tmp_path, counts)
    assert profile.levels == LEVELS
    writes = sum(image.misses[:, WRITE, 2].sum(axis=0) for image in counts.processes)
    assert [profile.summary["levels"][2]["kinds"]["write"][cause] for cause in CAUSES] == writes.tolist()
    assert [image["process"] for image in profile.summary["processes"]] == [0, 1, 3]
    assert (profile.summary["format_version"], profile.summary["notes"]) == (1, ["A note."])


def test_a_path_that_is_not_utf8_is_spelt_out(tmp_path):
    profile = stored(tmp_path, run(random_image([Site("p", "f", "caf\udce9.c", 1)])))
    assert set(profile.sites.file) == {"caf\\xe9.c"}
    assert b" caf\xe9.c\n" in (tmp_path / "callgrind.out").read_bytes()


def annotated(folder):
    """By event, the counts that callgrind_annotate prints for the program and for each file and function."""
    if not shutil.which("callgrind_annotate"):
        pytest.skip("callgrind_annotate is not installed")
    command = ["callgrind_annotate", "--threshold=100", "--show-percs=no", "--auto=no", "callgrind.out"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    assert not done.stderr
    events = re.search("Events shown: (.*)", done.stdout)[1].split()
    lines = re.findall(rf"(?m)^ *((?:[\d,]+ +){{{len(events)}}})(.*?)(?: \[.*\])?$", done.stdout)
    return pd.DataFrame({name: map(int, cells.replace(",", "").split()) for cells, name in lines}, events).T


def test_callgrind_annotate_gives_the_same_counts(tmp_path, counts):
    sites, table = stored(tmp_path, counts).sites, annotated(tmp_path)
    assert table.loc["PROGRAM TOTALS"].tolist() == table.drop("PROGRAM TOTALS").sum().tolist()
    assert len(table) == 1 + 2 * len(NAMES)
    for name, chosen in {
        "PROGRAM TOTALS": sites,
        "???:(1) odd": sites.query("file == '' and function == '(1) odd'"),
        r"/src/a.c:two\x0alines\x0afn=injected": sites[(sites.file != "") & (sites.function == NAMES[2])],
    }.items():
        by_kind = chosen.groupby(["level", "kind"]).sum(numeric_only=True)
        expected = {f"{level}m{kind[0]}": misses for (level, kind), misses in by_kind.misses.items()}
        expected["I1mr"] = expected.pop("I1mf")
        expected |= {
            level + cause: count for (level, cause), count in by_kind.groupby("level").sum()[[*CAUSES]].stack().items()
        }
        firsts = {"Ir": ("I1", "fetch"), "Dr": ("D1", "read"), "Dw": ("D1", "write")}
        assert table.loc[name].to_dict() == expected | {event: by_kind.accesses[key] for event, key in firsts.items()}


def test_and_annotates_the_right_line_of_a_run_with_only_reads(tmp_path):
    folder = store_reads(tmp_path / "p", {("p", "f"): 1234}, line=2)
    assert annotated(folder).loc["a.c:f"].to_dict() == {
        **{"Dr": 10**6, "D1mr": 1234},
        **{"D1cold": 0, "D1capacity": 0, "D1conflict": 1234},
    }
    (folder / "a.c").write_text("first\nsecond\nthird\n")
    printed = subprocess.check_output(["callgrind_annotate", "callgrind.out", "a.c"], cwd=folder, text=True)
    assert re.search(r"(?m)^1,000,000 .* 1,234 .* second$", printed)


def test_a_run_without_data_has_no_curves(tmp_path):
    image = random_image(SITES, levels=LEVELS[:1])
    image.curves, image.curve_bytes = image.curves[:, :0], image.curve_bytes[:0]
    assert not image.accesses[:, READ:].any()
    assert stored(tmp_path, run(image, levels=LEVELS[:1])).curves.empty
    assert annotated(tmp_path).loc["PROGRAM TOTALS", "Ir"] == image.accesses[:, FETCH].sum()


def _edit_summary(folder, **changes):
    (folder / "summary.json").write_text(json.dumps(json.loads((folder / "summary.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("spoil", "saying"),
    [
        (shutil.rmtree, "does not exist"),
        (lambda folder: (folder / "summary.json").unlink(), "not a folder that `perfcast profile` wrote"),
        (lambda folder: (folder / "summary.json").write_text("[]"), "not the summary of a profile"),
        (lambda folder: (folder / "summary.json").write_text("{"), "summary.json is damaged"),
        (lambda folder: _edit_summary(folder, format_version=2), "upgrade perfcast"),
        (lambda folder: _edit_summary(folder, levels=[{"name": "D1"}]), "summary.json is damaged"),
        (lambda folder: (folder / "sites.parquet").unlink(), "sites.parquet is missing"),
        (lambda folder: (folder / "sites.parquet").write_text("PAR1"), "sites.parquet is damaged"),
        (lambda folder: read_profile(folder).sites[1:].to_parquet(folder / "sites.parquet"), "don't add up"),
    ],
)
def test_a_spoilt_profile_is_refused(tmp_path, counts, spoil, saying):
    stored(tmp_path, counts)
    spoil(tmp_path)
    with pytest.raises(PerfcastError, match=saying):
        read_profile(tmp_path)
