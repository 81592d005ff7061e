"""Saved traces: every format against a plain simulator and published answers, and what is wrong with bad ones."""

import io
import os
import random
import struct
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from xopen import xopen

from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.cache.settings import CacheSettings
from perfcast.errors import PerfcastError
from perfcast.toolchain.programs import find_valgrind
from perfcast.tracing.formats import opened
from perfcast.tracing.trace import misses
from reference import assert_equals_plain

SMALL = CacheSettings(window=50, line_bytes=16, cache_bytes=256)
ONE_WINDOW = CacheSettings(line_bytes=16, cache_bytes=256)
BANNER = "==7== Lackey, an example Valgrind tool\n==7== Command: a\n--7-- Reading syms\n"


def random_accesses(length=400):
    rng = random.Random(length)
    bases = [4096, 2**32 + 4096, 2**63 + 4096]
    return [(rng.random() < 0.6, rng.choice(bases) + rng.randrange(400), rng.randint(1, 20)) for _ in range(length)]


def as_lackey(accesses):
    lines = [f"{'I ' if fetch else ' ' + 'LSM'[size % 3]} {address:08x},{size}\n" for fetch, address, size in accesses]
    lines.insert(len(lines) // 2, "SB 04001000\n**7** a client's message\nvex amd64->IR: unhandled\n")
    return BANNER + "".join(lines) + f"==7==   guest instrs:  {sum(access[0] for access in accesses):,}\n", accesses


def as_dinero(accesses):
    text = "".join(f"{2 if fetch else '013'[size % 3]} {address:x}\n" for fetch, address, size in accesses)
    return text, [(fetch, address // 4 * 4, 4) for fetch, address, _ in accesses]


def as_extended(accesses):
    return "".join(f"{'i' if f else 'rWm'[size % 3]}\t0x{at:X} {size:x} note\n" for f, at, size in accesses), accesses


def as_list(spec):
    return lambda accesses: (
        "".join(f"{address:{spec}}\n" for _, address, _ in accesses),
        [(False, address, 1) for _, address, _ in accesses],
    )


TEXT_FORMATS = [as_lackey, as_dinero, as_extended, as_list("#x"), as_list("X"), as_list("d")]
SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n# a comment\n" + text.replace("\n", " \n\n"),
    "no final newline": str.rstrip,
}


def table_of(tmp_path, content, settings=SMALL, name="trace", **options):
    with xopen(tmp_path / name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    misses(tmp_path / name, tmp_path / "t.parquet", settings, **options)
    return pd.read_parquet(tmp_path / "t.parquet")


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("written", TEXT_FORMATS)
def test_text_formats(tmp_path, written, saved):
    text, accesses = written(random_accesses())
    settings = SMALL if any(is_fetch for is_fetch, _, _ in accesses) else ONE_WINDOW
    assert_equals_plain(table_of(tmp_path, SAVED_AS[saved](text), settings), accesses, settings)


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zst"])
def test_compressed_files_and_standard_input(tmp_path, perfcast, suffix):
    text, accesses = as_lackey(random_accesses())
    assert_equals_plain(table_of(tmp_path, text, name="trace" + suffix), accesses, SMALL)
    options = ["--window", 50, "--line-bytes", 16, "--cache-bytes", 256]
    with subprocess.Popen(["cat", tmp_path / f"trace{suffix}"], stdout=subprocess.PIPE) as cat:
        assert perfcast("misses", "-", "-o", "piped.parquet", *options, stdin=cat.stdout).returncode == 0
    assert_equals_plain(pd.read_parquet(tmp_path / "piped.parquet"), accesses, SMALL)


def test_lines_that_span_blocks(tmp_path):
    text, accesses = as_lackey(random_accesses(250_000))
    settings = SMALL.model_copy(update={"window": 30_000})
    assert_equals_plain(table_of(tmp_path, text, settings), accesses, settings)


def champsim(length):
    rng, records, accesses = random.Random(0), [], []
    for _ in range(length):
        ip, *operands = [4096 + rng.randrange(900)] + [rng.choice([0, 0, 2**40 + rng.randrange(900)]) for _ in range(6)]
        records.append(struct.pack("<QBB2B4B2Q4Q", ip, 1, 0, *rng.randbytes(6), *operands))
        accesses += [(True, ip, 1)] + [(False, address, 1) for address in operands[2:] + operands[:2] if address]
    return b"".join(records), accesses


def test_champsim(tmp_path):
    content, accesses = champsim(300)
    assert_equals_plain(table_of(tmp_path, content), accesses, SMALL)


def records_of(content):
    with opened(io.BytesIO(content)) as (name, reader, stream):
        (batch,) = (batch for batch in reader.batches(stream) if len(batch.kinds))
    assert batch.instruction_addresses is None
    return name, list(zip(batch.kinds.tolist(), batch.addresses.tolist(), strict=True))


@pytest.mark.parametrize(
    ("name", "packing", "stores"), [("champsim", "<QBB6s2Q4Q", 2), ("champsim-cloudsuite", "<QBB8s6x4Q4Q8x", 4)]
)
def test_champsim_tells_loads_from_stores(name, packing, stores):
    rng, content, records = random.Random(1), b"", []
    for ip in range(4096, 4396):
        operands = [rng.choice([0, 2**40 + rng.randrange(900)]) for _ in range(stores + 4)]
        content += struct.pack(packing, ip, ip % 2, 0, rng.randbytes(8), *operands)
        records += [(FETCH, ip)] + [(READ, at) for at in operands[stores:] if at]
        records += [(WRITE, at) for at in operands[:stores] if at]
    assert records_of(content) == (name, records)


def test_a_cloudsuite_trace_under_the_other_name(tmp_path):
    with pytest.raises(PerfcastError, match=r"record 2 is not a 64-byte .* champsim-cloudsuite 96"):
        table_of(tmp_path, struct.pack("<12Q", 4096, *[0] * 11) * 10, trace_format="champsim")


def test_a_modify_is_one_read():
    log = b"I  10,4\n L 20,8\n S 30,8\n M 40,8\n"
    assert records_of(log) == ("lackey", [(FETCH, 0x10), (READ, 0x20), (WRITE, 0x30), (READ, 0x40)])


@pytest.mark.parametrize("options", [[], ["--detailed-counts=yes"]])
def test_a_lackey_log_without_counts(tmp_path, options):
    log = tmp_path / "log"
    lackey = [find_valgrind(), "--tool=lackey", "--trace-mem=yes", "--basic-counts=no", f"--log-file={log}"]
    subprocess.run([*lackey, *options, "true"], check=True)
    text = log.read_text()
    facts = misses(log, tmp_path / "t.parquet", ONE_WINDOW)
    assert (facts["stopped"], facts["processes"][0]["instructions"]) == (None, text.count("\nI "))
    with pytest.raises(PerfcastError, match="cut short"):
        table_of(tmp_path, text[: text.rindex("\nI ") + 1])


PUBLISHED = [
    ("yi2.trace", 2, 4, 1, {"data": (16, 8)}),
    ("yi.trace", 16, 512, 2, {"data": (7, 5)}),
    ("dave.trace", 16, 64, 1, {"data": (5, 3)}),
    ("trans.trace", 8, 32, 1, {"data": (218, 71)}),
    ("trans.trace", 8, 64, 2, {"data": (218, 37)}),
    ("trans.trace", 8, 128, 4, {"data": (218, 26)}),
    ("trans-crlf.trace", 32, "1K", 1, {"data": (218, 7)}),
    ("mm32.din", 16, "8K", 0, {"both": (265775, 19452)}),
    ("mm32.din", 16, "8K", 4, {"both": (265775, 20248)}),
    ("lackey-plain.log", 64, "32K", 0, {"instr": (159886, 1331), "data": (51590, 2224), "both": (211476, 3750)}),
    ("lackey-plain.log", 4096, "32K", 0, {"instr": (159886, 286), "data": (51590, 2063), "both": (211476, 3950)}),
    ("lackey-verbose.log", 64, "32K", 0, {"instr": (172349, 1487), "data": (55781, 2330), "both": (228130, 4056)}),
    ("champsim.trace.xz", 64, "32K", 0, {"instr": (10**6, 823), "data": (421928, 1963), "both": (1421928, 2934)}),
]


@pytest.mark.parametrize(("name", "line", "size", "ways", "expected"), PUBLISHED)
def test_public_traces(public_data, tmp_path, name, line, size, ways, expected):
    settings = CacheSettings(line_bytes=line, cache_bytes=size, ways=ways)
    misses(public_data / "traces" / name, tmp_path / "t.parquet", settings)
    totals = pd.read_parquet(tmp_path / "t.parquet").groupby("stream").sum()
    assert {stream: (totals.accesses[stream], totals.misses[stream]) for stream in expected} == expected


RECORDS = "I  00400000,4\n L 00001000,8\n"
BAD = [
    (b"", "empty"),
    ("\n \n", "empty"),
    ("# nothing\n", "not a trace"),
    ("name,seconds\nmkl,1.5\n", "not a trace"),
    (b"a.trace".ljust(257, b"\0") + b"ustar".ljust(255, b"\0") + RECORDS.encode(), "Unpack it"),
    (b"\x7fELF\2\1\1".ljust(4096, b"\0"), "not a trace"),
    (RECORDS + "hello\n", "line 3: .*'hello'"),
    (RECORDS + "\n L 1000\n", "line 4"),
    (RECORDS + " L 1000,0\n", "line 3"),
    (RECORDS + " L 1000,5000\n", "line 3"),
    (RECORDS + " L 10000000000000000,4\n", "line 3"),
    (RECORDS + " L ffffffffffffffff,4\n", "line 3"),
    (RECORDS + " L 1000,4I  2000,4\n", "line 3"),
    (RECORDS * 200_000 + " X 1000,4\n", "line 400,001"),
    (RECORDS + "x" * 3_000_000, "a line is longer"),
    ("0 a000\n" * 20_000 + "7 2000\n", "line 20,001: column 1 of '7 2000' is not an operation"),
    ("0 a000\n0 a004\n1 20g0\n", "line 3: column 2 of '1 20g0' is not an address in hexadecimal"),
    ("r a000 4\nr a004 4\nw 2000\n", "line 3: 'w 2000' has too few columns"),
    ("0x1000\n0x\n", "line 2"),
    ("1000\n2000\n", "could be decimal or hexadecimal"),
    ("0x1000\n2000\n", "could be decimal or hexadecimal"),
    (as_list("d")(random_accesses())[0] + f"{2**64}\n", "line 401"),
    (BANNER + RECORDS, "cut short"),
    (BANNER + RECORDS + "I  0040", "cut short"),
    (BANNER + "==7== \n" + RECORDS + "==7== Warning: a message\n", "cut short"),
    (BANNER + RECORDS + "==7== \n" + RECORDS, "cut short"),
    (BANNER + RECORDS + "==7== \nI  0040", "cut short"),
    (BANNER + RECORDS + "==7== \n==7== Counted 1 call to main()\n", "cut short"),
    (BANNER + RECORDS + "==8== \n" + RECORDS + "==7== \n", "mixes several processes"),
    (BANNER + "==7== \n==7== \n", "--trace-mem=yes"),
    (RECORDS.encode("utf-16"), "UTF-16"),
    ("2 a000\r0 b000\r", "carriage return alone"),
    (BANNER + RECORDS + "==7==   guest instrs:  1,000\n", "has 1 of the 1,000 instructions"),
    (BANNER + RECORDS * 2 + "==7==   guest instrs:  1\n", "mixes several processes"),
    (BANNER + RECORDS + "==8==   guest instrs:  1\n", "mixes several processes"),
    (BANNER + "==7==   guest instrs:  1,000\n", "--trace-mem=yes"),
    (champsim(9)[0][:-5], "cut short"),
    (champsim(2000)[0] + bytes(64), "record 2,001"),
]


@pytest.mark.parametrize(("content", "message"), BAD, ids=range(len(BAD)))
def test_bad_traces_are_refused(tmp_path, content, message):
    with pytest.raises(PerfcastError, match=f"^trace: .*{message}"):
        table_of(tmp_path, content)
    assert [path.name for path in tmp_path.iterdir()] == ["trace"]


@pytest.mark.parametrize("suffix", [".gz", ".xz", ".zst"])
def test_a_compressed_file_cut_short(tmp_path, refused, suffix):
    path = tmp_path / f"trace{suffix}"
    with xopen(path, "wt") as file:
        file.write(as_dinero(random_accesses(50_000))[0])
    path.write_bytes(path.read_bytes()[:-30])
    refused("misses", path, "-o", "t.parquet", saying="damaged or cut short")


def test_a_partial_log_can_be_accepted(tmp_path):
    table = table_of(tmp_path, BANNER + RECORDS + " L 0000", allow_partial=True)
    assert_equals_plain(table, [(True, 0x400000, 4), (False, 0x1000, 8)], SMALL)


def test_a_named_format_settles_the_base(tmp_path):
    for name, base in (("hex", 16), ("decimal", 10)):
        table = table_of(tmp_path, "address\n10\n12\n16\n", ONE_WINDOW, trace_format=name)
        assert_equals_plain(table, [(False, int(digits, base), 1) for digits in ("10", "12", "16")], ONE_WINDOW)


def test_the_output_never_replaces_the_trace(tmp_path, refused):
    (tmp_path / "trace").write_text(RECORDS)
    refused("misses", "trace", "-o", "./trace", saying="would replace trace, which is also an input")


def test_fuzzed_parsers_agree_with_patterns_and_stay_in_bounds():
    script = Path(__file__).with_name("fuzz.py")
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, script, "4000"], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("4000 cases")
