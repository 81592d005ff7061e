import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import pytest

from library.decision import ALGORITHMS, EARLIER, TREE
from perfcast.gemm import library_build
from perfcast.gemm.libraries import library_path
from perfcast.results.paths import GemmResults
from perfcast.system import machine

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Builds the library from a written-out decision, with `changes` to its keys, and returns its path."""

    def run(cpu_fields=None, paths=None, precisions=("float64", "float32"), flags="", **changes):
        folder, here = GemmResults(tmp_path_factory.mktemp("library")), machine.describe()
        here["cpu_fields"] = cpu_fields or here["cpu_fields"]
        decision = {"algorithms": ALGORITHMS, "tree": TREE, "machine": here} | changes
        folder.decision.write_text(json.dumps(dict.fromkeys(precisions, decision)))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(library_build, "library_path", lambda name: (paths or {}).get(name, library_path(name)))
            patch.setenv("PERFCAST_CFLAGS", f"{os.environ.get('PERFCAST_CFLAGS', '')} {flags}")
            library_build.build_library(folder.decision, **folder.library)
        return folder.library["library"]

    return run


@pytest.fixture(scope="session")
def library(build):
    return build()


@pytest.fixture(scope="session")
def earlier_library(build):
    return build(**EARLIER)


@pytest.fixture(scope="session")
def unaided():
    """Runs a command with no preload and no thread limit. It must succeed."""

    def run(*command, input=None, cwd=None, timeout=60, **env):
        settings = ("PERFCAST_GEMM_", "OMP_", "OPENBLAS_", "MKL_", "BLIS_", "GOTO_", "LD_PRELOAD")
        base = {name: value for name, value in os.environ.items() if not name.startswith(settings)}
        base["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE.parent), base.get("PYTHONPATH")]))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(command, env=base | env, cwd=cwd, text=True, process_group=0, **pipes) as process:
            try:
                printed = process.communicate(input, timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with any child that hangs
                raise
        done = subprocess.CompletedProcess(command, process.returncode, *printed)
        assert done.returncode == 0, f"status {done.returncode}\n{done.stdout[-3000:]}\n{done.stderr[-6000:]}"
        return done

    return run


@pytest.fixture(scope="session")
def preloaded(unaided, library):
    """The same with the library preloaded."""

    def run(*command, library=library, **options):
        return unaided(*command, **{"LD_PRELOAD": str(library)} | options)

    return run


@pytest.fixture(scope="session")
def python(preloaded):
    """Runs a script with the library preloaded. It can import library.watch."""
    return partial(preloaded, sys.executable, "-c")


@pytest.fixture(scope="session")
def program(compiled):
    """Compiles C that may use program.h. Further arguments are flags, or shared libraries to link."""

    def run(source, *arguments):
        flags = ["-pthread", "-fPIC", f"-I{HERE}", "-xnone", "-Wl,--no-as-needed", *map(str, arguments), "-lm", "-ldl"]
        flags += [f"-Wl,-rpath,{path.parent}" for path in arguments if isinstance(path, Path)]
        return compiled('#include "program.h"\n' + source, *flags)

    return run


@pytest.fixture(scope="session")
def two_cpus():
    if machine.usable_cpus() < 2 or not Path("/proc/self/schedstat").exists():
        pytest.skip("needs two CPUs, and a kernel that reports each thread's time")
