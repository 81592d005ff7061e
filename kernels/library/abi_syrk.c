/* syrk is one triangle of A A' or A' A. NumPy calls it for every product of a matrix with its own transpose. */
#define _GNU_SOURCE
#include "abi.h"

static int syrk(const struct fallback *fallback, int bytes, int layout, int triangle, int code, ptrdiff_t n, ptrdiff_t k,
                double alpha, const void *a, ptrdiff_t lda, double beta, void *c, ptrdiff_t ldc)
{
    /* Read by columns, a row-major A is transposed, and C has its other triangle. */
    bool by_rows = layout == CBLAS_ROW_MAJOR, flip = (code != CBLAS_NO_TRANSPOSE) != by_rows;
    int bad = !is_layout(layout)                                   ? 1
              : triangle != CBLAS_UPPER && triangle != CBLAS_LOWER ? 2
              : !is_transpose_code(code)                           ? 3
              : n < 0                                              ? 4
              : k < 0                                              ? 5
              : is_too_small(lda, flip ? k : n)                    ? 8
              : is_too_small(ldc, n)                               ? 11
                                                                   : 0;
    if (bad)
        return bad;
    enum triangle kept = (triangle == CBLAS_UPPER) != by_rows ? UPPER : LOWER;
    struct product product = {bytes, flip, !flip, n, k, n, alpha, beta, a, a, c, lda, lda, ldc, kept, 0};
    return dispatch(&product, fallback) ? COMPUTED : DECLINED;
}

INLINE int triangle_code(const char *letter)
{
    int lower = *letter | 32;
    return lower == 'u' ? CBLAS_UPPER : lower == 'l' ? CBLAS_LOWER : 0;
}

#define CBLAS(symbol, name, real, bytes)                                                                     \
    ENTRY(symbol, bytes,                                                                                     \
          (int layout, int triangle, int code, int64_t n, int64_t k, real alpha, const real *a, int64_t lda, \
           real beta, real *c, int64_t ldc),                                                                 \
          FORWARD_CBLAS(symbol, layout, triangle, code, n, k, alpha, a, lda, beta, c, ldc),                  \
          syrk(fallback, sizeof(real), layout, triangle, code, by_value(fallback, n), by_value(fallback, k), \
               alpha, a, by_value(fallback, lda), beta, c, by_value(fallback, ldc)),                         \
          cblas_error(name, outcome))

#define FORTRAN(symbol, name, real, bytes)                                                                       \
    ENTRY(symbol, bytes,                                                                                         \
          (const char *triangle, const char *op, const void *n, const void *k, const real *alpha, const real *a, \
           const void *lda, const real *beta, real *c, const void *ldc),                                         \
          FORWARD_FORTRAN(triangle, op, n, k, alpha, a, lda, beta, c, ldc),                                      \
          syrk(fallback, sizeof(real), CBLAS_COLUMN_MAJOR, triangle_code(triangle), transpose_code(op),          \
               by_reference(fallback, n), by_reference(fallback, k), *alpha, a, by_reference(fallback, lda),     \
               *beta, c, by_reference(fallback, ldc)),                                                           \
          fortran_error(name, outcome - 1))

#define NAMES(prefix, suffix, bytes)                                 \
    CBLAS(prefix##cblas_dsyrk##suffix, "cblas_dsyrk", double, bytes) \
    CBLAS(prefix##cblas_ssyrk##suffix, "cblas_ssyrk", float, bytes)  \
    FORTRAN(prefix##dsyrk_##suffix, "DSYRK ", double, bytes)         \
    FORTRAN(prefix##ssyrk_##suffix, "SSYRK ", float, bytes)

EACH_NAMING(NAMES)
