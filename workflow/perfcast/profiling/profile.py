"""The two ways to make a profile: from a running program, and from a saved trace.

What the writing needs is imported while the program runs, so that the program needn't wait for it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from perfcast.cache.levels import Level
from perfcast.errors import PerfcastError
from perfcast.output.folders import whole_folder
from perfcast.sites import file_names
from perfcast.sites.hierarchy import hierarchy, omissions
from perfcast.sites.this_machine import machine_hierarchy
from perfcast.tracing.settings import Program

if TYPE_CHECKING:
    from perfcast.sites.counts import RunCounts


def _import_for_writing() -> None:
    import_module("perfcast.profiling.storing")


def _profile(
    count: Callable[[tuple[Level, ...]], RunCounts],
    title: str,
    inputs: Iterable[Path],
    output: str | Path,
    given: Sequence[str | Level],
) -> RunCounts:
    levels, notes = (hierarchy([given] if isinstance(given, str) else given), []) if given else machine_hierarchy()
    with whole_folder(Path(output), file_names.CONTENTS, inputs) as folder:
        counts = count(levels)
        if not any(image.accesses.any() for image in counts.processes):
            raise PerfcastError(" ".join([f"{title} has no access to simulate.", *omissions(levels)]))
        facts = counts.facts | {"levels_from": "given" if given else "machine", "notes": notes + omissions(levels)}

        from perfcast.profiling.storing import store

        return store(folder, replace(counts, facts=facts), title)


def profile(program: Program, output: str | Path, levels: Sequence[str | Level] = ()) -> RunCounts:
    """Run a program through a cache hierarchy, and write its profile in the folder `output`. Returns the counts.

    Each level is a `Level`, or text such as "D1=48K,12,64". Without any, the hierarchy is this machine's.
    """

    def count(checked: tuple[Level, ...]) -> RunCounts:
        from perfcast.tracing.attribution import count_program

        return count_program(program, checked, _import_for_writing)

    return _profile(count, Path(program.command[0]).name, program.paths(), output, levels)


def profile_saved(
    saved: str | Path,
    output: str | Path,
    levels: Sequence[str | Level] = (),
    trace_format: str | None = None,
    layout: str | None = None,
    allow_partial: bool = False,
) -> RunCounts:
    """As `profile`, for a saved trace; "-" is standard input."""

    def count(checked: tuple[Level, ...]) -> RunCounts:
        from perfcast.tracing.attribution import count_saved

        return count_saved(saved, checked, trace_format, layout, allow_partial)

    title, source = ("standard input", "/dev/stdin") if saved == "-" else (Path(saved).name, saved)
    return _profile(count, title, [Path(source)], output, levels)
