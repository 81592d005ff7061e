/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * An event's label says which accesses it stands for, and at which source lines.
 * workflow/perfcast/tracing/labels.py reads their definitions.
 */
#pragma once

#include "pub_tool_basics.h"

enum kind { FETCH, READ, WRITE, REST_OF_ACCESS };

typedef struct {
    UInt object, function, file; /* numbers of names, from 1 */
    UInt line;
} Site;

Site labels_site(Addr instruction);
/* The label for all that `parent` stands for, if it isn't 0, and then one more access. */
UInt labels_number(UInt parent, enum kind kind, Site site);
