/* gemm_calls LIBRARY SYMBOL < shapes: time a library's cblas_dgemm, as a program that links it would call it.
 *
 * For each line "m k n" it prints the seconds of a call when that shape is repeated; when all shapes take turns; and
 * when the caller writes A and B before each call and reads C after it, that time included.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_SHAPES = 1000, ELEMENTS = 2048 * 2048, TURNS = 3 };
#define LEAST_SECONDS 0.002

static void (*dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int, double, double *, int);
static double *a, *b, *c;
static int shapes[MOST_SHAPES][3];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static void write_lines(volatile double *values, int count)
{
    for (int i = 0; i < count; i += 8)
        values[i] = -values[i];
}

static double time_calls(const int *shape, long calls, int is_fresh)
{
    int m = shape[0], k = shape[1], n = shape[2];
    double start = now();
    for (long i = 0; i < calls; i++) {
        if (is_fresh)
            write_lines(a, m * k), write_lines(b, k * n);
        dgemm(102, 111, 111, m, n, k, 1, a, m, b, k, 0, c, m);
        for (int place = 0; is_fresh && place < m * n; place += 8)
            ((volatile double *)c)[place];
    }
    return (now() - start) / calls;
}

static double time_repeated(const int *shape, int is_fresh)
{
    double each = time_calls(shape, 1, is_fresh);
    for (long calls = 1; (each = time_calls(shape, calls, is_fresh)) * calls < LEAST_SECONDS;)
        calls *= 2;
    return each;
}

static int compare(const void *first, const void *second)
{
    return (*(const double *)first > *(const double *)second) - (*(const double *)first < *(const double *)second);
}

int main(int count, char **arguments)
{
    void *library = count == 3 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library || !(dgemm = dlsym(library, arguments[2])))
        errx(1, "%s", dlerror());
    if (!(a = aligned_alloc(4096, 3 * sizeof(double) * ELEMENTS)))
        err(1, "memory");
    b = a + ELEMENTS, c = b + ELEMENTS;
    for (int i = 0; i < 3 * ELEMENTS; i++)
        a[i] = 2 * drand48() - 1;
    int total = 0;
    while (total < MOST_SHAPES && scanf("%d %d %d", &shapes[total][0], &shapes[total][1], &shapes[total][2]) == 3)
        total++;

    static double repeated[MOST_SHAPES], mixed[MOST_SHAPES][TURNS];
    for (int i = 0; i < total; i++)
        repeated[i] = time_repeated(shapes[i], 0);
    for (int turn = 0; turn < TURNS; turn++)
        for (int i = 0; i < total; i++)
            mixed[i][turn] = time_calls(shapes[i], 1, 0);
    for (int i = 0; i < total; i++) {
        qsort(mixed[i], TURNS, sizeof(double), compare);
        printf("%.9g %.9g %.9g\n", repeated[i], mixed[i][TURNS / 2], time_repeated(shapes[i], 1));
    }
}
