#include "sharing.h"

/* In multiplications. Sharing usually pays from the first, and always from the second. */
#define USUALLY_SHARED_WORK 1e6f
#define ALWAYS_SHARED_WORK 1e7f
#define SLOT_BITS 10
/* Calls before a trial, for each thread, since a call that is done alone can take that many times as long. */
#define FIRST_WAIT 32
#define LATER_WAIT 256
/* The program's other work is timed too, so only a clear difference overrules what is usual for the size. */
#define LEAST_GAIN 1.1f

static struct sharing slots[1 << SLOT_BITS];

struct sharing *sharing_find(const struct product *p, int threads)
{
    if (work(p) > ALWAYS_SHARED_WORK)
        return NULL;
    const unsigned long long spread = 0x9E3779B97F4A7C15;
    unsigned long long kind = p->element_bytes + 16 * p->triangle + 2 * p->transpose_a + p->transpose_b;
    unsigned long long shape = (((kind * spread + p->m) * spread + p->k) * spread + p->n) * spread;
    struct sharing *sharing = &slots[shape >> (64 - SLOT_BITS)];
    bool is_small = work(p) < USUALLY_SHARED_WORK;
    int wait = (is_small ? FIRST_WAIT : LATER_WAIT) * threads;
    if (sharing->shape != shape)
        *sharing = (struct sharing){shape, -wait, .is_alone = is_small, .is_usually_alone = is_small};
    return sharing;
}

/* Sorts them. */
static float median(float *seconds)
{
    for (int i = 1; i < TRIAL_CALLS; i++)
        for (int j = i; j > 0 && seconds[j] < seconds[j - 1]; j--) {
            float greater = seconds[j - 1];
            seconds[j - 1] = seconds[j], seconds[j] = greater;
        }
    return seconds[TRIAL_CALLS / 2];
}

void sharing_record(struct sharing *sharing, int threads, double (*clock)(void))
{
    if (++sharing->call < 0)
        return;
    double end = clock();
    if (sharing->call > 0)
        sharing->seconds[sharing->is_alone][sharing->call % TRIAL_CALLS] = end - sharing->last_end;
    sharing->last_end = end;
    if (sharing->call == TRIAL_CALLS) {
        sharing->is_alone = !sharing->is_alone;
    } else if (sharing->call == 2 * TRIAL_CALLS) {
        bool usual = sharing->is_usually_alone;
        bool is_overruled = LEAST_GAIN * median(sharing->seconds[!usual]) < median(sharing->seconds[usual]);
        sharing->is_alone = usual != is_overruled;
        sharing->call = -LATER_WAIT * threads;
    }
}
