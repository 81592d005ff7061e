"""Mutate small traces, and hold each parser to a regular expression for its format.

For a long run: NUMBA_BOUNDSCHECK=1 python tests/tracing/fuzz.py 1000000
"""

import io
import random
import re
import struct
import sys

from perfcast.cache.levels import FETCH, READ, WRITE
from perfcast.errors import PerfcastError
from perfcast.tracing.formats import FORMATS, opened
from perfcast.tracing.formats.columns import Columns
from perfcast.tracing.formats.layout import Layout

B = rb"[ \t\r]"
HEX = rb"(?:0x)?([0-9a-f]{1,16})"
END = B + rb"*(?:#.*)?"
# In columns, a quotation mark is a blank.
BLANKS, GAP, EMPTY = rb'[ \t\r"]*+', rb'(?>[ \t\r"]*[,;:|][ \t\r"]*|[ \t\r"]+)', rb'[ \t\r",;:|]*(?:#.*)?'
COMMENT = rb'(?:[ \t\r",;:|#].*)?'
KINDS = {b"i": FETCH, b"2": FETCH, b"s": WRITE, b"w": WRITE, b"1": WRITE, b"st": WRITE}
STATED = "pc:hex,skip,op,block:dec:512,size:dec"
GRAMMARS = {
    "lackey": (
        B + rb"*([ilsm])" + B + b"+" + HEX + b"," + B + rb"*(\d+)" + END,
        lambda kind, at, size: (KINDS.get(kind, READ), int(at, 16), int(size) or kind == b"i"),
    ),
    "dinero": (
        BLANKS + rb"([0-3])" + GAP + HEX + COMMENT,
        lambda kind, at: (KINDS.get(kind, READ), int(at, 16) // 4 * 4, 4),
    ),
    "dinero-extended": (
        BLANKS + rb"([rwim])" + GAP + HEX + GAP + HEX + COMMENT,
        lambda kind, at, size: (KINDS.get(kind, READ), int(at, 16), int(size, 16)),
    ),
    "hex": (BLANKS + HEX + EMPTY, lambda at: (READ, int(at, 16), 1)),
    "decimal": (BLANKS + rb"(\d+)" + EMPTY, lambda at: (READ, int(at), 1)),
    STATED: (
        BLANKS + GAP.join([HEX, rb'[^ \t\r",;:|#]*+', rb"([0-3rwimls]|st|ld|load)", rb"(\d+)", rb"(\d+)"]) + EMPTY,
        lambda pc, kind, block, size: (KINDS.get(kind, READ), int(block) * 512, int(size), int(pc, 16)),
    ),
}
PASSED_OVER = {
    "lackey": END + b"|" + B + b"*sb" + B + b".*",
    "dinero-extended": EMPTY + b"|" + BLANKS + b"c" + (GAP + rb"(?:0x)?[0-9a-f]+") * 2 + COMMENT,
}
# A whole first record keeps a damaged one from being taken for a title.
FIRST = {"dinero": b"0 0\n", "dinero-extended": b"r 0 1\n", "hex": b"0\n", "decimal": b"0\n", STATED: b"0 0 0 0 1\n"}
SEEDS = {
    "lackey": b"I  04021030,4\n L 1fff000208,8\nSB 0400\n M ffffffffffffff00,255\n",
    "dinero": b"2 130\n0 0xff2f80 note\n3 ffffffffffffff00\n",
    "dinero-extended": b"i 130 4\nr 0xff2f80 fff\nW ffffffffffffff00 ff\nc 0 0\n",
    "hex": b"0x130\nff2f80 # note\nfffffffffffffffe\n",
    "decimal": b"130\n18446744073709551614\n0\n",
    STATED: b'0x401200: 0.5 Load 900 512\n"4f",,"st",36028797018963967,511,\n7|x|2|0|4096 # note\n',
    "champsim": struct.pack("<8Q", 4096, 1, 0, 64, 128, 0, 0, 9) * 3,
    "champsim-cloudsuite": struct.pack("<12Q", 4096, 1, 0, *range(1, 10)) * 3,
}


def expected(name, content):
    """The accesses, or None if a line is bad."""
    pattern, convert = GRAMMARS[name]
    accesses = []
    for line in content.lower().split(b"\n"):
        if re.fullmatch(PASSED_OVER.get(name, EMPTY), line, re.DOTALL):
            continue
        match = re.fullmatch(pattern, line, re.DOTALL)
        _, address, size, *_ = access = convert(*match.groups()) if match else (False, 0, 0)
        if not (0 < size <= 4096 and address + size < 2**64):
            return None
        accesses.append(access)
    return accesses


def parsed(reader, stream):
    return [
        record
        for batch in reader.batches(stream)
        for record in zip(
            *(array.tolist() for array in (batch.kinds, *batch[:2], batch[3]) if array is not None), strict=True
        )
    ]


def reader_for(name):
    known = FORMATS.get(name) or Layout.parse(name)
    return Columns(known) if isinstance(known, Layout) else known()


def or_none(read):
    try:
        return read()
    except PerfcastError:
        return None


def recognised(content):
    with opened(io.BytesIO(content)) as (name, _, _):
        return name


def case(seed):
    rng = random.Random(seed)
    name = rng.choice(list(SEEDS))
    content = bytearray(SEEDS[name])
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 3, 99])] = rng.choices(
            b'019afgxX,:" \t\r\n#ILSBm\0\xff', k=rng.randrange(3)
        )
    or_none(lambda: recognised(bytes(content)))
    content = FIRST.get(name, b"") + bytes(content)
    found = or_none(lambda: parsed(reader_for(name), io.BytesIO(content)))
    assert name not in GRAMMARS or found == expected(name, content), (seed, name, content, found)
    return found is not None


if __name__ == "__main__":
    accepted = sum(map(case, range(int(sys.argv[1]))))
    assert 0 < accepted < int(sys.argv[1])
    print(f"{sys.argv[1]} cases, {accepted} accepted")
