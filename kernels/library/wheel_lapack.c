/* Before each gemm, OpenBLAS asks a function in its table of kernels whether the product is small, and if so calls one
 * of eight others there. We put our own in their places, and claim the large products too. That table is private, so it
 * is changed only in the versions below, and only where each of the nine is found by its exported name.
 */
#define _GNU_SOURCE
#include "wheel_lapack.h"
#include "cblas.h"
#include "dispatch.h"

#include <ctype.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>

static const char *const VERSIONS[] = {"OpenBLAS 0.3.30", "OpenBLAS 0.3.31"};
/* Up to here OpenBLAS has kernels that don't pack, and they are as fast as ours. */
#define MOST_LEFT_WORK 1e6f

enum { KERNELS = 8, PERMIT = KERNELS, HOOKS };
/* Bit 0 of a kernel's number is whether A is transposed, bit 1 whether B is, and bit 2 whether beta is 0. */
static const char *const HOOK_NAMES[HOOKS] = {"kernel_nn",    "kernel_tn",    "kernel_nt",    "kernel_tt",    "kernel_b0_nn",
                                              "kernel_b0_tn", "kernel_b0_nt", "kernel_b0_tt", "matrix_permit"};

/* The hooks get no argument that tells the libraries apart, so each wheel and precision has functions of its own. */
static struct hooked {
    struct fallback fallback;
    void *originals[HOOKS];
} scipy_d, scipy_s, numpy_d, numpy_s;

static bool is_ours(long m, long n, long k)
{
    return (float)m * n * k > MOST_LEFT_WORK && !is_falling_back;
}

static void multiply_or_hand_back(const struct hooked *hooked, const struct product *p)
{
    if (dispatch(p, &hooked->fallback))
        return;
    void *gemm = hooked->fallback.function;
    int layout = CBLAS_COLUMN_MAJOR, a = CBLAS_NO_TRANSPOSE + p->transpose_a, b = CBLAS_NO_TRANSPOSE + p->transpose_b;
#define HAND_BACK(real)                                                                                                  \
    ((void (*)(int, int, int, long, long, long, real, const void *, long, const void *, long, real, void *, long))gemm)( \
        layout, a, b, p->m, p->n, p->k, p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, p->c, p->ldc)
    is_falling_back = true;
    p->element_bytes == sizeof(double) ? HAND_BACK(double) : HAND_BACK(float);
    is_falling_back = false;
}

