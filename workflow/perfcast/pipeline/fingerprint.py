"""Digests of what a result depends on: settings, files and code."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pydantic_core import to_jsonable_python

from perfcast.errors import PerfcastError
from perfcast.layout import PACKAGE


def of_value(value: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(value)).encode()).hexdigest()[:16]


@cache
def of_path(path: Path) -> str:
    """The SHA-256 of a file, or a digest of the names and contents in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return of_value([(file.relative_to(path), of_path(file)) for file in files])
    if not path.exists():
        raise PerfcastError(f"{path} does not exist")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _source(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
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
    return [path for name in names() if name.startswith("perfcast.") and (path := _source(name))]


@cache
def of_code(module: str) -> str:
    """A digest of the module and of all in perfcast that it imports. Nothing is imported to find it."""
    source = _source(module)
    assert source, module
    found = [source]
    for path in found:
        found += {*_imports(path)} - {*found}
    return of_value([of_path(path) for path in sorted(found)])
