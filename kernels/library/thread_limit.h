/* How many threads the user allows a product. */
#pragma once

#include "fallback.h"

/* Reads the environment and the CPU quota. */
void thread_limit_start(void);
int thread_limit(const struct fallback *fallback);
