import json
import os
import subprocess

import pytest

from library.decision import ALGORITHMS, TREES
from perfcast.gemm import library_build
from perfcast.gemm.libraries import LIBRARIES, library_path
from perfcast.results.paths import GemmResults
from perfcast.system import machine


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds the library from a written-out decision, and returns its path."""

    def run(cpu_fields=None, paths=None, precisions=("float64", "float32"), algorithms=ALGORITHMS):
        folder, here = GemmResults(tmp_path_factory.mktemp("library")), machine.describe()
        decision = {
            "algorithms": algorithms,
            **TREES,
            "machine": here | {"cpu_fields": cpu_fields or here["cpu_fields"]},
        }
        folder.decision.write_text(json.dumps(dict.fromkeys(precisions, decision)))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                library_build, "library_path", ({name: library_path(name) for name in LIBRARIES} | (paths or {})).get
            )
            library_build.build_library(folder.decision, **folder.library)
        return folder.library["library"]

    return run


@pytest.fixture(scope="session")
def library(build):
    return build()


@pytest.fixture
def preloaded(library):
    """Runs a command with the library preloaded and no thread limit, and returns what it printed."""

    def run(*command, library=library, input=None, cwd=None, **env):
        base = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
        env = base | {"LD_PRELOAD": str(library)} | env
        done = subprocess.run(command, env=env, input=input, cwd=cwd, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done

    return run
