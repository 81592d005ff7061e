#define _GNU_SOURCE
#include "forks.h"
#include "team.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

/* Holders count themselves in different lines of the cache, so that they don't slow each other. */
#define STRIPE_BITS 6

static struct {
    _Alignas(128) atomic_int holders;
} stripes[1 << STRIPE_BITS];
static atomic_int forks;
/* A signal handler may fork at any point of these functions, and must not wait for the thread that it interrupted. */
static _Thread_local volatile bool is_holding;
static _Thread_local int handlers_entered;

static atomic_int *this_stripe(void)
{
    return &stripes[(uintptr_t)pthread_self() * 0x9E3779B97F4A7C15u >> (64 - STRIPE_BITS)].holders;
}

void forks_hold(void)
{
    is_holding = true;
    for (++*this_stripe(); forks; ++*this_stripe()) {
        --*this_stripe();
        while (forks)
            sched_yield();
    }
}

void forks_release(void)
{
    atomic_fetch_sub_explicit(this_stripe(), 1, memory_order_release);
    is_holding = false;
}

static void before(void)
{
    if (handlers_entered++)
        return;
    team_before_fork();
    forks++;
    for (int i = 0; i < 1 << STRIPE_BITS; i++)
        while (stripes[i].holders > (is_holding && &stripes[i].holders == this_stripe()))
            sched_yield();
}

static void in_parent(void)
{
    if (!--handlers_entered)
        forks--;
}

static void in_child(void)
{
    if (--handlers_entered)
        return;
    forks = 0;
    for (int i = 0; i < 1 << STRIPE_BITS; i++)
        if (!is_holding || &stripes[i].holders != this_stripe())
            stripes[i].holders = 0; /* a thread may have been backing off */
    team_in_child();
}

__attribute__((constructor)) void forks_wait_first(void)
{
    pthread_atfork(before, in_parent, in_child);
}