/* The last argument is the list of what the kernel is passed. */
#define KERNEL(hooked, real, number, beta, parameters, ...)                                                                \
    static int hooked##_##number parameters                                                                                \
    {                                                                                                                      \
        if (!is_ours(m, n, k))                                                                                             \
            return ((__typeof__(hooked##_##number) *)hooked.originals[number])(__VA_ARGS__);                               \
        struct product p = {sizeof(real), number & 1, number & 2, m, k, n, alpha, beta, a, b, c, lda, ldb, ldc, WHOLE, 0}; \
        multiply_or_hand_back(&hooked, &p);                                                                                \
        return 0;                                                                                                          \
    }

#define KERNELS_WITH_AND_WITHOUT_BETA(hooked, real, with, without)                                                   \
    KERNEL(hooked, real, with, beta,                                                                                 \
           (long m, long n, long k, void *a, long lda, real alpha, void *b, long ldb, real beta, void *c, long ldc), \
           m, n, k, a, lda, alpha, b, ldb, beta, c, ldc)                                                             \
    KERNEL(hooked, real, without, 0,                                                                                 \
           (long m, long n, long k, void *a, long lda, real alpha, void *b, long ldb, void *c, long ldc),            \
           m, n, k, a, lda, alpha, b, ldb, c, ldc)

#define DEFINE_HOOKS(hooked, real)                                                                              \
    KERNELS_WITH_AND_WITHOUT_BETA(hooked, real, 0, 4)                                                           \
    KERNELS_WITH_AND_WITHOUT_BETA(hooked, real, 1, 5)                                                           \
    KERNELS_WITH_AND_WITHOUT_BETA(hooked, real, 2, 6)                                                           \
    KERNELS_WITH_AND_WITHOUT_BETA(hooked, real, 3, 7)                                                           \
    static int hooked##_permit(int flip_a, int flip_b, long m, long n, long k, real alpha, real beta)           \
    {                                                                                                           \
        __typeof__(hooked##_permit) *original = hooked.originals[PERMIT];                                       \
        return is_ours(m, n, k) || original(flip_a, flip_b, m, n, k, alpha, beta);                              \
    }                                                                                                           \
    static void *const hooked##_hooks[HOOKS] = {hooked##_0, hooked##_1, hooked##_2, hooked##_3,     hooked##_4, \
                                                hooked##_5, hooked##_6, hooked##_7, hooked##_permit};

DEFINE_HOOKS(scipy_d, double)
DEFINE_HOOKS(scipy_s, float)
DEFINE_HOOKS(numpy_d, double)
DEFINE_HOOKS(numpy_s, float)

struct table {
    void **slots;
    size_t count;
    const char *core; /* which ends the name of each of its functions */
};

/* NULL unless exactly one slot holds the function. */
static void **slot_of(const struct table *table, const void *function)
{
    void **found = NULL;
    for (void **slot = table->slots; function && slot < table->slots + table->count; slot++) {
        if (*slot == function && found)
            return NULL;
        if (*slot == function)
            found = slot;
    }
    return found;
}

static void hook(void *handle, const struct table *table, const char *gemm, char precision, struct hooked *hooked,
                 void *const hooks[HOOKS])
{
    struct fallback fallback = {dlsym(handle, gemm), .kind = OPENBLAS, .threads = openblas_function(handle, "get_num_threads")};
    if (hooked->fallback.function || !fallback.function || !fallback.threads)
        return;
    void **slots[HOOKS];
    for (int i = 0; i < HOOKS; i++) {
        char name[80];
        snprintf(name, sizeof name, "%cgemm_small_%s_%s", precision, HOOK_NAMES[i], table->core);
        if (!(slots[i] = slot_of(table, dlsym(handle, name))))
            return;
    }
    hooked->fallback = fallback;
    for (int i = 0; i < HOOKS; i++)
        hooked->originals[i] = *slots[i], *slots[i] = hooks[i];
}

static bool is_known_version(void *handle)
{
    const char *(*configuration)(void) = openblas_function(handle, "get_config");
    for (size_t i = 0; i < sizeof VERSIONS / sizeof *VERSIONS; i++)
        if (strncmp(configuration(), VERSIONS[i], strlen(VERSIONS[i])) == 0 && !isdigit(configuration()[strlen(VERSIONS[i])]))
            return true;
    return false;
}

void take_lapack_products(void *handle)
{
    void (*choose_table)(void) = dlsym(handle, "gotoblas_dynamic_init");
    void ***chosen = dlsym(handle, "gotoblas");
    bool is_wheel = dlsym(handle, "scipy_cblas_dgemm") || dlsym(handle, "scipy_cblas_dgemm64_");
    if (!is_wheel || !choose_table || !chosen || !is_known_version(handle))
        return;
    choose_table(); /* OpenBLAS is about to, and then finds it done */
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    const char prefix[] = "gotoblas_";
    bool is_named = dladdr1(*chosen, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol && info.dli_saddr == *chosen &&
                    strncmp(info.dli_sname, prefix, strlen(prefix)) == 0;
    if (!is_named)
        return;
    struct table table = {*chosen, symbol->st_size / sizeof(void *), info.dli_sname + strlen(prefix)};
    hook(handle, &table, "scipy_cblas_dgemm", 'd', &scipy_d, scipy_d_hooks);
    hook(handle, &table, "scipy_cblas_sgemm", 's', &scipy_s, scipy_s_hooks);
    hook(handle, &table, "scipy_cblas_dgemm64_", 'd', &numpy_d, numpy_d_hooks);
    hook(handle, &table, "scipy_cblas_sgemm64_", 's', &numpy_s, numpy_s_hooks);
}
