#define _GNU_SOURCE
#include "abi.h"

#include <stdio.h>

#pragma GCC visibility push(default)
extern void xerbla_(const char *name, const int *position, size_t name_length) __attribute__((weak));
extern void cblas_xerbla(int position, const char *name, const char *format, ...) __attribute__((weak));
extern int RowMajorStrg __attribute__((weak));
#pragma GCC visibility pop

static void complain(const char *name, int position)
{
    fprintf(stderr, "perfcast_gemm: parameter %d of %s has an illegal value\n", position, name);
}

void cblas_error(const char *name, int position)
{
    if (&RowMajorStrg)
        RowMajorStrg = 0; /* else Netlib's handler takes the position for that of a swapped call */
    if (cblas_xerbla)
        cblas_xerbla(position, name, "");
    else
        complain(name, position);
}

void fortran_error(const char *name, int position)
{
    /* The zero makes it right for a handler with 64-bit integers too. */
    _Alignas(8) int wide[2] = {position, 0};
    if (xerbla_)
        xerbla_(name, wide, 6);
    else
        complain(name, position);
}
