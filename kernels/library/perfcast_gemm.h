/* libperfcast_gemm: dgemm and sgemm that pick the fastest algorithm for each shape.
 *
 * The library also exports gemm and syrk under their Fortran and CBLAS names, so a program that declares those with
 * its own BLAS header needs nothing from this one. Link it ahead of the BLAS that supplies the other routines.
 */
#ifndef PERFCAST_GEMM_H
#define PERFCAST_GEMM_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values are CBLAS's. */
enum { PERFCAST_ROW_MAJOR = 101, PERFCAST_COLUMN_MAJOR = 102, PERFCAST_NO_TRANSPOSE = 111, PERFCAST_TRANSPOSE = 112 };

/* C = alpha op(A) op(B) + beta C, with the arguments of cblas_dgemm and cblas_sgemm. */
void perfcast_dgemm(int layout, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k, double alpha,
                    const double *a, int64_t lda, const double *b, int64_t ldb, double beta, double *c, int64_t ldc);
void perfcast_sgemm(int layout, int transpose_a, int transpose_b, int64_t m, int64_t n, int64_t k, float alpha,
                    const float *a, int64_t lda, const float *b, int64_t ldb, float beta, float *c, int64_t ldc);

/* The name of the algorithm for a column-major product. `element_bytes` is 8 or 4, and the flags 0 or 1. */
const char *perfcast_gemm_choice(int element_bytes, int is_a_transposed, int is_b_transposed, int64_t m, int64_t k,
                                 int64_t n);

/* The most threads that a product may use. The program's own BLAS may allow fewer. Setting 0, or the count that
 * was read before any was set, takes the limit away. */
int perfcast_gemm_get_num_threads(void);
void perfcast_gemm_set_num_threads(int threads);

#ifdef __cplusplus
}
#endif
#endif
