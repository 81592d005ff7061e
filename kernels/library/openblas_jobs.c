/* Makes each OpenBLAS of the program share our pool, so that its idle threads don't spin against our busy ones. */
#define _GNU_SOURCE
#include "cblas.h"
#include "exported.h"
#include "forks.h"
#include "host.h"
#include "objects.h"
#include "private_openblas.h"
#include "team.h"
#include "wheel_lapack.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

/* The log2 of the cycles that OpenBLAS's idle threads spin. Its own choice, 28, is a tenth of a second. It still wakes
 * them as it loads, for an LU factorisation, and for every job if we can't take its jobs. */
#define THREAD_TIMEOUT "19"
enum { OPENBLAS_PTHREADS = 1 };

typedef void openblas_job(int thread, void *job, int argument);

struct jobs {
    openblas_job *run;
    char *first;
    size_t bytes_each;
    int argument, highest_thread;
};

/* OpenBLAS gives each thread number a buffer, and its own threads have the low numbers. They may be in the middle of
 * another caller's LU factorisation, so our jobs count down from the highest number that every library has. */
static _Atomic int thread_numbers = INT_MAX;

static _Thread_local int this_thread = -1; /* while it runs a job */

static void run_job(void *argument, int number)
{
    const struct jobs *jobs = argument;
    jobs->run(this_thread = jobs->highest_thread - number, jobs->first + number * jobs->bytes_each, jobs->argument);
    this_thread = -1;
}

/* The callback of openblas_set_threads_callback_function. */
static void run_jobs(__attribute__((unused)) int waits, openblas_job *run, int count, size_t bytes_each, void *first,
                     int argument)
{
    if (this_thread >= 0) { /* a job has called a parallel routine, and the pool is taken */
        for (int number = 0; number < count; number++)
            run(this_thread, (char *)first + number * bytes_each, argument);
        return;
    }
    int error = errno, highest_thread = (count > thread_numbers ? count : thread_numbers) - 1;
    team_run_together(count, run_job, &(struct jobs){run, first, bytes_each, argument, highest_thread});
    errno = error;
}

static void take_jobs(void *handle)
{
    void (*set_callback)(void *) = openblas_function(handle, "set_threads_callback_function");
    const char *(*configuration)(void) = openblas_function(handle, "get_config");
    int (*threading)(void) = openblas_function(handle, "get_parallel");
    int (*cpus)(void) = openblas_function(handle, "get_num_procs");
    if (!set_callback || !configuration || !threading || !cpus || threading() != OPENBLAS_PTHREADS)
        return;
    int numbers = least(thread_numbers, openblas_most_threads(configuration()));
    if (2 * cpus() > numbers)
        return;
    thread_numbers = numbers;
    forks_wait_first(); /* since OpenBLAS frees the buffers before a fork */
    set_callback(run_jobs);
}

/* Returns whether the caller is an OpenBLAS that is to share the CPUs with us. */
static bool meet_openblas(const void *caller)
{
    Dl_info file;
    int error = errno;
    bool is_library = dladdr(caller, &file) && !is_private_openblas(file.dli_fname);
    void *handle = is_library ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool is_met = handle && openblas_function(handle, "get_config") && is_tuned_cpu();
    if (is_met) {
        team_note_openblas();
        take_jobs(handle);
        take_lapack_products(handle);
    }
    object_close(handle);
    dlerror(); /* the names that we didn't find are not the program's errors */
    errno = error;
    return is_met;
}

/* OpenBLAS asks for its timeout as it loads, and there is no other way to give it one. Answering it here sets nothing
 * that the program, or a child of it, could see. Sanitizers call this before they have started. */
EXPORTED __attribute__((no_sanitize("address", "thread", "undefined"))) char *getenv(const char *name)
{
    bool is_openblas = *name == 'O' && strcmp(name, "OPENBLAS_THREAD_TIMEOUT") == 0 && meet_openblas(__builtin_return_address(0));
    for (char **variable = environ; variable && *variable && *name; variable++) {
        size_t length = 0;
        while (name[length] && name[length] == (*variable)[length])
            length++;
        if (!name[length] && (*variable)[length] == '=')
            return *variable + length + 1;
    }
    return is_openblas ? THREAD_TIMEOUT : NULL;
}
