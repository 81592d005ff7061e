#pragma once

#include "product.h"

/* Fill a matrix with numbers drawn uniformly from [-1, 1]. */
void fill_random(char *matrix, size_t elements, int element_bytes, unsigned short seed[3]);
/* Whether C is A B up to rounding, for packed matrices with entries in [-1, 1]. */
bool is_product(const struct product *product, unsigned short seed[3]);
