"""Read manifest.json, which says how a results folder was made and has a digest of each of its files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from perfcast.errors import PerfcastError
from perfcast.output.files import sha256
from perfcast.results.paths import Results, is_shard
from perfcast.system.progress import Progress

FORMAT_VERSION = 2


def shown_files(folder: Path) -> list[str]:
    """Hidden entries are the workflow's own bookkeeping."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (name for name in names if not any(part.startswith(".") for part in name.parts))
    return [str(name) for name in shown if folder / name != Results(folder).manifest]


def digests(folder: Path, names: list[str], digest: Callable[[Path], str]) -> dict[str, str]:
    found = {}
    with Progress() as progress:
        for name in names:
            found[name] = digest(folder / name)
            progress.show(f"{len(found):,} of {len(names):,} files read")
    return found


def read(folder: Path) -> dict[str, Any]:
    path = Results(folder).manifest
    try:
        manifest = json.loads(path.read_text())
        if manifest["format_version"] > FORMAT_VERSION:
            raise PerfcastError(
                f"{path} has format version {manifest['format_version']}, and this perfcast reads up to"
                f" {FORMAT_VERSION}: upgrade perfcast"
            )
        manifest["files"].items()
    except FileNotFoundError:
        raise PerfcastError(f"{folder} has no {path.name}: name a finished run, such as results/default") from None
    except ValueError, KeyError, TypeError, AttributeError:
        raise PerfcastError(
            f"{path} is damaged: get the folder again or, if the run is yours, delete that file"
        ) from None
    return manifest


def made_by_perfcast(folder: Path) -> dict[Path, str]:
    """The digests of the files that the manifest's config made."""
    manifest = read(folder)
    others = {*manifest["from_earlier_configs"]}
    return {folder / name: digest for name, digest in manifest["files"].items() if name not in others}


def left_over(folder: Path) -> list[str]:
    """Files other than measurements that the present config doesn't make. They are kept, lest it ask for them again."""
    return [name for name in read(folder)["from_earlier_configs"] if not is_shard(Path(name))]


def check_files(folder: Path, is_wanted: Callable[[Path], bool] | None = None) -> int:
    """Returns the number of files that match the manifest, or raises naming each one that doesn't.

    With `is_wanted`, just the manifest's files that it accepts are read, and any others may be there or not.
    """
    listed, users = read(folder)["files"], Results(folder).user
    names = [name for name in shown_files(folder) if name in listed or not (folder / name).is_relative_to(users)]
    if is_wanted:
        listed = {name: digest for name, digest in listed.items() if is_wanted(Path(name))}
        names = [name for name in names if name in listed]
    found = digests(folder, names, sha256)
    faults = [
        f"{'missing' if name not in found else 'changed' if name in listed else 'not in the manifest'}: {name}"
        for name in sorted(listed | found)
        if listed.get(name) != found.get(name)
    ]
    if faults:
        raise PerfcastError("\n  ".join([f"{folder} differs from its manifest", *faults]))
    return len(listed)
