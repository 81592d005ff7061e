/* Many functions, each of which misses in its own way. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
enum { SIDE = 256, COUNT = SIDE * SIDE, FEW = 4000 };

typedef struct Node {
    struct Node *left, *right;
    unsigned key;
    char text[40];
} Node;

double a[SIDE][SIDE], b[SIDE][SIDE];
unsigned keys[COUNT], counts[COUNT], state = 1;

static unsigned draw(void) { return (state = state * 1664525 + 1013904223) >> 8; }
static int compare(const void* x, const void* y) { return strcmp((*(Node**)x)->text, (*(Node**)y)->text); }

APART void fill(void) { for (int i = 0; i < COUNT; i++) a[i / SIDE][i % SIDE] = keys[i] = draw() % COUNT; }
APART void histogram(void) { for (int i = 0; i < COUNT; i++) counts[keys[i]]++; }
APART void prefix_sum(void) { for (int i = 1; i < COUNT; i++) counts[i] += counts[i - 1]; }
APART void scatter(void) { for (int i = 0; i < COUNT; i++) b[keys[i] / SIDE][keys[i] % SIDE] = i; }

APART void transpose(void)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) b[j][i] = a[i][j];
}

APART void stencil(void)
{
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 0; j < SIDE; j++) a[i][j] = b[i - 1][j] + b[i + 1][j];
}

/* Some of these reads span two lines. */
APART long unaligned(void)
{
    long sum = 0, word;
    for (size_t at = 0; at + sizeof word < sizeof a; at += 61) sum ^= *(long*)memcpy(&word, (char*)a + at, sizeof word);
    return sum;
}

APART Node* insert(Node** place, unsigned key)
{
    while (*place) place = key < (*place)->key ? &(*place)->left : &(*place)->right;
    *place = calloc(1, sizeof(Node));
    (*place)->key = key;
    snprintf((*place)->text, sizeof (*place)->text, "%x %g", key, key / 7.0);
    return *place;
}

APART double add_up(Node* node) { return node ? add_up(node->left) + strtod(node->text, 0) + add_up(node->right) : 0; }

int main(void)
{
    static Node *root, *nodes[FEW];
    long sum = 0;
    for (int round = 0; round < 2; round++) {
        fill(), histogram(), prefix_sum(), scatter(), transpose(), stencil();
        sum ^= unaligned();
        for (int i = 0; i < FEW; i++) nodes[i] = insert(&root, draw());
        qsort(nodes, FEW, sizeof *nodes, compare);
    }
    printf("%ld %g\n", sum, add_up(root));
}
