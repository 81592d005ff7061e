"""Install the programs that PATH lacks from conda-forge. Needs py-rattler and nothing else from PyPI."""

import asyncio
import shutil
import sys
import tomllib

from perfcast.errors import PerfcastError, reported
from perfcast.layout import ROOT
from perfcast.toolchain.programs import INSTALLED, valgrind_description

_RECORD = INSTALLED / "requested.txt"


def install_missing() -> None:
    pins = tomllib.loads((ROOT / "envs/programs.toml").read_text())["programs"]
    installed = set(_RECORD.read_text().split()) if _RECORD.exists() else set()
    missing = {pin for program, pin in pins.items() if not _usable(program)} - installed
    if not missing:
        return
    names = ", ".join(sorted(missing))
    print(f"Installing from conda-forge: {names}", file=sys.stderr)
    wanted = sorted(missing | (installed & set(pins.values())))
    try:
        asyncio.run(_install(wanted))
    except Exception as error:  # rattler's errors share no base class
        raise PerfcastError(f"could not install {names}: {error}\nPut these programs on PATH.") from error
    _RECORD.write_text("\n".join(wanted))


def _usable(program: str) -> bool:
    path = shutil.which(program)
    return path is not None and (program != "valgrind" or valgrind_description(path) is not None)


async def _install(pins: list[str]) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], pins, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, INSTALLED, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    with reported():
        install_missing()
