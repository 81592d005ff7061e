"""The environment variables that a measured command inherits."""

import os
from collections.abc import Iterable

from perfcast.toolchain.programs import search_path

# A measurement depends on the values of these.
BY_VALUE = ("HOME", "JAVA_HOME")
# Loading a module often changes these, so each counts only where a file shows that its runtime started.
_JVM = r"/libjvm\.so$"
RUNTIME_FILES = {"JAVA_HOME": _JVM, "CLASSPATH": _JVM, "PYTHONPATH": r"/encodings/__init__\.py|/encodings/__pycache__/"}
# These differ between terminals, so a measurement depends only on what it finds on them.
SEARCH_PATHS = {"program": "PATH", "library": "LD_LIBRARY_PATH"}


def inherited(also: Iterable[str] = ()) -> dict[str, str]:
    """What a program needs to find its files, and the variables named, as this process has them."""
    names = (*BY_VALUE, *SEARCH_PATHS.values(), "TMPDIR", *also)
    return {name: os.environ[name] for name in names if name in os.environ} | {"PATH": search_path()}
