/* Moving operands into the layout that a tile reads, and sums into a C that a tile can't write itself. */
#pragma once

#include "tile.h"

/* Packs rows of A whose terms lie side by side. Writes up to a vector's worth of terms too many. */
static void pack_transposed(real *packed, ptrdiff_t step, const real *a, ptrdiff_t lda, ptrdiff_t rows, ptrdiff_t terms)
{
    for (ptrdiff_t i = 0; i < rows; i += LANES) {
        for (ptrdiff_t l = 0; l < terms; l += LANES) {
            vector square[LANES];
            const real *from = a + i * lda + l;
            if (i + LANES <= rows && l + LANES <= terms) {
                UNROLLED for (int row = 0; row < LANES; row++, from += lda) {
                    square[row] = load(from);
                    __builtin_prefetch(from + LANES * lda, 0, 2);
                }
            } else {
                int lanes = least(terms - l, LANES);
                UNROLLED for (int row = 0; row < LANES; row++, from += lda)
                    square[row] = i + row < rows ? load_lanes(from, 0, lanes) : broadcast(__builtin_nan(""));
            }
            transpose(square);
            real *to = packed + l * step + i;
            UNROLLED for (int term = 0; term < LANES; term++, to += step)
                store(to, square[term]);
        }
    }
}

/* Where a tile leaves its bare sums. */
enum { SUMS_HEIGHT = MOST_VECTORS * LANES };

INLINE void update_lanes(real *c, int first, int end, vector sum, real alpha, real beta)
{
    vector scale = broadcast(alpha);
    store_lanes(c, first, end, beta == 0 ? scale * sum : updated(sum, scale, broadcast(beta), load_lanes(c, first, end)));
}

/* For a tile that the diagonal crosses. It starts at row `top` and column `left`. */
static void update_triangle(const struct product *p, const real *sums, ptrdiff_t top, int rows, ptrdiff_t left, int columns)
{
    for (int j = 0; j < columns; j++) {
        struct range wanted = rows_in(p, (struct range){left + j, left + j + 1});
        real *c = (real *)p->c + top + (left + j) * p->ldc;
        for (int i = 0; i < rows; i += LANES) {
            ptrdiff_t first = wanted.start - top - i, end = least(wanted.end - top - i, least(rows - i, LANES));
            if (first < 0)
                first = 0;
            if (first < end)
                update_lanes(c + i, first, end, load_lanes(sums + j * SUMS_HEIGHT + i, first, end), p->alpha, p->beta);
        }
    }
}

/* For a tile of C's transpose. */
static void update_transposed(const struct product *p, const real *sums, ptrdiff_t top, int rows, ptrdiff_t left, int columns)
{
    real alpha = p->alpha, beta = p->beta;
    for (int i = 0; i < rows; i += LANES) {
        for (int j = 0; j < columns; j += LANES) {
            vector square[LANES];
            int lanes = least(columns - j, LANES);
            UNROLLED for (int column = 0; column < LANES; column++)
                square[column] = column < MOST_COLUMNS && column < lanes ? load(sums + (j + column) * SUMS_HEIGHT + i)
                                                                         : broadcast(__builtin_nan(""));
            transpose(square);
            real *c = (real *)p->c + left + j + (top + i) * p->ldc;
            UNROLLED for (int row = 0; row < LANES; row++)
                if (i + row < rows)
                    update_lanes(c + row * p->ldc, 0, lanes, square[row], alpha, beta);
        }
    }
}
