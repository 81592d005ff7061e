"""Digests of what a result depends on: settings, files, programs and code."""

import ast
import hashlib
import json
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic_core import to_jsonable_python

from perfcast.errors import PerfcastError
from perfcast.output.files import sha256, whole_file
from perfcast.system.layout import PACKAGE, build_folder
from perfcast.toolchain.programs import INSTALLED, PINS, search_path

# No edit to these can change a result.
_PLUMBING = (
    *("errors", "output.files", "output.folders", "results.paths"),
    *("system.layout", "system.processes", "system.progress", "system.threads"),
)
_BOOKKEEPING = {".perfcast", ".snakemake_timestamp", "__pycache__"}
_LARGE_BYTES = 2**22
_TICK_SECONDS = 2  # a file that is newer could change again without a new time


def of_value(value: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(value)).encode()).hexdigest()[:16]


def _remembered_sha256(path: Path) -> str:
    """A large file is read again only when its inode has changed."""
    own = path.stat()
    if own.st_size < _LARGE_BYTES or time.time() - own.st_ctime < _TICK_SECONDS:
        return sha256(path)
    note = build_folder() / "digests" / of_value([path.resolve(), own.st_ino, own.st_size, own.st_ctime_ns])
    if note.exists():
        return note.read_text()
    digest = sha256(path)
    with suppress(OSError), whole_file(note) as staged:
        staged.write_text(digest)
    return digest


def files_in(path: Path) -> list[Path]:
    """The file itself, or the files and links under a folder, apart from bookkeeping."""
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [
        file
        for file in found
        if (file.is_file() or file.is_symlink()) and _BOOKKEEPING.isdisjoint(file.relative_to(path).parts)
    ]


@cache
def of_path(path: Path) -> str:
    """The SHA-256 of a file, or a digest of the names and contents in a folder."""
    if path.is_dir():
        return of_value([(file.relative_to(path), of_path(file)) for file in files_in(path) if file.is_file()])
    if not path.exists():
        raise PerfcastError(f"{path} does not exist")
    return _remembered_sha256(path)


@cache
def of_program(name: str, path: str | None, uses_conda: bool) -> str | None:
    """Of a program that is found on PATH. conda writes its prefix into those that it installs, so the pins stand in."""
    if "/" in name or not (found := shutil.which(name, path=path or search_path())):
        return None
    own = of_path(PINS if Path(found).is_relative_to(INSTALLED) else Path(found))
    return of_value([own, of_path(PINS)]) if uses_conda else own


def _source(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.parent / f"{stem.name}.py") if path.is_file()), None)


@cache
def _imports(source: Path) -> list[Path]:
    def names() -> Iterator[str]:
        for node in ast.walk(ast.parse(source.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module:
                yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)

    # The package's own __init__ holds its version, which is no reason to measure again.
    ours = (name.removeprefix("perfcast.") for name in names() if name.startswith("perfcast."))
    return list(filter(None, map(_source, ours)))


@cache
def of_code(module: str, unused: tuple[str, ...] = ()) -> str:
    """A digest of the module and of all in perfcast that it imports. Nothing is imported to find it."""
    source, left_out = _source(module), {*map(_source, _PLUMBING + unused)}
    assert source, module
    found = [source]
    for path in found:
        found += {*_imports(path)} - {*found} - left_out
    return of_value([of_path(path) for path in sorted(found)])
