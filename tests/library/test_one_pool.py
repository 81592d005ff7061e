"""The program's OpenBLAS runs its parallel jobs on the library's workers."""

import os

import pytest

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
# Prints the timeout that NumPy's OpenBLAS has, and the one that the program gets from getenv.
TIMEOUT = """
import ctypes
from threadpoolctl import ThreadpoolController
(numpys,), getenv = ThreadpoolController().select(internal_api="openblas").lib_controllers, ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_char_p
print(numpys.dynlib.openblas_thread_timeout(), getenv(b"OPENBLAS_THREAD_TIMEOUT"))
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
