/* Numbered worker threads for fork-join recursion. Worker 0 is the caller. One caller at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MAX_WORKERS 1024

/* Set by a caller that places the workers itself. */
extern bool pool_is_pinned;

/* Have an idle worker call task(argument). Returns false if its thread can't be started. */
bool pool_start(int worker, void (*task)(const void *), const void *argument);
void pool_wait(int worker);
/* In the child of a fork, taken while every worker was idle. */
void pool_forget_threads(void);
/* Memory that belongs to the worker, and is kept for later calls. NULL if there isn't that much. */
void *pool_buffer(int worker, size_t bytes);
