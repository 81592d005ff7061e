"""Tell the layout of a text trace from its first lines, or list the layouts that it could have."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product

from perfcast.cache.events import MAX_SIZE
from perfcast.errors import PerfcastError
from perfcast.tracing.formats.columns import NUMBERS, fields, is_copy_back
from perfcast.tracing.formats.layout import (
    BASES,
    DECIMAL_LIST,
    DINERO,
    DRAMSIM_WORDS,
    EXTENDED_DINERO,
    HEXADECIMAL_LIST,
    LOAD_STORE_WORDS,
    OPERATIONS,
    Column,
    Layout,
)
from perfcast.tracing.formats.text import first_lines, quoted

# Hexadecimal addresses at a round stride reach a letter after 10 steps, and almost any others within 64.
_TOO_FEW_FOR_A_LETTER, _ENOUGH_FOR_DECIMAL = 10, 64
_DINERO_DIGITS = 8
_SHARE_OF_ROUND_SIZES = 0.9
_MOST_COLUMNS, _LONGEST_NUMBER, _MOST_CANDIDATES = 16, 40, 6
_PIN_RECORD = re.compile(rb"(0x)?[0-9a-f]+:\s+[rw]\s+(0x)?[0-9a-f]+", re.IGNORECASE)
_HEADER_WORDS = {
    "op": rb"op(eration)?s?|(access_?)?(type|kind)|r[/_]?w|label|command",
    "address": rb"((mem(ory)?|data|virtual|physical)_?|[vp])?addr(ess)?(es)?",
    "block": rb"(block|sector|page|line)(_?(id|no|num|number))?|lba|lbn",
    "size": rb"size|bytes|len(gth)?",
    "pc": rb"pc|ip",
    "skip": rb"|index|time(stamp)?|cycles?",
}
_BLOCK_BYTES_SHOWN = 512


@dataclass
class _Sample:
    """One column of the first lines."""

    values: list[bytes]
    kind: str  # o for operations in words, n for numbers, and x for anything else
    named: str | None = None  # what the header calls it, if that is one of _HEADER_WORDS

    @property
    def bases(self) -> list[str]:
        digits = {value for value in self.values if value.isdigit()}
        has_letters = any(not value.isdigit() and not value.startswith(b"0x") for value in self.values)
        has_prefix = any(value.startswith(b"0x") for value in self.values)
        return ["hex"] if has_letters or (has_prefix and digits <= {b"0"}) else ["dec", "hex"]

    @property
    def digits(self) -> int:
        return max(len(value.lstrip(b"0x")) for value in self.values)

    def numbers(self, base: str) -> list[int]:
        return [int(value, 16 if value.startswith(b"0x") else BASES[base]) for value in self.values]

    def size_bases(self) -> list[str]:
        """The bases in which these are possible sizes. One digit is the same in both."""
        bases = self.bases[:1] if self.digits == 1 else self.bases
        return [base for base in bases if all(0 < size <= MAX_SIZE for size in self.numbers(base))]

    def looks_like_sizes(self) -> bool:
        """Nearly every data access has a power of two for its size. Sizes that are all 1 would change nothing."""
        return self.named == "size" or any(
            max(sizes) > 1 and sum(size.bit_count() == 1 for size in sizes) >= _SHARE_OF_ROUND_SIZES * len(sizes)
            for sizes in map(self.numbers, self.size_bases())
        )


def recognised(head: bytes) -> Layout | None:
    """The layout of a trace that starts with these whole lines, or None if they aren't columns with an address."""
    lines = [line for line in first_lines(head) if (row := fields(line)) and not _is_dinero_command(row)]
    rows = list(map(fields, lines))
    shapes = ["".join(map(_kind, row[:_MOST_COLUMNS])) for row in rows]
    shape = _usual_shape(shapes)
    if "n" not in shape:
        return None
    fitting = [number for number, found in enumerate(shapes) if found.startswith(shape)]
    samples = [_Sample([rows[number][place] for number in fitting], kind) for place, kind in enumerate(shape)]
    has_rest = any(len(rows[number]) > len(shape) for number in fitting)
    first, first_line = fitting[0], lines[fitting[0]]
    if has_header := first > 0 and len(rows[first - 1]) == len(rows[first]):
        for sample, word in zip(samples, rows[first - 1], strict=False):
            sample.named = next((role for role, words in _HEADER_WORDS.items() if re.fullmatch(words, word)), None)
    candidates = _candidates(samples, has_rest)
    layout = _known_layout(samples, has_rest, first_line)
    # Above a column of operations, a line with none of the usual names is a title.
    has_header &= "o" not in shape or any(sample.named for sample in samples)
    if has_header and not (layout and _agrees_with_header(layout, samples)):
        layout = candidates[0] if len(candidates) == 1 and _agrees_with_header(candidates[0], samples) else None
    if layout is None and candidates:
        header = f" under the header {quoted(lines[first - 1])}" if has_header else ""
        raise PerfcastError(f"a record is {quoted(first_line)}{header}, and {_doubt(samples, candidates)}")
    return layout


