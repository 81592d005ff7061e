"""Build a program with debug information, in any of the languages that a profile can name."""

import shutil
import subprocess

import pytest

from perfcast.toolchain.programs import search_path

COMPILERS = {".c": "cc", ".cpp": "c++", ".f90": "gfortran", ".rs": "rustc"}


def build(source, folder, *flags):
    """Returns the program's path. The test is skipped if the compiler is missing."""
    name, program = COMPILERS[source.suffix], folder / source.stem
    compiler = shutil.which(name) or shutil.which(name, path=search_path())
    if compiler is None:
        pytest.skip(f"{name} is not installed")
    subprocess.run([compiler, "-g", source, "-o", program, *flags], cwd=folder, check=True)
    return program
