/* BLAS libraries, each loaded privately so that their equal symbol names don't clash. All use 32-bit integers. */
#define _GNU_SOURCE
#include "gemm.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111, TRANSPOSE = 112 };

struct names {
    const char *library, *dgemm, *sgemm, *set_threads, *version;
    bool threads_are_per_caller;
};

static const struct names NAMES[] = {
    {"mkl", "cblas_dgemm", "cblas_sgemm", "MKL_Set_Num_Threads_Local", "MKL_Get_Version_String", true},
    {"openblas", "scipy_cblas_dgemm", "scipy_cblas_sgemm", "scipy_openblas_set_num_threads",
     "scipy_openblas_get_config", false},
    {"blis", "cblas_dgemm", "cblas_sgemm", "bli_thread_set_num_threads", "bli_info_get_version_str", true},
};

struct blas {
    void (*dgemm)(int, int, int, int, int, int, double, const void *, int, const void *, int, double, void *, int);
    void (*sgemm)(int, int, int, int, int, int, float, const void *, int, const void *, int, float, void *, int);
    void (*set_threads)(intptr_t); /* a full register suits both int and BLIS's 64-bit count */
    int index;
    char version[256];
};

enum { LIBRARIES = sizeof NAMES / sizeof *NAMES };
static struct blas opened[LIBRARIES];
static atomic_int shared_threads[LIBRARIES];
static _Thread_local int own_threads[LIBRARIES];

const struct blas *blas_open(const char *name, const char *path)
{
    for (int i = 0; i < LIBRARIES; i++) {
        if (strcmp(name, NAMES[i].library) != 0)
            continue;
        void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL), *version;
        struct blas *blas = &opened[i];
        if (!handle || !(blas->dgemm = dlsym(handle, NAMES[i].dgemm)) || !(blas->sgemm = dlsym(handle, NAMES[i].sgemm)) ||
            !(blas->set_threads = dlsym(handle, NAMES[i].set_threads)) || !(version = dlsym(handle, NAMES[i].version)))
            return NULL;
        if (strcmp(name, "mkl") == 0)
            ((void (*)(char *, int))version)(blas->version, sizeof blas->version - 1);
        else
            snprintf(blas->version, sizeof blas->version, "%s", ((const char *(*)(void))version)());
        blas->index = i;
        return blas;
    }
    return NULL;
}

const char *blas_version(const struct blas *blas)
{
    return blas->version;
}

/* Setting the count costs as much as a tiny product, so it is done only when the count changes. */
static void use_threads(const struct blas *blas, int threads)
{
    int i = blas->index;
    if ((NAMES[i].threads_are_per_caller ? own_threads[i] : shared_threads[i]) == threads)
        return;
    blas->set_threads(threads);
    shared_threads[i] = own_threads[i] = threads;
}

void blas_multiply(const struct blas *blas, int threads, const struct product *p)
{
    int a = p->transpose_a ? TRANSPOSE : NO_TRANSPOSE, b = p->transpose_b ? TRANSPOSE : NO_TRANSPOSE;
    use_threads(blas, threads);
    if (p->element_bytes == sizeof(double))
        blas->dgemm(COLUMN_MAJOR, a, b, p->m, p->n, p->k, p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, p->c, p->ldc);
    else
        blas->sgemm(COLUMN_MAJOR, a, b, p->m, p->n, p->k, p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, p->c, p->ldc);
}
