"""The library is right wherever it is called from, and keeps to the threads that it is allowed."""

import os
import sys
from pathlib import Path

import pytest

from library.decision import ALGORITHMS, PRESENT

# right(m, k, n) multiplies matrices of ones. threads() counts this process's.
C = """
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int)
    __attribute__((weak));
static double ones[1 << 20];
__attribute__((constructor)) static void fill(void) { for (int i = 0; i < 1 << 20; i++) ones[i] = 1; }
static void check(int m, int k, int n, double *c) {
    cblas_dgemm(102, 111, 111, m, n, k, 1, ones, m, ones, k, 0, c, m);
    for (int i = 0; i < m * n; i++) if (c[i] != k) abort();
}
static void right(int m, int k, int n) { double c[m * n]; check(m, k, n, c); }
static void *many(void *seed) {
    for (unsigned i = 0, s = (long)seed; i < 1500; i++)
        right(1 + rand_r(&s) % 120, 1 + rand_r(&s) % 150, 1 + rand_r(&s) % 30);
    return 0;
}
static int threads(void) {
    int count = -2;
    for (DIR *tasks = opendir("/proc/self/task"); readdir(tasks);) count++;
    return count;
}
"""
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture
def program(compiled):
    return lambda source, *flags: compiled(C + source, "-pthread", "-fPIC", *flags)


def test_concurrent_callers(preloaded, program):
    source = """int main() {
        pthread_t callers[6];
        for (long i = 0; i < 6; i++) pthread_create(callers + i, 0, many, (void *)i);
        for (int i = 0; i < 6; i++) pthread_join(callers[i], 0);
        puts("right");
    }"""
    assert preloaded(program(source)).stdout == "right\n"


def test_inside_an_openmp_region_it_starts_no_thread(preloaded, program):
    source = """int main() {
        #pragma omp parallel for num_threads(3)
        for (long i = 0; i < 3; i++) many((void *)i);
        printf("%d", threads());
    }"""
    assert preloaded(program(source, "-fopenmp")).stdout == "3"


@two_cpus
def test_fork_while_other_threads_multiply(preloaded, program):
    source = """int main() {
        pthread_t callers[2];
        right(120, 100, 20);
        for (long i = 0; i < 2; i++) pthread_create(callers + i, 0, many, (void *)i);
        for (int i = 0, status; i < 30; i++) {
            if (!fork()) { alarm(20), right(120, 100, 20), right(50, 100, 20), right(3, 3, 3); _exit(threads()); }
            wait(&status), printf("%d", WEXITSTATUS(status));
        }
        for (int i = 0; i < 2; i++) pthread_join(callers[i], 0);
    }"""
    assert preloaded(program(source)).stdout == "2" * 30


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(preloaded, tmp_path, method):
    (tmp_path / "pool.py").write_text(
        "import multiprocessing, numpy as np\n"
        "def corner(n): return (np.ones((n, n)) @ np.ones((n, n)))[0, 0]\n"
        "if __name__ == '__main__':\n"
        f"    print(corner(200), *multiprocessing.get_context('{method}').Pool(2).map(corner, [50, 150, 250]))\n"
    )
    assert preloaded(sys.executable, tmp_path / "pool.py").stdout == "200.0 50.0 150.0 250.0\n"


COUNT_THREADS = 'int main() { right(120, 100, 20), right(50, 100, 20), right(3, 3, 3); printf("%d", threads()); }'


@two_cpus
def test_thread_limits_and_affinity(preloaded, program):
    counting = program(COUNT_THREADS)
    assert preloaded(counting).stdout == "2"
    for name in ("PERFCAST_GEMM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        assert preloaded(counting, **{name: "1"}).stdout == "1"
    assert preloaded("taskset", "-c", str(min(os.sched_getaffinity(0))), counting).stdout == "1"


# The program tells the library that it may run on 200 CPUs.
LARGE_NODE = """
int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *set) {
    CPU_ZERO_S(bytes, set);
    for (int cpu = 0; cpu < 200; cpu++) CPU_SET_S(cpu, bytes, set);
    return 0;
}
int main() { right(400, 300, 400); printf("%d", threads()); }
"""


@pytest.mark.parametrize("route", ["untuned", "a decision with too many", "in place of a missing library"])
def test_openblas_gets_no_more_callers_than_it_was_built_for(preloaded, program, build, route):
    if (quota := Path("/sys/fs/cgroup/cpu.max")).exists() and not quota.read_text().startswith("max"):
        pytest.skip("a CPU quota limits the library's threads")
    backend = "openblas" if route == "a decision with too many" else "mkl"
    wide = {"wide": {"library": backend, "threads": 100, "depth": 7}}
    library = build({"model name": "another"}, {"mkl": None}, algorithms=ALGORITHMS | wide)
    forced = {} if route == "untuned" else {"PERFCAST_GEMM_ALGORITHM": "wide"}
    done = preloaded(program(LARGE_NODE, "-rdynamic"), library=library, **forced)
    assert done.stdout == "64"  # the MAX_THREADS of the pinned OpenBLAS


@two_cpus
@pytest.mark.parametrize("failing", ["aligned_alloc", "pthread_create"])
def test_failed_allocation(preloaded, program, failing):
    """The program replaces the function for the library alone: backends are bound to the C library's own."""
    failure = {
        "aligned_alloc": "void *aligned_alloc(size_t a, size_t b) { failures++; return 0; }",
        "pthread_create": "int pthread_create(pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d)"
        " { failures++; return 11; }",
    }[failing]
    source = f'static int failures; {failure} int main() {{ right(20, 900, 30); printf("%d", failures > 0); }}'
    assert preloaded(program(source, "-rdynamic")).stdout == "1"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"cpu_fields": {"model name": 'an "other" CPU'}}, "another CPU"),
        ({"paths": {"openblas": "/gone.so"}}, "openblas can't be loaded"),
        ({"paths": dict.fromkeys(PRESENT)}, "can't be loaded"),
        ({"precisions": ["float32"]}, "float64, which wasn't measured"),
    ],
)
def test_where_it_is_not_tuned_it_is_right_and_says_so_once(preloaded, program, build, changes, reason):
    done = preloaded(program("int main() { many(0); right(100, 1000, 100); }"), library=build(**changes))
    (line,) = done.stderr.splitlines()
    assert "not tuned" in line
    assert reason in line


def test_an_unknown_algorithm_is_refused_with_the_choices(preloaded, program):
    with pytest.raises(AssertionError, match=" ".join(ALGORITHMS)):
        preloaded(program(COUNT_THREADS), PERFCAST_GEMM_ALGORITHM="strassen")


def test_sizes_beyond_32_bits(preloaded):
    script = """
import mmap, numpy as np
from numpy.lib.stride_tricks import as_strided
gap = 2**31 + 8
memory = mmap.mmap(-1, 4 * (gap + 8), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # MAP_NORESERVE
a = as_strided(np.frombuffer(memory, np.float32), (2, 3), (4 * gap, 4))
a[:] = [[1, 2, 3], [4, 5, 6]]
print((a @ np.ones((3, 2), np.float32)).tolist())
"""
    assert preloaded(sys.executable, "-c", script).stdout == "[[6.0, 6.0], [15.0, 15.0]]\n"
