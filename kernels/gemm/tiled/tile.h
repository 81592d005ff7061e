/* One tile of C, which is summed in registers: a few vectors high and a few columns wide.
 *
 * Each element is the sum of its terms in order, whatever the tile's size and wherever the element lies in it. So a
 * product may be cut into tiles in any way, by any number of threads, and no bit of it changes.
 */
#pragma once

#include "../product.h"
#include "vector.h"

enum { LINE_ELEMENTS = LINE_BYTES / ELEMENT_BYTES };
/* The sums leave a few registers for a column of A and an element of B. */
enum { MOST_SUMS = REGISTERS * 3 / 4, MOST_VECTORS = REGISTERS / 8, MOST_COLUMNS = REGISTERS == 32 ? 8 : 6 };

struct tile {
    const real *a, *b;
    real *c;
    ptrdiff_t terms;
    ptrdiff_t a_step, b_step; /* from one term to the next */
    ptrdiff_t b_across, ldc;  /* from one column to the next */
    int last_lanes;           /* in the lowest vector */
    real alpha, beta;
    const real *upcoming; /* memory to prefetch, one element for each term */
    ptrdiff_t upcoming_step;
    /* A copying tile reads A where the caller has it, and leaves it packed for the tiles to its right. Other tiles
     * read whole vectors of A. */
    real *copy;
    ptrdiff_t copy_step;
    ptrdiff_t a_upcoming; /* from `a` to the next tile's */
};

INLINE vector updated(vector sum, vector alpha, vector beta, vector old)
{
    return multiply_add(alpha, sum, beta * old);
}

INLINE void multiply_tile(const struct tile *t, int vectors, int columns, bool is_copying)
{
    vector sums[MOST_COLUMNS][MOST_VECTORS];
    const real *a = t->a, *b = t->b, *upcoming = t->upcoming;
    real *copy = t->copy, *c = t->c;
    ptrdiff_t a_step = t->a_step, b_step = t->b_step, b_across = t->b_across, ldc = t->ldc;
    ptrdiff_t upcoming_step = t->upcoming_step, copy_step = t->copy_step, a_upcoming = t->a_upcoming;
    int last_lanes = t->last_lanes, last = vectors - 1;

    /* Unrolled, this would keep each address for later, and run out of registers. */
    int columns_read = t->beta != 0 ? columns : 0;
    _Pragma("GCC unroll 1") for (int j = 0; j < columns_read; j++)
        UNROLLED for (int i = 0; i < vectors * LANES; i += LINE_ELEMENTS)
            __builtin_prefetch(c + j * ldc + i, 1);
    UNROLLED for (int j = 0; j < columns; j++)
        UNROLLED for (int i = 0; i < vectors; i++)
            sums[j][i] = (vector){0};
    ptrdiff_t terms = t->terms;
    do {
        vector column[MOST_VECTORS];
        UNROLLED for (int i = 0; i < vectors; i++) {
            column[i] = is_copying && i == last ? load_lanes(a + i * LANES, 0, last_lanes) : load(a + i * LANES);
            if (is_copying && i * LANES % LINE_ELEMENTS == 0)
                __builtin_prefetch(a + a_upcoming + i * LANES, 0, 2);
            if (is_copying)
                store(copy + i * LANES, column[i]);
        }
        if (!is_copying)
            __builtin_prefetch(upcoming, 0, 2);
        UNROLLED for (int j = 0; j < columns; j++) {
            vector factor = broadcast(b[j * b_across]);
            UNROLLED for (int i = 0; i < vectors; i++)
                sums[j][i] = multiply_add(column[i], factor, sums[j][i]);
        }
        a += a_step, b += b_step, upcoming += upcoming_step, copy += copy_step;
    } while (--terms);

    vector alpha = broadcast(t->alpha), beta = broadcast(t->beta);
    /* A load that overlaps an earlier masked store must wait for it, so all the loads come first. */
    if (t->beta != 0) {
        UNROLLED for (int j = 0; j < columns; j++) {
            UNROLLED for (int i = 0; i < vectors; i++) {
                const real *from = c + j * ldc + i * LANES;
                sums[j][i] = updated(sums[j][i], alpha, beta, i < last ? load(from) : load_lanes(from, 0, last_lanes));
            }
        }
    } else if (t->alpha != 1) {
        UNROLLED for (int j = 0; j < columns; j++)
            UNROLLED for (int i = 0; i < vectors; i++)
                sums[j][i] *= alpha;
    }
    UNROLLED for (int j = 0; j < columns; j++, c += ldc) {
        UNROLLED for (int i = 0; i < last; i++)
            store(c + i * LANES, sums[j][i]);
        store_lanes(c + last * LANES, 0, last_lanes, sums[j][last]);
    }
}

/* A function for each size, in which the compiler unrolls the loops. Sizes that don't fit the registers are empty. */
#define FITS(vectors, columns) (vectors <= MOST_VECTORS && columns <= MOST_COLUMNS && vectors * columns <= MOST_SUMS)
#define DEFINE(vectors, columns, is_copying)                                  \
    static void tile_##vectors##_##columns##_##is_copying(const struct tile *t) \
    {                                                                         \
        if (FITS(vectors, columns))                                           \
            multiply_tile(t, vectors, columns, is_copying);                   \
    }
#define NAME(vectors, columns, is_copying) tile_##vectors##_##columns##_##is_copying,
#define EACH_WIDTH(X, v, c) X(v, 1, c) X(v, 2, c) X(v, 3, c) X(v, 4, c) X(v, 5, c) X(v, 6, c) X(v, 7, c) X(v, 8, c)
#define EACH_SIZE(X, c) EACH_WIDTH(X, 1, c) EACH_WIDTH(X, 2, c) EACH_WIDTH(X, 3, c) EACH_WIDTH(X, 4, c)
EACH_SIZE(DEFINE, 0)
EACH_SIZE(DEFINE, 1)

INLINE void run_tile(const struct tile *t, int vectors, int columns, bool is_copying)
{
    static void (*const TILES[2][4 * 8])(const struct tile *) = {{EACH_SIZE(NAME, 0)}, {EACH_SIZE(NAME, 1)}};
    TILES[is_copying][(vectors - 1) * 8 + columns - 1](t);
}
