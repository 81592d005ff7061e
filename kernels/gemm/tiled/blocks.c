/* The loops around the tiles, after Goto and van de Geijn: a block of A stays in the second-level cache while narrow
 * panels of B pass through the first.
 *
 * Packing is what makes a BLAS slow on small and skinny products, so there is little of it here. B is always read where it
 * is. A is packed by the first tiles that read it, or not at all if it is read only once.
 */
#include "blocks.h"
#include "packing.h"

/* Terms that are summed before C is updated. */
enum { MOST_TERMS = BY_PRECISION(384, 512) };
/* Terms of B that lie whole pages apart crowd into a few sets of each cache. */
enum { MOST_CROWDED_TERMS = 192, PAGE_BYTES = 4096 };
enum { FIRST_LEVEL_BYTES = 32 << 10 };
/* A product whose three matrices take no more is small. */
enum { SMALL_BYTES = 256 << 10 };

/* The size of the next piece. The last two share what is left, as a sliver would be slow. */
INLINE ptrdiff_t next_piece(ptrdiff_t left, ptrdiff_t most)
{
    return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

struct tiling {
    int vectors, columns;
    bool is_c_transposed;
};

/* One panel of columns, from the top of the block to its bottom. A plain product has a whole C that isn't transposed, and
 * the compiler makes a copy of these loops for it. */
INLINE void multiply_panel(const struct product *p, struct tiling tiling, struct tile *t, struct range columns,
                           real *packed, bool is_first, bool is_plain)
{
    _Alignas(LINE_BYTES) real sums[MOST_COLUMNS * SUMS_HEIGHT];
    int width = columns.end - columns.start;
    struct range wanted = rows_in(p, columns);
    const real *upcoming = t->upcoming;
    /* A small A is read where it is, but for its ragged edge. */
    bool is_a_small = !p->transpose_a && p->lda * p->k * ELEMENT_BYTES <= FIRST_LEVEL_BYTES * (p->n <= 64 ? 4 : 1);
    for (ptrdiff_t top = 0, height, number = 0; top < p->m; top += height * LANES, number++) {
        height = next_piece(divide_up(p->m - top, LANES), tiling.vectors);
        int rows = least(p->m - top, height * LANES), vectors = height;
        const real *a = (const real *)p->a + top * (p->transpose_a ? p->lda : 1);
        bool keeps_copy = p->n > tiling.columns && (!is_a_small || rows % LANES);
        bool is_packed = p->transpose_a || keeps_copy, is_copying = false;
        t->a = packed, t->a_step = height * LANES;
        if (p->transpose_a && is_first) {
            pack_transposed(packed, t->a_step, a, p->lda, rows, p->k);
        } else if (!is_packed || is_first) {
            is_copying = keeps_copy || rows % LANES || !is_a_small;
            t->copy = packed, t->copy_step = keeps_copy ? t->a_step : 0;
            t->a = a, t->a_step = p->lda;
        }
        if (keeps_copy)
            packed += height * LANES * p->k;
        if (!p->transpose_b) /* each tile prefetches one column of the next panel */
            t->upcoming = upcoming + least(number, tiling.columns - 1) * p->ldb;

        ptrdiff_t start = top;
        if (!is_plain && !is_copying) { /* leave out the vectors that lie outside the triangle */
            ptrdiff_t skipped = wanted.start > top ? (wanted.start - top) / LANES * LANES : 0;
            start += skipped, t->a += skipped;
            rows = least(top + rows, divide_up(wanted.end, LANES) * LANES) - start;
            if (rows <= 0)
                continue;
            vectors = divide_up(rows, LANES);
        }
        t->last_lanes = rows - (vectors - 1) * LANES;
        struct range leftmost = {columns.start, columns.start + 1}, rightmost = {columns.end - 1, columns.end};
        bool is_crossed = !is_plain && (rows_in(p, rightmost).start > start || rows_in(p, leftmost).end < start + rows);
        if (is_plain || !(is_crossed || tiling.is_c_transposed)) {
            t->c = (real *)p->c + start + columns.start * p->ldc;
            run_tile(t, vectors, width, is_copying);
            continue;
        }
        struct tile bare = *t;
        bare.c = sums, bare.ldc = SUMS_HEIGHT, bare.alpha = 1, bare.beta = 0;
        bare.last_lanes = is_copying ? t->last_lanes : LANES;
        run_tile(&bare, vectors, width, is_copying);
        (is_crossed ? update_triangle : update_transposed)(p, sums, start, rows, columns.start, width);
    }
}

/* What every tile of a block has in common. */
INLINE struct tile start_tile(const struct product *p)
{
    struct tile t;
    t.terms = p->k, t.ldc = p->ldc, t.alpha = p->alpha, t.beta = p->beta;
    t.b_step = t.upcoming_step = p->transpose_b ? p->ldb : 1;
    t.b_across = p->transpose_b ? 1 : p->ldb;
    return t;
}

INLINE void multiply_block(const struct product *p, struct tiling tiling, char *memory, bool is_plain)
{
    real *packed = (real *)memory;
    ptrdiff_t tile_rows = tiling.vectors * LANES;
    struct tile t = start_tile(p);
    t.copy = packed, t.copy_step = 0;
    t.a_upcoming = p->lda > tile_rows ? tile_rows + LANES - 1 : 16 * p->lda;

    /* The first panel packs every row, so in an upper triangle it is the one on the right. */
    bool is_backward = !is_plain && p->triangle == UPPER;
    for (ptrdiff_t done = 0, width; done < p->n; done += width) {
        width = next_piece(p->n - done, tiling.columns);
        ptrdiff_t left = is_backward ? p->n - done - width : done;
        struct range columns = {left, left + width}, wanted = rows_in(p, columns);
        if (!is_plain && wanted.start >= wanted.end)
            break;
        t.b = (const real *)p->b + left * t.b_across;
        ptrdiff_t ahead = p->transpose_b ? LINE_ELEMENTS + width - 1 : width * t.b_across;
        t.upcoming = is_backward ? t.b - ahead : t.b + ahead;
        multiply_panel(p, tiling, &t, columns, packed, done == 0, is_plain);
    }
}

/* Rough cycles for each term, with vectors along the m rows. */
INLINE ptrdiff_t cost(ptrdiff_t m, ptrdiff_t n, bool must_transpose)
{
    return divide_up(m, LANES) * ((n < 2 ? 2 : n) + must_transpose * (LANES == 16 ? 8 : 6));
}

/* C's transpose is op(B)' op(A)'. It pays to compute that if it fills the vectors better or needs less packing. */
INLINE bool prefers_transpose(const struct product *p)
{
    ptrdiff_t direct = cost(p->m, p->n, p->transpose_a), other = cost(p->n, p->m, !p->transpose_b);
    ptrdiff_t updating = divide_up(p->n, LANES) * divide_up(p->m, MOST_COLUMNS) * LANES * 16;
    return p->triangle == WHOLE && (direct - other - other / 16) * least(p->k, MOST_TERMS) > updating;
}

_Static_assert(MOST_BLOCK_BYTES + LANES * MOST_VECTORS * VECTOR_BYTES <= WORKSPACE_BYTES, "pack_transposed overshoots");

INLINE struct tiling choose_tiling(ptrdiff_t m, ptrdiff_t n, bool is_c_transposed)
{
    ptrdiff_t vectors = divide_up(m, LANES);
    bool is_tall = REGISTERS == 16 || vectors % MOST_VECTORS == 0 || n <= 6;
    int columns = REGISTERS == 16 || (is_tall && vectors >= MOST_VECTORS) ? 6 : 8;
    return (struct tiling){is_tall ? MOST_VECTORS : MOST_VECTORS - 1, columns, is_c_transposed};
}

/* A product that fits the caches needs no blocks, and its tiles are so short that the loops above would show. */
INLINE void multiply_small(const struct product *p, real *packed)
{
    struct tiling tiling = choose_tiling(p->m, p->n, false);
    struct tile t = start_tile(p);
    for (ptrdiff_t top = 0, height; top < p->m; top += height * LANES) {
        height = next_piece(divide_up(p->m - top, LANES), tiling.vectors);
        t.last_lanes = least(p->m - top - (height - 1) * LANES, LANES);
        t.a = (const real *)p->a + top, t.a_step = p->lda;
        t.b = t.upcoming = (const real *)p->b, t.c = (real *)p->c + top;
        t.copy = packed, t.copy_step = height * LANES, t.a_upcoming = 0;
        bool is_copying = t.last_lanes < LANES;
        for (ptrdiff_t left = p->n, width; left; left -= width) {
            width = next_piece(left, tiling.columns);
            run_tile(&t, height, width, is_copying);
            if (is_copying)
                t.a = packed, t.a_step = t.copy_step, is_copying = false;
            t.b += width * t.b_across, t.c += width * t.ldc;
        }
    }
}

static __attribute__((noinline)) void multiply_in_blocks(const struct product *product, bool is_c_transposed,
                                                         struct workspace workspace)
{
    struct product p = *product;
    if (is_c_transposed) {
        p.m = product->n, p.a = product->b, p.lda = product->ldb, p.transpose_a = !product->transpose_b;
        p.n = product->m, p.b = product->a, p.ldb = product->lda, p.transpose_b = !product->transpose_a;
    }
    ptrdiff_t vectors = divide_up(p.m, LANES);
    struct tiling tiling = choose_tiling(p.m, p.n, is_c_transposed);

    /* How the terms are cut decides the order of the sums, so it must be the same for every piece of a product. */
    bool is_crowded = product->transpose_b && product->ldb * ELEMENT_BYTES % PAGE_BYTES == 0;
    ptrdiff_t most = is_crowded ? MOST_CROWDED_TERMS : MOST_TERMS;
    ptrdiff_t terms = p.k <= most ? p.k : divide_up(p.k, divide_up(p.k, most)), rows = p.m;
    /* Beside a B this small, the block of A fits the first-level cache too. */
    if (terms <= 64 && p.n <= 16)
        workspace.block_bytes = FIRST_LEVEL_BYTES / 2;
    if ((size_t)vectors * VECTOR_BYTES * terms > workspace.block_bytes) {
        ptrdiff_t tile_rows = tiling.vectors * LANES, tiles = divide_up(p.m, tile_rows);
        ptrdiff_t most_tiles = workspace.block_bytes / (tile_rows * terms * ELEMENT_BYTES);
        rows = tile_rows * divide_up(tiles, divide_up(tiles, most_tiles));
    }
    for (ptrdiff_t top = 0; top < p.m; top += rows) {
        for (ptrdiff_t term = 0; term < p.k; term += terms) {
            struct product block = p;
            keep_rows(&block, (struct range){top, least(top + rows, p.m)});
            keep_terms(&block, (struct range){term, least(term + terms, p.k)});
            if (tiling.is_c_transposed)
                block.c = p.c + top * p.ldc * ELEMENT_BYTES;
            if (term)
                block.beta = 1;
            if (p.triangle == WHOLE && !tiling.is_c_transposed)
                multiply_block(&block, tiling, workspace.memory, true);
            else
                multiply_block(&block, tiling, workspace.memory, false);
        }
    }
}

void KERNEL(const struct product *p, struct workspace workspace)
{
    bool is_c_transposed = prefers_transpose(p);
    bool is_plain = p->triangle == WHOLE && !is_c_transposed;
    ptrdiff_t elements = p->lda * p->k + p->ldb * (p->transpose_b ? p->k : p->n) + p->ldc * p->n;
    if (is_plain && !p->transpose_a && p->k <= MOST_CROWDED_TERMS && elements <= SMALL_BYTES / ELEMENT_BYTES)
        multiply_small(p, (real *)workspace.memory);
    else
        multiply_in_blocks(p, is_c_transposed, workspace);
}
