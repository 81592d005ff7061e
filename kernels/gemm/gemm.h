/* The GEMM algorithms: a BLAS library on some threads, or CARMA over that library's serial kernel. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* C = alpha op(A) op(B) + beta C, column-major, where op(A) is m by k and op(B) is k by n. */
struct product {
    int element_bytes; /* 8 for float64, 4 for float32 */
    bool transpose_a, transpose_b;
    ptrdiff_t m, k, n;
    double alpha, beta;
    const char *a, *b;
    char *c;
    ptrdiff_t lda, ldb, ldc;
};

struct blas;

struct algorithm {
    const struct blas *blas;
    int threads;
    int depth; /* levels of CARMA's recursion; 0 leaves the whole product, and the threads, to the library */
    bool is_alone; /* CARMA splits as for `threads`, and the caller does every part */
};

/* Load "mkl", "openblas" or "blis" from this file. On failure returns NULL, and dlerror() may say why. */
const struct blas *blas_open(const char *name, const char *path);
/* The same in someone else's process, where the library will run on one thread at a time and must start none. */
const struct blas *blas_open_serial(const char *name, const char *path);
const char *blas_version(const struct blas *blas);
/* How many threads the library runs on a large product when it is asked for this many. */
int blas_granted_threads(const struct blas *blas, int asked);
/* How many threads may be calling the library at once. */
int blas_most_callers(const struct blas *blas);
/* Without a library, or with sizes beyond its integers, plain loops do the work. */
void blas_multiply(const struct blas *blas, int threads, const struct product *product);

void plain_multiply(const struct product *product);
void carma_multiply(const struct algorithm *algorithm, const struct product *product);

void multiply(const struct algorithm *algorithm, const struct product *product);
