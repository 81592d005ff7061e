/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A label stands for some accesses, each with its kind and source line. An event's label is for its own access.
 * workflow/perfcast/tracing/labels.py reads their definitions.
 */
#pragma once

#include "pub_tool_basics.h"

enum kind { FETCH, READ, WRITE };

typedef struct {
    UInt object, function, file; /* numbers of names, from 1 */
    UInt line;
} Site;

/* Its number, which is the same for equal names. */
UInt labels_name(const HChar* name);
Site labels_site(Addr instruction);
/* The label for all that `parent` stands for, if it isn't 0, and then one more access. */
UInt labels_number(UInt parent, enum kind kind, Site site);
