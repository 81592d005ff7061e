/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A Valgrind tool that emits the accesses that Lackey prints, in binary and without a call for each.
 *
 * An event is one word: address << 16 | fetches << 10 | size. `fetches` is 0 for data. For a fetch it also
 * counts the instructions that directly follow and lie wholly in the line where the first one ends.
 * As in Lackey, a store to what the same instruction has just loaded makes one access with that load.
 *
 * Known inaccuracy: the cursor is saved at a superblock's exits, so a fault that the program handles loses
 * the events since the last exit.
 */
#include "channel.h"
#include "files.h"

#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_machine.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

#define SIZE_BITS 10
#define ADDRESS_SHIFT 16
#define MAX_FETCHES 63

static const HChar* socket_name;
static const HChar* file_log;
static Long line_bytes = 1;

/* One superblock while it is instrumented. */
typedef struct {
    IRSB* out;
    IRExpr* cursor;
    Int unsaved; /* events written since `cursor` was saved */
    Int total;
    /* The run of fetches that later instructions may still join. */
    Addr fetch_address;
    UInt fetch_size, fetches;
    /* The last event, if it is a load that a store may merge with. */
    IRExpr* load_address;
    Int load_size;
} Block;

static IRExpr* word(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr* assign(Block* block, IRType type, IRExpr* value)
{
    IRTemp temporary = newIRTemp(block->out->tyenv, type);
    addStmtToIRSB(block->out, IRStmt_WrTmp(temporary, value));
    return IRExpr_RdTmp(temporary);
}

static IRExpr* compute(Block* block, IROp operation, IRExpr* left, IRExpr* right)
{
    return assign(block, Ity_I64, IRExpr_Binop(operation, left, right));
}

static IRExpr* load(Block* block, const void* variable)
{
    return assign(block, Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, word((Addr)variable)));
}

static IRExpr* next_free(Block* block)
{
    return compute(block, Iop_Add64, block->cursor, word(sizeof(ULong) * block->unsaved));
}

static void write_event(Block* block, IRExpr* event)
{
    addStmtToIRSB(block->out, IRStmt_Store(Iend_LE, next_free(block), event));
    block->unsaved++;
    block->total++;
    tl_assert(block->total < BLOCK_EVENTS);
}

static void end_fetches(Block* block)
{
    if (block->fetches)
        write_event(block, word(block->fetch_address << ADDRESS_SHIFT | block->fetches << SIZE_BITS | block->fetch_size));
    block->fetches = 0;
}

static void add_fetch(Block* block, Addr address, UInt size)
{
    Addr line = (block->fetch_address + block->fetch_size - 1) / line_bytes;
    size = size ? size : 1; /* An instruction that Valgrind can't decode has no length. */
    if (address / line_bytes != line || (address + size - 1) / line_bytes != line || block->fetches == MAX_FETCHES)
        end_fetches(block);
    if (block->fetches++ == 0) {
        block->fetch_address = address;
        block->fetch_size = size;
    }
    block->load_address = NULL;
}

/* An access with a guard is always written, but the cursor moves past it only if the guard holds. */
static void add_data(Block* block, IRExpr* address, Int size, IRExpr* guard)
{
    tl_assert(0 < size && size < 1 << SIZE_BITS);
    end_fetches(block);
    IRExpr* shifted = compute(block, Iop_Shl64, address, IRExpr_Const(IRConst_U8(ADDRESS_SHIFT)));
    write_event(block, compute(block, Iop_Or64, shifted, word(size)));
    if (guard) {
        IRExpr* back = assign(block, Ity_I64, IRExpr_ITE(guard, word(0), word(sizeof(ULong))));
        block->cursor = compute(block, Iop_Sub64, block->cursor, back);
    }
    block->load_address = NULL;
}

static void add_load(Block* block, IRExpr* address, Int size)
{
    add_data(block, address, size, NULL);
    block->load_address = address;
    block->load_size = size;
}

static void add_store(Block* block, IRExpr* address, Int size)
{
    if (block->load_address && block->load_size == size && eqIRAtom(block->load_address, address))
        block->load_address = NULL;
    else
        add_data(block, address, size, NULL);
}

static void save_cursor(Block* block)
{
    end_fetches(block);
    if (block->unsaved) {
        block->cursor = next_free(block);
        block->unsaved = 0;
        addStmtToIRSB(block->out, IRStmt_Store(Iend_LE, word((Addr)&ring.cursor), block->cursor));
    }
    block->load_address = NULL;
}

