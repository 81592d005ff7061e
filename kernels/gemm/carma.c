/* CARMA (Demmel et al., IPDPS 2013): split the largest dimension, recurse, and call a serial BLAS at the leaves.
 *
 * A BFS step gives each part its own threads. A DFS step runs the parts in turn, on all the threads. Steps are
 * BFS while there are threads to share out, unless the step would need more memory than it may or can have.
 */
#include "gemm.h"
#include "pool.h"

/* A BFS step on k needs a second C. Past this size, a DFS step is taken. */
#ifndef MAX_BUFFER_BYTES
#define MAX_BUFFER_BYTES (1UL << 30)
#endif

#define VECTOR_BYTES 64

struct step {
    struct product product;
    const struct blas *blas;
    int depth;
    int worker, threads; /* the step runs on this worker, and may use the next threads - 1 */
    bool is_alone;
};

static void recurse(const void *argument);

/* Cut at `share` parts of `whole`, leaving both sides at least 1. */
static ptrdiff_t cut_point(ptrdiff_t length, int share, int whole)
{
    ptrdiff_t point = length * share / whole;
    return point < 1 ? 1 : point;
}

/* Returns whether k was split, in which case both parts write all of C. */
static bool split_largest(struct product *first, struct product *second, int share, int whole)
{
    struct product p = *first;
    ptrdiff_t bytes = p.element_bytes;
    if (p.n >= p.m && p.n >= p.k) {
        second->n -= first->n = cut_point(p.n, share, whole);
        second->b += bytes * first->n * (p.transpose_b ? 1 : p.ldb);
        second->c += bytes * first->n * p.ldc;
    } else if (p.m >= p.k) {
        /* Rows are cut at a whole vector, so that the parts share no line of C and one has no ragged edge. */
        ptrdiff_t point = cut_point(p.m, share, whole), lanes = VECTOR_BYTES / bytes;
        second->m -= first->m = point < lanes ? point : (point + lanes / 2) / lanes * lanes;
        second->a += bytes * first->m * (p.transpose_a ? p.lda : 1);
        second->c += bytes * first->m;
    } else {
        second->k -= first->k = cut_point(p.k, share, whole);
        second->a += bytes * first->k * (p.transpose_a ? 1 : p.lda);
        second->b += bytes * first->k * (p.transpose_b ? p.ldb : 1);
        return true;
    }
    return false;
}

#define ADD_COLUMN(type, to, from, length)   \
    for (ptrdiff_t i = 0; i < (length); i++) \
    ((type *)(to))[i] += ((const type *)(from))[i]

static void add_to(const struct product *sum, const struct product *part)
{
    for (ptrdiff_t j = 0; j < sum->n; j++) {
        char *to = sum->c + j * sum->ldc * sum->element_bytes;
        const char *from = part->c + j * part->ldc * sum->element_bytes;
        if (sum->element_bytes == sizeof(double))
            ADD_COLUMN(double, to, from, sum->m);
        else
            ADD_COLUMN(float, to, from, sum->m);
    }
}

/* Threads that don't halve evenly get work in proportion. Returns false, with nothing done, without memory. */
static bool breadth_first(const struct step *step)
{
    struct step first = *step, second = *step;
    first.depth = second.depth = step->depth - 1;
    first.threads = step->threads / 2;
    second.threads -= first.threads;
    second.worker += first.threads;
    bool needs_sum = split_largest(&first.product, &second.product, first.threads, step->threads);
    if (needs_sum) {
        struct product *p = &second.product;
        size_t bytes = (size_t)p->m * p->n * p->element_bytes;
        if (bytes > MAX_BUFFER_BYTES || !(p->c = pool_buffer(second.worker, bytes)))
            return false;
        p->ldc = p->m;
        p->beta = 0;
    }
    bool started = !step->is_alone && pool_start(second.worker, recurse, &second);
    recurse(&first);
    if (started)
        pool_wait(second.worker);
    else
        recurse(&second);
    if (needs_sum)
        add_to(&first.product, &second.product);
    return true;
}

static void depth_first(const struct step *step)
{
    struct step first = *step, second = *step;
    if (step->threads == 1) /* else the level is kept for a BFS step, so that no thread is left idle */
        first.depth = second.depth = step->depth - 1;
    if (split_largest(&first.product, &second.product, 1, 2))
        second.product.beta = 1;
    recurse(&first);
    recurse(&second);
}

static void recurse(const void *argument)
{
    const struct step *step = argument;
    const struct product *p = &step->product;
    bool divisible = p->m > 1 || p->k > 1 || p->n > 1;
    if (!divisible || step->depth == 0)
        blas_multiply(step->blas, 1, p);
    else if (step->threads == 1 || !breadth_first(step))
        depth_first(step);
}

void carma_multiply(const struct algorithm *algorithm, const struct product *product)
{
    int threads = algorithm->threads < MAX_WORKERS ? algorithm->threads : MAX_WORKERS;
    if (threads > blas_most_callers(algorithm->blas))
        threads = blas_most_callers(algorithm->blas);
    recurse(&(struct step){*product, algorithm->blas, algorithm->depth, 0, threads, algorithm->is_alone});
}
