/* The OpenMP runtimes in the process, also those that came by dlopen. */
#pragma once

#include <stdbool.h>

/* Whether anything has been loaded since it was last asked. For whoever has taken the pool. */
bool openmp_should_look(void);
void openmp_find_runtimes(void);
bool in_openmp_region(void);
/* Whether a runtime has bound the program's threads to a CPU each, as OMP_PROC_BIND asks. */
bool openmp_binds_threads(void);
