"""Mutate small traces, and hold each parser to a regular expression for its format.

For a long run: NUMBA_BOUNDSCHECK=1 python tests/tracing/fuzz.py 1000000
"""

import io
import random
import re
import struct
import sys

from perfcast.errors import PerfcastError
from perfcast.tracing.formats import FORMATS, opened

B = rb"[ \t\r]"
HEX = rb"(?:0x)?([0-9a-f]{1,16})"
END = B + rb"*(?:#.*)?"
GRAMMARS = {
    "lackey": (
        rb"([ilsm])" + B + b"+" + HEX + b"," + B + rb"*(\d+)" + END,
        lambda kind, at, size: (kind == b"i", int(at, 16), int(size) or kind == b"i"),
    ),
    "dinero": (
        rb"([0-3])" + B + b"+" + HEX + b"(?:" + B + b".*)?",
        lambda kind, at: (kind == b"2", int(at, 16) // 4 * 4, 4),
    ),
    "dinero-extended": (
        rb"([rwim])" + B + b"+" + HEX + B + b"+" + HEX + b"(?:" + B + b".*)?",
        lambda kind, at, size: (kind == b"i", int(at, 16), int(size, 16)),
    ),
    "hex": (HEX + END, lambda at: (False, int(at, 16), 1)),
    "decimal": (rb"(\d+)" + END, lambda at: (False, int(at), 1)),
}
SEEDS = {
    "lackey": b"I  04021030,4\n L 1fff000208,8\nSB 0400\n M ffffffffffffff00,255\n",
    "dinero": b"2 130\n0 0xff2f80 note\n3 ffffffffffffff00\n",
    "dinero-extended": b"i 130 4\nr 0xff2f80 fff\nW ffffffffffffff00 ff\n",
    "hex": b"0x130\nff2f80 # note\nfffffffffffffffe\n",
    "decimal": b"130\n18446744073709551614\n0\n",
    "champsim": struct.pack("<8Q", 4096, 1, 0, 64, 128, 0, 0, 9) * 3,
}


def expected(name, content):
    """The accesses, or None if a line is bad."""
    pattern, convert = GRAMMARS[name]
    accesses = []
    for line in content.lower().split(b"\n"):
        line = line.lstrip(b" \t\r")
        if re.fullmatch(END + (b"|sb" + B + b".*") * (name == "lackey"), line, re.DOTALL):
            continue
        match = re.fullmatch(pattern, line, re.DOTALL)
        _, address, size = access = convert(*match.groups()) if match else (False, 0, 0)
        if not (0 < size <= 4096 and address + size < 2**64):
            return None
        accesses.append(access)
    return accesses


def parsed(reader, stream):
    batches = reader.batches(stream)
    return [
        access
        for b in batches
        for access in zip(b.fetches.tolist(), b.addresses.tolist(), b.sizes.tolist(), strict=True)
    ]


def or_none(read):
    try:
        return read()
    except PerfcastError:
        return None


def recognised(content):
    with opened(io.BytesIO(content), None) as (_, reader, stream):
        return parsed(reader, stream)


def case(seed):
    rng = random.Random(seed)
    name = rng.choice(list(SEEDS))
    content = bytearray(SEEDS[name])
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        content[at : at + rng.choice([0, 1, 1, 3, 99])] = rng.choices(
            b"019afgxX, \t\r\n#ILSBm\0\xff", k=rng.randrange(3)
        )
    content = bytes(content)
    found = or_none(lambda: parsed(FORMATS[name](), io.BytesIO(content)))
    assert name == "champsim" or found == expected(name, content), (seed, name, content, found)
    or_none(lambda: recognised(content))
    return found is not None


if __name__ == "__main__":
    accepted = sum(map(case, range(int(sys.argv[1]))))
    assert 0 < accepted < int(sys.argv[1])
    print(f"{sys.argv[1]} cases, {accepted} accepted")
