/* The tables that workflow/perfcast/gemm/library_build.py writes from a stored decision. */
#pragma once

#pragma GCC visibility push(hidden)

enum { LEAF = -1 };

/* An input at most the threshold leads to the next node, and a greater one to node `other`. A leaf's is a candidate. */
struct node {
    float threshold;
    short input, other;
};

/* What runs a candidate. FALLBACK is the program's own BLAS, and UNUSABLE one that only the study may load. */
enum runner { TILED_KERNEL, PRIVATE_OPENBLAS, FALLBACK, UNUSABLE };

struct candidate {
    const char *name;
    enum runner runner;
    int threads, depth;
};

/* The kinds of fallback. One that the study has timed is a candidate too, in a tree of its own. */
enum blas_kind { OTHER_BLAS, MKL, OPENBLAS, BLAS_KINDS };

struct pair {
    const char *name, *value;
};

extern const struct node NODES[];
extern const int ROOTS[2][BLAS_KINDS];      /* [is float32], or -1 if that precision wasn't measured */
extern const struct candidate CANDIDATES[]; /* ends with a null name */
extern const struct pair CPU_FIELDS[];      /* lines of /proc/cpuinfo where it was tuned; ends likewise */
extern const char CPU_NAME[];
extern const char OPENBLAS_PATH[];
/* The kernels that were measured. Empty if the decision doesn't say. */
extern const char OPENBLAS_CONFIGURATION[], TILED_INSTRUCTIONS[];

#pragma GCC visibility pop
