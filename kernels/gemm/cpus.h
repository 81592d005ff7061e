/* A set of CPUs, for a machine of any size. */
#pragma once

#include <sched.h>

struct cpus {
    size_t bytes; /* in use; one cpu_set_t holds 1,024 CPUs */
    cpu_set_t set[8];
};

/* The calling thread's affinity. Returns how many CPUs it has, or 0 on failure. */
static inline int get_affinity(struct cpus *cpus)
{
    cpus->bytes = sizeof(cpu_set_t);
    if (sched_getaffinity(0, cpus->bytes, cpus->set) != 0 && sched_getaffinity(0, cpus->bytes = sizeof cpus->set, cpus->set) != 0)
        return 0;
    return CPU_COUNT_S(cpus->bytes, cpus->set);
}
