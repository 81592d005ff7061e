/* A CSV of the shapes that a program calls. Rows are appended whole, so processes may share the file.
 *
 * A shape gets a row on its 1st, 2nd, 4th, 8th... call, for the calls since its last row. The file thus stays
 * small, needs no flush at exit, and its counts are within a factor of two.
 */
#include "shape_log.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SLOT_BITS 16
#define COUNT_MASK ((UINT64_C(1) << 32) - 1)

/* The program may close a descriptor of ours and get its number for another file, so each row opens the log anew. */
static char *log_path;
static _Atomic uint64_t slots[1 << SLOT_BITS]; /* a shape's hash above its count; a newcomer takes the slot over */

bool shape_log_open(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) {
        perror("perfcast_gemm: PERFCAST_GEMM_LOG");
        return false;
    }
    if (lseek(file, 0, SEEK_END) <= 0)
        dprintf(file, "precision,m,k,n,transpose_a,transpose_b,calls\n");
    close(file);
    /* The program may change its folder, too. A pipe such as /dev/stdout has no real path. */
    return (log_path = realpath(path, NULL)) || (log_path = strdup(path));
}

void shape_log_add(const struct product *p)
{
    uint64_t parts[] = {p->m, p->k, p->n, p->element_bytes * 4 + p->transpose_a * 2 + p->transpose_b}, hash = 0;
    for (int i = 0; i < 4; i++)
        hash = (hash + (hash >> 32) + parts[i]) * 0x9E3779B97F4A7C15u;
    _Atomic uint64_t *slot = &slots[hash >> (64 - SLOT_BITS)];
    uint64_t tag = hash << SLOT_BITS & ~COUNT_MASK, count = ++*slot;
    if ((count & ~COUNT_MASK) != tag)
        *slot = count = tag | 1;
    count &= COUNT_MASK;
    int file = count & (count - 1) ? -1 : open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return;
    dprintf(file, "float%d,%td,%td,%td,%d,%d,%llu\n", 8 * p->element_bytes, p->m, p->k, p->n, p->transpose_a, p->transpose_b,
            (unsigned long long)(count + 1) / 2);
    close(file);
}
