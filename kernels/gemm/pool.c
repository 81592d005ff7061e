#define _GNU_SOURCE
#include "pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Waking a sleeping thread takes tens of microseconds, so a thread that waits spins for a while first. */
#define SPIN_NANOSECONDS 2000000
#define LINE_BYTES 128

enum { IDLE, BUSY };

static struct worker {
    _Alignas(LINE_BYTES) atomic_int state;
    atomic_int sleepers;
    void (*task)(const void *);
    const void *argument;
    bool started;
    void *buffer;
    size_t buffer_bytes;
} workers[MAX_WORKERS];

static long long nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void await(struct worker *worker, int state)
{
    long long deadline = 0;
    for (int spins = 1; worker->state != state; spins++) {
        if (spins % 4096)
            continue;
        deadline = deadline ? deadline : nanoseconds() + SPIN_NANOSECONDS;
        sched_yield(); /* the other thread may be waiting for this core */
        if (nanoseconds() > deadline) {
            worker->sleepers++;
            while (worker->state != state)
                syscall(SYS_futex, &worker->state, FUTEX_WAIT_PRIVATE, !state, NULL, NULL, 0);
            worker->sleepers--;
        }
    }
}

static void announce(struct worker *worker, int state)
{
    worker->state = state;
    if (worker->sleepers)
        syscall(SYS_futex, &worker->state, FUTEX_WAKE_PRIVATE, 2, NULL, NULL, 0);
}

static void *serve(void *argument)
{
    for (struct worker *worker = argument;;) {
        await(worker, BUSY);
        worker->task(worker->argument);
        announce(worker, IDLE);
    }
    return NULL;
}

bool pool_start(int number, void (*task)(const void *), const void *argument)
{
    struct worker *worker = &workers[number];
    pthread_t thread;
    if (!worker->started && pthread_create(&thread, NULL, serve, worker) != 0)
        return false;
    worker->started = true;
    worker->task = task;
    worker->argument = argument;
    announce(worker, BUSY);
    return true;
}

void pool_wait(int number)
{
    await(&workers[number], IDLE);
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
