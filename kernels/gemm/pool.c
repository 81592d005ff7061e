#define _GNU_SOURCE
#include "pool.h"
#include "clock.h"

#include <fenv.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A few microseconds. */
#define SPINS_BETWEEN_YIELDS 128

enum { IDLE, OFFERED, BUSY };

static struct worker {
    /* Every task passes this one line of the cache to the worker and back. */
    _Alignas(128) atomic_int state;
    int raised;
    pool_task *task;
    const void *argument;
    fenv_t environment;

    _Alignas(128) atomic_int is_asleep; /* a futex */
    bool is_started;
    pthread_t thread;
    int avoided_cpu;
    unsigned confinement;
} workers[MAX_WORKERS];

static struct cpus allowed;  /* with no bytes, workers aren't placed */
static unsigned confinement; /* counts changes to `allowed` */
static bool is_borrowing;

/* Another thread may be waiting for this CPU, and it may be the one that we are waiting for. */
static bool yield_now_and_then(unsigned spins)
{
#ifdef __x86_64__
    __builtin_ia32_pause(); /* which leaves the core to its other hardware thread */
#elif defined __aarch64__
    __asm__ volatile("isb");
#endif
    return spins % SPINS_BETWEEN_YIELDS == 0 && sched_yield() == 0;
}

static bool claim(struct worker *worker, int state)
{
    int expected = OFFERED;
    return worker->state == OFFERED && atomic_compare_exchange_strong(&worker->state, &expected, state);
}

static void run_task(struct worker *worker)
{
    fenv_t unused;
    fesetenv(&worker->environment);
    feholdexcept(&unused); /* if the program traps exceptions, it gets them in the caller */
    worker->task(worker->argument);
    worker->raised = fetestexcept(FE_ALL_EXCEPT);
    atomic_store_explicit(&worker->state, IDLE, memory_order_release);
}

static void *serve(void *argument)
{
    prctl(PR_SET_NAME, "perfcast_gemm");
    for (struct worker *worker = argument;;) {
        double deadline = now() + SPIN_SECONDS;
        for (unsigned spins = 1; !claim(worker, BUSY); spins++) {
            if (!yield_now_and_then(spins) || now() < deadline)
                continue;
            worker->is_asleep = true;
            if (worker->state != OFFERED)
                syscall(SYS_futex, &worker->is_asleep, FUTEX_WAIT_PRIVATE, true, NULL, NULL, 0);
            worker->is_asleep = false;
            deadline = now() + SPIN_SECONDS;
        }
        run_task(worker);
    }
    return NULL;
}

