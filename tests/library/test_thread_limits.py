"""The library uses the threads that it is allowed, and no more."""

import math
import os
from importlib.util import find_spec

import pytest

from library.decision import ALGORITHMS
from perfcast.system import machine

pytestmark = pytest.mark.usefixtures("two_cpus")
COUNT_THREADS = 'int main() { every_algorithm(); printf("%d", threads()); }'


def test_start_up_variables_and_affinity(preloaded, program):
    counting = program(COUNT_THREADS)
    assert preloaded(counting).stdout == "2"
    names = ["PERFCAST_GEMM_THREADS", *(f"{name}_NUM_THREADS" for name in ("OPENBLAS", "MKL", "BLIS", "OMP"))]
    for place, name in enumerate(names):
        assert preloaded(counting, **{name: "1"}).stdout == "1"
        assert preloaded(counting, **{name: "2"}, **dict.fromkeys(names[place + 1 :], "1")).stdout == "2"
    assert preloaded("taskset", "-c", str(min(os.sched_getaffinity(0))), counting).stdout == "1"


def test_workers_are_named(preloaded, program):
    assert preloaded(program('int main() { every_algorithm(); printf("%d", workers()); }')).stdout == "1"


def test_setting_the_limit(preloaded, program):
    source = """int main() {
        printf("%d", perfcast_gemm_get_num_threads());
        for (int i = 0; i < 4; i++) {
            perfcast_gemm_set_num_threads(1 + i % 2);
            every_algorithm();
            printf(" %d:%d", perfcast_gemm_get_num_threads(), is_helped());
        }
    }"""
    assert preloaded(program(source), PERFCAST_GEMM_THREADS="2").stdout == "2 1:0 2:1 1:0 2:1"


NUMPY = """
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits
from library.watch import helping
a, b = np.ones((2, 400, 400))
"""


def test_threadpoolctl_limits_it_through_the_programs_blas(python):
    script = """
print(helping(lambda: a @ b))
with threadpool_limits(1):
    print(helping(lambda: a @ b))
print(helping(lambda: a @ b))
"""
    assert python(NUMPY + script).stdout.split() == ["ours", "none", "ours"]


def test_threadpoolctl_sees_and_sets_its_own_limit(python):
    script = """
import perfcast.gemm.library
ours = ThreadpoolController().select(internal_api="perfcast_gemm")
def show():
    (info,) = ours.info()
    print(info["user_api"], info["prefix"], info["num_threads"], helping(lambda: a @ b))
show()
with ours.limit(limits=1):
    show()
show()
"""
    shown = python(NUMPY + script, PERFCAST_GEMM_THREADS="2").stdout.splitlines()
    assert shown == [f"blas libperfcast_gemm {state}" for state in ("2 ours", "1 none", "2 ours")]


def test_a_limit_that_threadpoolctl_ends_leaves_none_behind(python):
    """OpenBLAS ignores this variable, so it must not limit products before the block or after it."""
    script = """
import perfcast.gemm.library
print(helping(lambda: a @ b).split("+")[0])
with ThreadpoolController().limit(limits=1):
    print(helping(lambda: a @ b))
print(helping(lambda: a @ b).split("+")[0])
"""
    assert python(NUMPY + script, MKL_NUM_THREADS="1").stdout.split() == ["ours", "none", "ours"]


@pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
def test_torch_sets_the_limit_and_lends_its_threads(python, tmp_path):
    script = """
import torch
from library.watch import helping
a, b = torch.ones(2, 400, 400, dtype=torch.float64)
for limit in (2, 1, 2):
    torch.set_num_threads(limit)
    print(helping(lambda: a @ b))
    assert (a @ b == 400).all()
"""
    printed = python(script, PERFCAST_GEMM_LOG=str(tmp_path / "calls.csv")).stdout
    assert "float64,400,400,400," in (tmp_path / "calls.csv").read_text()
    assert printed.split() == ["theirs", "none", "theirs"]


REGION = """void region(void) {
    #pragma omp parallel num_threads(2)
    for (int i = 0; i < 5; i++) every_algorithm();
}"""


def test_inside_an_openmp_region_it_starts_no_thread(preloaded, program):
    counting = program(REGION + 'int main() { region(), printf("%d", threads()); }', "-fopenmp")
    assert preloaded(counting).stdout == "2"


def test_nor_if_the_openmp_runtime_is_loaded_later(preloaded, program):
    source = """int main(int count, char **paths) {
        right(3, 3, 3);
        void (*region)(void) = dlsym(dlopen(paths[1], RTLD_NOW | RTLD_LOCAL), "region");
        region(), printf("%d", threads());
    }"""
    assert preloaded(program(source), program(REGION, "-shared", "-fopenmp")).stdout == "2"


@pytest.mark.parametrize("order", ["fcf", "cfc"])
def test_each_callers_own_affinity_counts(preloaded, program, order):
    """Free callers and confined ones take turns."""
    source = """
    static void *call(void *kind) {
        if (*(char *)kind == 'c') keep_to_one_cpu();
        every_algorithm();
        putchar(is_helped() ? 'f' : 'c');
        return 0;
    }
    int main(int count, char **arguments) {
        pthread_t caller;
        for (char *kind = arguments[1]; *kind; kind++) pthread_create(&caller, 0, call, kind), pthread_join(caller, 0);
    }"""
    assert preloaded(program(source), order).stdout == order


def test_openblas_gets_no_more_callers_than_it_was_built_for(preloaded, program, build):
    if machine._quota_cpus() < math.inf:
        pytest.skip("a CPU quota limits the library's threads")
    source = """
    int sched_getaffinity(pid_t process, size_t bytes, cpu_set_t *set) {
        CPU_ZERO_S(bytes, set);
        for (int cpu = 0; cpu < 200 && cpu < 8 * bytes; cpu++) CPU_SET_S(cpu, bytes, set);
        return 0;
    }
    int main() { right(400, 300, 400); printf("%d", 1 + workers()); }"""
    library = build(algorithms=ALGORITHMS | {"wide": {"library": "openblas", "threads": 100, "depth": 7}})
    done = preloaded(program(source, "-rdynamic"), library=library, PERFCAST_GEMM_ALGORITHM="wide")
    assert 2 < int(done.stdout) <= 64  # the MAX_THREADS of the pinned OpenBLAS
