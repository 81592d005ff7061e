/* The tables that workflow/perfcast/gemm/library_build.py writes from a stored decision. */
#pragma once

#pragma GCC visibility push(hidden)

enum { LEAF = -1, BACKEND_COUNT = 3 };

/* An input at most the threshold leads to the next node, and a greater one to node `other`. A leaf's is a candidate. */
struct node {
    float threshold;
    short input, other;
};

struct candidate {
    const char *name;
    int backend, threads, depth;
};

struct pair {
    const char *name, *value;
};

extern const struct node NODES[];
extern const int ROOTS[2][2];                     /* [is float32][is serial], or -1 if that precision wasn't measured */
extern const struct candidate CANDIDATES[];       /* ends with a null name */
extern const struct pair BACKENDS[BACKEND_COUNT]; /* each library's path */
extern const struct pair CPU_FIELDS[];            /* lines of /proc/cpuinfo where it was tuned; ends likewise */
extern const char CPU_NAME[];

#pragma GCC visibility pop
