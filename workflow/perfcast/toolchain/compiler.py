"""Compile C on the machine that needs it, once for each version of the sources and the compiler."""

import hashlib
import os
import platform
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from perfcast.errors import PerfcastError
from perfcast.layout import build_folder
from perfcast.system import machine
from perfcast.toolchain.programs import find, version

_FLAGS = ("-O2", "-std=gnu11", "-Wall", "-Wextra", "-Wshadow")


def user_flags() -> list[str]:
    return shlex.split(os.environ.get("PERFCAST_CFLAGS", ""))


def compile_c(arguments: Sequence[str | Path], output: Path) -> None:
    command = [find("cc"), *_FLAGS, *user_flags(), *map(str, arguments), "-o", str(output)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise PerfcastError(f"could not build {output.name}:\n{done.stderr[-2000:]}")


def cached_build(sources: Path, build: Callable[[Path], None], *depends_on: str) -> Path:
    """The folder that `build` fills from `sources`. Jobs that race to build it all get a whole one."""
    # Unlike nodes may share a home folder, and the user's flags may be for one CPU.
    key = [version(find("cc")), machine.cpu_name(), platform.libc_ver(), _FLAGS, user_flags(), depends_on]
    digest = hashlib.sha256(repr(key).encode())
    for source in [Path(build.__code__.co_filename), *sorted(sources.rglob("*.[ch]"))]:
        digest.update(source.read_bytes())
    home = build_folder()
    folder = home / f"{sources.name}-{digest.hexdigest()[:16]}"
    if not folder.exists():
        home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=home) as scratch:
            staged = Path(scratch) / "build"
            staged.mkdir()
            build(staged)
            try:
                staged.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
    return folder
