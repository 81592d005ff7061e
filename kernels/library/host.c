#define _GNU_SOURCE
#include "host.h"
#include "decision.h"
#include "gemm.h"
#include "pool.h"

#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

bool is_tuned_cpu(void)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    int wanted = 0, found = 0;
    while (CPU_FIELDS[wanted].name)
        wanted++;
    for (char line[512], name[64], value[256]; file && fgets(line, sizeof line, file) && *line != '\n' && found < wanted;)
        if (sscanf(line, "%63[^\t:] : %255[^\n]", name, value) == 2)
            for (int i = 0; i < wanted; i++)
                found += strcmp(name, CPU_FIELDS[i].name) == 0 && strcmp(value, CPU_FIELDS[i].value) == 0;
    if (file)
        fclose(file);
    return found == wanted && (!*TILED_INSTRUCTIONS || strcmp(TILED_INSTRUCTIONS, tiled_instructions()) == 0);
}

/* Returns how many numbers, up to two, the file begins with. */
static int read_numbers(const char *folder, const char *name, long numbers[2])
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    int count = file ? fscanf(file, "%ld %ld", &numbers[0], &numbers[1]) : 0;
    if (file)
        fclose(file);
    return count;
}

static int quota_of(const char *folder)
{
    long values[3]; /* the quota, then the period */
    bool is_read = read_numbers(folder, "cpu.max", values) == 2 ||
                   (read_numbers(folder, "cpu.cfs_quota_us", values) > 0 &&
                    read_numbers(folder, "cpu.cfs_period_us", values + 1) > 0);
    if (!is_read || values[0] < 0 || values[1] <= 0)
        return MAX_WORKERS;
    return values[0] < values[1] ? 1 : least(values[0] / values[1], MAX_WORKERS);
}

int quota_cpus(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    int cpus = MAX_WORKERS;
    /* A line is "number:controllers:/group", and version 2 names no controllers. */
    for (char line[PATH_MAX / 2], folder[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        group[strcspn(group, "\n")] = '\0';
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", controllers, group);
            cpus = least(cpus, quota_of(folder));
        }
    }
    if (file)
        fclose(file);
    return cpus;
}

void say_not_tuned(const char *reason_format, ...)
{
    static atomic_bool is_said;
    if (is_said || atomic_exchange(&is_said, true))
        return;
    char reason[1024];
    va_list arguments;
    va_start(arguments, reason_format);
    vsnprintf(reason, sizeof reason, reason_format, arguments);
    va_end(arguments);
    dprintf(2, "perfcast_gemm: not tuned, as %s\n", reason);
}