def _is_dinero_command(row: list[bytes]) -> bool:
    """A copy-back or an invalidation says nothing about the columns of accesses."""
    return is_copy_back([row[0].replace(b"v", b"c"), *row[1:]])


def _kind(field: bytes) -> str:
    if NUMBERS["hex"].fullmatch(field) and len(field) <= _LONGEST_NUMBER:
        return "n"
    return "o" if field in OPERATIONS else "x"


def _usual_shape(shapes: list[str]) -> str:
    """The kinds of the columns that most lines start with, so that a damaged line is later refused by its number."""
    counts = Counter(shape for shape in shapes if "n" in shape)
    starts: Counter[str] = Counter()
    for shape, count in counts.items():
        starts.update({shape[:length]: count for length in range(1, len(shape) + 1)})
    usual = [start for start, count in starts.items() if 2 * count > counts.total()]
    return max(usual, key=len, default="").rstrip("x") if 2 * counts.total() >= len(shapes) - 2 else ""


def _known_layout(samples: list[_Sample], has_rest: bool, first_line: bytes) -> Layout | None:
    """The layout, where the columns can mean only one thing or are those of a known tool."""
    shape, first, last = "".join(sample.kind for sample in samples), samples[0], samples[-1]
    words = {word for sample in samples if sample.kind == "o" for word in sample.values}
    is_hex = [sample.kind == "n" and sample.bases == ["hex"] for sample in samples]
    if shape == "nn" and _is_dinero(first, last):
        return DINERO
    if shape == "onn" and words <= EXTENDED_DINERO.operations.keys() and is_hex[1] and last.size_bases():
        if is_hex[2]:
            return EXTENDED_DINERO
        return replace(EXTENDED_DINERO, largest_size=9) if last.digits == 1 else None
    if has_rest:
        return None
    if shape == "n" and not is_hex[0]:
        is_decimal = len(set(first.values)) >= _ENOUGH_FOR_DECIMAL and all(map(bytes.isdigit, first.values))
        return DECIMAL_LIST if is_decimal else None
    if shape == "n":
        return HEXADECIMAL_LIST
    if shape in ("on", "no") and any(is_hex):
        return Layout.parse("op,address:hex" if shape == "on" else "address:hex,op")
    if shape == "non" and is_hex[2] and _PIN_RECORD.fullmatch(first_line):
        return Layout.parse("pc:hex,op,address:hex")
    if len(samples) != 3 or last.kind != "n" or is_hex[2] or last.looks_like_sizes():
        return None
    # The last column is DRAMsim's cycle, or the count that traces of loads and stores for teaching have.
    if shape == "non" and is_hex[0] and words <= DRAMSIM_WORDS.keys():
        is_rising = all(a <= b for a, b in pairwise(last.numbers("dec")))
        return Layout.parse("address:hex,op,skip") if is_rising else None
    if shape == "onn" and is_hex[1] and words <= LOAD_STORE_WORDS.keys() and last.digits < samples[1].digits:
        return Layout.parse("op,address:hex,skip")
    return None