static void make_room(Block* block)
{
    IRExpr* limit = load(block, &slot_limit);
    IRDirty* call = unsafeIRDirty_0_N(0, "channel_next_slot", VG_(fnptr_to_fnentry)(channel_next_slot), mkIRExprVec_0());
    call->guard = assign(block, Ity_I1, IRExpr_Binop(Iop_CmpLT64U, limit, load(block, &ring.cursor)));
    call->mFx = Ifx_Modify;
    call->mAddr = word((Addr)&ring.cursor);
    call->mSize = sizeof ring.cursor;
    addStmtToIRSB(block->out, IRStmt_Dirty(call));
    block->cursor = load(block, &ring.cursor);
}

static Int size_of(Block* block, IRExpr* value)
{
    return sizeofIRType(typeOfIRExpr(block->out->tyenv, value));
}

static void add_events(Block* block, const IRStmt* statement)
{
    switch (statement->tag) {
    case Ist_IMark:
        if (!block->cursor)
            make_room(block);
        add_fetch(block, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        break;
    case Ist_WrTmp: {
        const IRExpr* value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Load)
            add_load(block, value->Iex.Load.addr, sizeofIRType(value->Iex.Load.ty));
        break;
    }
    case Ist_Store:
        add_store(block, statement->Ist.Store.addr, size_of(block, statement->Ist.Store.data));
        break;
    case Ist_LoadG: {
        const IRLoadG* guarded = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(guarded->cvt, &widened, &loaded);
        add_data(block, guarded->addr, sizeofIRType(loaded), guarded->guard);
        break;
    }
    case Ist_StoreG: {
        const IRStoreG* guarded = statement->Ist.StoreG.details;
        add_data(block, guarded->addr, size_of(block, guarded->data), guarded->guard);
        break;
    }
    case Ist_Dirty: {
        const IRDirty* call = statement->Ist.Dirty.details;
        if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify)
            add_load(block, call->mAddr, call->mSize);
        if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
            add_store(block, call->mAddr, call->mSize);
        break;
    }
    case Ist_CAS: {
        const IRCAS* swap = statement->Ist.CAS.details;
        add_data(block, swap->addr, size_of(block, swap->dataLo) * (swap->dataHi ? 2 : 1), NULL);
        break;
    }
    case Ist_LLSC: {
        IRExpr* stored = statement->Ist.LLSC.storedata;
        IRExpr* value = stored ? stored : IRExpr_RdTmp(statement->Ist.LLSC.result);
        add_data(block, statement->Ist.LLSC.addr, size_of(block, value), NULL);
        break;
    }
    case Ist_Exit:
        save_cursor(block);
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
    Block block = {.out = deepCopyIRSBExceptStmts(in)};
    for (Int i = 0; i < in->stmts_used; i++) {
        /* What precedes the first instruction is Valgrind's own, such as its check for changed code. */
        if (block.cursor || in->stmts[i]->tag == Ist_IMark)
            add_events(&block, in->stmts[i]);
        addStmtToIRSB(block.out, in->stmts[i]);
    }
    save_cursor(&block);
    return block.out;
}

static void before_system_call(ThreadId thread, UInt number, UWord* arguments, UInt count)
{
    (void)thread, (void)count;
    files_before_call(number, arguments);
    ring.in_exec = number == __NR_execve || number == __NR_execveat;
}

static void after_system_call(ThreadId thread, UInt number, UWord* arguments, UInt count, SysRes result)
{
    (void)thread, (void)count;
    files_after_call(number, arguments, result);
    ring.in_exec = False;
}

static Bool read_option(const HChar* argument)
{
    return VG_STR_CLO(argument, "--socket", socket_name) || VG_STR_CLO(argument, "--file-log", file_log) ||
           VG_BINT_CLO(argument, "--line-bytes", line_bytes, 1, 1LL << 50);
}

static void print_usage(void)
{
    VG_(printf)("    --socket=<name>     the abstract socket on which perfcast listens\n"
                "    --file-log=<path>   where to log what the program does to files [nowhere]\n"
                "    --line-bytes=<n>    the smallest line size that will be simulated [1]\n");
}

static void start(void)
{
    if (!socket_name)
        VG_(fmsg_bad_option)("--socket", "This tool is started by `perfcast trace`.\n");
    channel_open(socket_name);
    if (file_log)
        files_open_log(file_log);
}

static void finish(Int exit_code)
{
    (void)exit_code;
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
