/* Making the program's OpenBLAS libraries share our pool, so that their idle threads don't spin against our busy ones. */
#pragma once

#include "objects.h"

bool may_be_openblas(const char *path);
/* Has this library run its parallel jobs on our pool, if it is an OpenBLAS that can. Returns whether it now does. */
bool openblas_take_jobs(const struct object *object, void *handle);