def _is_dinero(labels: _Sample, addresses: _Sample) -> bool:
    """Label 2 is the mark of Dinero in a trace that is too small to show a hexadecimal letter."""
    is_small = len(set(addresses.values)) <= _TOO_FEW_FOR_A_LETTER and addresses.digits <= _DINERO_DIGITS
    return set(labels.values) <= {*DINERO.operations, b"4", b"5"} and (
        addresses.bases == ["hex"] or (is_small and b"2" in labels.values)
    )


def _agrees_with_header(layout: Layout, samples: list[_Sample]) -> bool:
    return layout.roles == [sample.named for sample in samples]


def _choices(sample: _Sample, most_digits: int) -> list[Column]:
    """What a column could be, with the likeliest first."""
    skip, is_operation = Column("skip"), all(value in OPERATIONS for value in sample.values)
    if sample.kind == "o" or (is_operation and sample.named == "op"):
        return [Column("op")]
    if sample.kind == "x" or sample.named == "skip":
        return [skip]
    if sample.named in ("address", "block", "pc"):
        block_bytes = _BLOCK_BYTES_SHOWN * (sample.named == "block")
        return [Column("pc" if sample.named == "pc" else "address", base, block_bytes) for base in sample.bases]
    sizes = [Column("size", base) for base in sample.size_bases()]
    if sample.named == "size":
        return sizes or [skip]
    choices = [*sizes, skip] if sample.looks_like_sizes() else [skip, *sizes]
    if sample.digits == most_digits or (3 * sample.digits > most_digits and not sizes):
        pcs = [Column("pc", "hex")] * (sample.bases == ["hex"])
        choices = [*(Column("address", base) for base in sample.bases), *pcs, *choices]
    return [Column("op")] * is_operation + choices


def _candidates(samples: list[_Sample], has_rest: bool) -> list[Layout]:
    """The likeliest layouts: those whose address is longest, and then those that make the fewest second choices."""
    most_digits = max(sample.digits for sample in samples if sample.kind == "n")
    partial: list[tuple[int, tuple[Column, ...]]] = [(0, ())]
    for sample in samples:
        longer = [
            (cost + rank + (most_digits - sample.digits) * (column.role == "address"), (*columns, column))
            for (cost, columns), (rank, column) in product(partial, enumerate(_choices(sample, most_digits)))
            if column.role == "skip" or all(column.role != earlier.role for earlier in columns)
        ]
        partial = sorted(longer)[: _MOST_CANDIDATES**3]
    layouts = (Layout(columns, has_rest) for _, columns in partial)
    return list(islice(filter(_is_likely, layouts), _MOST_CANDIDATES))


def _is_likely(layout: Layout) -> bool:
    """Sizes in hexadecimal beside addresses in decimal are not worth suggesting."""
    bases = {column.role: column.base for column in layout.columns}
    return layout.is_complete() and (bases["address"], bases.get("size")) != ("dec", "hex")


def _doubt(samples: list[_Sample], candidates: list[Layout]) -> str:
    """What is not known, and the options that would settle it."""
    likeliest = candidates[0]
    place = likeliest.roles.index("address")
    cause = "the meaning of its columns is not certain"
    if likeliest.columns[place].block_bytes:
        cause = f"the bytes in a block are not known ({_BLOCK_BYTES_SHOWN} below is only an example)"
    elif len(samples[place].bases) > 1:
        cause = "its addresses could be decimal or hexadecimal"
    options = [f"--layout {layout}" for layout in candidates]
    if samples[0].kind == "n" and any(layout.columns == DINERO.columns for layout in candidates):
        options.append(f"--format {DINERO.name}")
    return f"{cause}. Say how to read it, for example:\n  {'   '.join(options)}"
