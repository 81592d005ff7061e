/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * How events reach perfcast: a ring of slots in shared memory, one ring for each process image.
 * workflow/perfcast/tracing/channel.py reads it, and supplies MAX_SLOTS, SLOT_EVENTS and HEADER_BYTES.
 */
#pragma once

#include "pub_tool_basics.h"

/* The most events that one superblock may write after a single check for room. */
#define BLOCK_EVENTS 4096

/* Each is a file in memory that only grows. */
enum table { NAMES, LABELS, TABLES };

struct ring {
    union {
        struct {
            ULong* cursor; /* Shared, so that the last events survive exec and SIGKILL. */
            ULong* first;
            ULong in_exec;
            ULong is_forked;
            HChar program[4096];
        };
        HChar header[HEADER_BYTES];
    };
    ULong slots[MAX_SLOTS][SLOT_EVENTS];
    UInt labels[MAX_SLOTS][SLOT_EVENTS];
};

extern struct ring ring;
extern ULong* slot_limit;

void channel_open(const HChar* socket_name, Int slots);
/* Hand over the current slot, and wait until the next one is free. */
void channel_next_slot(void);
/* Add to a table. The reader can see it after the next `channel_publish`. */
void channel_define(enum table table, const void* bytes, Word count);
void channel_publish(void);
