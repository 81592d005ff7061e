"""What changed between two profiles, for the terminal and as a page."""

import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from perfcast.cache.levels import CAUSES
from perfcast.report.page.blocks import CAVEATS, Answer, Block, Heading, Table
from perfcast.report.page.numbers import change, plain
from perfcast.report.page.text import printable
from perfcast.sites.difference import TINY_RISE_ACCESSES, Difference, entering_accesses
from perfcast.sites.hierarchy import geometry

_ON_THE_TERMINAL, _ON_THE_PAGE = 5, 25  # functions at each level
_WIDTH, _LONGEST_NAME = 110, 70
_MOVED = (
    "Inlining moves misses from one function to another, so a function that only one profile has may be a part of"
    " another function in the other."
)


def _changes(rows: pd.DataFrame) -> dict[str, list]:
    """The columns that levels and functions share."""

    def differences(count: str) -> list:
        return [plain(by, "+,d" if by else "d") for by in (rows[f"new_{count}"] - rows[f"old_{count}"]).tolist()]

    return {
        "Old misses": [plain(misses, ",d") for misses in rows.old_misses],
        "New misses": [plain(misses, ",d") for misses in rows.new_misses],
        "Change": differences("misses"),
        "Relative change": [*map(change, rows.old_misses, rows.new_misses, strict=True)],
        **{f"Change in {cause}": differences(cause) for cause in CAUSES},
    }


def _level_table(difference: Difference) -> pd.DataFrame:
    return pd.DataFrame({"Level": difference.levels.index, **_changes(difference.levels)})


def _changed_functions(difference: Difference, most: int) -> Iterator[tuple[str, pd.DataFrame, int]]:
    """Each level at which any changed, the rows of those that changed most, and the number of all that did."""
    changed = difference.functions[difference.functions.old_misses != difference.functions.new_misses]
    for level, rows in changed.groupby("level", sort=False):
        yield str(level), rows.head(most), len(rows)


def _which(shown: int, changed: int) -> str:
    if shown < changed:
        return f"the {shown} largest changes among {changed:,} functions"
    return "the only function whose misses changed" if changed == 1 else "all the functions whose misses changed"


def _work(difference: Difference) -> list[str]:
    """Fewer misses mean little if the program did less."""
    before, after = entering_accesses(difference.old), entering_accesses(difference.new)
    return [
        f"{kind.capitalize()}: {before[kind]:,} before and {after[kind]:,} now ({change(before[kind], after[kind])})."
        for kind in before
        if kind in after and (before[kind] or after[kind])
    ]


def _caveats(difference: Difference) -> list[str]:
    summaries = (difference.old.summary, difference.new.summary)
    caveats = [f"{obstacle} The counts are not of like with like." for obstacle in difference.obstacles]
    if any("format" in summary for summary in summaries):
        caveats.append("A saved trace has no names, and any addresses of instructions match only within one build.")
    return caveats


def _notes(difference: Difference) -> list[str]:
    old, new = (profile.summary.get("notes", []) for profile in (difference.old, difference.new))
    sides = {(True, True): "", (True, False): "Old profile: ", (False, True): "New profile: "}
    return [f"{sides[note in old, note in new]}{note}" for note in dict.fromkeys([*old, *new])]


def _verdict(difference: Difference) -> list[str]:
    if not (verdict := difference.verdict):
        return []
    limit = f"{float(verdict.limit):.15g}%"

    def rise(name: str) -> str:
        before, after = (int(difference.levels.loc[name, f"{side}_misses"]) for side in ("old", "new"))
        relative = f" ({change(before, after, float(verdict.limit))})" * bool(before)
        return f"{name} misses rose from {before:,} to {after:,}{relative}"

    sentences = [
        f"{rise(name)}, which is too few to count. A rise must be more than {verdict.tiny_rise:,}, which is 1 in"
        f" {TINY_RISE_ACCESSES:,} of the old run's accesses."
        for name in verdict.excused
    ]
    if verdict.failed:
        return [*sentences, *(f"Failed: {rise(name)}, which is above the limit of {limit}." for name in verdict.failed)]
    return [*sentences, f"Passed: no {'other ' * bool(sentences)}level's misses rose by more than {limit}."]


