/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A definition says from which event it holds, since a library may be unloaded and another take its addresses.
 */
#include "code.h"

#include "channel.h"
#include "labels.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"

#define REMEMBERED 65536

typedef struct {
    ULong address, first_event;
    Code code;
} Definition;

Code code_at(Addr instruction)
{
    const NSegment* segment = VG_(am_find_nsegment)(instruction);
    const HChar *path = segment ? VG_(am_get_filename)(segment) : NULL, *function;
    const HChar* slash = path ? VG_(strrchr)(path, '/') : NULL;
    UInt object = labels_name(slash ? slash + 1 : path ? path : "[no file]");
    if (path && VG_(get_fnname)(VG_(current_DiEpoch)(), instruction, &function))
        return (Code){object, labels_name(function)};
    /* An offset in the file stays the same wherever the file is loaded. */
    ULong place = path ? instruction - segment->start + segment->offset : instruction;
    HChar block[48];
    VG_(sprintf)(block, "[unnamed code at 0x%llx]", place - place % CODE_BLOCK_BYTES);
    return (Code){object, labels_name(block)};
}

void code_define(Addr instruction, Code code)
{
    /* Superblocks overlap and are translated again, which would else fill the table with copies. */
    static Definition remembered[REMEMBERED];
    Definition* latest = &remembered[instruction % REMEMBERED];
    if (latest->address == instruction && code_is_same(latest->code, code))
        return;
    *latest = (Definition){instruction, channel_events(), code};
    channel_define(CODE, latest, sizeof *latest);
}
