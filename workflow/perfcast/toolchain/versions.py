"""The versions of the Python software that results are made with."""

import platform
from functools import cache
from importlib import metadata

from perfcast import __version__

_LIBRARIES = ("libsvm-official", "matplotlib", "numba", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "torch")


@cache
def library_versions() -> dict[str, str]:
    """A build's local part, such as +cpu, is left out."""
    return {name: metadata.version(name).partition("+")[0] for name in _LIBRARIES}


def software_versions() -> dict[str, str]:
    tools = {"perfcast": __version__, "python": platform.python_version(), "snakemake": metadata.version("snakemake")}
    return tools | library_versions()
