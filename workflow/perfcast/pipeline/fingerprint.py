"""Digests of what a result depends on: settings, files and code."""

import ast
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from pydantic_core import to_jsonable_python

from perfcast.dependencies.digests import of_file
from perfcast.errors import PerfcastError
from perfcast.layout import PACKAGE

# No edit to these can change a result. The package's __init__ holds only its version.
_PLUMBING = (
    *("perfcast", "perfcast.errors", "perfcast.output.files", "perfcast.output.folders", "perfcast.results.paths"),
    *("perfcast.layout", "perfcast.system.processes", "perfcast.system.progress", "perfcast.system.threads"),
)
_BOOKKEEPING = {".perfcast", ".snakemake_timestamp", "__pycache__"}


def of_value(value: object) -> str:
    return hashlib.sha256(json.dumps(to_jsonable_python(value)).encode()).hexdigest()[:16]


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
    return of_file(path)


@cache
def _source(module: str) -> Path | None:
    stem = PACKAGE.parent.joinpath(*module.split("."))
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Expressions hold no imports, and walking them too would slow every dry run."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield child
            yield from _statements(child)


@cache
def _imports(module: str) -> set[str]:
    """The modules of perfcast that run when this one is imported, or that one of its functions imports."""
    source = _source(module)
    assert source, module
    package = ".".join(source.relative_to(PACKAGE.parent).parts[:-1])
    names = {module.rpartition(".")[0]}
    for node in _statements(ast.parse(source.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            names |= {origin, *(f"{origin}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
    return {name for name in names if name.startswith("perfcast.") and _source(name)}


@cache
def of_code(module: str, unused: tuple[str, ...] = ()) -> str:
    """A digest of the module and of all in perfcast that it imports. Nothing is imported to find it."""
    found = [module]
    for name in found:
        found += _imports(name) - {*found, *_PLUMBING, *unused}
    return of_value([of_path(_source(name)) for name in sorted(found)])


def of_network(name: str) -> str:
    """Networks are imported by their names, which `of_code` can't follow."""
    return of_code(f"perfcast.forecast.networks.{name}")


def of_tracer(name: str) -> str:
    """So are tracers."""
    return of_code(f"perfcast.tracing.{name}")
