#define _GNU_SOURCE
#include "openblas_jobs.h"
#include "cblas.h"
#include "exported.h"
#include "forks.h"
#include "host.h"
#include "private_openblas.h"
#include "team.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

/* The log2 of the cycles that OpenBLAS's idle threads spin. Its own choice, 28, is a tenth of a second. */
#ifndef THREAD_TIMEOUT
#define THREAD_TIMEOUT "19"
#endif
enum { OPENBLAS_PTHREADS = 1 };

bool may_be_openblas(const char *path)
{
    return strstr(basename(path), "blas") || strstr(basename(path), "lapack");
}

static bool wants_short_spin(const char *name, const void *caller)
{
    if (strcmp(name, "OPENBLAS_THREAD_TIMEOUT") != 0)
        return false;
    Dl_info object;
    int error = errno;
    bool wants = dladdr(caller, &object) && may_be_openblas(object.dli_fname) && is_tuned_cpu();
    errno = error;
    return wants;
}

/* OpenBLAS still wakes its own threads as it loads, for an LU factorisation, and in versions before 0.3.28 for every
 * job. It reads how long they spin from the environment alone. Answering it here sets nothing that the program, or a
 * child of it, could see. Sanitizers call this before they have started. */
EXPORTED __attribute__((no_sanitize("address", "thread", "undefined"))) char *getenv(const char *name)
{
    for (char **variable = environ; variable && *variable && *name; variable++) {
        size_t length = 0;
        while (name[length] && name[length] == (*variable)[length])
            length++;
        if (!name[length] && (*variable)[length] == '=')
            return *variable + length + 1;
    }
    return *name == 'O' && wants_short_spin(name, __builtin_return_address(0)) ? THREAD_TIMEOUT : NULL;
}

typedef void openblas_job(int thread, void *job, int argument);

struct jobs {
    openblas_job *run;
    char *first;
    size_t bytes_each;
    int argument;
};

/* OpenBLAS gives each thread number a buffer, and its own threads have the low numbers. They may be in the middle of
 * another caller's LU factorisation, so our jobs count down from the highest number that every library has. */
static _Atomic int thread_numbers = INT_MAX;

static void run_job(void *argument, int number)
{
    const struct jobs *jobs = argument;
    jobs->run(thread_numbers - 1 - number, jobs->first + number * jobs->bytes_each, jobs->argument);
}

/* The callback of openblas_set_threads_callback_function. */
static void run_jobs(__attribute__((unused)) int waits, openblas_job *run, int count, size_t bytes_each, void *first, int argument)
{
    int error = errno;
    team_run_together(count, run_job, &(struct jobs){run, first, bytes_each, argument});
    errno = error;
}

bool openblas_take_jobs(const struct object *object, void *handle)
{
    void (*set_callback)(void *) = openblas_function(handle, "set_threads_callback_function");
    const char *(*configuration)(void) = openblas_function(handle, "get_config");
    int (*threading)(void) = openblas_function(handle, "get_parallel");
    int (*cpus)(void) = openblas_function(handle, "get_num_procs");
    void **callback = dlsym(handle, "openblas_threads_callback_");
    /* If the callback is hidden, the program may have set one that we can't see. */
    if (is_private_openblas(object) || !set_callback || !configuration || !threading || !cpus || !callback || *callback)
        return false;
    int most = openblas_most_threads(configuration());
    if (threading() != OPENBLAS_PTHREADS || 2 * cpus() > most)
        return false;
    thread_numbers = least(thread_numbers, most);
    forks_wait_first(); /* since OpenBLAS frees the buffers before a fork */
    set_callback(run_jobs);
    return true;
}
