"""Whether a stored shard still stands for what its commands would do now."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfcast.dependencies.comparison import Comparison
from perfcast.dependencies.dependency import Dependency
from perfcast.dependencies.record import read_private, read_shared


class Standing(NamedTuple):
    changed: str | None = None  # why it must be measured again
    unchecked: str | None = None  # why it is kept without a full check. This names no path, so it can be shared.


@cache
def _comparison(working_folder: Path, environment: frozenset[tuple[str, str]]) -> Comparison:
    return Comparison(dict(environment))


def forget() -> None:
    """`standing` looks at each file once in a process. After this it looks again."""
    _comparison.cache_clear()


def is_measured_here(shard: Path) -> bool:
    """Whether this working folder has the whole record of what the shard depends on."""
    return bool((shared := read_shared(shard)) and read_private(shared))


def standing(shard: Path, environment: Mapping[str, str], writes: Collection[Path] = ()) -> Standing:
    """`environment` is what its commands would inherit now, and `writes` are files and folders to leave out."""
    comparison = _comparison(Path.cwd(), frozenset(environment.items()))
    if (shared := read_shared(shard)) is None:
        return Standing(unchecked="there is no record of the files that they were measured with")
    if record := read_private(shared):
        return Standing(changed=next(record.changes(record.parts, comparison, writes), None))
    here = [Dependency("file", name, digest) for name, digest in shared.files.items() if Path(name).is_file()]
    for _, change in comparison.changes(here, writes):
        return Standing(changed=change)
    missing = ", with files that are missing here" if len(here) < len(shared.files) else ""
    return Standing(unchecked=f"they were measured in another working folder{missing}")
