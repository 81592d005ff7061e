/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Which function each fetch event is in. It is worked out as code is translated, and so costs nothing as code runs.
 * workflow/perfcast/tracing/code_names.py reads the definitions.
 */
#pragma once

#include "pub_tool_basics.h"

/* Code without a symbol is told apart in aligned blocks of this size, which is that of a largish function. */
#define CODE_BLOCK_BYTES 1024

typedef struct {
    UInt object, function; /* numbers of names, from 1 */
} Code;

Code code_at(Addr instruction);
void code_after_mapping(void);
/* From the next event on, fetches at this address are in this code. */
void code_define(Addr instruction, Code code);

static inline Bool code_is_same(Code one, Code other)
{
    return one.object == other.object && one.function == other.function;
}
