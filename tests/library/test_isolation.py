"""The library leaves the program's symbols, environment, affinity and errno as they were."""

import sys

import pytest


@pytest.fixture(params=["library", "earlier_library"])
def either(request):
    return request.getfixturevalue(request.param)


def test_a_plugin_that_is_loaded_later_binds_to_its_own_blas(preloaded, program, compiled, either):
    blas = compiled("double dnrm2_(int *n, double *x, int *step) { return 30; }", "-shared", "-fPIC")
    source = "double dnrm2_(int *, double *, int *); double norm(void) { int n = 1; double x = 2;"
    plugin = program(source + "return dnrm2_(&n, &x, &n); }", "-shared", blas)
    source = """int main(int count, char **paths) {
        every_algorithm();
        double (*norm)(void) = dlsym(dlopen(paths[1], RTLD_NOW), "norm");
        printf("%g", norm());
        char *names[] = {"zdotc_", "scipy_zdotc_", "scipy_openblas_get_config", "omp_in_parallel", "_gfortran_abort"};
        for (int i = 0; i < 5; i++) if (dlsym(RTLD_DEFAULT, names[i])) printf(" %s", names[i]);
    }"""
    assert preloaded(program(source), plugin, library=either).stdout == "30"


def test_the_environment_is_never_written(preloaded, program, either):
    """Not even for a moment, as another thread may be reading it. The program's copy is read-only."""
    source = """
    int setenv(const char *name, const char *value, int replace) { return puts(name); }
    int unsetenv(const char *name) { return puts(name); }
    int putenv(char *entry) { return puts(entry); }
    int main() {
        char **copy = mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; environ[i]; i++) copy[i] = environ[i];
        mprotect(environ = copy, 1 << 20, PROT_READ);
        every_algorithm();
        REQUIRE(environ == copy);
    }"""
    assert preloaded(program(source, "-rdynamic"), library=either).stdout == ""


def test_a_child_inherits_the_same_environment(python, unaided):
    script = """
import os, numpy as np
a = np.ones((300, 300))
a @ a.copy(), a[:50] @ a, a @ a[:, :50], (a + 0j) @ a
os.system("env -u LD_PRELOAD | sort | cksum")
"""
    assert python(script).stdout == unaided(sys.executable, "-c", script).stdout


@pytest.mark.usefixtures("two_cpus")
def test_openmp_binding_does_not_pin_a_program_without_openmp(python, either):
    script = """
import os, numpy as np
before = os.sched_getaffinity(0)
for size in (5, 50, 300): np.ones((size, size)) @ np.ones((size, size))
print(os.sched_getaffinity(0) == before)
"""
    assert python(script, library=either, OMP_PROC_BIND="true").stdout == "True\n"


def test_the_callers_affinity_is_kept(preloaded, program):
    source = """int main() {
        cpu_set_t before[8], after[8];
        sched_getaffinity(0, sizeof before, before);
        every_algorithm(), settle(), every_algorithm();
        sched_getaffinity(0, sizeof after, after);
        REQUIRE(CPU_EQUAL_S(sizeof before, before, after));
    }"""
    preloaded(program(source))


@pytest.mark.parametrize("log", ["", "calls.csv", "no-folder/calls.csv"])
def test_errno_is_kept(preloaded, program, tmp_path, log):
    source = """int main() {
        double *a = filled(300 * 300, 1), *c = filled(300 * 300, 0);
        int sizes[] = {3, 50, 80, 300};
        for (int i = 0; i < 40; i++) {
            errno = EDOM;
            multiply(sizes[i % 4], 300, 300, a, a, 0, c);
            REQUIRE(errno == EDOM);
        }
    }"""
    preloaded(program(source), cwd=tmp_path, PERFCAST_GEMM_LOG=log)
