/* Choose an algorithm for a product, and run it. */
#define _GNU_SOURCE
#include "dispatch.h"
#include "cblas.h"
#include "exported.h"
#include "host.h"
#include "private_openblas.h"
#include "shape_log.h"
#include "team.h"
#include "thread_limit.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

/* Where nothing was measured and the program has no BLAS, each thread gets at least this many multiplications. */
#define UNTUNED_WORK_A_THREAD 2e6f

static const struct candidate UNTUNED = {"untuned", UNUSABLE, 0, 0};

static atomic_bool is_ready;
static bool is_tuned, is_logging;
static const struct candidate *forced;

static bool can_be_forced(const struct candidate *candidate)
{
    return candidate->runner == TILED_KERNEL || candidate->runner == PRIVATE_OPENBLAS;
}

static const struct candidate *candidate_named(const char *name)
{
    for (const struct candidate *candidate = CANDIDATES; candidate->name; candidate++)
        if (can_be_forced(candidate) && strcmp(candidate->name, name) == 0)
            return candidate;
    fprintf(stderr, "perfcast_gemm: PERFCAST_GEMM_ALGORITHM=%s is none of:", name);
    for (const struct candidate *candidate = CANDIDATES; candidate->name; candidate++)
        if (can_be_forced(candidate))
            fprintf(stderr, " %s", candidate->name);
    fputc('\n', stderr);
    _Exit(2); /* Going on would time another algorithm under this name. */
}

static void start(void)
{
    const char *name = getenv("PERFCAST_GEMM_ALGORITHM"), *log = getenv("PERFCAST_GEMM_LOG");
    forced = name && *name ? candidate_named(name) : NULL;
    if (!(is_tuned = is_tuned_cpu()) && !forced)
        say_not_tuned("it was measured on another CPU: %s%s%s", CPU_NAME,
                      *TILED_INSTRUCTIONS ? ", with " : "", TILED_INSTRUCTIONS);
    is_logging = log && *log && shape_log_open(log);
    thread_limit_start();
    is_ready = true;
}

static inline void ensure_started(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&is_ready, memory_order_acquire))
        pthread_once(&once, start);
}

/* A triangle is decided as the product of half as many columns. */
static inline const struct candidate *choose(const struct product *p, enum blas_kind kind)
{
    float m = p->m, k = p->k, n = p->triangle == WHOLE ? p->n : (p->n + 1) / 2;
    float inputs[] = {m, k, n, p->transpose_a, p->transpose_b, m * k, m * n, k * n, m * k * n};
    int is_float32 = p->element_bytes == sizeof(float), root = ROOTS[is_float32][kind];
    if (forced)
        return forced;
    if (!is_tuned || root < 0) {
        say_not_tuned("%s wasn't measured", is_float32 ? "float32" : "float64");
        return &UNTUNED;
    }
    const struct node *node = &NODES[root];
    while (node->input != LEAF)
        node = inputs[node->input] <= node->threshold ? node + 1 : &NODES[node->other];
    const struct candidate *candidate = &CANDIDATES[node->other];
    if (candidate->runner == UNUSABLE)
        say_not_tuned("its choice is %s, which can't be loaded without harm to the program", candidate->name);
    return candidate;
}

/* NULL if the candidate isn't ours to run on this product. */
static inline const struct backend *backend_of(const struct candidate *candidate, const struct product *p)
{
    if (candidate->runner == TILED_KERNEL)
        return &TILED;
    if (candidate->runner != PRIVATE_OPENBLAS || p->triangle != WHOLE)
        return NULL;
    return cblas_fits(p) && !is_unsafe_in_openblas(p) ? private_openblas() : &TILED;
}

static inline bool run(const struct product *product, const struct fallback *fallback)
{
    ensure_started();
    if (is_logging)
        shape_log_add(product);
    const struct candidate *candidate = choose(product, fallback->kind);
    struct algorithm algorithm = {backend_of(candidate, product), candidate->threads, candidate->depth, 1};
    if (!algorithm.backend) {
        if (fallback->function)
            return false;
        float threads = work(product) / UNTUNED_WORK_A_THREAD;
        algorithm = (struct algorithm){&TILED, threads < 1 ? 1 : threads < MAX_WORKERS ? threads : MAX_WORKERS, 0, 1};
    }
    if (algorithm.threads == 1)
        multiply(&algorithm, product);
    else
        team_multiply(algorithm, product, fallback, forced);
    return true;
}

bool dispatch(const struct product *product, const struct fallback *fallback)
{
    bool is_empty = product->m == 0 || product->n == 0 || product->k == 0 || product->alpha == 0;
    /* The BLAS forbids a product in place, but one that packs its operands first may get it right. */
    bool is_in_place = product->c == product->a || product->c == product->b;
    if ((is_empty || is_in_place) && fallback->function)
        return false;
    if (is_empty) {
        plain_multiply(product); /* which at most scales C */
        return true;
    }
    int error = errno;
    bool is_done = run(product, fallback);
    errno = error;
    return is_done;
}

EXPORTED const char *perfcast_gemm_choice(int element_bytes, int flip_a, int flip_b, int64_t m, int64_t k, int64_t n)
{
    ensure_started();
    return choose(&(struct product){element_bytes, flip_a, flip_b, m, k, .n = n}, OTHER_BLAS)->name;
}
