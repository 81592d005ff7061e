/* The threads that work on one call. One call at a time has the pool, and any other waits a little or works alone. */
#pragma once

#include "fallback.h"
#include "gemm.h"

/* Runs the algorithm on as many of its threads as are allowed, free and worth having. */
void team_multiply(struct algorithm algorithm, const struct product *product, const struct fallback *fallback,
                   bool always_shares);
/* Waits for the pool, and runs parts that need each other. */
void team_run_together(int count, void (*part)(void *argument, int number), void *argument);
/* As an OpenBLAS starts its threads. */
void team_note_openblas(void);

void team_before_fork(void);
void team_in_child(void);
