/* Calling a BLAS with 32-bit integers through its C interface. */
#pragma once

#include "product.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { CBLAS_ROW_MAJOR = 101, CBLAS_COLUMN_MAJOR };
enum { CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE, CBLAS_CONJUGATE_TRANSPOSE };
enum { CBLAS_UPPER = 121, CBLAS_LOWER };

struct cblas {
    void (*dgemm)(int, int, int, int, int, int, double, const void *, int, const void *, int, double, void *, int);
    void (*sgemm)(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *, int);
};

static inline bool cblas_fits(const struct product *p)
{
    return (p->m | p->k | p->n | p->lda | p->ldb | p->ldc) <= INT_MAX;
}

static inline void cblas_multiply(const struct cblas *cblas, const struct product *p)
{
    int layout = CBLAS_COLUMN_MAJOR, a = CBLAS_NO_TRANSPOSE + p->transpose_a, b = CBLAS_NO_TRANSPOSE + p->transpose_b;
    if (p->element_bytes == sizeof(double))
        cblas->dgemm(layout, a, b, p->m, p->n, p->k, p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, p->c, p->ldc);
    else
        cblas->sgemm(layout, a, b, p->m, p->n, p->k, p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, p->c, p->ldc);
}

/* For such a product, the AVX-512 kernel of OpenBLAS 0.3.31 to 0.3.34 keeps multiples of ldc in a static array. Two
 * threads that call it at once with different ldc get wrong results. */
static inline bool is_unsafe_in_openblas(const struct product *p)
{
    return p->element_bytes == sizeof(float) && p->transpose_a && p->transpose_b;
}

/* From what openblas_get_config returns. OpenBLAS has buffers for that many threads, and with more it may crash. */
static inline int openblas_most_threads(const char *configuration)
{
    const char *limit = strstr(configuration, "MAX_THREADS=");
    return limit ? atoi(limit + strlen("MAX_THREADS=")) : 1; /* a single-threaded build names none */
}
