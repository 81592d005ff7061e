"""A program may fork at any moment, and both processes go on multiplying."""

import sys

import pytest

from library.decision import ALGORITHMS


@pytest.mark.usefixtures("two_cpus")
def test_while_other_threads_multiply(preloaded, program):
    source = """int main() {
        pthread_t callers[2];
        every_algorithm();
        for (long i = 0; i < 2; i++) pthread_create(callers + i, 0, many, (void *)i);
        for (int i = 0, status; i < 30; i++) {
            if (!fork()) alarm(20), every_algorithm(), _exit(threads());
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


IN_A_HANDLER = """
enum { N = 400 };
static volatile sig_atomic_t child;
static void handle(int number) { if (!(child = fork())) alarm(20); }
int main() {
    double *a = filled(N * N, 1);
    timer_t timer;
    alarm(20), right(N, N, N), signal(SIGUSR1, handle);
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1}, &timer);
    for (int i = 1, status; i <= 12; i++) {
        double *c = filled(N * N, 0), sum = 0;
        child = -1;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000 * i * i}, 0);
        do multiply(N, N, N, a, a, 1, c), sum += N; while (child < 0);
        REQUIRE(count_equal(c, N * N, sum) == N * N);
        if (!child) right(N, N, N), _exit(0);
        REQUIRE(wait(&status) == child && status == 0);
        free(c);
    }
}"""


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_in_a_signal_handler_during_a_product(preloaded, program, algorithm):
    preloaded(program(IN_A_HANDLER, "-lrt"), PERFCAST_GEMM_ALGORITHM=algorithm)


def test_while_openblas_is_being_loaded(preloaded, program, build):
    """The stand-in says on descriptor 100 that it is loading, and goes on when the pipe at 101 is closed."""
    slow = """__attribute__((constructor)) static void block(void) {
        char byte = 0;
        if (write(100, &byte, 1) == 1) while (read(101, &byte, 1) > 0);
    }"""
    source = """
    static void *call(void *unused) { return every_algorithm(), NULL; }
    int main() {
        int loading[2], release[2], status;
        pthread_t caller;
        alarm(20);
        REQUIRE(!pipe(loading) && !pipe(release));
        dup2(loading[1], 100), dup2(release[0], 101);
        pthread_create(&caller, 0, call, 0);
        REQUIRE(read(loading[0], &status, 1) == 1);
        pid_t child = fork();
        close(release[1]);
        if (!child) alarm(20), every_algorithm(), _exit(0);
        REQUIRE(wait(&status) == child && status == 0);
        pthread_join(caller, 0);
    }"""
    preloaded(program(source), library=build(paths={"openblas": program(slow, "-shared")}))
