#define _GNU_SOURCE
#include "openmp.h"
#include "objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* Each of Python's wheels may bring its own. */
#define MOST_RUNTIMES 32

static struct {
    int (*in_parallel)(void), (*binding)(void);
} runtimes[MOST_RUNTIMES];
static atomic_int count;
static unsigned long long loaded_at_last_look;

/* Returns whether it is a new one. */
static bool add_runtime(void *handle)
{
    int (*in_parallel)(void) = dlsym(handle, "omp_in_parallel");
    for (int i = 0; i < count; i++)
        if (runtimes[i].in_parallel == in_parallel)
            return false;
    if (!in_parallel || count == MOST_RUNTIMES)
        return false;
    runtimes[count].in_parallel = in_parallel;
    runtimes[count].binding = dlsym(handle, "omp_get_proc_bind");
    count++;
    return true;
}

void openmp_find_runtimes(void)
{
    unsigned long long loaded = objects_loaded();
    if (loaded == loaded_at_last_look)
        return;
    loaded_at_last_look = loaded;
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
    for (int i = 0; i < count; i++)
        if (runtimes[i].in_parallel())
            return true;
    return false;
}

bool openmp_binds_threads(void)
{
    for (int i = 0; i < count; i++)
        if (runtimes[i].binding && runtimes[i].binding())
            return true;
    return false;
}
