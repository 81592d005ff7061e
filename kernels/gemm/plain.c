/* GEMM in plain loops. As the BLAS requires, C isn't read when beta is 0, nor A and B when alpha is. */
#include "gemm.h"

#define MULTIPLY(real)                                                                       \
    for (ptrdiff_t j = 0; j < p->n; j++) {                                                   \
        const real *a = (const real *)p->a, *b = (const real *)p->b;                         \
        real *c = (real *)p->c + j * p->ldc;                                                 \
        for (ptrdiff_t i = 0; i < p->m && p->beta != 1; i++)                                 \
            c[i] = p->beta == 0 ? 0 : (real)p->beta * c[i];                                  \
        for (ptrdiff_t l = 0; l < p->k && p->alpha != 0; l++) {                              \
            real scaled = (real)p->alpha * b[p->transpose_b ? j + l * p->ldb : l + j * p->ldb]; \
            for (ptrdiff_t i = 0; i < p->m; i++)                                             \
                c[i] += scaled * a[p->transpose_a ? l + i * p->lda : i + l * p->lda];        \
        }                                                                                    \
    }

void plain_multiply(const struct product *p)
{
    if (p->element_bytes == sizeof(double)) {
        MULTIPLY(double)
    } else {
        MULTIPLY(float)
    }
}
