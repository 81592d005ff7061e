#define _GNU_SOURCE
#include "threads.h"
#include "pool.h"

#include <dirent.h>
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MAX_THREADS 8192
#define POLL_MICROSECONDS 200
#define MOST_POLLS 10000

static int cpus[MAX_THREADS], cpu_count;
static struct cpus allowed;
static struct thread {
    pid_t id;
    long long nanoseconds; /* of CPU time */
} before[MAX_THREADS], threads[MAX_THREADS];
static int count_before;

/* In the order in which they were started, so the caller is first. */
static int list_threads(struct thread *list)
{
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        err(1, "/proc/self/task");
    int count = 0;
    for (struct dirent *task; count < MAX_THREADS && (task = readdir(tasks));) {
        pid_t id = atoi(task->d_name);
        struct timespec used;
        /* The clock that pthread_getcpuclockid gives, for a thread known by its id alone. */
        if (id && clock_gettime((clockid_t)(~(unsigned)id << 3 | 6), &used) == 0)
            list[count++] = (struct thread){id, used.tv_sec * 1000000000LL + used.tv_nsec};
    }
    closedir(tasks);
    return count;
}

static int running_threads(void)
{
    int running = 0;
    for (int i = 0, count = list_threads(threads); i < count; i++) {
        char path[64], state;
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", threads[i].id);
        FILE *file = fopen(path, "r");
        if (file) {
            running += fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'R';
            fclose(file);
        }
    }
    return running;
}

void wait_for_idle_threads(void)
{
    for (int polls = 0; running_threads() > 1; usleep(POLL_MICROSECONDS))
        if (++polls > MOST_POLLS)
            errx(1, "a library's idle threads never stop spinning");
}

void set_pinned_cpus(int count, char **numbers)
{
    for (; cpu_count < count && cpu_count < MAX_THREADS; cpu_count++)
        cpus[cpu_count] = atoi(numbers[cpu_count]);
    if (!get_affinity(&allowed))
        err(1, "sched_getaffinity");
    if (!cpu_count)
        pool_confine(&allowed);
}

bool begin_pinning(void)
{
    count_before = cpu_count ? list_threads(before) : 0;
    return cpu_count > 0;
}

static bool has_run(const struct thread *thread)
{
    for (int i = 0; i < count_before; i++)
        if (before[i].id == thread->id)
            return thread->nanoseconds > before[i].nanoseconds;
    return true;
}

void pin_threads_that_ran(void)
{
    for (int i = 0, pinned = 0, count = list_threads(threads); i < count; i++) {
        if (!has_run(&threads[i]))
            continue;
        cpu_set_t one[8] = {0};
        int cpu = cpus[pinned++ % cpu_count];
        CPU_SET_S(cpu, sizeof one, one);
        if (sched_setaffinity(threads[i].id, sizeof one, one) != 0)
            err(1, "can't pin a thread to CPU %d", cpu);
    }
}

void unpin_threads(void)
{
    for (int i = 0, count = cpu_count ? list_threads(threads) : 0; i < count; i++)
        sched_setaffinity(threads[i].id, allowed.bytes, allowed.set);
}
