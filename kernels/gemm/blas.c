/* BLAS libraries, each loaded privately so that their equal symbol names don't clash. All use 32-bit integers. */
#define _GNU_SOURCE
#include "blas.h"
#include "cblas.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MKL, OPENBLAS, BLIS, LIBRARIES };

/* Given a prime number of threads above this, BLIS runs one fewer, and still reports the number that it was given. */
#define BLIS_NT_MAX_PRIME 11

static const struct {
    const char *library, *dgemm, *sgemm, *set_threads, *get_threads, *version;
} NAMES[LIBRARIES] = {
    {"mkl", "cblas_dgemm", "cblas_sgemm", "MKL_Set_Num_Threads_Local", "MKL_Get_Max_Threads", "MKL_Get_Version_String"},
    {"openblas", "scipy_cblas_dgemm", "scipy_cblas_sgemm", "scipy_openblas_set_num_threads",
     "scipy_openblas_get_num_threads", "scipy_openblas_get_config"},
    {"blis", "cblas_dgemm", "cblas_sgemm", "bli_thread_set_num_threads", "bli_thread_get_num_threads",
     "bli_info_get_version_str"},
};

static struct blas {
    struct backend backend;
    struct cblas cblas;
    int (*set_threads)(intptr_t); /* a full register suits both int and BLIS's 64-bit count */
    void *handle;
} opened[LIBRARIES];

/* OpenBLAS has one thread count for the process, and BLIS one for each caller. */
static atomic_int openblas_threads;
static _Thread_local int blis_threads;

/* Deep binding keeps a library's calls to its own dgemm_ from reaching another's. */
static void *load(const char *path)
{
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_DEEPBIND);
}

/* Starts BLIS, and returns the name of the kernels that it has chosen. Empty for another library. */
static const char *blis_kernels(void *handle)
{
    void (*start)(void) = dlsym(handle, "bli_init");
    const char *(*name)(int) = dlsym(handle, "bli_arch_string");
    int (*architecture)(void) = dlsym(handle, "bli_arch_query_id");
    if (!start || !name || !architecture)
        return "";
    start();
    return name(architecture());
}

/* On a CPU newer than itself BLIS falls back to plain C, at a tenth of its speed, unless it is told its kernels. */
static void *load_with_kernels(const char *path)
{
    void *handle = load(path);
#ifdef __x86_64__
    bool is_unknown = handle && strcmp(blis_kernels(handle), "generic") == 0 && !getenv("BLIS_ARCH_TYPE");
    if (is_unknown && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        dlclose(handle);
        setenv("BLIS_ARCH_TYPE", __builtin_cpu_supports("avx512vl") ? "skx" : "haswell", 1);
        if ((handle = load(path)))
            blis_kernels(handle);
        unsetenv("BLIS_ARCH_TYPE");
    }
#endif
    return handle;
}

static void blas_multiply(const struct algorithm *algorithm, const struct product *product);

const struct backend *blas_open(const char *name, const char *path)
{
    for (int i = 0; i < LIBRARIES; i++) {
        if (strcmp(name, NAMES[i].library) != 0)
            continue;
        struct blas *blas = &opened[i];
        bool is_whole = (blas->handle = load_with_kernels(path)) &&
                        (blas->cblas.dgemm = dlsym(blas->handle, NAMES[i].dgemm)) &&
                        (blas->cblas.sgemm = dlsym(blas->handle, NAMES[i].sgemm)) &&
                        (blas->set_threads = dlsym(blas->handle, NAMES[i].set_threads));
        if (!is_whole)
            return NULL;
        blas->backend.multiply = blas_multiply;
        blas->backend.most_callers = i == OPENBLAS ? openblas_most_threads(blas_version(&blas->backend)) : INT_MAX;
        return &blas->backend;
    }
    return NULL;
}

const char *blas_version(const struct backend *backend)
{
    static char text[256];
    const struct blas *blas = (const struct blas *)backend;
    void *version = dlsym(blas->handle, NAMES[blas - opened].version);
    if (blas == &opened[MKL]) {
        ((void (*)(char *, int))version)(text, sizeof text - 1);
        return text;
    }
    snprintf(text, sizeof text, "%s %s", ((const char *(*)(void))version)(), blis_kernels(blas->handle));
    return text;
}

/* Setting a count costs as much as a tiny product, so it is done only when the count changes. MKL's is set for this
 * call and this thread alone, which also lifts MKL's usual limit of one thread a core. Returns what to give
 * restore_threads. */
static inline int use_threads(const struct blas *blas, int threads)
{
    if (blas == &opened[MKL])
        return blas->set_threads(threads);
    if (blas == &opened[OPENBLAS] && openblas_threads != threads) {
        blas->set_threads(threads);
        openblas_threads = threads;
    } else if (blas == &opened[BLIS] && blis_threads != threads) {
        blas->set_threads(blis_threads = threads);
    }
    return 0;
}

static inline void restore_threads(const struct blas *blas, int before)
{
    if (blas == &opened[MKL])
        blas->set_threads(before);
}

static bool is_prime(int number)
{
    for (int divisor = 2; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            return false;
    return number > 1;
}

int blas_granted_threads(const struct backend *backend, int asked)
{
    const struct blas *blas = (const struct blas *)backend;
    int (*get_threads)(void) = dlsym(blas->handle, NAMES[blas - opened].get_threads);
    int before = use_threads(blas, asked), granted = get_threads();
    restore_threads(blas, before);
    return granted - (blas == &opened[BLIS] && granted > BLIS_NT_MAX_PRIME && is_prime(granted));
}

static void blas_multiply(const struct algorithm *algorithm, const struct product *product)
{
    const struct blas *blas = (const struct blas *)algorithm->backend;
    int before = use_threads(blas, algorithm->threads);
    cblas_multiply(&blas->cblas, product);
    restore_threads(blas, before);
}
