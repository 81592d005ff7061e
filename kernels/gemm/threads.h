/* The benchmark's hold on the threads of its own process, whichever library started them. */
#pragma once

#include <stdbool.h>

/* Threads that the last algorithm left spinning would take cores from the next. */
void wait_for_idle_threads(void);

/* Each runtime has its own way to pin, or none. So an algorithm is run once, between begin_pinning and
 * pin_threads_that_ran, and the threads that it used get a CPU each, the caller first. Outside a trial all are
 * free, since runtimes count the CPUs that they may use when they start. */
void set_pinned_cpus(int count, char **numbers);
bool begin_pinning(void); /* false if no CPUs were given */
void pin_threads_that_ran(void);
void unpin_threads(void);
