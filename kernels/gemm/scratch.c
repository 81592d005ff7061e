#define _GNU_SOURCE
#include "scratch.h"
#include "product.h"

#include <pthread.h>
#include <sys/mman.h>

/* A product that needs more takes so long that fresh pages cost little beside it. */
#define MOST_KEPT_BYTES (64UL << 20)

/* It comes from mmap, so that the program's heap is as it would be without us. */
struct region {
    struct region *next;
    size_t bytes;
    _Alignas(LINE_BYTES) char memory[];
};

static _Thread_local struct region *unused;
static pthread_key_t thread_end;
static bool has_key;

static void unmap(struct region *region)
{
    munmap(region, sizeof *region + region->bytes);
}

static void unmap_unused(__attribute__((unused)) void *value)
{
    for (struct region *region; (region = unused); unmap(region))
        unused = region->next;
}

static void make_key(void)
{
    has_key = pthread_key_create(&thread_end, unmap_unused) == 0;
}

static void *map(size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    if (has_key)
        pthread_setspecific(thread_end, &unused);
    struct region *region = mmap(NULL, sizeof *region + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED)
        return NULL;
    region->bytes = bytes;
    return region->memory;
}

void *scratch_take(size_t bytes)
{
    struct region *region = unused;
    if (!region)
        return map(bytes);
    unused = region->next;
    if (region->bytes >= bytes)
        return region->memory;
    unmap(region);
    return map(bytes);
}

void scratch_return(void *memory)
{
    struct region *region = (struct region *)memory - 1;
    if (region->bytes > MOST_KEPT_BYTES) {
        unmap(region);
    } else {
        region->next = unused;
        unused = region;
    }
}
