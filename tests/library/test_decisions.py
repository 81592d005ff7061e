"""The library follows its decision, and says when the decision doesn't apply."""

import platform
import re
import sys

import pytest

from library.decision import ALGORITHMS
from perfcast.gemm.libraries import library_path

EVERY_ALGORITHM = "int main() { every_algorithm(), every_algorithm(); }"


@pytest.mark.usefixtures("two_cpus")
def test_choices_follow_the_tree(unaided, library):
    script = """
import sys
from perfcast.gemm.library import GemmLibrary
choice = GemmLibrary(sys.argv[1]).choice
print(choice(10, 20, 20), choice(10, 20, 20, "float32", transpose_a=True))
print(choice(10, 20, 21), choice(60, 20, 21), choice(10**12, 1, 1))
"""
    chosen = unaided(sys.executable, "-c", script, library).stdout.split()
    assert chosen == ["tiled-t1", "openblas-t1", "carma-openblas-t2-d1", "carma-openblas-t2-d2", "tiled-t2"]


def test_an_unknown_algorithm_is_refused_with_the_choices(preloaded, program):
    with pytest.raises(AssertionError, match=" ".join(ALGORITHMS)):
        preloaded(program(EVERY_ALGORITHM), PERFCAST_GEMM_ALGORITHM="strassen")


def test_leaves_that_name_mkl_or_blis_load_neither(preloaded, program, earlier_library):
    source = """int main() {
        every_algorithm();
        char line[4096];
        for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
            REQUIRE(!strstr(line, "libmkl") && !strstr(line, "libblis"));
    }"""
    (line,) = preloaded(program(source), library=earlier_library).stderr.splitlines()
    assert "not tuned" in line


@pytest.mark.parametrize("path", ["/gone.so", None])
def test_without_its_openblas_it_is_right_and_says_so_once(preloaded, program, build, path):
    done = preloaded(program(EVERY_ALGORITHM), library=build(paths={"openblas": path}))
    assert re.fullmatch(r"(?i).*not tuned.*openblas.*\n", done.stderr)


def test_other_openblas_kernels_than_were_measured(preloaded, unaided, program, build):
    source = "char *scipy_openblas_get_config(void); int main() { fputs(scipy_openblas_get_config(), stdout); }"
    describing, multiplying = program(source, library_path("openblas")), program(EVERY_ALGORITHM)
    measured, oldest = unaided(describing).stdout, "Nehalem" if platform.machine() == "x86_64" else "ARMV8"
    library = build(openblas=measured)
    assert preloaded(multiplying, library=library).stderr == ""
    if unaided(describing, OPENBLAS_CORETYPE=oldest).stdout == measured:
        pytest.skip("OpenBLAS has no other kernels for this CPU")
    assert re.fullmatch(r".*not tuned.*\n", preloaded(multiplying, library=library, OPENBLAS_CORETYPE=oldest).stderr)
    assert preloaded(multiplying, OPENBLAS_CORETYPE=oldest).stderr == ""  # that decision doesn't name its kernels
