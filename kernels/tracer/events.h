/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Code that writes one superblock's events. workflow/perfcast/cache/events.py says what an event is.
 */
#pragma once

#include "pub_tool_basics.h"
#include "pub_tool_tooliface.h"

typedef struct {
    Long line_bytes; /* the smallest that will be simulated */
    /* A cache that holds code and data is sure to keep a line of code while this many other lines are touched. */
    Long lines_between;
    Bool has_labels; /* for a hierarchy, whose first level keeps code and data apart */
    Bool names_code; /* say which function each fetch event is in */
} EventSettings;

extern EventSettings event_settings;

/* What is added goes to the end of `out`, among the program's own statements. */
void events_begin(IRSB* out);
void events_instruction(Addr address, UInt size);
/* `guard` is NULL if the access always happens. */
void events_access(IRExpr* address, Int size, Bool is_write, IRExpr* guard);
/* Before each exit, the last one too. */
void events_exit(void);
