"""The program's OpenBLAS runs its parallel jobs on the library's workers."""

import os

import pytest

from perfcast.gemm.libraries import library_path

few_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) > 32, reason="the wheels' jobs are taken on up to 32 CPUs")
pytestmark = [pytest.mark.usefixtures("two_cpus"), few_cpus]
START = """
import os, signal, numpy as np
from library.watch import helping
a, b = np.ones((2, 300, 300))
z, tall = a * 1j, np.ones((2000, 1000))
def real(): assert (a @ b == 300).all()
def imaginary(): assert (z @ z == -300).all()
def vector(): assert (tall @ tall[0] == 1000).all()
"""
# Prints the timeout that SciPy's OpenBLAS has, and the one that the program gets from getenv. NumPy's doesn't tell.
TIMEOUT = """
import ctypes, scipy.linalg
from threadpoolctl import ThreadpoolController
(scipys,) = [each for each in ThreadpoolController().lib_controllers if "/scipy.libs/" in each.filepath]
getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
print(scipys.dynlib.openblas_thread_timeout(), getenv(b"OPENBLAS_THREAD_TIMEOUT"))
"""


def test_numpys_and_scipys_jobs_run_on_our_workers(python):
    script = """
from scipy.linalg import blas
def through_scipy(): assert (blas.zgemm(1, z, z) == -300).all()
print(helping(imaginary), helping(real), helping(vector), helping(through_scipy))
"""
    assert python(START + script, OPENBLAS_NUM_THREADS="2").stdout.split() == ["ours"] * 4


def test_on_another_cpu_openblas_is_left_alone(python, build):
    elsewhere = build({"model name": "another"})
    printed = python(START + TIMEOUT + "print(helping(imaginary))", library=elsewhere, OPENBLAS_NUM_THREADS="2").stdout
    assert printed.split() == ["0", "None", "theirs"]


@pytest.mark.parametrize(("env", "printed"), [({}, "19 None"), ({"OPENBLAS_THREAD_TIMEOUT": "25"}, "25 b'25'")])
def test_only_openblas_sees_the_short_timeout_and_the_users_stays(python, env, printed):
    assert python(START + TIMEOUT, **env).stdout.strip() == printed


def test_they_are_right_from_several_threads_and_after_fork(python):
    """The jobs of a complex product or a factorisation wait for each other, so they can't be run in turn."""
    script = """
from concurrent.futures import ThreadPoolExecutor
from threadpoolctl import threadpool_limits
system = a + 300 * np.eye(300)
def solve(): assert np.allclose(np.linalg.solve(system, a[0]), 1 / 600)
def mixed():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda work: work(), [real, imaginary, vector, solve] * 6))
real(), mixed()
if not os.fork():
    signal.alarm(30)
    imaginary(), mixed()
    os._exit(0)
assert os.wait()[1] == 0
mixed()
with threadpool_limits(3):  # more jobs than the library has threads
    imaginary(), vector()
"""
    python(START + script, OPENBLAS_NUM_THREADS="2")


def test_jobs_share_no_buffer_with_another_threads_lu_factorisation(python):
    """OpenBLAS runs an LU factorisation on its own threads. Whole numbers make any overwritten element show."""
    script = """
from concurrent.futures import ThreadPoolExecutor
rng = np.random.default_rng(0)
system, whole = rng.uniform(-1, 1, (600, 600)) + 600 * np.eye(600), rng.integers(9, size=(300, 300))
right = whole @ whole
def factorise(): assert all(np.allclose(np.linalg.solve(system, system[:, 0])[0], 1) for _ in range(40))
def multiply(): assert all(((whole + 0j) @ (whole + 0j) == right).all() for _ in range(60))
list(ThreadPoolExecutor(2).map(lambda work: work(), [factorise, multiply]))
"""
    python(START + script, OPENBLAS_NUM_THREADS="2")


