/* The other owners of threads in the process. For whoever has taken the pool, but for in_openmp_region. */
#pragma once

#include <stdbool.h>

/* Finds the OpenMP runtimes that have been loaded since the last call, and takes over new OpenBLAS libraries' jobs. */
void runtimes_look(void);
bool in_openmp_region(void);
/* Whether a runtime has bound the program's threads to a CPU each, as OMP_PROC_BIND asks. */
bool openmp_binds_threads(void);
