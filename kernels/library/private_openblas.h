/* The OpenBLAS that was measured, as a serial backend. All its names have a prefix or are hidden, and it needs no
 * OpenMP, so loading it changes nothing that the program can see. MKL and BLIS can't be loaded so. */
#pragma once

#include "gemm.h"

/* Loads it on the first call. NULL, with the reason said, if it is missing or would run other kernels. */
const struct backend *private_openblas(void);
bool is_private_openblas(const char *path);
