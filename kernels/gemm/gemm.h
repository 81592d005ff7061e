/* The GEMM algorithms: a backend on some threads, or CARMA over that backend's serial kernel. */
#pragma once

#include "product.h"

struct algorithm;

/* A BLAS library, or the tiled kernel. */
struct backend {
    void (*multiply)(const struct algorithm *algorithm, const struct product *product);
    int most_callers; /* how many threads may be calling it at once */
};

struct algorithm {
    const struct backend *backend;
    int threads; /* what the product is cut for, which decides the order of its sums */
    int depth;   /* levels of CARMA's recursion; 0 leaves the whole product, and the threads, to the backend */
    int running; /* how many of those threads CARMA or the tiled kernel may really use; with 1, the pool isn't touched */
};

extern const struct backend TILED;
/* The name of the instruction set that the tiled kernel uses on this CPU. */
const char *tiled_instructions(void);

void carma_multiply(const struct algorithm *algorithm, const struct product *product);

static inline void multiply(const struct algorithm *algorithm, const struct product *product)
{
    (algorithm->depth ? carma_multiply : algorithm->backend->multiply)(algorithm, product);
}
