"""The workloads that aren't part of the default install, and are installed only when a config names them."""

import os
import shlex
import shutil

from perfcast.output.files import whole_file
from perfcast.toolchain import install
from perfcast.toolchain.programs import INSTALLED

# By command. Those in Java would bring in the latest JDK unless ours is asked for.
_PACKAGES = {
    "xtb": ("xtb",),
    "mf6": ("modflow6",),
    "ccx": ("calculix",),
    "antlr4": ("antlr", "openjdk"),
    "saxon": ("saxon-he", "openjdk"),
}


def install_extra(command: str, path: str) -> None:
    """Install the program if it is one of the extras, and a search of `path` would then find perfcast's copy."""
    found, ours = shutil.which(command, path=path), INSTALLED / "bin" / command
    if command not in _PACKAGES or found not in (None, str(ours)) or str(ours.parent) not in path.split(os.pathsep):
        return
    pins = install.install_packages(_PACKAGES[command])
    if command == "saxon":
        _write_saxon_launcher(pins["saxon-he"].partition("=")[2])


def _write_saxon_launcher(version: str) -> None:
    """The package has only jars. Like ANTLR's launcher, this one takes the JVM from PATH, so all share one JVM."""
    jar, launcher = INSTALLED / f"lib/SaxonHE/saxon-he-{version}.jar", INSTALLED / "bin/saxon"
    script = f'#!/bin/sh\nexec java -jar {shlex.quote(str(jar))} "$@"\n'
    if not launcher.exists() or launcher.read_text() != script:
        with whole_file(launcher) as staged:
            staged.write_text(script)
            staged.chmod(0o755)
