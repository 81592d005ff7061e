#define _GNU_SOURCE
#include "private_openblas.h"
#include "cblas.h"
#include "cpus.h"
#include "decision.h"
#include "forks.h"
#include "host.h"
#include "objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static struct cblas cblas;
static int (*get_threads)(void);
static void (*set_threads)(int);
static atomic_bool is_ours;
static bool is_usable;

static void multiply_serially(__attribute__((unused)) const struct algorithm *algorithm, const struct product *product)
{
    forks_hold();
    if (get_threads() != 1) /* threadpoolctl finds this library too */
        set_threads(1);
    cblas_multiply(&cblas, product);
    forks_release();
}

static struct backend backend = {multiply_serially, 1};

/* As it loads, OpenBLAS starts a thread for each further CPU that the caller may run on. */
static void *load_without_threads(void)
{
    struct cpus allowed, one = {0};
    int cpu = sched_getcpu();
    bool is_confined = cpu >= 0 && get_affinity(&allowed);
    if (is_confined) {
        CPU_SET_S(cpu, allowed.bytes, one.set);
        sched_setaffinity(0, allowed.bytes, one.set);
    }
    void *handle = dlopen(OPENBLAS_PATH, RTLD_LAZY | RTLD_LOCAL);
    if (is_confined)
        sched_setaffinity(0, allowed.bytes, allowed.set);
    return handle;
}

static void load(void)
{
    /* The child of a fork in the middle of the loading finds the library half made, and comes here too. */
    if (*OPENBLAS_PATH && dlopen(OPENBLAS_PATH, RTLD_LAZY | RTLD_NOLOAD)) {
        say_not_tuned("openblas is in use by the program itself");
        return;
    }
    is_ours = true;
    void *handle = *OPENBLAS_PATH ? load_without_threads() : NULL;
    const char *(*configuration)(void);
    bool is_whole = handle && (cblas.dgemm = dlsym(handle, "scipy_cblas_dgemm")) &&
                    (cblas.sgemm = dlsym(handle, "scipy_cblas_sgemm")) &&
                    (get_threads = openblas_function(handle, "get_num_threads")) &&
                    (set_threads = openblas_function(handle, "set_num_threads")) &&
                    (configuration = openblas_function(handle, "get_config"));
    dlerror(); /* not the program's error */
    if (!is_whole) {
        say_not_tuned("openblas can't be loaded from \"%s\"", OPENBLAS_PATH);
    } else if (*OPENBLAS_CONFIGURATION && strcmp(configuration(), OPENBLAS_CONFIGURATION) != 0) {
        say_not_tuned("it was measured with \"%s\", and here there is \"%s\"", OPENBLAS_CONFIGURATION, configuration());
    } else {
        backend.most_callers = openblas_most_threads(configuration());
        forks_wait_first();
        is_usable = true;
    }
}

const struct backend *private_openblas(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_usable ? &backend : NULL;
}

bool is_private_openblas(const char *path)
{
    return is_ours && strcmp(path, OPENBLAS_PATH) == 0;
}
