/* Whether sharing a small product among threads pays in this program, at this moment.
 *
 * The selector was trained on operands that stay in each core's cache. A program writes them just before the call, so
 * they must first cross to the other cores, and how long that takes changes as the system moves threads about. So for
 * a shape that is called often, a few calls are timed each way now and then. The other way is for the caller to do
 * every part itself, which gives the same bits. What is timed runs from the end of one such call to the end of the
 * next, as the program pays to fetch the result only after the call.
 *
 * For whoever has taken the pool.
 */
#pragma once

#include "product.h"

/* Each way. The first two or three move the operands and wake the threads. */
#define TRIAL_CALLS 7

struct sharing {
    unsigned long long shape;
    int call; /* counted from the start of the next or present trial */
    bool is_alone, is_usually_alone;
    float seconds[2][TRIAL_CALLS]; /* shared, and alone */
    double last_end;
};

/* The shape's record, or NULL for a product so large that sharing always pays. */
struct sharing *sharing_find(const struct product *product, int threads);
/* After each call. The clock is read only in a trial. */
void sharing_record(struct sharing *sharing, int threads, double (*clock)(void));
