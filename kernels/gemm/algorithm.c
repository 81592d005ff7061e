#include "gemm.h"

void multiply(const struct algorithm *algorithm, const struct product *product)
{
    if (algorithm->depth)
        carma_multiply(algorithm, product);
    else
        blas_multiply(algorithm->blas, algorithm->threads, product);
}
