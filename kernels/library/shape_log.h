#pragma once

#include "product.h"

/* Returns false, with the reason said, if the file can't be written. */
bool shape_log_open(const char *path);
void shape_log_add(const struct product *product);
