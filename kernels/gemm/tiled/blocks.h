/* The serial kernel. blocks.c is compiled once for each precision and instruction set, under the name KERNEL. */
#pragma once

#include "../product.h"

struct workspace {
    char *memory;       /* WORKSPACE_BYTES of it, aligned to a line */
    size_t block_bytes; /* how much of A to keep in the second-level cache, up to MOST_BLOCK_BYTES */
};

enum { MOST_BLOCK_BYTES = 1 << 20, WORKSPACE_BYTES = MOST_BLOCK_BYTES + (1 << 12) };

/* For a product whose sizes and alpha are not zero. */
typedef void serial_kernel(const struct product *product, struct workspace workspace);

serial_kernel baseline_float64, baseline_float32, avx2_float64, avx2_float32, avx512_float64, avx512_float32;
