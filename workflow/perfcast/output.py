"""Outputs that appear whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from perfcast.errors import PerfcastError

STAGING = ".partial-"
_OURS = ".perfcast"  # marks a folder that may be replaced whole


@contextmanager
def _staged(path: Path) -> Iterator[Path]:
    """A name beside `path`, so on the same file system, that is removed afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=STAGING) as scratch:
        yield Path(scratch) / path.name


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a path to write. It replaces `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        raise PerfcastError(f"{path} is not a regular file: name a file to write")
    with _staged(path) as staged:
        yield staged
        staged.replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill. If the block succeeds, its entries replace those of the same name in `path`.

    All else in `path` is the user's, and stays. So does what is in a folder there that perfcast didn't make.
    """
    if path.exists() and not path.is_dir():
        raise PerfcastError(f"{path} is not a folder: name a folder to write")
    path = path.resolve()
    with _staged(path / "entries" if path.exists() else path) as staged:
        staged.mkdir()
        yield staged
        for inner in filter(Path.is_dir, staged.iterdir()):
            (inner / _OURS).touch()
        if not path.exists():
            staged.rename(path)
            return
        for entry in staged.iterdir():
            old = path / entry.name
            if (old / _OURS).exists():
                shutil.rmtree(old)
            if entry.is_dir() and old.is_dir():
                shutil.copytree(entry, old, ignore=shutil.ignore_patterns(_OURS), dirs_exist_ok=True)
            else:
                entry.replace(old)


def write_json(path: Path, value: object) -> None:
    with whole_file(path) as staged:
        staged.write_text(json.dumps(value, indent=1, default=os.fspath, allow_nan=False) + "\n")


def copy_file(source: Path, output: Path) -> None:
    with whole_file(output) as staged:
        shutil.copyfile(source, staged)
