/* Choose an algorithm for a product, and run it. */
#include "clock.h"
#include "decision.h"
#include "library.h"
#include "pool.h"
#include "sharing.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where nothing was measured, products of more multiplications than this get every thread. */
#define UNTUNED_PARALLEL_WORK 1e6f
/* Asking for the affinity takes a system call, so it is done on one parallel product in this many. */
#define AFFINITY_PERIOD 64

extern int omp_in_parallel(void) __attribute__((weak, visibility("default")));

static atomic_bool is_ready;
static bool is_tuned, is_logging;
static const struct candidate *forced;
static int limit;

static atomic_flag pool_is_taken;
/* These belong to whoever has taken the pool. */
static int affinity;
static unsigned parallel_products;

static void say_once(const char *format, ...)
{
    static atomic_flag said;
    va_list arguments;
    va_start(arguments, format);
    if (!atomic_flag_test_and_set(&said))
        vfprintf(stderr, format, arguments);
    va_end(arguments);
}

static void after_fork(void)
{
    pool_forget_threads();
    parallel_products = 0;
}

static void start(void)
{
    const char *name = getenv("PERFCAST_GEMM_ALGORITHM"), *log = getenv("PERFCAST_GEMM_LOG");
    for (const struct candidate *candidate = CANDIDATES; name && candidate->name; candidate++)
        if (strcmp(candidate->name, name) == 0)
            forced = candidate;
    if (name && *name && !forced) {
        fprintf(stderr, "perfcast_gemm: PERFCAST_GEMM_ALGORITHM=%s is none of:", name);
        for (const struct candidate *candidate = CANDIDATES; candidate->name; candidate++)
            fprintf(stderr, " %s", candidate->name);
        fputc('\n', stderr);
        _Exit(2); /* Going on would time another algorithm under this name. */
    }
    if (!(is_tuned = is_tuned_cpu()) && !forced)
        say_once("perfcast_gemm: not tuned, as it was measured on another CPU: %s\n", CPU_NAME);
    is_logging = log && *log && shape_log_open(log);
    limit = thread_limit();
    forks_watch(after_fork);
    is_ready = true;
}

static inline void ensure_started(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!atomic_load_explicit(&is_ready, memory_order_acquire))
        pthread_once(&once, start);
}

/* A backend is loaded when it is first chosen. One that is missing is replaced by another, or by NULL. */
static const struct blas *_Atomic backends[BACKEND_COUNT];

static const struct blas *load_backend(int wanted)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool tried[BACKEND_COUNT];
    pthread_mutex_lock(&lock);
    for (int step = 0; step < BACKEND_COUNT && !backends[wanted]; step++) {
        int i = (wanted + step) % BACKEND_COUNT;
        if (!tried[i] && !backends[i] && *BACKENDS[i].value)
            backends[i] = blas_open_serial(BACKENDS[i].name, BACKENDS[i].value);
        tried[i] = true;
        if (!(backends[wanted] = backends[i]))
            say_once("perfcast_gemm: not tuned, as %s can't be loaded from \"%s\"\n", BACKENDS[i].name, BACKENDS[i].value);
    }
    pthread_mutex_unlock(&lock);
    return backends[wanted];
}

static const struct candidate *untuned(float work, bool is_serial, int precision)
{
    static const struct candidate serial = {"untuned-serial", 1, 1, 0}, parallel = {"untuned-carma", 1, MAX_WORKERS, 0};
    if (is_tuned)
        say_once("perfcast_gemm: not tuned for %s, which wasn't measured\n", precision ? "float32" : "float64");
    return is_serial || work < UNTUNED_PARALLEL_WORK ? &serial : &parallel;
}

static inline const struct candidate *choose(const struct product *p, bool is_serial)
{
    float m = p->m, k = p->k, n = p->n;
    float inputs[] = {m, k, n, p->transpose_a, p->transpose_b, m * k, m * n, k * n, m * k * n};
    int precision = p->element_bytes == sizeof(float), root = ROOTS[precision][is_serial];
    if (forced)
        return forced;
    if (!is_tuned || root < 0)
        return untuned(m * k * n, is_serial, precision);
    const struct node *node = &NODES[root];
    while (node->input != LEAF)
        node = inputs[node->input] <= node->threshold ? node + 1 : &NODES[node->other];
    return &CANDIDATES[node->other];
}

/* How many threads this call may use. If more than one, it has taken the pool. */
static int take_threads(int wanted)
{
    if (limit == 1 || (omp_in_parallel && omp_in_parallel()) || atomic_flag_test_and_set(&pool_is_taken))
        return 1;
    if (parallel_products++ % AFFINITY_PERIOD == 0)
        affinity = allowed_threads();
    int most = limit < affinity ? limit : affinity;
    if (most == 1)
        atomic_flag_clear(&pool_is_taken);
    return wanted < most ? wanted : most;
}

void dispatch(const struct product *product)
{
    if (product->m == 0 || product->n == 0 || product->k == 0 || product->alpha == 0) {
        plain_multiply(product); /* which at most scales C */
        return;
    }
    ensure_started();
    forks_hold();
    if (is_logging)
        shape_log_add(product);
    const struct candidate *candidate = choose(product, false);
    int threads = candidate->threads == 1 ? 1 : take_threads(candidate->threads);
    if (threads == 1 && candidate->threads > 1)
        candidate = choose(product, true);

    const struct blas *blas = atomic_load_explicit(&backends[candidate->backend], memory_order_acquire);
    struct algorithm algorithm = {blas ? blas : load_backend(candidate->backend), threads, candidate->depth, false};
    if (threads > 1 && !algorithm.depth) /* untuned: just deep enough to use every thread */
        algorithm.depth = 32 - __builtin_clz(threads - 1);
    struct sharing *sharing = threads > 1 && !forced ? sharing_find(product, threads) : NULL;
    algorithm.is_alone = sharing && sharing->is_alone;
    multiply(&algorithm, product);
    if (sharing)
        sharing_record(sharing, threads, now);
    if (threads > 1)
        atomic_flag_clear_explicit(&pool_is_taken, memory_order_release);
    forks_release();
}

EXPORTED const char *perfcast_gemm_choice(int element_bytes, int flip_a, int flip_b, int64_t m, int64_t k, int64_t n)
{
    ensure_started();
    return choose(&(struct product){element_bytes, flip_a, flip_b, m, k, .n = n}, limit == 1)->name;
}
