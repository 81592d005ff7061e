#define _GNU_SOURCE
#include "library.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

/* Callers count themselves in different lines of the cache, so that they don't slow each other. */
#define STRIPE_BITS 6

static struct {
    _Alignas(128) atomic_int callers;
} stripes[1 << STRIPE_BITS];
static atomic_int forks;
static void (*reset_child)(void);

static atomic_int *own_stripe(void)
{
    return &stripes[(uintptr_t)pthread_self() * 0x9E3779B97F4A7C15u >> (64 - STRIPE_BITS)].callers;
}

void forks_hold(void)
{
    atomic_int *callers = own_stripe();
    for (++*callers; forks; ++*callers) {
        --*callers;
        while (forks)
            sched_yield();
    }
}

void forks_release(void)
{
    atomic_fetch_sub_explicit(own_stripe(), 1, memory_order_release);
}

static void before(void)
{
    forks++;
    for (int i = 0; i < 1 << STRIPE_BITS; i++)
        while (stripes[i].callers)
            sched_yield();
}

static void in_parent(void)
{
    forks--;
}

static void in_child(void)
{
    forks = 0;
    for (int i = 0; i < 1 << STRIPE_BITS; i++)
        stripes[i].callers = 0; /* a caller may have been backing off */
    reset_child();
}

void forks_watch(void (*reset)(void))
{
    reset_child = reset;
    pthread_atfork(before, in_parent, in_child);
}