static void wake(struct worker *worker)
{
    worker->is_asleep = false;
    syscall(SYS_futex, &worker->is_asleep, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

/* Signals are the program's, so workers block them all. */
static bool start_thread(struct worker *worker)
{
    if (worker->is_started)
        return true;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker->is_started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    worker->avoided_cpu = -1;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return worker->is_started;
}

/* Linux often wakes a thread on its waker's CPU, where the two then take turns for milliseconds, at half speed. */
static void keep_off_this_cpu(struct worker *worker)
{
    int cpu = sched_getcpu();
    if (!allowed.bytes || cpu < 0 || (worker->avoided_cpu == cpu && worker->confinement == confinement))
        return;
    struct cpus others = allowed;
    if (CPU_COUNT_S(others.bytes, others.set) > 1)
        CPU_CLR_S(cpu, others.bytes, others.set);
    pthread_setaffinity_np(worker->thread, others.bytes, others.set);
    worker->avoided_cpu = cpu, worker->confinement = confinement;
}

void pool_confine(const struct cpus *cpus)
{
    if (cpus->bytes != allowed.bytes || memcmp(cpus->set, allowed.set, cpus->bytes) != 0) {
        allowed = *cpus;
        confinement++;
    }
}

void pool_offer(int number, pool_task *task, const void *argument)
{
    struct worker *worker = &workers[number];
    bool has_thread = !is_borrowing && start_thread(worker);
    if (has_thread)
        keep_off_this_cpu(worker);
    fenv_t environment;
    fegetenv(&environment);
    worker->task = task, worker->argument = argument, worker->environment = environment;
    worker->state = OFFERED;
    if (has_thread && worker->is_asleep)
        wake(worker);
}

static void wait_for(struct worker *worker)
{
    for (unsigned spins = 1; worker->state != IDLE; spins++)
        yield_now_and_then(spins);
}

static void join(struct worker *worker)
{
    wait_for(worker);
    int missing = worker->raised & ~fetestexcept(FE_ALL_EXCEPT);
    if (missing)
        feraiseexcept(missing);
}

void pool_finish(int number)
{
    struct worker *worker = &workers[number];
    if (claim(worker, IDLE))
        worker->task(worker->argument);
    else
        join(worker);
}

struct parts {
    void (*part)(void *argument, int number);
    void *argument;
    int first, count;
    bool are_together;
};

/* Workers wake each other, in a tree, as each waking takes microseconds. */
static void run_parts(const void *argument)
{
    struct parts first = *(const struct parts *)argument, second = first;
    if (first.count == 1) {
        first.part(first.argument, first.first);
        return;
    }
    first.count /= 2, second.first += first.count, second.count -= first.count;
    pool_offer(second.first, run_parts, &second);
    run_parts(&first);
    if (first.are_together)
        join(&workers[second.first]);
    else
        pool_finish(second.first);
}

void pool_share(int count, void (*part)(void *argument, int number), void *argument)
{
    run_parts(&(struct parts){part, argument, 0, count, false});
}

void pool_run_together(int count, void (*part)(void *argument, int number), void *argument)
{
    run_parts(&(struct parts){part, argument, 0, count, true});
}

bool pool_start(int count)
{
    for (int i = 1; i < count; i++)
        if (i == MAX_WORKERS || !start_thread(&workers[i]))
            return false;
    return true;
}

bool pool_is_awake(void)
{
    return workers[1].is_started && !workers[1].is_asleep;
}

struct loan {
    pool_task *task;
    const void *argument;
    int count;
    int (*team_size)(void);
    pthread_t caller;
    atomic_int arrived, left;
    atomic_bool is_over;
};

static void serve_on_loan(void *argument)
{
    struct loan *loan = argument;
    if (pthread_equal(pthread_self(), loan->caller)) {
        loan->task(loan->argument);
        loan->is_over = true;
        /* The runtime's barrier spins without yielding, so on a busy machine it would wait for a whole time slice. */
        int others = loan->team_size() - 1;
        for (unsigned spins = 1; loan->left < others; spins++)
            yield_now_and_then(spins);
        return;
    }
    int number = ++loan->arrived;
    fenv_t before;
    fegetenv(&before);
    for (unsigned spins = 1; number < loan->count && !loan->is_over; yield_now_and_then(spins++))
        if (claim(&workers[number], BUSY))
            run_task(&workers[number]);
    fesetenv(&before);
    loan->left++;
}

void pool_borrow(struct openmp runtime, int team, int count, pool_task *task, const void *argument)
{
    is_borrowing = true;
    runtime.parallel(serve_on_loan, &(struct loan){task, argument, count, runtime.team_size, .caller = pthread_self()}, team, 0);
    is_borrowing = false;
}

void pool_drain(void)
{
    /* A worker's task ends only after those that it has offered, to workers with higher numbers. */
    for (struct worker *worker = workers; worker < workers + MAX_WORKERS; worker++) {
        if (!worker->is_started)
            continue;
        wake(worker);
        wait_for(worker);
    }
}

void pool_forget_threads(bool keeps_offers)
{
    for (struct worker *worker = workers; worker < workers + MAX_WORKERS; worker++) {
        if (worker->is_started)
            worker->is_started = false, worker->is_asleep = false;
        if (!keeps_offers && worker->state != IDLE)
            worker->state = IDLE;
    }
    is_borrowing &= keeps_offers;
}
