/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Equal labels get one number, so their count follows the code and not how often Valgrind translates it.
 */
#include "labels.h"

#include "channel.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_debuginfo.h"
#include "pub_tool_deduppoolalloc.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_vki.h"

#define POOL_BYTES 65536

typedef struct {
    UInt parent, kind;
    Site site;
} Label;

static DedupPoolAlloc* new_pool(void)
{
    return VG_(newDedupPA)(POOL_BYTES, sizeof(UInt), VG_(malloc), "perfcast.labels", VG_(free));
}

UInt labels_name(const HChar* name)
{
    static DedupPoolAlloc* names;
    Bool is_new;
    names = names ? names : new_pool();
    UInt number = VG_(allocStrDedupPA)(names, name, &is_new);
    if (is_new)
        channel_define(NAMES, name, VG_(strlen)(name) + 1);
    return number;
}

static UInt object_number(Addr instruction)
{
    const HChar* name;
    if (VG_(get_objname)(VG_(current_DiEpoch)(), instruction, &name))
        return labels_name(name);
    HChar region[40];
    const NSegment* segment = VG_(am_find_nsegment)(instruction);
    VG_(sprintf)(region, "[code at %#lx]", segment ? segment->start : 0);
    return labels_name(region);
}

Site labels_site(Addr instruction)
{
    static HChar path[2 * VKI_PATH_MAX];
    const HChar *function, *file, *folder;
    Site site = {.object = object_number(instruction)};
    site.function = labels_name(VG_(get_fnname)(VG_(current_DiEpoch)(), instruction, &function) ? function : "");
    if (!VG_(get_filename_linenum)(VG_(current_DiEpoch)(), instruction, &file, &folder, &site.line)) {
        file = "";
        site.line = 0;
    } else if (*file != '/' && *folder) {
        VG_(snprintf)(path, sizeof path, "%s/%s", folder, file);
        file = path;
    }
    site.file = labels_name(file);
    return site;
}

UInt labels_number(UInt parent, enum kind kind, Site site)
{
    static DedupPoolAlloc* labels;
    static UInt count;
    Label label = {parent, kind, site};
    labels = labels ? labels : new_pool();
    UInt number = VG_(allocFixedEltDedupPA)(labels, sizeof label, &label);
    if (number == MAX_LABELS) {
        VG_(umsg)("perfcast: lost count, as the program has run more code than a profile can hold\n");
        VG_(exit)(1);
    }
    if (number > count) {
        count = number;
        channel_define(LABELS, &label, sizeof label);
    }
    return number;
}
