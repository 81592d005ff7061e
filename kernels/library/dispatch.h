#pragma once

#include "fallback.h"
#include "product.h"

/* Computes a product whose arguments are valid. Returns false, with nothing done, if the fallback is to do it. */
bool dispatch(const struct product *product, const struct fallback *fallback);
