/* A matrix product, and the ways to cut one into parts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LINE_BYTES 64

enum triangle { WHOLE, LOWER, UPPER };

/* C = alpha op(A) op(B) + beta C, column-major, where op(A) is m by k and op(B) is k by n. */
struct product {
    int element_bytes; /* 8 for float64, 4 for float32 */
    bool transpose_a, transpose_b;
    ptrdiff_t m, k, n;
    double alpha, beta;
    const char *a, *b;
    char *c;
    ptrdiff_t lda, ldb, ldc;
    enum triangle triangle; /* the part of C that is read and written, with the diagonal */
    ptrdiff_t diagonal;     /* the row in which the diagonal crosses column 0 */
};

static inline ptrdiff_t least(ptrdiff_t first, ptrdiff_t second)
{
    return first < second ? first : second;
}

static inline ptrdiff_t divide_up(ptrdiff_t dividend, ptrdiff_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

/* The multiplications that it takes. */
static inline float work(const struct product *p)
{
    return (float)p->m * p->k * p->n * (p->triangle == WHOLE ? 1 : 0.5f);
}

struct range {
    ptrdiff_t start, end;
};

/* The rows that lie in the product's triangle, in at least one of these columns. May be empty. */
static inline struct range rows_in(const struct product *p, struct range columns)
{
    ptrdiff_t top = p->diagonal + columns.start, bottom = p->diagonal + columns.end;
    return (struct range){p->triangle == LOWER && top > 0 ? top : 0, p->triangle == UPPER && bottom < p->m ? bottom : p->m};
}

static inline void keep_rows(struct product *p, struct range rows)
{
    p->m = rows.end - rows.start;
    p->a += p->element_bytes * rows.start * (p->transpose_a ? p->lda : 1);
    p->c += p->element_bytes * rows.start;
    p->diagonal -= rows.start;
}

static inline void keep_columns(struct product *p, struct range columns)
{
    p->n = columns.end - columns.start;
    p->b += p->element_bytes * columns.start * (p->transpose_b ? 1 : p->ldb);
    p->c += p->element_bytes * columns.start * p->ldc;
    p->diagonal += columns.start;
}

/* Keeps these terms of each element's sum. */
static inline void keep_terms(struct product *p, struct range terms)
{
    p->k = terms.end - terms.start;
    p->a += p->element_bytes * terms.start * (p->transpose_a ? 1 : p->lda);
    p->b += p->element_bytes * terms.start * (p->transpose_b ? p->ldb : 1);
}

/* plain.c */
void plain_multiply(const struct product *product);
/* Adds the C of a part of the terms to the C of the sum. */
void add_partial_sum(const struct product *sum, const struct product *part);
