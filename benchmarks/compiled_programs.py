"""Install the compiled programs of the whole-program benchmark from conda-forge, apart from perfcast's own."""

import asyncio
import fcntl
import hashlib
import sys
from pathlib import Path

import yaml

from perfcast.errors import PerfcastError
from perfcast.layout import ROOT, build_folder
from perfcast.toolchain.compiler import cached_build, compile_c
from perfcast.toolchain.install import install_pins

PINS = ROOT / "envs/benchmark-programs.yaml"


def installed() -> Path:
    """Return the folder that holds their bin, include and lib. They are installed once for each set of pins."""
    pins = sorted(yaml.safe_load(PINS.read_text())["dependencies"])
    prefix = build_folder() / f"benchmark-programs-{hashlib.sha256(repr(pins).encode()).hexdigest()[:16]}"
    prefix.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "complete").exists():
            print(f"Installing from conda-forge into {prefix}: {', '.join(pins)}", file=sys.stderr)
            try:
                asyncio.run(install_pins(pins, prefix))
            except Exception as error:  # Rattler's errors share no base class.
                raise PerfcastError(f"could not install the programs of {PINS.name}: {error}") from error
            (prefix / "complete").touch()
    return prefix


def built(driver: Path) -> Path:
    """Return the executable of a C driver, which is named after the installed library that it calls."""
    prefix = installed()

    def build(folder: Path) -> None:
        link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", f"-l{driver.stem}"]
        compile_c([driver, f"-I{prefix}/include", *link], folder / driver.stem)

    return cached_build(driver.parent, build, driver.name, str(prefix)) / driver.stem
