/* What the machine and the environment allow. */
#define _GNU_SOURCE
#include "decision.h"
#include "library.h"
#include "pool.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool is_tuned_cpu(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    int wanted = 0, found = 0;
    while (CPU_FIELDS[wanted].name)
        wanted++;
    for (char line[4096], name[64], value[256]; file && fgets(line, sizeof line, file) && *line != '\n';)
        if (sscanf(line, "%63[^\t:] : %255[^\n]", name, value) == 2)
            for (int i = 0; i < wanted; i++)
                found += strcmp(name, CPU_FIELDS[i].name) == 0 && strcmp(value, CPU_FIELDS[i].value) == 0;
    if (file)
        fclose(file);
    return found == wanted;
}

/* The quota of a container, in whole CPUs, or MAX_WORKERS without one. */
static int quota_cpus(void)
{
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    long quota, period, cpus = MAX_WORKERS;
    if (file && fscanf(file, "%ld %ld", &quota, &period) == 2 && period > 0 && quota / period < cpus)
        cpus = quota < period ? 1 : quota / period;
    if (file)
        fclose(file);
    return cpus;
}

int thread_limit(void)
{
    /* As in the BLAS libraries, the most particular variable that is set decides. */
    const char *names[] = {"PERFCAST_GEMM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS",
                           "OMP_NUM_THREADS"};
    int quota = quota_cpus();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *text = getenv(names[i]);
        long count = text ? strtol(text, NULL, 10) : 0;
        if (count > 0)
            return count < quota ? count : quota;
    }
    return quota;
}

int allowed_threads(void)
{
    cpu_set_t sets[8];
    return sched_getaffinity(0, sizeof sets, sets) == 0 ? CPU_COUNT_S(sizeof sets, sets) : 1;
}
