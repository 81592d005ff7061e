/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * How events reach perfcast: a ring of slots in shared memory, one ring for each process image.
 * workflow/perfcast/tracing/channel.py reads it, and supplies the sizes that aren't defined here.
 *
 * The program writes to a small stage, which stays in its core's cache, and is copied to the ring in bulk.
 * Single stores to the ring would each wait for the reader's core to give up the line.
 */
#pragma once

#include "pub_tool_basics.h"

/* The most events that one superblock may write after a single check for room. */
#define BLOCK_EVENTS (STAGE_EVENTS / 2)

/* Each is a file in memory that only grows. */
enum table { NAMES, LABELS, CODE, TABLES };

/* It is all shared, so that the last events survive exec and SIGKILL. */
struct ring {
    union {
        struct {
            ULong* cursor; /* in the stage */
            ULong* first;
            ULong copied; /* events that are in slots, counted as if every slot before the current one were full */
            ULong in_exec;
            ULong inherited_code; /* the bytes of CODE that were defined before a fork */
            ULong is_forked;
            HChar program[4096];
        };
        HChar header[HEADER_BYTES];
    };
    ULong stage[STAGE_EVENTS];
    UInt stage_labels[STAGE_EVENTS];
    ULong slots[MAX_SLOTS][SLOT_EVENTS];
    UInt labels[MAX_SLOTS][SLOT_EVENTS];
    ULong executions[MAX_LABELS]; /* by label. Only the pages that are used take memory. */
};

extern struct ring ring;

void channel_open(const HChar* socket_name, Int slots, Bool has_labels);
/* Empty the stage. If that fills the current slot, hand it over, and wait until the next one is free. */
void channel_flush(void);
/* How many events this image has written. */
ULong channel_events(void);
/* Add to a table. The reader can see it after the next `channel_publish`, and by the next slot that it gets. */
void channel_define(enum table table, const void* bytes, Word count);
void channel_publish(void);
