#define _GNU_SOURCE
#include "pool.h"
#include "clock.h"

#include <linux/futex.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waking a sleeping thread takes tens of microseconds, so an idle worker spins for a while first. */
#define SPIN_SECONDS 0.002
#define LINE_BYTES 128

enum { IDLE, BUSY };

static struct worker {
    _Alignas(LINE_BYTES) atomic_int state;
    atomic_bool is_asleep;
    pthread_t thread;
    void (*task)(const void *);
    const void *argument;
    bool started;
    void *buffer;
    size_t buffer_bytes;
} workers[MAX_WORKERS];

bool pool_is_pinned;

/* Returns whether the worker reached this state before the deadline. */
static bool spin_until(struct worker *worker, int state, double deadline)
{
    for (unsigned spins = 1; worker->state != state; spins++) {
        if (spins % 4096)
            continue;
        sched_yield(); /* the other thread may be waiting for this core */
        if (now() > deadline)
            return false;
    }
    return true;
}

static void *serve(void *argument)
{
    for (struct worker *worker = argument;;) {
        if (!spin_until(worker, BUSY, now() + SPIN_SECONDS)) {
            worker->is_asleep = true;
            while (worker->state != BUSY)
                syscall(SYS_futex, &worker->state, FUTEX_WAIT_PRIVATE, IDLE, NULL, NULL, 0);
            worker->is_asleep = false;
        }
        worker->task(worker->argument);
        worker->state = IDLE;
    }
    return NULL;
}

/* Linux often wakes a thread on its waker's CPU, where the two then take turns for milliseconds, at half speed. */
static void keep_off_this_cpu(struct worker *worker)
{
    cpu_set_t allowed[8];
    int cpu = sched_getcpu();
    if (pool_is_pinned || cpu < 0 || sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return;
    if (CPU_COUNT_S(sizeof allowed, allowed) > 1)
        CPU_CLR_S(cpu, sizeof allowed, allowed);
    pthread_setaffinity_np(worker->thread, sizeof allowed, allowed);
}

/* Signals are the program's, so workers block them all. */
static bool start_thread(struct worker *worker)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&worker->thread, NULL, serve, worker) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

void pool_forget_threads(void)
{
    for (int i = 0; i < MAX_WORKERS; i++)
        if (workers[i].started)
            workers[i].started = false, workers[i].is_asleep = false;
}

bool pool_start(int number, void (*task)(const void *), const void *argument)
{
    struct worker *worker = &workers[number];
    bool is_new = !worker->started;
    if (is_new && !(worker->started = start_thread(worker)))
        return false;
    worker->task = task;
    worker->argument = argument;
    worker->state = BUSY;
    if (is_new || worker->is_asleep) {
        keep_off_this_cpu(worker);
        syscall(SYS_futex, &worker->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
    return true;
}

void pool_wait(int number)
{
    spin_until(&workers[number], IDLE, INFINITY);
}

void *pool_buffer(int number, size_t bytes)
{
    struct worker *worker = &workers[number];
    if (bytes > worker->buffer_bytes) {
        free(worker->buffer);
        bytes = (bytes + LINE_BYTES - 1) / LINE_BYTES * LINE_BYTES;
        worker->buffer = aligned_alloc(LINE_BYTES, bytes);
        worker->buffer_bytes = worker->buffer ? bytes : 0;
    }
    return worker->buffer;
}
