/* The BLAS libraries that the study times. */
#pragma once

#include "gemm.h"

/* Load "mkl", "openblas" or "blis" from this file. On failure returns NULL, and dlerror() may say why. */
const struct backend *blas_open(const char *name, const char *path);
const char *blas_version(const struct backend *blas);
/* How many threads the library runs on a large product when it is asked for this many. */
int blas_granted_threads(const struct backend *blas, int asked);
