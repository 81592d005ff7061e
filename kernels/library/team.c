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
/* Roughly what a core does in a second, and the least wait for the pool that is worth going to sleep for. */
#define WORK_A_SECOND 5e10
#define LEAST_WAIT_SECONDS 1e-4

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile enum { NO_CALL, PRODUCT, OTHERS_JOBS } pool_use;
static bool is_child;
/* Where OpenBLAS's own threads would run: on the CPUs of the thread that started them, even if that has since been bound
 * to one. Empty until then. */
static struct cpus openblas_cpus;

static void add_to_openblas_cpus(void)
{
    struct cpus cpus;
    if (!get_affinity(&cpus))
        return;
    CPU_OR_S(cpus.bytes, openblas_cpus.set, openblas_cpus.set, cpus.set);
    openblas_cpus.bytes = cpus.bytes;
}

void team_note_openblas(void)
{
    pthread_mutex_lock(&pool_lock);
    add_to_openblas_cpus();
    pthread_mutex_unlock(&pool_lock);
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
    add_to_openblas_cpus();
    pool_confine(&openblas_cpus);
    return CPU_COUNT_S(openblas_cpus.bytes, openblas_cpus.set);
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

static void share(struct call *call, int threads, const struct fallback *fallback)
{
    /* GNU's runtime hangs in the child of a process that has used it. */
    if (fallback->openmp.parallel && !is_child) {
        call->algorithm.running = threads;
        /* The team is the fallback's usual one, as a smaller team would end the other threads. */
        pool_borrow(fallback->openmp, fallback->threads(), threads, run_call, call);
        return;
    }
    if (is_worth_waking(call->product)) {
        int cpus = follow_affinity();
        if (cpus < threads && openmp_binds_threads())
            cpus = widen_affinity();
        call->algorithm.running = least(threads, cpus);
    }
    run_call(call);
}

/* A large product waits for the pool, for as long as it would lose by working alone. */
static bool take_pool(const struct product *product, int threads)
{
    if (pthread_mutex_trylock(&pool_lock) == 0)
        return true;
    double seconds = work(product) / WORK_A_SECOND * (threads - 1) / threads;
    struct timespec deadline;
    if (seconds < LEAST_WAIT_SECONDS || pool_use != NO_CALL || clock_gettime(CLOCK_REALTIME, &deadline) != 0)
        return false;
    long long nanoseconds = deadline.tv_nsec + 1e9 * seconds;
    deadline = (struct timespec){deadline.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    return pthread_mutex_timedlock(&pool_lock, &deadline) == 0;
}

void team_multiply(struct algorithm algorithm, const struct product *product, const struct fallback *fallback,
                   bool always_shares)
{
    struct call call = {algorithm, product};
    call.algorithm.running = 1;
    int threads = least(thread_limit(fallback), algorithm.threads);
    if (threads == 1 || in_openmp_region() || !take_pool(product, threads)) {
        run_call(&call);
        return;
    }
    struct sharing *sharing = always_shares ? NULL : sharing_find(product, algorithm.threads);
    bool is_alone = sharing && sharing->is_alone;
    if (!is_alone && openmp_should_look()) {
        /* Looking takes the loader's lock, whose holder may be waiting for the pool. */
        pthread_mutex_unlock(&pool_lock);
        openmp_find_runtimes();
        team_multiply(algorithm, product, fallback, always_shares);
        return;
    }
    pool_use = PRODUCT;
    if (is_alone)
        run_call(&call);
    else
        share(&call, threads, fallback);
    if (sharing)
        sharing_record(sharing, algorithm.threads, now);
    pool_use = NO_CALL;
    pthread_mutex_unlock(&pool_lock);
}

void team_run_together(int count, void (*part)(void *argument, int number), void *argument)
{
    pthread_mutex_lock(&pool_lock);
    pool_use = OTHERS_JOBS;
    if (!openblas_cpus.bytes)
        add_to_openblas_cpus();
    if (follow_affinity() < count)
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
    openblas_cpus = (struct cpus){0}; /* OpenBLAS starts its threads anew */
    pool_forget_threads(pool_use != NO_CALL);
    if (pool_use == NO_CALL)
        pool_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
