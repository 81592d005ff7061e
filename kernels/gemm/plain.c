/* Plain loops. As the BLAS requires, C isn't read when beta is 0, nor A and B when alpha is. */
#include "product.h"

#define MULTIPLY(real)                                                                          \
    const real *a = (const real *)p->a, *b = (const real *)p->b;                                \
    real *c = (real *)p->c + j * p->ldc;                                                        \
    for (ptrdiff_t i = rows.start; i < rows.end && p->beta != 1; i++)                           \
        c[i] = p->beta == 0 ? 0 : (real)p->beta * c[i];                                         \
    for (ptrdiff_t l = 0; l < p->k && p->alpha != 0; l++) {                                     \
        real scaled = (real)p->alpha * b[p->transpose_b ? j + l * p->ldb : l + j * p->ldb];     \
        for (ptrdiff_t i = rows.start; i < rows.end; i++)                                       \
            c[i] += scaled * a[p->transpose_a ? l + i * p->lda : i + l * p->lda];               \
    }

void plain_multiply(const struct product *p)
{
    for (ptrdiff_t j = 0; j < p->n && p->m; j++) {
        struct range rows = rows_in(p, (struct range){j, j + 1});
        if (p->element_bytes == sizeof(double)) {
            MULTIPLY(double)
        } else {
            MULTIPLY(float)
        }
    }
}

#define ADD(real)                                     \
    for (ptrdiff_t i = rows.start; i < rows.end; i++) \
    ((real *)sum->c)[i + j * sum->ldc] += ((const real *)part->c)[i + j * part->ldc]

void add_partial_sum(const struct product *sum, const struct product *part)
{
    for (ptrdiff_t j = 0; j < sum->n; j++) {
        struct range rows = rows_in(sum, (struct range){j, j + 1});
        if (sum->element_bytes == sizeof(double))
            ADD(double);
        else
            ADD(float);
    }
}
