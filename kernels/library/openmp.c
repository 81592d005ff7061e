#define _GNU_SOURCE
#include "openmp.h"
#include "objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* Each of Python's wheels may bring its own. */
#define MOST_RUNTIMES 32

static struct {
    int (*_Atomic in_parallel)(void), (*_Atomic binding)(void);
} runtimes[MOST_RUNTIMES];

/* Returns whether it is a new one. */
static bool add_runtime(void *handle)
{
    int (*in_parallel)(void) = dlsym(handle, "omp_in_parallel");
    for (int i = 0; i < MOST_RUNTIMES && in_parallel; i++) {
        int (*known)(void) = NULL;
        if (atomic_compare_exchange_strong(&runtimes[i].in_parallel, &known, in_parallel)) {
            runtimes[i].binding = dlsym(handle, "omp_get_proc_bind");
            return true;
        }
        if (known == in_parallel)
            break;
    }
    return false;
}

bool openmp_should_look(void)
{
    static unsigned long long loaded;
    unsigned long long before = loaded;
    loaded = objects_loaded();
    return loaded != before;
}

void openmp_find_runtimes(void)
{
    struct object *objects = objects_list();
    for (const struct object *object = objects; object && object->path; object++) {
        /* Opening each of a program's hundreds of objects would take milliseconds. */
        void *handle = !*object->path || strstr(basename(object->path), "omp") ? object_open(object) : NULL;
        if (handle && !add_runtime(handle))
            object_close(handle);
    }
    objects_free(objects);
    dlerror(); /* the names that we didn't find are not the program's errors */
}

bool in_openmp_region(void)
{
    for (int i = 0; i < MOST_RUNTIMES && runtimes[i].in_parallel; i++)
        if (runtimes[i].in_parallel())
            return true;
    return false;
}

bool openmp_binds_threads(void)
{
    for (int i = 0; i < MOST_RUNTIMES && runtimes[i].in_parallel; i++)
        if (runtimes[i].binding && runtimes[i].binding())
            return true;
    return false;
}
