/* For the tests' C programs. The BLAS names are weak, so that a program needs no BLAS of its own. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef INTEGER
#define INTEGER int
#endif
typedef INTEGER integer;
enum { BY_ROWS = 101, BY_COLUMNS, PLAIN = 111, TRANSPOSED, UPPER = 121, LOWER };

#define DECLARE(letter, real)                                                                                       \
    __attribute__((weak)) void cblas_##letter##gemm(int, int, int, integer, integer, integer, real, real *, integer, \
                                                    real *, integer, real, real *, integer);                        \
    __attribute__((weak)) void cblas_##letter##syrk(int, int, int, integer, integer, real, real *, integer, real,   \
                                                    real *, integer);                                               \
    __attribute__((weak)) void letter##gemm_(char *, char *, integer *, integer *, integer *, real *, real *,       \
                                             integer *, real *, integer *, real *, real *, integer *);
DECLARE(d, double)
DECLARE(s, float)
__attribute__((weak)) int perfcast_gemm_get_num_threads(void);
__attribute__((weak)) void perfcast_gemm_set_num_threads(int);

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "not so: %s\n", #condition), _exit(1)))

static inline double *filled(long count, double value)
{
    double *array = malloc(count * sizeof *array);
    while (count--)
        array[count] = value;
    return array;
}

static inline long count_equal(const double *array, long count, double value)
{
    long equal = 0;
    while (count--)
        equal += array[count] == value;
    return equal;
}

static inline void multiply(int m, int k, int n, double *a, double *b, double beta, double *c)
{
    cblas_dgemm(BY_COLUMNS, PLAIN, PLAIN, m, n, k, 1, a, m, b, k, beta, c, m);
}

/* Ends the program unless a product of ones is right. As it adds to C, a part that is done twice shows too. */
static inline void right(int m, int k, int n)
{
    double *a = filled(m * k, 1), *b = filled(k * n, 1), *c = filled(m * n, 1);
    multiply(m, k, n, a, b, 1, c);
    REQUIRE(count_equal(c, m * n, k + 1) == m * n);
    free(a), free(b), free(c);
}

/* One product for each leaf of decision.py's tree. */
static inline void every_algorithm(void)
{
    double a[] = {1, 2, 3, 4}, c[4];
    right(3, 3, 3), right(300, 200, 200), right(50, 300, 400), right(80, 300, 400);
    cblas_dgemm(BY_COLUMNS, TRANSPOSED, PLAIN, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    REQUIRE(c[0] == 5 && c[3] == 25);
}

static inline void *many(void *seed)
{
    for (unsigned i = 0, state = (long)seed; i < 1000; i++)
        right(1 + rand_r(&state) % 150, 1 + rand_r(&state) % 150, 1 + rand_r(&state) % 60);
    return NULL;
}

static inline void keep_to_one_cpu(void)
{
    cpu_set_t one[8] = {0};
    CPU_SET_S(sched_getcpu(), sizeof one, one);
    REQUIRE(sched_setaffinity(0, sizeof one, one) == 0);
}

/* Calls `measure` on the first line of this file of each other thread, and adds up what it returns. */
static inline long over_other_threads(const char *name, long (*measure)(const char *))
{
    long sum = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[400], line[400] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/%s", task->d_name, name);
        int id = atoi(task->d_name), file = id && id != syscall(SYS_gettid) ? open(path, O_RDONLY) : -1;
        if (file >= 0 && read(file, line, sizeof line - 1) > 0)
            sum += measure(line);
        if (file >= 0)
            close(file);
    }
    closedir(tasks);
    return sum;
}

static inline long is_awake(const char *stat) { return strrchr(stat, ')')[2] != 'S'; }
static inline long is_worker(const char *comm) { return strcmp(comm, "perfcast_gemm\n") == 0; }
static inline long is_thread(const char *comm) { return *comm != 0; }

/* Waits until the other threads have started or ended, and have stopped spinning. */
static inline void settle(void)
{
    while (over_other_threads("stat", is_awake))
        usleep(1000);
}

static inline int threads(void) { return settle(), 1 + over_other_threads("comm", is_thread); }
static inline int workers(void) { return settle(), over_other_threads("comm", is_worker); }

/* Whether other threads run for a millisecond while this one multiplies for sixty. */
static inline int is_helped(void)
{
    struct timespec start, now;
    settle();
    long before = over_other_threads("schedstat", atol);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        right(400, 400, 400), right(50, 600, 1000);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while (now.tv_sec - start.tv_sec + (now.tv_nsec - start.tv_nsec) / 1e9 < 0.06);
    settle();
    return over_other_threads("schedstat", atol) - before > 1000000;
}
