/* The exported names. Each checks its arguments as Netlib's does, converts them, and calls dispatch. */
#include "library.h"

#pragma GCC visibility push(default)
#include "perfcast_gemm.h"

/* The program's error handlers, if it or its BLAS has them. */
extern void xerbla_(const char *name, const int *position, size_t name_length) __attribute__((weak));
extern void cblas_xerbla(int position, const char *name, const char *format, ...) __attribute__((weak));
extern int RowMajorStrg __attribute__((weak));
#pragma GCC visibility pop

#include <stdio.h>

#define INLINE static inline __attribute__((always_inline))
enum { CONJUGATE_TRANSPOSE = 113 };

INLINE bool is_transpose_code(int code)
{
    return code >= PERFCAST_NO_TRANSPOSE && code <= CONJUGATE_TRANSPOSE;
}

INLINE bool is_too_small(ptrdiff_t leading, ptrdiff_t length)
{
    return leading < 1 || leading < length;
}

/* Computes the product and returns 0, or returns the position in CBLAS's list of the first bad argument. */
INLINE int gemm(int bytes, int layout, int code_a, int code_b, ptrdiff_t m, ptrdiff_t n, ptrdiff_t k, double alpha,
                const void *a, ptrdiff_t lda, const void *b, ptrdiff_t ldb, double beta, void *c, ptrdiff_t ldc)
{
    bool by_rows = layout == PERFCAST_ROW_MAJOR;
    bool flip_a = code_a != PERFCAST_NO_TRANSPOSE, flip_b = code_b != PERFCAST_NO_TRANSPOSE;
    int bad = !by_rows && layout != PERFCAST_COLUMN_MAJOR         ? 1
              : !is_transpose_code(code_a)                        ? 2
              : !is_transpose_code(code_b)                        ? 3
              : m < 0                                             ? 4
              : n < 0                                             ? 5
              : k < 0                                             ? 6
              : is_too_small(lda, flip_a != by_rows ? k : m)      ? 9
              : is_too_small(ldb, flip_b != by_rows ? n : k)      ? 11
              : is_too_small(ldc, by_rows ? n : m)                ? 14
                                                                  : 0;
    if (bad)
        return bad;
    /* A row-major C is the column-major transpose, which is op(B)' op(A)'. */
    struct product product = by_rows ? (struct product){bytes, flip_b, flip_a, n, k, m, alpha, beta, b, a, c, ldb, lda, ldc}
                                     : (struct product){bytes, flip_a, flip_b, m, k, n, alpha, beta, a, b, c, lda, ldb, ldc};
    dispatch(&product);
    return 0;
}

static void complain(const char *name, int position)
{
    fprintf(stderr, "perfcast_gemm: parameter %d of %s has an illegal value\n", position, name);
}

static void cblas_error(const char *name, int position)
{
    if (&RowMajorStrg)
        RowMajorStrg = 0; /* else Netlib's handler takes the position for that of a swapped call */
    if (cblas_xerbla)
        cblas_xerbla(position, name, "");
    else
        complain(name, position);
}

static void fortran_error(const char *name, int position)
{
    /* The zero makes it right for a handler with 64-bit integers too. */
    _Alignas(8) int wide[2] = {position, 0};
    if (xerbla_)
        xerbla_(name, wide, 6);
    else
        complain(name, position);
}

INLINE int transpose_code(const char *letter)
{
    int lower = *letter | 32;
    return lower == 'n' ? PERFCAST_NO_TRANSPOSE : lower == 't' || lower == 'c' ? PERFCAST_TRANSPOSE : 0;
}

#define CBLAS(symbol, name, real, integer)                                                                         \
    EXPORTED void symbol(int layout, int code_a, int code_b, integer m, integer n, integer k, real alpha,          \
                         const real *a, integer lda, const real *b, integer ldb, real beta, real *c, integer ldc)  \
    {                                                                                                              \
        int bad = gemm(sizeof(real), layout, code_a, code_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);        \
        if (bad)                                                                                                   \
            cblas_error(name, bad);                                                                                \
    }

#define FORTRAN(symbol, name, real, integer)                                                                       \
    EXPORTED void symbol(const char *op_a, const char *op_b, const integer *m, const integer *n, const integer *k, \
                         const real *alpha, const real *a, const integer *lda, const real *b, const integer *ldb,  \
                         const real *beta, real *c, const integer *ldc)                                            \
    {                                                                                                              \
        int bad = gemm(sizeof(real), PERFCAST_COLUMN_MAJOR, transpose_code(op_a), transpose_code(op_b), *m, *n,    \
                       *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc);                                              \
        if (bad)                                                                                                   \
            fortran_error(name, bad - 1);                                                                          \
    }

#define BOTH_PRECISIONS(prefix, suffix, integer)                          \
    CBLAS(prefix##cblas_dgemm##suffix, "cblas_dgemm", double, integer)    \
    CBLAS(prefix##cblas_sgemm##suffix, "cblas_sgemm", float, integer)     \
    FORTRAN(prefix##dgemm_##suffix, "DGEMM ", double, integer)            \
    FORTRAN(prefix##sgemm_##suffix, "SGEMM ", float, integer)

BOTH_PRECISIONS(, , int32_t)
BOTH_PRECISIONS(scipy_, , int32_t)    /* SciPy's wheels */
BOTH_PRECISIONS(scipy_, 64_, int64_t) /* NumPy's */
BOTH_PRECISIONS(, 64_, int64_t)       /* and those before 2.0 */
CBLAS(perfcast_dgemm, "perfcast_dgemm", double, int64_t)
CBLAS(perfcast_sgemm, "perfcast_sgemm", float, int64_t)
