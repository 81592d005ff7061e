"""Find outside programs: on PATH first, then among those that perfcast installed."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT

INSTALLED = Path(sys.prefix) / "programs"
PINS = ROOT / "envs/programs.yaml"


def search_path() -> str:
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(INSTALLED / "bin")])


def find(program: str) -> str:
    path = shutil.which(program, path=search_path())
    if path is None:
        raise PerfcastError(f"{program} is not on PATH: load its module, or run `perfcast setup`")
    return path


@cache
def version(path: str) -> str:
    """The first line that the program prints about its version."""
    done = subprocess.run([path, "--version"], capture_output=True, text=True)
    return done.stdout.strip().partition("\n")[0]


def valgrind_description(valgrind: str) -> Path | None:
    """The valgrind.pc of this Valgrind, without which no tool can be built for it."""
    prefix = Path(valgrind).resolve().parents[1]
    places = ("lib*/pkgconfig/valgrind.pc", "lib/*/pkgconfig/valgrind.pc")
    return next((path for place in places for path in prefix.glob(place)), None)


def find_valgrind() -> str:
    """The Valgrind on PATH, unless it lacks its development files and perfcast has installed one."""
    valgrind, installed = find("valgrind"), INSTALLED / "bin/valgrind"
    return str(installed) if valgrind_description(valgrind) is None and installed.exists() else valgrind
