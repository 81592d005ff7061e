"""The counts in the output of `perf stat -I`, in any of its three layouts: -x SEP, -j and the default.

A line of counts has the interval's end, perhaps a place (a CPU, core, socket or thread), the count, its unit, the
event, perhaps a cgroup, and the share of the interval for which the event had a counter. Totals have no time and
further metrics have no count, so neither matches here.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

NOT_COUNTED, NOT_SUPPORTED = -1.0, -2.0  # in place of a count
_BLOCK_CHARACTERS = 2**20
_PROBED_LINES = 200

# The time has nine decimals and a point in every locale. A program's unfinished line may stand before it.
_TIME = r"(?:^|\s)(?P<time>\d+\.\d{9})"
_HAS_TIME = r'\d\.\d{9}|"(?:interval|timestamp)"'
_COMMENT = r"^\s*(#|$)"
_NO_COUNT = "<not counted>|<not supported>"
_CPU_SET = r"[SN]\d+(?:-[A-Z]+\d+)*"  # such as S0-D0-C3, which is followed by its number of CPUs
_PERCENT = r"\d{1,3}[.,]\d\d"
# Groups of two are Indian and of four Chinese. U+FFFD is what is left of a no-break space in Latin-1.
_THOUSANDS = "[,.' \u2009\u202f\u2019\u066c\ufffd]"
_GROUPED = rf"\d{{1,4}}(?:{_THOUSANDS}\d{{2,4}})*{_THOUSANDS}\d{{3,4}}"
_DEFAULT_LINE = (
    rf"{_TIME}\s+(?:(?P<place>CPU\d+|{_CPU_SET}(?:\s+\d+)?|\S.*?-\d+)\s+)?"
    rf"(?P<count>{_NO_COUNT}|(?:{_GROUPED}|\d+)(?:[.,]\d\d)?)(?: [A-Za-z]+)?\s+"
    r"(?P<event>[A-Za-z]\S*(?: \[\w+\])?)(?:\s+(?P<cgroup>[^\s#(\[]\S*))?"
    rf"\s*(?:[#(].*?)??(?:[(\[] ?(?P<running>{_PERCENT})%[)\]])?\s*$"  # older versions write [ 5.00%]
)
_SEPARATOR = re.compile(rf"\d\.\d{{9}}([^\w<]{{1,4}}).{{1,500}}\1\d+\1{_PERCENT}")
# perf's JSON is not valid in a locale with decimal commas, nor in every version, so no JSON parser is used.
_JSON_FIELDS = {
    "time": r'"(?:interval|timestamp)" *: *(?P<time>\d+(?:\.\d+)?) *[,}]',
    "place": r'"(?P<place>(?:cpu|core|cache|cluster|die|socket|node|thread)" *: *"[^"]*)"',
    "count": rf'"counter-value" *: *"?(?P<count>{_NO_COUNT}|\d+(?:[.,]\d+)?)[",}}]',
    "event": r'"event" *: *"(?P<event>[^"]+)"',
    "cgroup": r'"cgroup" *: *"(?P<cgroup>[^"]*)"',
    "running": r'"pcnt-running" *: *(?P<running>\d+(?:[.,]\d+)?)',
}
_FIELDS = list(_JSON_FIELDS)

# Takes lines to a table of _FIELDS as text, with a row for each line. The time is null in a line without a count.
Layout = Callable[[pa.Array], pa.Table]


class Counts(NamedTuple):
    rows: pd.DataFrame  # line, time, count, running (in percent), and the categories event and place
    run_headings: np.ndarray  # the lines at which perf says that it started
    other_lines: int  # that are neither perf's intervals nor comments


def _default_fields(lines: pa.Array) -> pa.Table:
    lines = pc.replace_substring(lines, "\u00a0", " ")  # between thousands, or anywhere in text copied from a page
    fields = pa.Table.from_struct_array(pc.extract_regex(lines, _DEFAULT_LINE))
    # No locale ends a number with a group of two, so those are decimals.
    counts = pc.replace_substring_regex(fields["count"], r"[.,](\d\d)$", r"_\1")
    counts = pc.replace_substring(pc.replace_substring_regex(counts, rf"{_THOUSANDS}(\d)", r"\1"), "_", ".")
    return fields.drop_columns("count").append_column("count", counts)


def _separated_fields(separator: str, lines: pa.Array) -> pa.Table:
    """perf quotes nothing, so a separator may also stand in a thread's name, an event's terms or a decimal."""
    then = re.escape(separator)
    pattern = (
        rf"{_TIME}{then}(?:(?P<place>CPU\d+|{_CPU_SET}(?:{then}\d+)?|.+?-\d+){then})?"
        rf"(?P<count>{_NO_COUNT}|\d+(?:[.,]\d\d)?){then}[A-Za-z]*{then}"
        rf"(?P<event>[\w.-]+/[^/]*/\w*|\w.*?(?::\w+)?(?: \[\w+\])?)(?:{then}(?P<cgroup>.*?))??"
        rf"(?:{then}\d+[.,]\d\d%)?{then}\d+{then}(?P<running>{_PERCENT})(?:{then}|\s*$)"
    )
    return pa.Table.from_struct_array(pc.extract_regex(lines, pattern))


def _json_fields(lines: pa.Array) -> pa.Table:
    fields = {name: pc.extract_regex(lines, pattern).flatten()[0] for name, pattern in _JSON_FIELDS.items()}
    fields["time"] = pc.if_else(pc.and_(fields["count"].is_valid(), fields["event"].is_valid()), fields["time"], None)
    fields["place"] = pc.replace_substring_regex(fields["place"], '^cpu" *: *"(CPU)?', "CPU")
    fields["place"] = pc.replace_substring_regex(fields["place"], '^.*"', "")
    return pa.table(fields)


def _layout(lines: pa.Array) -> Layout | None:
    """One that finds a count in some of these lines."""
    probed = lines[:: len(lines) // _PROBED_LINES + 1]
    separators = dict.fromkeys(found[1] for line in probed.to_pylist() if (found := _SEPARATOR.search(line)))
    layouts: list[Layout] = [*(partial(_separated_fields, each) for each in separators), _json_fields, _default_fields]
    return next((layout for layout in layouts if layout(probed)["time"].null_count < len(probed)), None)


def _matching(lines: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)


def _floats(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.cast(pc.replace_substring(text, ",", "."), pa.float64())


def _typed(fields: pa.Table, numbers: np.ndarray) -> pa.Table:
    time, place, count, event, cgroup, running = (fields[name].fill_null("") for name in _FIELDS)
    for words, code in (("<not counted>", NOT_COUNTED), ("<not supported>", NOT_SUPPORTED)):
        count = pc.if_else(pc.equal(count, words), str(code), count)
    place = pc.replace_substring_regex(place, rf"^({_CPU_SET})[^\w-]+\d+$", r"\1")
    place = pc.utf8_trim_whitespace(pc.binary_join_element_wise(place, cgroup, " "))
    running = _floats(pc.if_else(pc.equal(running, ""), "100", running)).cast(pa.float32())
    labels = {"event": event.dictionary_encode(), "place": place.dictionary_encode()}
    return pa.table({"line": numbers, "time": _floats(time), "count": _floats(count), "running": running, **labels})


def _count_tables(lines: pa.Array, numbers: np.ndarray) -> Iterator[pa.Table]:
    """A table for each layout among these lines. Runs that were appended to one file need not have the same."""
    while len(lines) and (layout := _layout(lines)):
        fields = layout(lines)
        is_count = fields["time"].is_valid().to_numpy()
        yield _typed(fields.filter(is_count), numbers[is_count])
        lines, numbers = lines.filter(~is_count), numbers[~is_count]


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")  # the program's own output may be any bytes


def first_events(path: Path) -> list[str]:
    """The events near the start of the file. There are none unless it looks like the output of `perf stat -I`."""
    with _open(path) as file:
        lines = pa.array(file.read(_BLOCK_CHARACTERS).split("\n"), pa.string())
    timed = np.flatnonzero(_matching(lines, _HAS_TIME) & ~_matching(lines, _COMMENT))
    return [event for table in _count_tables(lines.take(timed), timed) for event in table["event"].unique().to_pylist()]


def read_counts(path: Path) -> Counts:
    """Of a file that has some. It is read a block at a time, and only numbers are kept."""
    tables: list[pa.Table] = []
    headings, other_lines, first = [], 0, 1
    with _open(path) as file:
        while block := file.readlines(_BLOCK_CHARACTERS):
            lines, numbers = pa.array(block, pa.string()), first + np.arange(len(block))
            is_text = ~_matching(lines, _COMMENT)
            is_timed = is_text & _matching(lines, _HAS_TIME)
            tables += _count_tables(lines.filter(is_timed), numbers[is_timed])
            headings.append(numbers[_matching(lines, "^# started on ")])
            other_lines += int((is_text & ~is_timed).sum())
            first += len(block)
    rows = pa.concat_tables(tables).to_pandas()
    if not rows.line.is_monotonic_increasing:
        rows = rows.sort_values("line", ignore_index=True)
    return Counts(rows, np.concatenate(headings), other_lines)
