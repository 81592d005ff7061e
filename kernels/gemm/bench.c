/* Times GEMM algorithms on request. workflow/perfcast/gemm/bench.py decides what to time, and in which order.
 *
 *   library NAME PATH                    loads a BLAS, and answers with its version
 *   tiled                                answers with the instruction set of the tiled kernel, whose NAME is "tiled"
 *   threads NAME COUNT                   answers with how many of COUNT threads the library, and CARMA over it, can run
 *   shape BYTES M K N TA TB SEED         makes random matrices, A and B transposed if TA and TB are 1, and answers "ok"
 *   check NAME THREADS DEPTH             answers "ok" if the algorithm computes their product, else "wrong"
 *   time NAME THREADS DEPTH SECONDS      answers with the seconds for one product, over at least SECONDS
 *
 * Its arguments, if any, are the CPUs to pin an algorithm's threads to, in order.
 */
#define _GNU_SOURCE
#include "blas.h"
#include "check.h"
#include "clock.h"
#include "pool.h"
#include "threads.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_LIBRARIES 8
#define ALIGNMENT 4096

static struct {
    char name[16];
    const struct backend *blas;
} libraries[MAX_LIBRARIES];
static int loaded;
static struct product product;
static unsigned short seed[3];

static char *matrix(int rows, int columns)
{
    size_t elements = (size_t)rows * columns, bytes = elements * product.element_bytes;
    char *values = aligned_alloc(ALIGNMENT, (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    if (!values)
        errx(1, "no memory for a matrix of %d by %d", rows, columns);
    fill_random(values, elements, product.element_bytes, seed);
    return values;
}

static void set_shape(int bytes, int m, int k, int n, bool flip_a, bool flip_b, unsigned long long number)
{
    free((void *)product.a), free((void *)product.b), free(product.c);
    memcpy(seed, &number, sizeof seed);
    product = (struct product){bytes, flip_a, flip_b, m, k, n, .alpha = 1, .lda = flip_a ? k : m, .ldb = flip_b ? n : k, .ldc = m};
    product.a = matrix(m, k);
    product.b = matrix(k, n);
    product.c = matrix(m, n);
}

static const struct backend *library(const char *name)
{
    if (strcmp(name, "tiled") == 0)
        return &TILED;
    for (int i = 0; i < loaded; i++)
        if (strcmp(libraries[i].name, name) == 0)
            return libraries[i].blas;
    errx(1, "%s is not loaded", name);
}

static bool check(const struct algorithm *algorithm)
{
    memset(product.c, 0xff, (size_t)product.m * product.n * product.element_bytes); /* NaN, until it is written */
    multiply(algorithm, &product);
    return is_product(&product, seed);
}

static double time_trial(const struct algorithm *algorithm, double least_seconds)
{
    wait_for_idle_threads();
    if (begin_pinning()) {
        multiply(algorithm, &product);
        pin_threads_that_ran();
    }
    multiply(algorithm, &product); /* warms the cache and wakes the threads */
    long done = 0, more = 1;
    for (double start = now();;) {
        for (long i = 0; i < more; i++)
            multiply(algorithm, &product);
        done += more;
        double elapsed = now() - start;
        if (elapsed >= least_seconds)
            return elapsed / done;
        more = done < (least_seconds - elapsed) / elapsed * done ? done : 1 + (least_seconds - elapsed) / elapsed * done;
    }
}

int main(int count, char **arguments)
{
    char line[8192], name[16], path[4096];
    int bytes, m, k, n, flip_a, flip_b, threads, depth;
    unsigned long long number;
    double seconds;
    setlinebuf(stdout);
    set_pinned_cpus(count - 1, arguments + 1);
    while (fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "library %15s %4095[^\n]", name, path) == 2 && loaded < MAX_LIBRARIES) {
            if (!(libraries[loaded].blas = blas_open(name, path)))
                errx(1, "can't load %s: %s", name, dlerror());
            strcpy(libraries[loaded].name, name);
            puts(blas_version(libraries[loaded++].blas));
        } else if (strcmp(line, "tiled\n") == 0) {
            puts(tiled_instructions());
        } else if (sscanf(line, "threads %15s %d", name, &threads) == 2) {
            threads = threads < MAX_WORKERS ? threads : MAX_WORKERS;
            printf("%d\n", library(name) == &TILED ? threads : blas_granted_threads(library(name), threads));
        } else if (sscanf(line, "shape %d %d %d %d %d %d %llu", &bytes, &m, &k, &n, &flip_a, &flip_b, &number) == 7) {
            set_shape(bytes, m, k, n, flip_a, flip_b, number);
            puts("ok");
        } else if (sscanf(line, "check %15s %d %d", name, &threads, &depth) == 3) {
            puts(check(&(struct algorithm){library(name), threads, depth, threads}) ? "ok" : "wrong");
        } else if (sscanf(line, "time %15s %d %d %lf", name, &threads, &depth, &seconds) == 4) {
            printf("%.17g\n", time_trial(&(struct algorithm){library(name), threads, depth, threads}, seconds));
            unpin_threads();
        } else {
            errx(1, "unknown request: %s", line);
        }
    }
}
