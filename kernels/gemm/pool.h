/* Numbered worker threads for fork-join recursion. Worker 0 is the caller. One caller at a time.
 *
 * A task is only offered. If the worker is asleep or has no CPU, whoever offered it takes it back, and so loses little.
 * Tasks run in the caller's floating-point mode, and the exceptions that they raise reach the caller.
 */
#pragma once

#include "cpus.h"

#include <stdbool.h>

#define MAX_WORKERS 1024
/* Waking a sleeping thread takes tens of microseconds, so an idle worker spins for a while first. */
#define SPIN_SECONDS 0.001

typedef void pool_task(const void *argument);

/* GOMP_parallel and omp_get_num_threads, which GNU's, LLVM's and Intel's OpenMP runtimes all have. */
struct openmp {
    void (*parallel)(void (*body)(void *), void *argument, unsigned threads, unsigned flags);
    int (*team_size)(void);
};

/* The CPUs that workers may run on from now. Until it is called, the pool leaves their affinity alone. */
void pool_confine(const struct cpus *cpus);

void pool_offer(int worker, pool_task *task, const void *argument);
/* Waits for the worker's task, or does it here if the worker hasn't begun. */
void pool_finish(int worker);
/* Calls part(argument, number) for each number below `count`, on as many threads if they come in time. */
void pool_share(int count, void (*part)(void *argument, int number), void *argument);
/* The same for parts that wait for each other, and so must all run at once. It needs pool_start(count). */
void pool_run_together(int count, void (*part)(void *argument, int number), void *argument);
/* Returns whether there are this many threads, the caller included. */
bool pool_start(int count);
bool pool_is_awake(void);

/* Calls task(argument), during which `count` threads of an OpenMP team stand in for the pool's. */
void pool_borrow(struct openmp runtime, int team, int count, pool_task *task, const void *argument);

/* For a fork. The caller of a task under way may let the workers finish, and go on with it in the child. */
void pool_drain(void);
void pool_forget_threads(bool keeps_offers);
