"""Text traces in columns: other tools' layouts, what is recognised, and what must be stated."""

import io
import random
import re

import pandas as pd
import pytest

from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.cache.settings import CacheSettings
from perfcast.errors import PerfcastError
from perfcast.tables import read_facts
from perfcast.tracing.formats import opened
from perfcast.tracing.trace import misses

CACHE = CacheSettings(line_bytes=64, cache_bytes="32K")


def sweeps(record):
    """Three passes over 20 lines, which fit in the cache: 60 accesses and 20 misses. Every third access writes."""
    return "".join(record(i, int(i % 3 == 2), 0x7E5500001000 + 64 * (3 * i % 20)) + "\n" for i in range(60))


def counted(tmp_path, text, **options):
    (tmp_path / "trace").write_bytes(text.encode())
    facts = misses(tmp_path / "trace", tmp_path / "t.parquet", CACHE, **options)
    data = pd.read_parquet(tmp_path / "t.parquet").query("stream == 'data'")
    return facts["layout"], data.accesses.sum(), data.misses.sum()


def read(text, name=None, layout=None):
    """Each record's kind, address and size, and its instruction's address if the trace has those."""
    with opened(io.BytesIO(text.encode()), name, layout) as (_, reader, stream):
        return [
            record
            for addresses, sizes, kinds, pcs in reader.batches(stream)
            for record in zip(*(a.tolist() for a in (kinds, addresses, sizes, pcs) if a is not None), strict=True)
        ]


PIN = sweeps(lambda i, w, at: f"{0x400500 + i % 7:#x}: {'RW'[w]} {at:#x}") + "#eof\n"
RECOGNISED = {
    "Pin": (PIN, "pc:hex,op,address:hex"),
    "r and w": (sweeps(lambda i, w, at: f"{'rw'[w]} {at:x}"), "op,address:hex"),
    "l and s": (sweeps(lambda i, w, at: f"{'ls'[w]} {at:#x} {60 + i % 9}"), "op,address:hex,skip"),
    "Ramulator": (sweeps(lambda i, w, at: f"{at:#x} {'RW'[w]}"), "address:hex,op"),
    "DRAMsim3": (sweeps(lambda i, w, at: f"{at:#X} {('READ', 'WRITE')[w]}  {30 * i}"), "address:hex,op,skip"),
    "DRAMsim2": (sweeps(lambda i, w, at: f"{at:#x} {('P_FETCH', 'P_MEM_WR')[w]} {i}"), "address:hex,op,skip"),
    "Dinero": (sweeps(lambda i, w, at: f"{w} {at:x}" + " a note" * (i < 9)), "op,address:hex,..."),
    "header": (
        ",address,op,pc\n" + sweeps(lambda i, w, at: f"{i},{at:#x},{'RW'[w]},{0x7E5500400000 + i:#x}"),
        "skip,address:hex,op,pc:hex",
    ),
}
SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "other case": str.swapcase,
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "titles": lambda text: "Memory trace\nmade by the same old tool in 2024\n\n" + text,
}


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("tool", RECOGNISED)
def test_layouts_that_need_no_option(tmp_path, tool, saved):
    text, layout = RECOGNISED[tool]
    assert counted(tmp_path, SAVED_AS[saved](text)) == (layout, 60, 20)


