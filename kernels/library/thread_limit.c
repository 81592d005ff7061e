#define _GNU_SOURCE
#include "thread_limit.h"
#include "host.h"
#include "product.h"

#include <stdlib.h>

/* From PERFCAST_GEMM_THREADS, and from the BLAS libraries' variables. 0 where none is set. */
static int ours, theirs;
static int quota;
static atomic_int set_by_program;

static int read_count(const char *name)
{
    const char *text = getenv(name);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? least(count, MAX_WORKERS) : 0;
}

void thread_limit_start(void)
{
    /* As in the BLAS libraries, the most particular variable that is set decides. */
    const char *names[] = {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "OMP_NUM_THREADS"};
    for (size_t i = 0; i < sizeof names / sizeof *names && !theirs; i++)
        theirs = read_count(names[i]);
    ours = read_count("PERFCAST_GEMM_THREADS");
    quota = quota_cpus();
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

void thread_limit_set(int threads)
{
    set_by_program = threads > 0 ? least(threads, MAX_WORKERS) : 0;
}
