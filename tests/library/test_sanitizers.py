"""Sanitizers find nothing in the library, and programs that are built with them can use it."""

import subprocess
from pathlib import Path

import pytest

from library.decision import ALGORITHMS
from perfcast.toolchain.programs import find

# Older sanitizers can't place their shadow memory among the random addresses of newer kernels.
FIXED_ADDRESSES = ("setarch", "-R")
# LeakSanitizer needs ptrace, which containers often forbid.
NO_LEAK_CHECK = "detect_leaks=0"
# OpenBLAS passes its buffers between threads under locks that ThreadSanitizer can't see, and packs them with memcpy.
OPENBLAS_PACKING = "race:gemm_*copy_\n"


@pytest.fixture(scope="module")
def launcher(program, unaided):
    """What to put before a command that is built with this flag."""

    def choose(flag):
        for prefix in (FIXED_ADDRESSES, ()):
            try:
                unaided(*prefix, program("int main() {}", flag), ASAN_OPTIONS=NO_LEAK_CHECK)
            except AssertionError, OSError, subprocess.CalledProcessError:
                continue
            return prefix
        return pytest.skip(f"programs built with {flag} don't run here")

    return choose


@pytest.mark.parametrize("sanitizers", ["thread", "address,undefined"])
def test_random_concurrent_calls(unaided, program, build, launcher, sanitizers, tmp_path):
    (suppressions := tmp_path / "suppressions").write_text(OPENBLAS_PACKING)
    options = {"ASAN_OPTIONS": NO_LEAK_CHECK, "TSAN_OPTIONS": f"suppressions={suppressions}"}
    flag = f"-fsanitize={sanitizers}"
    prefix = launcher(flag)
    library = build(flags=f"{flag} -O1 -g1")  # the unrolled kernels compile four times as fast so
    stress = program(Path(__file__).with_name("stress.c").read_text(), flag, "-g", library)
    for algorithm in ("", *ALGORITHMS):
        done = unaided(*prefix, stress, PERFCAST_GEMM_ALGORITHM=algorithm, **options)
        assert done.stderr == "", algorithm


@pytest.mark.parametrize("way", ["alone", "runtime first"])
def test_a_program_built_with_address_sanitizer_runs(unaided, program, library, launcher, way):
    prefix = launcher("-fsanitize=address")
    if way == "alone":
        env = [f"LD_PRELOAD={library}", f"ASAN_OPTIONS={NO_LEAK_CHECK}"]
    elif (runtime := Path(unaided(find("cc"), "-print-file-name=libasan.so").stdout.strip())).is_absolute():
        env = [f"LD_PRELOAD={runtime} {library}", f"ASAN_OPTIONS={NO_LEAK_CHECK}"]
    else:
        pytest.skip("the compiler has no shared libasan")
    done = unaided(*prefix, "env", *env, program("int main() { every_algorithm(); }", "-fsanitize=address"))
    assert done.stderr == ""
