"""A product's bits and flags depend on the call and the caller's modes, and not on which threads compute it."""

import platform

import pytest

from library.decision import PARALLEL

pytestmark = pytest.mark.usefixtures("two_cpus")
each_parallel_algorithm = pytest.mark.parametrize("algorithm", PARALLEL)

# Prints a hash of some products for each situation.
SITUATIONS = """
static double a[1 << 18];
static float x[1 << 18];
static void *print_hash(void *unused) {
    int shapes[][3] = {{20, 9000, 20}, {70, 3001, 9}, {101, 2500, 11}, {301, 403, 207}, {57, 130, 999}, {999, 77, 5}};
    uint64_t hash = 0;
    for (int i = 0; i < 6; i++) {
        int m = shapes[i][0], k = shapes[i][1], n = shapes[i][2];
        double *c = filled(2 * m * n, 0);
        multiply(m, k, n, a, a + 1, 0, c);
        cblas_sgemm(BY_COLUMNS, TRANSPOSED, PLAIN, m, n, k, 0.7, x, k, x + 1, k, 0, (float *)(c + m * n), m);
        if (cblas_dsyrk && i < 3) cblas_dsyrk(BY_COLUMNS, LOWER, PLAIN, n, k, 0.7, a, n, 1.3, c, m);
        for (size_t j = 0; j < 16ul * m * n; j++) hash = hash * 1000003 + ((unsigned char *)c)[j];
        free(c);
    }
    printf("%lx\\n", hash);
    return 0;
}
int main() {
    pthread_t callers[3];
    for (int i = 0; i < 1 << 18; i++) x[i] = a[i] = sin(i);
    for (int i = 0; i < 3; i++) print_hash(0);
    for (int i = 0; i < 3; i++) pthread_create(callers + i, 0, print_hash, 0);
    for (int i = 0; i < 3; i++) pthread_join(callers[i], 0);
    #pragma omp parallel num_threads(2)
    print_hash(0);
    keep_to_one_cpu(), print_hash(0);
}"""


def test_the_same_call_gives_the_same_bits(preloaded, program):
    hashing = program(SITUATIONS, "-fopenmp")
    hashes = (preloaded(hashing).stdout + preloaded(hashing, PERFCAST_GEMM_THREADS="1").stdout).split()
    assert hashes == hashes[:1] * 18


# every(value) repeats the product, so that a worker takes part, and requires that value in all of C each time.
MODES = """
enum { N = 256 };
static double *a, *b, *c;
static void every(double value) {
    for (int i = 0; i < 40; i++) {
        multiply(N, N, N, a, b, 0, c);
        REQUIRE(memcmp(c, &value, sizeof value) == 0 && memcmp(c, c + 1, (N * N - 1) * sizeof *c) == 0);
    }
}
"""


@each_parallel_algorithm
def test_workers_round_as_the_caller_does(preloaded, program, algorithm):
    source = """int main() {
        a = filled(N * N, 0), b = filled(N * N, 1), c = filled(N * N, 0);
        for (int i = 0; i < N; i++) a[i] = 1, a[N + i] = 0x1p-60;
        every(1);
        fesetround(FE_UPWARD), every(1 + 0x1p-52);
        fesetround(FE_TONEAREST), every(1);
    }"""
    preloaded(program(MODES + source), PERFCAST_GEMM_ALGORITHM=algorithm)


@each_parallel_algorithm
@pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"), reason="sets a control register")
def test_workers_flush_to_zero_as_the_caller_does(preloaded, program, algorithm):
    source = """
    static void toggle_flushing(void) {
    #ifdef __x86_64__
        __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() ^ 1 << 15);
    #else
        uint64_t control;
        __asm__ volatile("mrs %0, fpcr" : "=r"(control));
        __asm__ volatile("msr fpcr, %0" : : "r"(control ^ 1 << 24));
    #endif
    }
    int main() {
        a = filled(N * N, 0), b = filled(N * N, 0x1p-520), c = filled(N * N, 0);
        for (int i = 0; i < N; i++) a[N * (N - 1) + i] = 0x1p-520;
        every(0x1p-1040);
        toggle_flushing(), every(0);
        toggle_flushing(), every(0x1p-1040);
    }"""
    preloaded(program(MODES + source), PERFCAST_GEMM_ALGORITHM=algorithm)


@each_parallel_algorithm
def test_the_caller_gets_the_flags_of_its_product_and_keeps_its_own(preloaded, program, algorithm):
    source = """int main() {
        a = filled(N * N, 1), b = filled(N * N, 1), c = filled(N * N, 0);
        for (int i = 0; i < 40; i++) {
            int row = i & 1 ? N - 1 : 0, column = i & 2 ? N - 1 : 0;
            a[row] = b[N * column] = 1e200;  /* one corner of C overflows */
            feclearexcept(FE_ALL_EXCEPT), multiply(N, N, N, a, b, 0, c);
            REQUIRE(fetestexcept(FE_OVERFLOW));
            a[row] = b[N * column] = 1;
            feclearexcept(FE_ALL_EXCEPT), feraiseexcept(FE_DIVBYZERO), multiply(N, N, N, a, b, 0, c);
            REQUIRE(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == FE_DIVBYZERO);
        }
    }"""
    preloaded(program(MODES + source), PERFCAST_GEMM_ALGORITHM=algorithm)


@pytest.mark.parametrize("algorithm", ["tiled-t1", "tiled-t2"])
def test_an_infinity_is_not_multiplied_by_a_tiles_padding(python, algorithm):
    script = """
import itertools, numpy as np
np.seterr(all="raise")
shapes = [(3, 5, 2), (13, 7, 11), (37, 40, 29), (203, 150, 101)]
for dtype, (m, k, n), order_a, order_b in itertools.product("fd", shapes, "CF", "CF"):
    a, b = np.ones((m, k), dtype, order_a), np.ones((k, n), dtype, order_b)
    b[0, 0] = b[-1, -1] = np.inf
    for product in (a @ b, (b.T @ a.T).T):
        assert np.isposinf(product[:, [0, -1]]).all() and (product[:, 1:-1] == k).all()
    assert not np.isnan(b.T @ b).any()
"""
    python(script, PERFCAST_GEMM_ALGORITHM=algorithm)