# The text, its layout, and its accesses and misses.
AMBIGUOUS = {
    "a count": (sweeps(lambda i, w, at: f"{w} {2 + i % 9} {at}") + "#eof\n", "op,skip,address:dec", 60, 20),
    "a decimal sweep": ("".join(f"{i % 2} {640_000 + 8 * i}\n" for i in range(64)), "op,address:dec", 64, 8),
    # Read as 0x32 bytes, each first access would bring in the second one's line.
    "decimal sizes": (
        "".join(f"W {0x4020 + 128 * i:#x} 32\nR {0x4040 + 128 * i:#x} 4\n" for i in range(20)),
        *("op,address:hex,size:dec", 40, 40),
    ),
    "R and W": (sweeps(lambda i, w, at: f"{'RW'[w]} {at}"), "op,address:dec", 60, 20),
    "Ramulator's CPU traces": (sweeps(lambda i, w, at: f"{i % 14} {at}"), "skip,address:dec", 60, 20),
    "counts that look like labels": (sweeps(lambda i, w, at: f"{i % 3} {at}"), "skip,address:dec", 60, 20),
    "write-backs": (sweeps(lambda i, w, at: f"{i} {at}" + " 4096" * w), "skip,address:dec,...", 60, 20),
    "blocks": (
        "time,op,size,block\n" + sweeps(lambda i, w, at: f"{i / 8},{'rw'[w]},512,{70 + 3 * i % 20}"),
        *("skip,op,size:dec,block:dec:512", 60, 20),
    ),
    "l and s with sizes": (sweeps(lambda i, w, at: f"{'ls'[w]} {at:#x} 8"), "op,address:hex,size:dec", 60, 20),
    "two addresses": (sweeps(lambda i, w, at: f"{at:#x} R {at % 7 + 2**44:#x}"), "address:hex,op,pc:hex", 60, 20),
    "a size last": (sweeps(lambda i, w, at: f"{w} {at:x} 8"), "op,address:hex,size:dec", 60, 20),
    "an unknown header": ("seconds\n" + sweeps(lambda i, w, at: f"{at:x}"), "address:hex", 60, 20),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_layouts_that_must_be_stated(tmp_path, case):
    text, layout, *counts = AMBIGUOUS[case]
    with pytest.raises(PerfcastError, match="Say how to read it") as refusal:
        counted(tmp_path, text)
    assert layout in re.findall(r"--layout (\S+)", str(refusal.value))
    assert counted(tmp_path, text, layout=layout) == (layout, *counts)


WORDS = {
    FETCH: ["2", "i", "FETCH"],
    READ: ["0", "3", "R", "l", "M", "Read", "LD", "load", "modify", "IFETCH"],
    WRITE: ["1", "w", "S", "WRITE", "st", "Store", "P_MEM_WR"],
}


@pytest.mark.parametrize("seed", range(6))
def test_records_survive_any_layout(seed):
    rng = random.Random(seed)
    roles = ["address", *rng.sample(["op", "size", "pc", "skip", "skip"], 1 + seed % 5)]
    rng.shuffle(roles)
    bases = {role: rng.choice(["hex", "dec"]) for role in ("address", "size", "pc")}
    records, lines = [], []
    for _ in range(300):
        kind = rng.choice(list(WORDS)) if "op" in roles else READ
        numbers = {"address": rng.getrandbits(rng.randint(1, 64)), "size": rng.randint(1, 4096)}
        numbers["pc"] = rng.getrandbits(64)
        cells = {r: format(n, "d" if bases[r] == "dec" else rng.choice(["x", "#X"])) for r, n in numbers.items()}
        cells |= {"op": rng.choice(WORDS[kind]), "skip": rng.choice(["-1.5e3", "thread-7", "0"])}
        lines.append(rng.choice([" ", "\t", ",", " ; ", ": ", "|", '","']).join(cells[role] for role in roles))
        records.append((kind, numbers["address"], numbers["size"] if "size" in roles else 1))
        records[-1] += (numbers["pc"],) * ("pc" in roles)
    layout = ",".join(f"{role}:{bases[role]}" if role in bases else role for role in roles)
    assert read("\n".join(lines), layout=layout) == records


def test_instruction_addresses_stay_with_their_accesses_across_blocks():
    records = [((READ, WRITE)[i % 2], 2**40 + 8 * i, 1, 0x400000 + i) for i in range(100_000)]
    assert read("".join(f"{pc:#x}: {'RW'[kind == WRITE]} {at:#x}\n" for kind, at, _, pc in records)) == records


def test_dinero_is_known_by_its_fetch_label_only_in_a_tiny_trace():
    assert read("2 1000\n0 8000\n1 8040\n") == [(FETCH, 0x1000, 4), (READ, 0x8000, 4), (WRITE, 0x8040, 4)]
    for text in ("0 8000\n1 8040\n", "2 139887353274368\n", "".join(f"2 {1000 + 4 * i}\n" for i in range(11))):
        with pytest.raises(PerfcastError, match=r"(?s)decimal or hexadecimal.*--format dinero"):
            read(text)


def test_a_copy_back_is_no_access():
    assert read("w a000 4\nc 0 0\nC a000 40\nr a000 8\n") == [(WRITE, 0xA000, 4), (READ, 0xA000, 8)]


def test_the_base_of_sizes_is_not_guessed_from_those_below_ten():
    text = "R 0x9000 8\n" * 10_000 + "R 0x9020 32\n"
    with pytest.raises(PerfcastError, match=r"line 10,001: .*--format dinero-extended .*size:dec"):
        read(text)
    assert read(text, "dinero-extended")[-1] == (READ, 0x9020, 0x32)
    assert read(text, layout="op,address:hex,size:dec")[-1] == (READ, 0x9020, 32)


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        ("2 a000\n4 0\n", None, "line 2: the label in '4 0' flushes the cache in Dinero III"),
        ("2 a000\n5 a000\n", None, "line 2: the label in '5 a000' invalidates lines"),
        ("r a000 4\nv 0 0\n", None, "line 2: the label in 'v 0 0' invalidates lines"),
        ("x 0xa000\nr 0xa000\nr 0xa000\n", None, "line 1: column 1 of 'x 0xa000' is not an operation"),
        ("x7ff0\n0x7ff0\n", None, "'0x7ff0' under the header 'x7ff0'"),
        ("x7ff0\n0x7ff0\n", "address:hex", "line 1: column 1 .* If this is a title, start it with #"),
        ("r 0xa000\nr 0xa000\nop address\n", None, "line 3: column 1"),
        ("r 0x10\n", "op,address:dec", "line 1: column 2 of 'r 0x10' is not an address in decimal"),
        ("r 1.39887E+14\n", "op,address:dec", "line 1: column 2"),
        ("#NOTE\n0,r,16\n#N/A,r,32\n", "skip,op,address:dec", "line 3: .* spreadsheet's error"),
        ("r,,16\n", "op,address:hex,...", "line 1: column 2"),
        ("1 64\n3 128 4096\n", "skip,address:dec", r"line 2: .* too many columns .* --layout skip,address:dec,\.\.\."),
        ("r 10 65536\n", "op,address:hex,size:dec", "line 1: column 3 .* not a size of 1 to 4,096 bytes"),
        (f"{2**55}\n", "block:dec:512", "line 1: .* passes the end of the 64-bit address space"),
        ("r 10\n", "op,address", "give the base, as address:hex or address:dec"),
        ("r 10\n", "op,adress:hex", "'adress:hex' is not a column"),
        ("r 10\n", "op,block:dec:0", "'block:dec:0' is not a column"),
        ("r 10\n", "op,size:dec", "name one address or block column"),
        ("r 10\n", "address:hex,block:dec:8", "name one address or block column"),
    ],
)
def test_refusals_name_their_cause(text, layout, message):
    with pytest.raises(PerfcastError, match=message):
        read(text, layout=layout)