GEMV = """
void scipy_cblas_dgemv(int, int, int, int, double, double *, int, double *, int, double, double *, int);
static inline void vector(void) {
    double *a = filled(1000 * 1000, 1), y[1000];
    scipy_cblas_dgemv(BY_COLUMNS, PLAIN, 1000, 1000, 1, a, 1000, a, 1, 0, y, 1);
    REQUIRE(count_equal(y, 1000, 1000) == 1000), free(a);
}
/* The CPUs of the workers that are not the caller's. */
static inline int other_cpus(void) {
    cpu_set_t ours[8], theirs[8], all[8];
    sched_getaffinity(0, sizeof ours, ours), memcpy(all, ours, sizeof all);
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[400], name[20] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file && fgets(name, sizeof name, file) && is_worker(name))
            sched_getaffinity(atoi(task->d_name), sizeof theirs, theirs), CPU_OR_S(sizeof all, all, all, theirs);
    }
    return CPU_COUNT_S(sizeof all, all) - CPU_COUNT_S(sizeof ours, ours);
}
"""


def test_workers_have_openblass_cpus_though_openmp_has_bound_the_caller(preloaded, program):
    source = 'int main() { right(300, 300, 300), vector(), settle(); printf("%d", other_cpus() > 0); }'
    bound = program(GEMV + source, "-lgomp", library_path("openblas"))  # the last is started first
    assert preloaded(bound, OMP_PROC_BIND="true", OPENBLAS_NUM_THREADS="2").stdout == "1"


def test_jobs_keep_to_the_cpus_of_a_child_that_has_confined_itself(preloaded, program):
    source = """int main() {
        vector();
        if (fork()) return wait(0), 0;
        keep_to_one_cpu(), vector();
        printf("%d ", workers()), printf("%d", other_cpus());
    }"""
    assert preloaded(program(GEMV + source, library_path("openblas")), OPENBLAS_NUM_THREADS="2").stdout == "1 0"


def test_a_plugins_constructor_may_run_jobs_while_another_thread_multiplies(preloaded, program):
    constructor = "__attribute__((constructor)) static void start(void) { usleep(50000), vector(); }"
    source = """
    static _Atomic int calls;
    static void *repeat(void *unused) { for (;; calls++) right(300, 300, 300); }
    int main(int count, char **arguments) {
        pthread_t other;
        alarm(20), pthread_create(&other, 0, repeat, 0);
        while (!calls) usleep(1000);
        _exit(!dlopen(arguments[1], RTLD_NOW));
    }"""
    openblas = library_path("openblas")
    preloaded(program(source, openblas), program(GEMV + constructor, "-shared", openblas), OPENBLAS_NUM_THREADS="2")


CALLBACK = """
int calls;
struct job { void (*run)(int, void *, int); int number; void *data; int extra; pthread_t thread; };
static void *start(void *argument) {
    struct job *job = argument;
    return job->run(job->number, job->data, job->extra), NULL;
}
void callback(int is_waiting, void (*run)(int, void *, int), int count, size_t bytes, char *data, int extra) {
    struct job jobs[count];
    calls++;
    for (int i = 0; i < count; i++) {
        jobs[i] = (struct job){run, i, data + i * bytes, extra};
        pthread_create(&jobs[i].thread, 0, start, jobs + i);
    }
    for (int i = 0; i < count; i++) pthread_join(jobs[i].thread, 0);
}"""


@pytest.mark.parametrize("steps", ["install(), real()", "real(), install(), real()"])
def test_the_programs_own_callback_stays(python, program, steps):
    script = f"""
import ctypes, sys
from threadpoolctl import ThreadpoolController
(numpys,), own = ThreadpoolController().select(internal_api="openblas").lib_controllers, ctypes.CDLL(sys.argv[1])
def install(): numpys.dynlib.scipy_openblas_set_threads_callback_function64_(own.callback)
{steps}
imaginary()
print(ctypes.c_int.in_dll(own, "calls").value > 0)
"""
    assert python(START + script, program(CALLBACK, "-shared"), OPENBLAS_NUM_THREADS="2").stdout == "True\n"
