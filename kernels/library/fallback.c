#define _GNU_SOURCE
#include "fallback.h"
#include "private_openblas.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#define PAGE_BYTES 4096
enum { OPENBLAS_OPENMP = 2 };

_Thread_local bool is_falling_back;

static void *seen_from(const struct object *object, const struct object *objects, const char *name)
{
    void *handle = object_open(object), *function = handle ? dlsym(handle, name) : NULL;
    object_close(handle);
    return function && object_at(objects, function) != object_at(objects, find_fallback) ? function : NULL;
}

/* The loader would look among the global objects, and then among those that the caller needs. After a tail call, or a
 * call through a pointer, the caller may need none, and then the first that was loaded is the likeliest. */
static void *find_function(const char *name, const struct object *caller, const struct object *objects)
{
    void *function = dlsym(RTLD_NEXT, name);
    if (!function)
        function = seen_from(caller, objects, name);
    for (const struct object *object = objects; object && object->path && !function; object++)
        if (!is_private_openblas(object->path))
            function = seen_from(object, objects, name);
    return function;
}

/* A BLAS with 32-bit integers takes this length for 1. One with 64 takes it for negative, and answers 0. */
static int probe_integer_bytes(void *handle)
{
    const int64_t length = (int64_t)0xffffffff00000001, step = 1;
    const double one = 1;
    const float single = 1;
    double (*dot)(const int64_t *, const double *, const int64_t *, const double *, const int64_t *) = dlsym(handle, "ddot_");
    int (*largest)(const int64_t *, const float *, const int64_t *) = dlsym(handle, "isamax_");
    double (*cblas_dot)(int64_t, const double *, int64_t, const double *, int64_t) = dlsym(handle, "cblas_ddot");
    double answer = dot         ? dot(&length, &one, &step, &one, &step)
                    : largest   ? largest(&length, &single, &step)
                    : cblas_dot ? cblas_dot(length, &one, step, &one, step)
                                : -1;
    return answer == 1 ? 4 : answer == 0 ? 8 : 0;
}

static bool find_openmp(struct fallback *fallback, void *handle)
{
    struct openmp found = {dlsym(handle, "GOMP_parallel"), dlsym(handle, "omp_get_num_threads")};
    if (found.parallel && found.team_size)
        fallback->openmp = found;
    return fallback->openmp.parallel;
}

static void describe(struct fallback *fallback, void *handle)
{
    if (!fallback->integer_bytes)
        fallback->integer_bytes = probe_integer_bytes(handle);
    if ((fallback->threads = openblas_function(handle, "get_num_threads"))) {
        int (*threading)(void) = openblas_function(handle, "get_parallel");
        fallback->kind = OPENBLAS;
        if (threading && threading() == OPENBLAS_OPENMP && find_openmp(fallback, handle))
            fallback->threads = dlsym(handle, "omp_get_max_threads");
    } else if ((fallback->threads = dlsym(handle, "MKL_Get_Max_Threads"))) {
        fallback->kind = MKL;
        fallback->threads(); /* which makes MKL load its runtime, among the global objects */
        if (!find_openmp(fallback, handle))
            find_openmp(fallback, RTLD_DEFAULT);
    } else if (!(fallback->threads = dlsym(handle, "bli_thread_get_num_threads"))) {
        fallback->threads = dlsym(handle, "flexiblas_get_num_threads");
    }
}

static struct binding bind(const struct entry *entry, const void *address)
{
    struct binding binding = {.fallback.integer_bytes = entry->integer_bytes, .objects_closed = objects_closed};
    struct object *objects = objects_list();
    const struct object *caller = object_at(objects, address);
    binding.callers_start = caller ? caller->start : (uintptr_t)address / PAGE_BYTES * PAGE_BYTES;
    binding.callers_end = caller ? caller->end : binding.callers_start + PAGE_BYTES;

    struct fallback *fallback = &binding.fallback;
    fallback->function = find_function(entry->name, caller, objects);
    void *handle = object_open(object_at(objects, fallback->function)); /* never closed, as we keep its functions */
    if (handle)
        describe(fallback, handle);
    if (!fallback->function && !fallback->integer_bytes)
        fallback->integer_bytes = sizeof(int32_t);
    objects_free(objects);
    dlerror(); /* the names that we didn't find are not the program's errors */
    return binding;
}

static const struct fallback *remember(struct entry *entry, const struct binding *found)
{
    for (struct binding *known = entry->bindings; known; known = known->next) {
        if (known->callers_start == found->callers_start && known->callers_end == found->callers_end &&
            known->fallback.function == found->fallback.function) {
            known->objects_closed = found->objects_closed;
            return &known->fallback;
        }
    }
    struct binding *kept = malloc(sizeof *kept);
    if (!kept) {
        static _Thread_local struct fallback for_this_call;
        for_this_call = found->fallback;
        return &for_this_call;
    }
    *kept = *found;
    kept->next = entry->bindings;
    while (!atomic_compare_exchange_weak(&entry->bindings, &kept->next, kept))
        continue;
    return &kept->fallback;
}

const struct fallback *find_fallback(struct entry *entry, const void *caller)
{
    int error = errno;
    struct binding found = bind(entry, caller);
    const struct fallback *fallback = remember(entry, &found);
    errno = error;
    return fallback;
}
