/* Memory for the length of a product. Each thread keeps what it has used for its next one, until it ends. */
#pragma once

#include <stddef.h>

/* Aligned to a line of the cache. NULL if there isn't that much. */
void *scratch_take(size_t bytes);
/* By the thread that took it. */
void scratch_return(void *memory);
