#include "sharing.h"

#define LARGEST_WORK 3e7f
#define SLOT_BITS 10
/* For each thread, since a call that is done alone can take that many times as long. */
#define FIRST_WAIT 32
#define LATER_WAIT 256
/* Shared calls are now and then held up, which a median doesn't show. */
#define LEAST_GAIN 1.1f

static struct sharing slots[1 << SLOT_BITS];

struct sharing *sharing_find(const struct product *p, int threads)
{
    if ((float)p->m * p->k * p->n > LARGEST_WORK)
        return NULL;
    const unsigned long long spread = 0x9E3779B97F4A7C15;
    unsigned long long kind = p->element_bytes + 2 * p->transpose_a + p->transpose_b;
    unsigned long long shape = (((kind * spread + p->m) * spread + p->k) * spread + p->n) * spread;
    struct sharing *own = &slots[shape >> (64 - SLOT_BITS)];
    if (own->shape != shape)
        *own = (struct sharing){.shape = shape, .call = -FIRST_WAIT * threads};
    return own;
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

void sharing_record(struct sharing *own, int threads, double (*clock)(void))
{
    if (++own->call < 0)
        return;
    double end = clock();
    if (own->call > 0)
        own->seconds[own->is_alone][own->call % TRIAL_CALLS] = end - own->last_end;
    own->last_end = end;
    if (own->call == TRIAL_CALLS) {
        own->is_alone = !own->is_alone;
    } else if (own->call == 2 * TRIAL_CALLS) {
        own->is_alone = median(own->seconds[true]) < LEAST_GAIN * median(own->seconds[false]);
        own->call = -LATER_WAIT * threads;
    }
}
