/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A Valgrind tool that finds the accesses that Lackey prints, and emits them in binary without a call for each.
 */
#include "channel.h"
#include "code.h"
#include "events.h"
#include "files.h"

#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

static const HChar* socket_name;
static const HChar* file_log;
static Long slots = MAX_SLOTS;

static Int size_of(const IRTypeEnv* types, IRExpr* value)
{
    return sizeofIRType(typeOfIRExpr(types, value));
}

static void add_events(const IRTypeEnv* types, const IRStmt* statement)
{
    switch (statement->tag) {
    case Ist_IMark:
        events_instruction(statement->Ist.IMark.addr, statement->Ist.IMark.len);
        break;
    case Ist_WrTmp: {
        const IRExpr* value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Load)
            events_access(value->Iex.Load.addr, sizeofIRType(value->Iex.Load.ty), False, NULL);
        break;
    }
    case Ist_Store:
        events_access(statement->Ist.Store.addr, size_of(types, statement->Ist.Store.data), True, NULL);
        break;
    case Ist_LoadG: {
        const IRLoadG* guarded = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(guarded->cvt, &widened, &loaded);
        events_access(guarded->addr, sizeofIRType(loaded), False, guarded->guard);
        break;
    }
    case Ist_StoreG: {
        const IRStoreG* guarded = statement->Ist.StoreG.details;
        events_access(guarded->addr, size_of(types, guarded->data), True, guarded->guard);
        break;
    }
    case Ist_Dirty: {
        const IRDirty* call = statement->Ist.Dirty.details;
        if (call->mFx != Ifx_None)
            events_access(call->mAddr, call->mSize, call->mFx == Ifx_Write, NULL);
        break;
    }
    case Ist_CAS: {
        const IRCAS* swap = statement->Ist.CAS.details;
        events_access(swap->addr, size_of(types, swap->dataLo) * (swap->dataHi ? 2 : 1), False, NULL);
        break;
    }
    case Ist_LLSC: {
        IRExpr* stored = statement->Ist.LLSC.storedata;
        IRExpr* value = stored ? stored : IRExpr_RdTmp(statement->Ist.LLSC.result);
        events_access(statement->Ist.LLSC.addr, size_of(types, value), stored != NULL, NULL);
        break;
    }
    case Ist_Exit:
        events_exit();
        break;
    default:
        break;
    }
}

static IRSB* instrument(VgCallbackClosure* closure, IRSB* in, const VexGuestLayout* layout,
                        const VexGuestExtents* extents, const VexArchInfo* host, IRType guest_word, IRType host_word)
{
    (void)closure, (void)layout, (void)extents, (void)host;
    tl_assert(guest_word == Ity_I64 && host_word == Ity_I64);
    IRSB* out = deepCopyIRSBExceptStmts(in);
    Bool has_begun = False;
    events_begin(out);
    for (Int i = 0; i < in->stmts_used; i++) {
        /* What precedes the first instruction is Valgrind's own, such as its check for changed code. */
        has_begun |= in->stmts[i]->tag == Ist_IMark;
        if (has_begun)
            add_events(in->tyenv, in->stmts[i]);
        addStmtToIRSB(out, in->stmts[i]);
    }
    if (has_begun)
        events_exit();
    if (event_settings.has_labels) /* Their counts must be readable even after SIGKILL. */
        channel_publish();
    return out;
}

static void before_system_call(ThreadId thread, UInt number, UWord* arguments, UInt count)
{
    (void)thread, (void)count;
    files_before_call(number, arguments);
    channel_publish(); /* the call may end this image, or wait until it is killed */
    ring.in_exec = number == __NR_execve || number == __NR_execveat;
}

static void after_system_call(ThreadId thread, UInt number, UWord* arguments, UInt count, SysRes result)
{
    (void)thread, (void)count;
    files_after_call(number, arguments, result);
    if (number == __NR_mmap || number == __NR_mremap)
        code_after_mapping();
    ring.in_exec = False;
}

static Bool read_option(const HChar* argument)
{
    return VG_STR_CLO(argument, "--socket", socket_name) || VG_STR_CLO(argument, "--file-log", file_log) ||
           VG_BINT_CLO(argument, "--slots", slots, 2, MAX_SLOTS) ||
           VG_BINT_CLO(argument, "--line-bytes", event_settings.line_bytes, 1, 1LL << 50) ||
           VG_BINT_CLO(argument, "--lines-between", event_settings.lines_between, 0, 1LL << 62) ||
           VG_BOOL_CLO(argument, "--labels", event_settings.has_labels) ||
           VG_BOOL_CLO(argument, "--name-code", event_settings.names_code);
}

static void print_usage(void)
{
    VG_(printf)("    --socket=<name>     the abstract socket on which perfcast listens\n"
                "    --slots=<n>         how many slots of the ring to use [all]\n"
                "    --file-log=<path>   where to log what the program does to files [nowhere]\n"
                "    --line-bytes=<n>    the smallest line size that will be simulated [1]\n"
                "    --lines-between=<n> how many other lines can't evict a line of code [0]\n"
                "    --labels=no|yes     label each event with its source lines [no]\n"
                "    --name-code=no|yes  say which function each fetch is in [no]\n");
}

static void start(void)
{
    if (!socket_name)
        VG_(fmsg_bad_option)("--socket", "This tool is started by `perfcast trace`.\n");
    channel_open(socket_name, slots, event_settings.has_labels);
    if (file_log)
        files_open_log(file_log);
}

static void finish(Int exit_code)
{
    (void)exit_code;
    channel_publish();
}

static void describe(void)
{
    VG_(details_name)("perfcast");
    VG_(details_version)(NULL);
    VG_(details_description)("a memory access tracer");
    VG_(details_copyright_author)("By the perfcast contributors, under the GNU GPL, version 2 or later.");
    VG_(details_bug_reports_to)("the perfcast project");
    VG_(details_avg_translation_sizeB)(400);
    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(read_option, print_usage, print_usage);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
}

VG_DETERMINE_INTERFACE_VERSION(describe)
