#define _GNU_SOURCE
#include "objects.h"
#include "exported.h"
#include "forks.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Atomic unsigned objects_closed;

/* A child would inherit the loader's lock, and wait for it for ever. */
static void each_object(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    forks_hold();
    dl_iterate_phdr(visit, argument);
    forks_release();
}

static int read_count(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *count)
{
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

unsigned long long objects_loaded(void)
{
    unsigned long long count = 0;
    each_object(read_count, &count);
    return count;
}

struct list {
    struct object *objects;
    size_t count;
};

static int append(struct dl_phdr_info *info, __attribute__((unused)) size_t size, void *argument)
{
    struct list *list = argument;
    struct object *longer = realloc(list->objects, (list->count + 2) * sizeof *longer);
    if (!longer)
        return 1;
    struct object object = {strdup(info->dlpi_name), UINTPTR_MAX, 0};
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            object.start = start < object.start ? start : object.start;
            object.end = end > object.end ? end : object.end;
        }
    }
    list->objects = longer;
    longer[list->count++] = object;
    longer[list->count].path = NULL;
    return !object.path;
}

struct object *objects_list(void)
{
    struct list list = {0};
    each_object(append, &list);
    return list.objects;
}

void objects_free(struct object *objects)
{
    for (struct object *object = objects; object && object->path; object++)
        free(object->path);
    free(objects);
}

const struct object *object_at(const struct object *objects, const void *address)
{
    for (const struct object *object = objects; object && object->path; object++)
        if ((uintptr_t)address >= object->start && (uintptr_t)address < object->end)
            return object;
    return NULL;
}

void *object_open(const struct object *object)
{
    return object ? dlopen(*object->path ? object->path : NULL, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static int next_dlclose(void *handle)
{
    return ((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(handle);
}

void object_close(void *handle)
{
    if (handle)
        next_dlclose(handle);
}

/* Another plugin, with another BLAS, may be loaded at the address of one that has gone. */
EXPORTED int dlclose(void *handle)
{
    int failure = next_dlclose(handle);
    objects_closed++;
    return failure;
}

void *openblas_function(void *handle, const char *name)
{
    void *function = NULL;
    for (int style = 0; style < 4 && !function; style++) {
        char symbol[80];
        snprintf(symbol, sizeof symbol, "%sopenblas_%s%s", style & 1 ? "scipy_" : "", name, style & 2 ? "64_" : "");
        function = dlsym(handle, symbol);
    }
    return function;
}
