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

/* Valgrind's core has this, but its headers for tools leave it out. It gives the symbol table's own string. */
extern Bool VG_(get_fnname_raw)(DiEpoch epoch, Addr address, const HChar** name);

#define REMEMBERED 65536
#define RECENT_NAMES 4093

typedef struct {
    ULong address, first_event;
    Code code;
} Definition;

static ULong mappings;

static Code named(Addr instruction)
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

/* Demangling and numbering a name would take most of the time, so it is done once for a symbol or an unnamed block.
 * The same string or address can come to stand for other code only after something is mapped.
 */
Code code_at(Addr instruction)
{
    static struct {
        Addr key;
        ULong mappings;
        Code code;
    } recent[RECENT_NAMES];
    const HChar* symbol;
    Bool has_symbol = VG_(get_fnname_raw)(VG_(current_DiEpoch)(), instruction, &symbol);
    Addr key = has_symbol ? (Addr)symbol : instruction | (CODE_BLOCK_BYTES - 1);
    UInt place = key % RECENT_NAMES;
    if (recent[place].key != key || recent[place].mappings != mappings) {
        recent[place].key = key;
        recent[place].mappings = mappings;
        recent[place].code = named(instruction);
    }
    return recent[place].code;
}

void code_after_mapping(void)
{
    mappings++;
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