def test_a_format_and_a_layout_exclude_each_other():
    with pytest.raises(PerfcastError, match="--format or --layout, not both"):
        read("0x10\n", "hex", "address:hex")


@pytest.mark.parametrize(
    ("text", "options", "said", "name", "layout"),
    [
        (PIN, [], "--layout pc:hex,op,address:hex", "columns", "pc:hex,op,address:hex"),
        ("R 64\n", ["--layout", "OP, address:dec"], "--layout op,address:dec", "columns", "op,address:dec"),
        ("2 1000\n0 8000\n", [], "--format dinero (op,address:hex,...)", "dinero", "op,address:hex,..."),
        (" L 10,4\n", [], "--format lackey", "lackey", None),
    ],
    ids=["recognised", "stated", "named", "Lackey"],
)
def test_the_command_says_how_it_read_the_trace(tmp_path, in_process, text, options, said, name, layout):
    (tmp_path / "trace").write_text(text)
    assert f"Read the trace as {said} Wrote" in in_process("misses", "trace", "-o", "t.parquet", *options)
    facts = read_facts(tmp_path / "t.parquet")
    assert (facts["format"], facts["layout"]) == (name, layout)


@pytest.mark.parametrize("text", ["0x5000\n", " L 10,4\n", PIN], ids=["list", "Lackey", "Pin"])
@pytest.mark.parametrize("options", [["--window"], ["--skip-instructions"], ["--window", "--max-instructions"]])
def test_options_that_count_instructions_need_some(tmp_path, in_process, text, options):
    (tmp_path / "trace").write_text(text)
    with pytest.raises(PerfcastError, match=f"no instruction fetches for {' and '.join(options)} to count"):
        in_process("misses", "trace", "-o", "t.parquet", *(f"{option}=10" for option in options))
    assert not (tmp_path / "t.parquet").exists()
