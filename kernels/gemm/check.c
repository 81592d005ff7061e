/* Freivalds' check, which uses no BLAS: C x must equal A (B x) for a vector x of random signs. */
#include "check.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

void fill_random(char *matrix, size_t elements, int element_bytes, unsigned short seed[3])
{
    for (size_t i = 0; i < elements; i++) {
        double value = 2 * erand48(seed) - 1;
        if (element_bytes == sizeof(double))
            ((double *)matrix)[i] = value;
        else
            ((float *)matrix)[i] = value;
    }
}

/* y += scale * op(matrix) * x, where op(matrix) has these rows and columns. */
static void accumulate(const struct product *p, const char *matrix, bool transposed, size_t rows, size_t columns,
                       double scale, const double *x, double *y)
{
    size_t height = transposed ? columns : rows, width = transposed ? rows : columns;
    for (size_t j = 0, at = 0; j < width; j++) {
        for (size_t i = 0; i < height; i++, at++) {
            double value = p->element_bytes == sizeof(double) ? ((const double *)matrix)[at] : ((const float *)matrix)[at];
            if (transposed)
                y[j] += scale * x[i] * value;
            else
                y[i] += scale * x[j] * value;
        }
    }
}

bool is_product(const struct product *p, unsigned short seed[3])
{
    double *x = calloc((size_t)p->n + p->k + p->m, sizeof *x);
    if (!x)
        return false;
    double *bx = x + p->n, *residual = bx + p->k;
    for (int j = 0; j < p->n; j++)
        x[j] = erand48(seed) < 0.5 ? -1 : 1;
    accumulate(p, p->b, p->transpose_b, p->k, p->n, 1, x, bx);
    accumulate(p, p->a, p->transpose_a, p->m, p->k, 1, bx, residual);
    accumulate(p, p->c, false, p->m, p->n, -1, x, residual);

    /* Rounding errors add up like a random walk: the product's own, then this check's. */
    double epsilon = p->element_bytes == sizeof(double) ? DBL_EPSILON : FLT_EPSILON;
    double tolerance = 8 * (epsilon * p->k * sqrt(p->n) + DBL_EPSILON * p->n * sqrt(p->k));
    bool agrees = true;
    for (int i = 0; i < p->m; i++)
        agrees &= fabs(residual[i]) <= tolerance; /* false for NaN */
    free(x);
    return agrees;
}
