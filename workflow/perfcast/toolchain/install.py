"""Install the programs that PATH lacks from conda-forge. Needs py-rattler, PyYAML and nothing else from PyPI."""

import asyncio
import json
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import yaml
lazy import rattler

from perfcast.errors import PerfcastError, reported
from perfcast.output.files import write_json
from perfcast.toolchain.programs import INSTALLED, PINS, valgrind_description

_RECORD = INSTALLED / "perfcast.json"
_OPTIONAL, _EXTRAS = PINS.with_stem("optional"), PINS.with_stem("workloads")
# Packages that aren't named after the program that shows whether PATH has them.
_PROGRAMS = {"gcc": "cc", "gxx": "c++", "openjdk": "jdeps", "sqlite": "sqlite3"}


def _pins(environment: Path) -> set[str]:
    return set(yaml.safe_load(environment.read_text())["dependencies"])


def _read_record() -> dict[str, list[str]]:
    """What is no longer pinned is left out, so that the next install removes it."""
    record = json.loads(_RECORD.read_text()) if _RECORD.exists() else {"installed": [], "unavailable": []}
    pinned = _pins(PINS) | _pins(_OPTIONAL) | _pins(_EXTRAS)
    return record | {"installed": [pin for pin in record["installed"] if pin in pinned]}


def install_missing() -> None:
    required, wanted, record = _pins(PINS), _pins(_OPTIONAL), _read_record()
    installed = {*record["installed"]}
    needed = {pin for pin in required if not _usable(pin.partition("=")[0])} - installed
    optional = wanted - installed - {*record["unavailable"]}
    if needed:
        installed = _add(installed, needed)
    if optional:
        try:
            installed = _add(installed, optional)
        except PerfcastError as error:
            print(f"Going on without it. To try again, delete {_RECORD}. {error}", file=sys.stderr)
            record["unavailable"] += optional
    if needed or optional:
        write_json(_RECORD, record | {"installed": sorted(installed)})


def install_packages(names: Iterable[str]) -> dict[str, str]:
    """Add those that aren't installed as they are pinned, and return each one's pin."""
    by_name = {pin.partition("=")[0]: pin for pin in _pins(PINS) | _pins(_EXTRAS)}
    pins, record = {name: by_name[name] for name in names}, _read_record()
    if needed := {*pins.values()} - {*record["installed"]}:
        write_json(_RECORD, record | {"installed": sorted(_add({*record["installed"]}, needed))})
    return pins


def _add(installed: set[str], pins: set[str]) -> set[str]:
    names = ", ".join(sorted(pins))
    print(f"Installing from conda-forge: {names}", file=sys.stderr)
    try:
        asyncio.run(install_pins(sorted(installed | pins), INSTALLED))
    except Exception as error:  # rattler's errors share no base class
        raise PerfcastError(
            f"could not install {names}, and PATH lacks it: {error}\n"
            "Try again where conda-forge can be reached, or put your own copy on PATH."
        ) from error
    return installed | pins


def _usable(package: str) -> bool:
    program = _PROGRAMS.get(package, package)
    path = shutil.which(program)
    return path is not None and (program != "valgrind" or valgrind_description(path) is not None)


async def install_pins(pins: list[str], prefix: Path) -> None:
    # Keep the libraries that are there, as a newer one would outdate the stored traces of programs that load it.
    present = [rattler.PrefixRecord.from_path(path) for path in prefix.glob("conda-meta/*.json")]
    records = await rattler.solve(
        ["conda-forge"], pins, locked_packages=present, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    with reported():
        install_missing()
