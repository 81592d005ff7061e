#define _GNU_SOURCE
#include "abi.h"

#pragma GCC visibility push(default)
#include "perfcast_gemm.h"
#pragma GCC visibility pop

static int gemm(const struct fallback *fallback, int bytes, int layout, int code_a, int code_b, ptrdiff_t m, ptrdiff_t n,
                ptrdiff_t k, double alpha, const void *a, ptrdiff_t lda, const void *b, ptrdiff_t ldb, double beta, void *c,
                ptrdiff_t ldc)
{
    bool by_rows = layout == CBLAS_ROW_MAJOR;
    bool flip_a = code_a != CBLAS_NO_TRANSPOSE, flip_b = code_b != CBLAS_NO_TRANSPOSE;
    int bad = !is_layout(layout)                             ? 1
              : !is_transpose_code(code_a)                   ? 2
              : !is_transpose_code(code_b)                   ? 3
              : m < 0                                        ? 4
              : n < 0                                        ? 5
              : k < 0                                        ? 6
              : is_too_small(lda, flip_a != by_rows ? k : m) ? 9
              : is_too_small(ldb, flip_b != by_rows ? n : k) ? 11
              : is_too_small(ldc, by_rows ? n : m)           ? 14
                                                             : 0;
    if (bad)
        return bad;
    /* A row-major C is the column-major transpose, which is op(B)' op(A)'. */
    struct product product =
        by_rows ? (struct product){bytes, flip_b, flip_a, n, k, m, alpha, beta, b, a, c, ldb, lda, ldc, WHOLE, 0}
                : (struct product){bytes, flip_a, flip_b, m, k, n, alpha, beta, a, b, c, lda, ldb, ldc, WHOLE, 0};
    return dispatch(&product, fallback) ? COMPUTED : DECLINED;
}

#define CBLAS_PARAMETERS(real)                                                                                    \
    (int layout, int code_a, int code_b, int64_t m, int64_t n, int64_t k, real alpha, const real *a, int64_t lda, \
     const real *b, int64_t ldb, real beta, real *c, int64_t ldc)

#define CBLAS_CALL(real)                                                                                \
    gemm(fallback, sizeof(real), layout, code_a, code_b, by_value(fallback, m), by_value(fallback, n),  \
         by_value(fallback, k), alpha, a, by_value(fallback, lda), b, by_value(fallback, ldb), beta, c, \
         by_value(fallback, ldc))

#define CBLAS(symbol, name, real, bytes)                                                               \
    ENTRY(symbol, bytes, CBLAS_PARAMETERS(real),                                                       \
          FORWARD_CBLAS(symbol, layout, code_a, code_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc), \
          CBLAS_CALL(real), cblas_error(name, outcome))

#define FORTRAN(symbol, name, real, bytes)                                                                              \
    ENTRY(symbol, bytes,                                                                                                \
          (const char *op_a, const char *op_b, const void *m, const void *n, const void *k, const real *alpha,          \
           const real *a, const void *lda, const real *b, const void *ldb, const real *beta, real *c, const void *ldc), \
          FORWARD_FORTRAN(op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc),                                    \
          gemm(fallback, sizeof(real), CBLAS_COLUMN_MAJOR, transpose_code(op_a), transpose_code(op_b),                  \
               by_reference(fallback, m), by_reference(fallback, n), by_reference(fallback, k), *alpha, a,              \
               by_reference(fallback, lda), b, by_reference(fallback, ldb), *beta, c, by_reference(fallback, ldc)),     \
          fortran_error(name, outcome - 1))

#define NAMES(prefix, suffix, bytes)                                 \
    CBLAS(prefix##cblas_dgemm##suffix, "cblas_dgemm", double, bytes) \
    CBLAS(prefix##cblas_sgemm##suffix, "cblas_sgemm", float, bytes)  \
    FORTRAN(prefix##dgemm_##suffix, "DGEMM ", double, bytes)         \
    FORTRAN(prefix##sgemm_##suffix, "SGEMM ", float, bytes)

EACH_NAMING(NAMES)

#define OURS(symbol, real)                                                                         \
    void symbol CBLAS_PARAMETERS(real)                                                             \
    {                                                                                              \
        static const struct fallback none = {.integer_bytes = sizeof(int64_t)}, *fallback = &none; \
        int outcome = CBLAS_CALL(real);                                                            \
        if (outcome != COMPUTED)                                                                   \
            cblas_error(#symbol, outcome);                                                         \
    }

OURS(perfcast_dgemm, double)
OURS(perfcast_sgemm, float)
