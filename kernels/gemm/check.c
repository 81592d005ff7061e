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

/* y += scale * matrix * x */
static void accumulate(const char *matrix, int rows, int columns, int element_bytes, double scale, const double *x, double *y)
{
    for (size_t j = 0; j < (size_t)columns; j++)
        for (size_t i = 0, at = j * rows; i < (size_t)rows; i++, at++)
            y[i] += scale * x[j] * (element_bytes == sizeof(double) ? ((const double *)matrix)[at] : ((const float *)matrix)[at]);
}

bool is_product(const struct product *p, unsigned short seed[3])
{
    double *x = calloc((size_t)p->n + p->k + p->m, sizeof *x);
    if (!x)
        return false;
    double *bx = x + p->n, *residual = bx + p->k;
    for (int j = 0; j < p->n; j++)
        x[j] = erand48(seed) < 0.5 ? -1 : 1;
    accumulate(p->b, p->k, p->n, p->element_bytes, 1, x, bx);
    accumulate(p->a, p->m, p->k, p->element_bytes, 1, bx, residual);
    accumulate(p->c, p->m, p->n, p->element_bytes, -1, x, residual);

    /* Rounding errors add up like a random walk: the product's own, then this check's. */
    double epsilon = p->element_bytes == sizeof(double) ? DBL_EPSILON : FLT_EPSILON;
    double tolerance = 8 * (epsilon * p->k * sqrt(p->n) + DBL_EPSILON * p->n * sqrt(p->k));
    bool agrees = true;
    for (int i = 0; i < p->m; i++)
        agrees &= fabs(residual[i]) <= tolerance; /* false for NaN */
    free(x);
    return agrees;
}
