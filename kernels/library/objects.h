/* The shared objects that the program has loaded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct object {
    char *path; /* empty for the program itself */
    uintptr_t start, end;
};

/* In the order of their loading, and ending with a null path. NULL without memory. */
struct object *objects_list(void);
void objects_free(struct object *objects);
/* NULL if the address is in none, as code that was compiled at run time is. */
const struct object *object_at(const struct object *objects, const void *address);
/* A handle for dlsym, which searches the object and those that it needs. It keeps the object loaded. May be NULL. */
void *object_open(const struct object *object);
void object_close(void *handle);

/* Counts that grow when an object may have been loaded, and unloaded. The first takes a lock. */
unsigned long long objects_loaded(void);
extern _Atomic unsigned objects_closed;

/* One of OpenBLAS's own functions, under whichever prefix and suffix this build gives it. */
void *openblas_function(void *handle, const char *name);
