#define _GNU_SOURCE
#include "team.h"
#include "clock.h"
#include "forks.h"
#include "openmp.h"
#include "sharing.h"
#include "thread_limit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* A product of fewer multiplications is over before a sleeping worker has woken. */
#define WAKING_WORK 4e6f

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile enum { NO_CALL, PRODUCT, OTHERS_JOBS } pool_use;
static struct cpus at_start;
static bool is_child;

__attribute__((constructor)) static void remember_affinity(void)
{
    get_affinity(&at_start);
}

/* Confines the workers to the caller's CPUs, and returns how many those are. */
static int follow_affinity(void)
{
    struct cpus cpus;
    int count = get_affinity(&cpus);
    if (count)
        pool_confine(&cpus);
    return count ? count : 1;
}

static int widen_affinity(void)
{
    pool_confine(&at_start);
    return CPU_COUNT_S(at_start.bytes, at_start.set);
}

/* Small products that follow each other closely are worth waking the workers for. */
static bool is_worth_waking(const struct product *product)
{
    static double last_declined;
    if (work(product) >= WAKING_WORK || pool_is_awake())
        return true;
    double before = last_declined;
    last_declined = now();
    return last_declined - before < SPIN_SECONDS / 2;
}

struct call {
    struct algorithm algorithm;
    const struct product *product;
};

static void run_call(const void *argument)
{
    const struct call *call = argument;
    multiply(&call->algorithm, call->product);
}

static void share(struct call *call, int threads, openmp_parallel *parallel)
{
    /* GNU's runtime hangs in the child of a process that has used it. */
    if (parallel && !is_child) {
        call->algorithm.running = least(threads, call->algorithm.threads);
        pool_borrow(parallel, threads, run_call, call); /* all of them, as a smaller team would end the others */
        return;
    }
    if (is_worth_waking(call->product)) {
        int cpus = follow_affinity();
        if (cpus < threads && openmp_binds_threads())
            cpus = widen_affinity();
        call->algorithm.running = least(least(threads, cpus), call->algorithm.threads);
    }
    run_call(call);
}

static bool is_in_new_openmp_region(void)
{
    openmp_find_runtimes();
    return in_openmp_region();
}

void team_multiply(struct algorithm algorithm, const struct product *product, const struct fallback *fallback, bool always_shares)
{
    struct call call = {algorithm, product};
    call.algorithm.running = 1;
    int threads = thread_limit(fallback);
    if (threads == 1 || in_openmp_region() || pthread_mutex_trylock(&pool_lock) != 0) {
        run_call(&call);
        return;
    }
    pool_use = PRODUCT;
    struct sharing *sharing = always_shares ? NULL : sharing_find(product, algorithm.threads);
    if ((sharing && sharing->is_alone) || is_in_new_openmp_region())
        run_call(&call);
    else
        share(&call, threads, fallback->parallel);
    if (sharing)
        sharing_record(sharing, algorithm.threads, now);
    pool_use = NO_CALL;
    pthread_mutex_unlock(&pool_lock);
}

void team_run_together(int count, void (*part)(void *argument, int number), void *argument)
{
    pthread_mutex_lock(&pool_lock);
    pool_use = OTHERS_JOBS;
    if (follow_affinity() < count) /* OpenBLAS's own threads would have the CPUs that they started with */
        widen_affinity();
    if (!pool_start(count)) {
        fputs("perfcast_gemm: can't start a thread for OpenBLAS's jobs\n", stderr);
        abort(); /* They would wait for each other for ever. OpenBLAS too ends a program that is denied a thread. */
    }
    forks_hold();
    pool_run_together(count, part, argument);
    forks_release();
    pool_use = NO_CALL;
    pthread_mutex_unlock(&pool_lock);
}

/* A signal handler may fork in the middle of a product. The workers finish their parts first, so that the child, which
 * has no workers, can finish the rest. */
void team_before_fork(void)
{
    if (pool_use == PRODUCT)
        pool_drain();
}

void team_in_child(void)
{
    is_child = true;
    pool_forget_threads(pool_use != NO_CALL);
    if (pool_use == NO_CALL)
        pool_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
