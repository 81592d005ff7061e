/* perfcast's own GEMM: the kernel in tiled/, on pieces of C that threads take as they become free.
 *
 * Cutting C changes no bit of the result. A product with a small C and a long k is cut into slices of k as well. That
 * does change the sums, so the slices depend on the shape and the algorithm, and never on the threads that turn up.
 */
#define _GNU_SOURCE
#include "gemm.h"
#include "pool.h"
#include "scratch.h"
#include "tiled/blocks.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* Several pieces for each thread even out a late or slow one, but each piece packs its part of A again. */
#define MOST_PIECES_A_THREAD 4
#define LEAST_PIECE_WORK 3e7f
/* A smaller product is often done by the caller alone, for whom slices are only a cost. */
#define LEAST_SLICED_WORK 1e6f
#define MOST_SLICES_BYTES (32 << 20)
/* If the C library doesn't know the size of the second-level cache. */
#define USUAL_BLOCK_BYTES (256 << 10)

static struct kernels {
    const char *instructions;
    serial_kernel *float64, *float32;
} kernels = {"baseline", baseline_float64, baseline_float32};
static size_t block_bytes = USUAL_BLOCK_BYTES;

static void choose_kernels(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f"))
        kernels = (struct kernels){"avx512", avx512_float64, avx512_float32};
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        kernels = (struct kernels){"avx2", avx2_float64, avx2_float32};
#endif
    long cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (cache_bytes >= USUAL_BLOCK_BYTES)
        block_bytes = least(cache_bytes / 2, MOST_BLOCK_BYTES);
}

const char *tiled_instructions(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_kernels);
    return kernels.instructions;
}

static void multiply_serially(const struct product *p)
{
    char *memory = scratch_take(WORKSPACE_BYTES);
    if (!memory) {
        plain_multiply(p);
        return;
    }
    (p->element_bytes == sizeof(double) ? kernels.float64 : kernels.float32)(p, (struct workspace){memory, block_bytes});
    scratch_return(memory);
}

struct plan {
    struct product product;
    int slices, down, across; /* pieces along k, m and n */
    int running;
    char *partial_sums; /* a C for each slice but the first */
    atomic_int next;
};

static ptrdiff_t partial_sum_rows(const struct product *p)
{
    ptrdiff_t lanes = LINE_BYTES / p->element_bytes;
    return divide_up(p->m, lanes) * lanes;
}

static size_t partial_sum_bytes(const struct product *p)
{
    return partial_sum_rows(p) * p->n * p->element_bytes;
}

static int count_pieces(const struct product *p, int threads)
{
    float each = work(p) / threads / LEAST_PIECE_WORK;
    return threads == 1 ? 1 : threads * (each < 1 ? 1 : each < MOST_PIECES_A_THREAD ? (int)each : MOST_PIECES_A_THREAD);
}

/* Each slice is at least twice as long as C's longer side, so adding them up costs little. */
static int count_slices(const struct product *p, int threads)
{
    if (threads == 1 || work(p) < LEAST_SLICED_WORK)
        return 1;
    ptrdiff_t most = least(p->k / (2 * (p->m > p->n ? p->m : p->n)), MOST_SLICES_BYTES / partial_sum_bytes(p));
    int slices = count_pieces(p, threads);
    while (slices > 1 && slices > most)
        slices = slices > threads ? slices - threads : slices / 2;
    return slices;
}

/* The grid whose pieces read the least of A and B in all. A triangle is cut into columns. */
static void choose_grid(struct plan *plan, int pieces)
{
    const struct product *p = &plan->product;
    float best = INFINITY;
    for (int down = 1; down <= (p->triangle == WHOLE ? pieces : 1); down++) {
        float read = (float)p->m * (pieces / down) + (float)p->n * down;
        if (pieces % down == 0 && read < best)
            best = read, plan->down = down, plan->across = pieces / down;
    }
}

/* Where piece `number` of `count` starts, at a multiple of `grain`. The pieces of a triangle have equal areas. */
static ptrdiff_t boundary(ptrdiff_t length, int number, int count, int grain, enum triangle triangle)
{
    if (number == 0 || number == count)
        return number ? length : 0;
    double share = (double)number / count;
    share = triangle == UPPER ? sqrt(share) : triangle == LOWER ? 1 - sqrt(1 - share) : share;
    return least((ptrdiff_t)(length * share / grain + 0.5) * grain, length);
}

static struct range piece_of(ptrdiff_t length, int number, int count, int grain, enum triangle triangle)
{
    return (struct range){boundary(length, number, count, grain, triangle), boundary(length, number + 1, count, grain, triangle)};
}

static struct product slice(const struct plan *plan, int number)
{
    struct product p = plan->product;
    /* In integers, which the program's rounding mode can't change. */
    keep_terms(&p, (struct range){p.k * number / plan->slices, p.k * (number + 1) / plan->slices});
    if (number) {
        p.c = plan->partial_sums + (number - 1) * partial_sum_bytes(&p);
        p.ldc = partial_sum_rows(&p), p.beta = 0;
    }
    return p;
}

static void multiply_piece(const struct plan *plan, int number)
{
    int in_slice = plan->down * plan->across;
    struct product p = slice(plan, number / in_slice);
    struct range columns = piece_of(p.n, number % in_slice / plan->down, plan->across, 8, p.triangle);
    struct range rows = piece_of(p.m, number % plan->down, plan->down, LINE_BYTES / p.element_bytes, WHOLE);
    keep_rows(&p, p.triangle == WHOLE ? rows : rows_in(&p, columns));
    keep_columns(&p, columns);
    if (p.m > 0 && p.n > 0)
        multiply_serially(&p);
}

/* A thread's first piece is the same on every call, and so may still be in its cache. */
static void take_pieces(void *argument, int thread)
{
    struct plan *plan = argument;
    int pieces = plan->slices * plan->down * plan->across;
    for (int number = thread; number < pieces; number = pieces > plan->running ? plan->next++ : pieces)
        multiply_piece(plan, number);
}

static void tiled_multiply(const struct algorithm *algorithm, const struct product *product)
{
    tiled_instructions();
    int slices = count_slices(product, algorithm->threads), running = algorithm->running;
    if (slices == 1 && running == 1) {
        multiply_serially(product);
        return;
    }
    struct plan plan = {*product, slices, .running = running, .next = running};
    if (slices > 1 && !(plan.partial_sums = scratch_take((slices - 1) * partial_sum_bytes(product))))
        plan.slices = 1;
    choose_grid(&plan, divide_up(count_pieces(product, running), plan.slices));
    pool_share(running, take_pieces, &plan);
    for (int number = 1; number < plan.slices; number++) {
        struct product part = slice(&plan, number);
        add_partial_sum(product, &part);
    }
    if (plan.partial_sums)
        scratch_return(plan.partial_sums);
}

const struct backend TILED = {tiled_multiply, INT_MAX};
