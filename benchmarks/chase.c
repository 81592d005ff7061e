/* chase MEBIBYTES LAPS: follow one random cycle through that much memory, a cache line to a node. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct node {
    struct node *next;
    uint64_t payload[7];
};

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    size_t nodes = (size_t)atol(arguments[1]) * (1 << 20) / sizeof(struct node);
    struct node *all = aligned_alloc(sizeof *all, nodes * sizeof *all);
    if (!all)
        return 1;
    for (size_t i = 0; i < nodes; i++)
        all[i] = (struct node){&all[i], {i}};
    for (size_t i = nodes - 1; i > 0; i--) { /* Sattolo's shuffle leaves a single cycle */
        size_t j = (size_t)lrand48() % i;
        struct node *next = all[i].next;
        all[i].next = all[j].next;
        all[j].next = next;
    }
    uint64_t sum = 0;
    struct node *at = all;
    for (size_t steps = nodes * atol(arguments[2]); steps; steps--, at = at->next)
        sum += at->payload[0];
    printf("%llu\n", (unsigned long long)sum);
}
