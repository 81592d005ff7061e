"""Products that run at the same time don't disturb each other."""

import os

import pytest


def test_more_callers_than_threads(preloaded, program):
    source = """int main() {
        pthread_t callers[6];
        for (long i = 0; i < 6; i++) pthread_create(callers + i, 0, many, (void *)i);
        for (int i = 0; i < 6; i++) pthread_join(callers[i], 0);
    }"""
    preloaded(program(source))


@pytest.mark.usefixtures("two_cpus")
@pytest.mark.parametrize("algorithm", ["tiled-t1", "openblas-t1"])
def test_small_products_with_unlike_leading_dimensions(preloaded, program, algorithm):
    """On AVX-512, OpenBLAS 0.3.34.481.8 keeps multiples of ldc in a static array in sgemm with both transposes."""
    source = """
    static pthread_barrier_t together;
    static char **cpus;
    static void *call(void *number) {
        int ldc = 6 + (long)number;
        float ones[7 * 16], c[8 * 7];
        cpu_set_t own[8] = {0};
        CPU_SET_S(atoi(cpus[(long)number]), sizeof own, own);
        sched_setaffinity(0, sizeof own, own);
        for (int i = 0; i < 7 * 16; i++) ones[i] = 1;
        for (int flips = 0; flips < 4; flips++) {
            int flip_a = flips & 1, flip_b = flips >> 1, lda = flip_a ? 16 : 7, ldb = flip_b ? 7 : 16;
            pthread_barrier_wait(&together);
            for (int round = 0; round < 200000; round++) {
                memset(c, 0, sizeof c);
                cblas_sgemm(BY_COLUMNS, PLAIN + flip_a, PLAIN + flip_b, 7, 7, 16, 1, ones, lda, ones, ldb, round & 1,
                            c, ldc);
                for (int j = 0; j < 7; j++) for (int i = 0; i < 7; i++) REQUIRE(c[i + j * ldc] == 16);
            }
        }
        return 0;
    }
    int main(int count, char **arguments) {
        pthread_t other;
        cpus = arguments;
        pthread_barrier_init(&together, 0, 2);
        pthread_create(&other, 0, call, (void *)2), call((void *)1), pthread_join(other, 0);
    }"""
    allowed = sorted(os.sched_getaffinity(0))
    preloaded(program(source), str(allowed[0]), str(allowed[-1]), PERFCAST_GEMM_ALGORITHM=algorithm)
