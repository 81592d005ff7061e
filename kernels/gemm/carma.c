/* CARMA (Demmel et al., IPDPS 2013): split the largest dimension, recurse, and call a serial BLAS at the leaves.
 *
 * A BFS step gives each part its own threads. A DFS step runs the parts in turn, on all the threads. Steps are
 * BFS while there are threads to share out, unless the step would need more memory than it may or can have.
 */
#define _GNU_SOURCE
#include "cblas.h"
#include "gemm.h"
#include "pool.h"
#include "scratch.h"

/* A BFS step on k needs a second C. Past this size, a DFS step is taken. */
#ifndef MAX_BUFFER_BYTES
#define MAX_BUFFER_BYTES (1UL << 30)
#endif

struct step {
    struct product product;
    const struct backend *backend;
    int depth, threads;
    int worker, running; /* the step runs on this worker, and may use the next running - 1 */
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
    ptrdiff_t m = first->m, k = first->k, n = first->n;
    if (n >= m && n >= k) {
        keep_columns(first, (struct range){0, cut_point(n, share, whole)});
        keep_columns(second, (struct range){first->n, n});
    } else if (m >= k) {
        /* Rows are cut at a whole vector, so that the parts share no line of C and one has no ragged edge. */
        ptrdiff_t point = cut_point(m, share, whole), lanes = LINE_BYTES / first->element_bytes;
        keep_rows(first, (struct range){0, point < lanes ? point : (point + lanes / 2) / lanes * lanes});
        keep_rows(second, (struct range){first->m, m});
    } else {
        keep_terms(first, (struct range){0, cut_point(k, share, whole)});
        keep_terms(second, (struct range){first->k, k});
        return true;
    }
    return false;
}

/* Threads that don't halve evenly get work in proportion. Returns false, with nothing done, without memory. */
static bool breadth_first(const struct step *step)
{
    struct step first = *step, second = *step;
    first.depth = second.depth = step->depth - 1;
    first.threads = step->threads / 2;
    second.threads -= first.threads;
    bool needs_sum = split_largest(&first.product, &second.product, first.threads, step->threads);
    if (needs_sum) {
        struct product *p = &second.product;
        if (!is_unsafe_in_openblas(p))
            p->ldc = p->m;
        size_t bytes = (size_t)p->ldc * p->n * p->element_bytes;
        if (bytes > MAX_BUFFER_BYTES || !(p->c = scratch_take(bytes)))
            return false;
        p->beta = 0;
    }
    if (step->running > 1) {
        first.running = step->running / 2;
        second.running -= first.running;
        second.worker += first.running;
        pool_offer(second.worker, recurse, &second);
        recurse(&first);
        pool_finish(second.worker);
    } else {
        recurse(&first);
        recurse(&second);
    }
    if (needs_sum) {
        add_partial_sum(&first.product, &second.product);
        scratch_return(second.product.c);
    }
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
        multiply(&(struct algorithm){step->backend, .threads = 1, .running = 1}, p);
    else if (step->threads == 1 || !breadth_first(step))
        depth_first(step);
}

void carma_multiply(const struct algorithm *algorithm, const struct product *product)
{
    int threads = least(algorithm->threads, least(algorithm->backend->most_callers, MAX_WORKERS));
    recurse(&(struct step){*product, algorithm->backend, algorithm->depth, threads, 0, least(algorithm->running, threads)});
}
