#define _GNU_SOURCE
#include "thread_limit.h"
#include "exported.h"
#include "host.h"
#include "product.h"

#include <pthread.h>
#include <stdlib.h>

/* From PERFCAST_GEMM_THREADS, and from the BLAS libraries' variables. 0 where none is set. */
static int ours, theirs;
static int quota;
static atomic_int set_by_program, reported_when_unset;

static int read_count(const char *name)
{
    const char *text = getenv(name);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? least(count, MAX_WORKERS) : 0;
}

static void read_limits(void)
{
    /* As in the BLAS libraries, the most particular variable that is set decides. */
    const char *names[] = {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "OMP_NUM_THREADS"};
    for (size_t i = 0; i < sizeof names / sizeof *names && !theirs; i++)
        theirs = read_count(names[i]);
    ours = read_count("PERFCAST_GEMM_THREADS");
    quota = quota_cpus();
}

void thread_limit_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_limits);
}

/* A BLAS that can tell its count has read its own variables, and knows what the program has asked of it since. */
int thread_limit(const struct fallback *fallback)
{
    int count = fallback->threads ? fallback->threads() : 0, set = set_by_program;
    if (count < 1 || (ours && count == theirs)) /* our variable outranks theirs */
        count = set ? set : ours ? ours : theirs ? theirs : MAX_WORKERS;
    int most = set ? set : ours ? ours : MAX_WORKERS;
    return least(least(count, most), quota);
}

EXPORTED int perfcast_gemm_get_num_threads(void)
{
    struct cpus cpus;
    thread_limit_start();
    int threads = least(thread_limit(&(struct fallback){0}), get_affinity(&cpus));
    if (!set_by_program)
        reported_when_unset = threads;
    return threads;
}

/* threadpoolctl ends a limit by setting the count that it read before. That count came from this caller's affinity and
 * from variables that a fallback may ignore, so it must not become a limit itself. */
EXPORTED void perfcast_gemm_set_num_threads(int threads)
{
    set_by_program = threads > 0 && threads != reported_when_unset ? least(threads, MAX_WORKERS) : 0;
}
