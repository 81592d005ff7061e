/* In NumPy's and SciPy's wheels, LAPACK is bound to OpenBLAS's own gemm, so its calls never reach our names. */
#pragma once

/* Has the large products of this OpenBLAS come to us, if it is a build that we know. Call it as the library loads. */
void take_lapack_products(void *handle);
