/* The program's own BLAS: the one that a call would have reached if this library weren't there. */
#pragma once

#include "decision.h"
#include "objects.h"
#include "pool.h"

#include <stdatomic.h>
#include <stddef.h>

struct fallback {
    void *function;    /* NULL if the program has none */
    int integer_bytes; /* 0 if there is no telling, so that the arguments can't be read */
    enum blas_kind kind;
    int (*threads)(void);      /* how many it would use now, or NULL */
    struct openmp openmp;      /* the runtime that it would use, or nulls */
};

/* One process may hold several BLAS libraries with the same names, so each calling object has its own fallback. */
struct binding {
    struct fallback fallback;
    uintptr_t callers_start, callers_end;
    _Atomic unsigned objects_closed; /* when this was last known to hold */
    struct binding *next;
};

/* An exported name. */
struct entry {
    const char *name;
    int integer_bytes; /* 0 if the name doesn't tell */
    struct binding *_Atomic bindings;
};

/* Set while a fallback works on a product that we have declined, so that it isn't offered to us again. */
extern _Thread_local bool is_falling_back;

const struct fallback *find_fallback(struct entry *entry, const void *caller);

static inline const struct fallback *fallback_of(struct entry *entry, const void *caller)
{
    uintptr_t address = (uintptr_t)caller;
    for (const struct binding *known = entry->bindings; known; known = known->next)
        if (address >= known->callers_start && address < known->callers_end && known->objects_closed == objects_closed)
            return &known->fallback;
    return find_fallback(entry, caller);
}
