/* The machine that the library finds itself on. */
#pragma once

#include <stdbool.h>

/* Whether the CPU, and the instructions that the tiled kernel may use on it, are those that were measured. */
bool is_tuned_cpu(void);
/* The tightest CPU quota of the process's control group and its parents, in whole CPUs, or MAX_WORKERS without one.
 * workflow/perfcast/system/machine.py has the same rule. */
int quota_cpus(void);
/* The first reason that is given goes to standard error. */
void say_not_tuned(const char *reason_format, ...) __attribute__((format(printf, 1, 2)));
