#pragma once

#include "gemm.h"

#define EXPORTED __attribute__((visibility("default")))

/* dispatch.c: compute a product whose arguments are valid. */
void dispatch(const struct product *product);

/* host.c */
bool is_tuned_cpu(void);
int thread_limit(void);    /* from the environment and the CPU quota */
int allowed_threads(void); /* by the calling thread's affinity */

/* shape_log.c */
bool shape_log_open(const char *path);
void shape_log_add(const struct product *product);

/* forks.c: a fork waits for products under way, whose libraries may hold locks that the child would inherit. */
void forks_watch(void (*in_child)(void));
void forks_hold(void);
void forks_release(void);
