/* A BLAS whose products all give MARK, which shows that a call reached it. */
#include <math.h>

#ifndef INTEGER
#define INTEGER int
#endif
typedef INTEGER integer;

#define DEFINE(letter, real)                                                                                     \
    void letter##gemm_(char *op_a, char *op_b, integer *m, integer *n, integer *k, real *alpha, real *a,         \
                       integer *lda, real *b, integer *ldb, real *beta, real *c, integer *ldc) { *c = MARK; }    \
    void cblas_##letter##gemm(int layout, int op_a, int op_b, integer m, integer n, integer k, real alpha,       \
                              real *a, integer lda, real *b, integer ldb, real beta, real *c, integer ldc)       \
    { *c = MARK; }                                                                                               \
    void cblas_##letter##syrk(int layout, int half, int op, integer n, integer k, real alpha, real *a,           \
                              integer lda, real beta, real *c, integer ldc) { *c = MARK; }
DEFINE(d, double)
DEFINE(s, float)

#ifndef ONLY_PRODUCTS
#define LARGEST(letter, real)                                              \
    static integer letter##largest(integer n, real *x, integer step)       \
    {                                                                      \
        integer best = n > 0 && step > 0;                                  \
        for (integer i = 1; best && i < n; i++)                            \
            if (fabs(x[i * step]) > fabs(x[(best - 1) * step]))            \
                best = i + 1;                                              \
        return best;                                                       \
    }                                                                      \
    integer i##letter##amax_(integer *n, real *x, integer *step) { return letter##largest(*n, x, *step); }
LARGEST(d, double)
LARGEST(s, float)

unsigned long cblas_isamax(integer n, float *x, integer step)
{
    integer best = slargest(n, x, step);
    return best ? best - 1 : 0;
}
#endif