def _short(name: str) -> str:
    half = _LONGEST_NAME // 2
    return printable(name if len(name) <= _LONGEST_NAME else f"{name[:half]}...{name[3 - half :]}")


def _aligned(table: pd.DataFrame, text_column: str) -> Iterator[str]:
    columns = []
    for name, cells in table.items():
        texts = [str(name), *map(str, cells)]
        columns.append([f"{text:{'<' if name == text_column else '>'}{max(map(len, texts))}}" for text in texts])
    return ("  " + "  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _paragraph(sentences: Sequence[str]) -> str:
    return "\n".join(textwrap.fill(printable(text), _WIDTH, subsequent_indent="  ") for text in sentences)


def describe(difference: Difference) -> str:
    """For the terminal. The verdict comes last, where the log of a CI job shows it."""
    headings = {f"Change in {cause}": cause.capitalize() for cause in CAUSES} | {"Relative change": "Relative"}
    old, new = (f"{profile.folder} ({profile.summary['title']})" for profile in (difference.old, difference.new))
    parts = [
        _paragraph([f"Old: {old}", f"New: {new}", *_work(difference)]),
        _paragraph([f"Warning: {caveat}" for caveat in _caveats(difference)]),
        "\n".join(
            [
                "Misses by level, and their change by cause:",
                *_aligned(_level_table(difference).rename(columns=headings), "Level"),
            ]
        ),
    ]
    for level, rows, changed in _changed_functions(difference, _ON_THE_TERMINAL):
        names = [
            _short(function) + f"  [{_short(place.strip('[]'))}]" * bool(place)
            for function, place in zip(rows.function, rows.object, strict=True)
        ]
        table = pd.DataFrame(_changes(rows)).iloc[:, :4].rename(columns=headings).assign(Function=names)
        parts.append("\n".join([f"{level}, {_which(len(rows), changed)}:", *_aligned(table, "Function")]))
    return "\n\n".join(filter(None, [*parts, _paragraph(_notes(difference)), _paragraph(_verdict(difference))]))


def title(difference: Difference) -> str:
    """It names folders without their paths, as a page may be published."""
    old, new = (profile.folder.resolve().name for profile in (difference.old, difference.new))
    return printable(f"Cache misses from {old} to {new}" if old != new else f"Change in the cache misses of {new}")


def blocks(difference: Difference) -> Iterator[Block]:
    levels = difference.levels
    yield from (Answer("Warning", caveat) for caveat in _caveats(difference))
    yield from (Answer("Verdict", sentence) for sentence in _verdict(difference))
    old, new = (printable(str(profile.summary["title"])) for profile in (difference.old, difference.new))
    items = [
        f"{name} misses: {before:,} before and {after:,} now ({change(before, after)})."
        for name, before, after in zip(levels.index, levels.old_misses, levels.new_misses, strict=True)
    ]
    programs = f"Both profiles are of {old}." if old == new else f"The old profile is of {old}, and the new of {new}."
    yield Answer("What changed", programs, [*items, *_work(difference)])
    yield from (Answer(CAVEATS, note) for note in _notes(difference))

    yield Heading("By level")
    yield Table("level-changes", "Misses at each level, and their change by cause.", _level_table(difference))
    before, after = (
        {level.name: geometry(level) for level in profile.levels} for profile in (difference.old, difference.new)
    )
    shapes = [(name, before.get(name, "absent"), after.get(name, "absent")) for name in before | after]
    yield Table("hierarchies", "The simulated hierarchies.", pd.DataFrame(shapes, columns=["Level", "Old", "New"]))

    yield Heading("By function")
    changes = [*_changed_functions(difference, _ON_THE_PAGE)]
    yield f"{_MOVED} diff.parquet has every function." if changes else "No function's misses changed."
    for level, rows, changed in changes:
        table = pd.DataFrame({"Function": rows.function.tolist(), "Object": rows.object.tolist(), **_changes(rows)})
        yield Table(f"function-changes-{level}", f"{level}, {_which(len(rows), changed)}.", table)
