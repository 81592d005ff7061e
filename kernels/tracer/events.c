/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Most fetches get no event, and are only counted as repeats of the event before. That is exact in two cases:
 *
 * - The fetch stays in the line of the one before, and the cache has seen nothing else in between.
 * - It lies between two fetches of its line that do get events, with too little data between those to evict it.
 *
 * If code is named, a fetch in another function gets an event too, so a repeat is in the function of the latest fetch.
 *
 * Known inaccuracies:
 *
 * - The cursor is saved at a superblock's exits, so a fault that the program handles loses the events since the last exit.
 * - Assembly that runs on into the next function without a jump may keep its name until the next jump.
 */
#include "events.h"

#include "channel.h"
#include "code.h"
#include "labels.h"

#include "pub_tool_libcassert.h"
#include "pub_tool_machine.h"

#define MAX_REPEATS 31
#define IS_JOINED 32
#define SIZE_SHIFT 6
#define IS_FETCH (1 << 15)
#define MAX_SIZE 512
#define ADDRESS_SHIFT 16

#define MAX_ACCESSES 256 /* of one instruction */
#define NO_LINE (~(Addr)0)
#define NEVER (-1)

EventSettings event_settings = {.line_bytes = 1};

typedef struct {
    IRExpr *address, *guard;
    Int size;
    Bool is_write;
} Access;

/* An event whose code is written, and which may still gain repeats. */
typedef struct {
    UChar low_byte;
    IRConst* low_constant; /* in that code, or NULL once an exit has followed it */
    Long lines_before; /* for a fetch that only an exit made necessary, the lines since the fetch before; or NEVER */
} Event;

static struct {
    IRSB* out;
    IRExpr *cursor, *label_cursor; /* where events[0] goes */
    Event events[BLOCK_EVENTS];
    Int count, saved_count, total;
    UInt label;       /* for the accesses since the latest exit */
    Addr line;        /* where the latest fetch ended */
    Code code;        /* of the latest fetch */
    Long lines_since; /* the most lines of data that were touched since the latest fetch with an event */
} block;

/* It waits until we know what follows it. */
static struct {
    Addr address;
    UInt size; /* 0 once its fetch is written */
    Addr next; /* where it ends */
    Site site;
    Code code;
    Access accesses[MAX_ACCESSES];
    Int count;
} instruction;

static IRExpr* word(ULong value)
{
    return IRExpr_Const(IRConst_U64(value));
}

static IRExpr* assign(IRType type, IRExpr* value)
{
    IRTemp temporary = newIRTemp(block.out->tyenv, type);
    addStmtToIRSB(block.out, IRStmt_WrTmp(temporary, value));
    return IRExpr_RdTmp(temporary);
}

static IRExpr* compute(IROp operation, IRExpr* left, IRExpr* right)
{
    return assign(Ity_I64, IRExpr_Binop(operation, left, right));
}

static IRExpr* load(const void* variable)
{
    return assign(Ity_I64, IRExpr_Load(Iend_LE, Ity_I64, word((Addr)variable)));
}

static void store(IRExpr* base, ULong offset, IRExpr* value)
{
    addStmtToIRSB(block.out, IRStmt_Store(Iend_LE, compute(Iop_Add64, base, word(offset)), value));
}

static void set_cursor(IRExpr* cursor)
{
    block.cursor = cursor;
    block.count = 0;
    if (event_settings.has_labels) { /* a label is half the size of an event */
        IRExpr* half = compute(Iop_Shr64, cursor, IRExpr_Const(IRConst_U8(1)));
        block.label_cursor = compute(Iop_Add64, half, word((Addr)ring.stage_labels - (Addr)ring.stage / 2));
    }
}

static void make_room(void)
{
    IRExpr* limit = word((Addr)&ring.stage[STAGE_EVENTS - BLOCK_EVENTS]);
    IRDirty* call = unsafeIRDirty_0_N(0, "channel_flush", VG_(fnptr_to_fnentry)(channel_flush), mkIRExprVec_0());
    call->guard = assign(Ity_I1, IRExpr_Binop(Iop_CmpLT64U, limit, load(&ring.cursor)));
    call->mFx = Ifx_Modify;
    call->mAddr = word((Addr)&ring.cursor);
    call->mSize = sizeof ring.cursor;
    addStmtToIRSB(block.out, IRStmt_Dirty(call));
    set_cursor(load(&ring.cursor));
}

static void count_executions(UInt label, IRExpr* amount)
{
    store(word((Addr)&ring.executions[label]), 0, compute(Iop_Add64, load(&ring.executions[label]), amount));
}

/* One counter serves all the accesses between two exits, save those with a guard. */
static void count_access(enum kind kind, IRExpr* guard)
{
    if (event_settings.has_labels && guard)
        count_executions(labels_number(0, kind, instruction.site), assign(Ity_I64, IRExpr_Unop(Iop_1Uto64, guard)));
    else if (event_settings.has_labels)
        block.label = labels_number(block.label, kind, instruction.site);
}

/* The event is `bits`, together with the address if that is only known as the program runs. */
static Event* write_event(IRExpr* address, ULong bits, enum kind kind)
{
    tl_assert(++block.total < BLOCK_EVENTS);
    Event* event = &block.events[block.count];
    *event = (Event){bits & 0xff, IRConst_U64(bits), NEVER};
    IRExpr* value = IRExpr_Const(event->low_constant);
    if (address)
        value = compute(Iop_Or64, compute(Iop_Shl64, address, IRExpr_Const(IRConst_U8(ADDRESS_SHIFT))), value);
    store(block.cursor, sizeof(ULong) * block.count, value);
    if (event_settings.has_labels) {
        IRExpr* label = IRExpr_Const(IRConst_U32(labels_number(0, kind, instruction.site)));
        store(block.label_cursor, sizeof(UInt) * block.count, label);
    }
    block.count++;
    return event;
}

static Int repeats(const Event* event)
{
    return event->low_byte & MAX_REPEATS;
}

static void add_repeats(Event* event, Int more)
{
    event->low_byte += more;
    if (!event->low_constant) {
        event->low_constant = IRConst_U8(event->low_byte);
        store(block.cursor, sizeof(ULong) * (event - block.events), IRExpr_Const(event->low_constant));
    } else if (event->low_constant->tag == Ico_U8) {
        event->low_constant->Ico.U8 += more;
    } else {
        event->low_constant->Ico.U64 += more;
    }
}

static Addr line_of(Addr address)
{
    return address / event_settings.line_bytes;
}

/* The most lines that the instruction's data can touch in a cache which holds its code too. */
static Long data_lines(void)
{
    Long lines = 0;
    for (Int i = 0; i < instruction.count && !event_settings.has_labels; i++)
        lines += line_of(instruction.accesses[i].size + event_settings.line_bytes - 2) + 1;
    return lines;
}

/* The exit that needed the latest fetch wasn't taken, so the next event may take its place. */
static void take_back_fetch(Long lines)
{
    Event* fetch = &block.events[block.count - 1];
    if (fetch->lines_before == NEVER || fetch->lines_before + lines > event_settings.lines_between ||
        repeats(fetch - 1) + repeats(fetch) + 2 > MAX_REPEATS)
        return;
    add_repeats(fetch - 1, 1 + repeats(fetch));
    block.lines_since = fetch->lines_before;
    block.count--;
    block.saved_count = NEVER;
}

/* `is_followed` says that the next fetch is sure to start in the line where this one ends. */
static void write_fetch(Bool is_followed)
{
    Addr first = line_of(instruction.address), last = line_of(instruction.address + instruction.size - 1);
    Long lines = data_lines();
    count_access(FETCH, NULL);
    Bool can_repeat = first == block.line && last == block.line && block.count && code_is_same(instruction.code, block.code);
    if (can_repeat && is_followed && lines)
        take_back_fetch(lines);
    can_repeat = can_repeat && repeats(&block.events[block.count - 1]) < MAX_REPEATS;
    if (can_repeat && (!block.lines_since || (is_followed && block.lines_since + lines <= event_settings.lines_between))) {
        add_repeats(&block.events[block.count - 1], 1);
        return;
    }
    Event* event = write_event(NULL, instruction.address << ADDRESS_SHIFT | IS_FETCH, FETCH);
    event->lines_before = can_repeat ? block.lines_since : NEVER;
    if (event_settings.names_code)
        code_define(instruction.address, instruction.code);
    if (first != last) { /* The reader would take longer over one event that spans lines. */
        Addr rest = (first + 1) * event_settings.line_bytes, size = instruction.address + instruction.size - rest;
        write_event(NULL, rest << ADDRESS_SHIFT | IS_FETCH | (size - 1) << SIZE_SHIFT | IS_JOINED, FETCH);
    }
    block.line = last;
    block.code = instruction.code;
    block.lines_since = 0;
}

/* An access with a guard is always written, but the cursor moves past it only if the guard holds. */
static void write_access(const Access* access)
{
    count_access(access->is_write ? WRITE : READ, access->guard);
    write_event(access->address, (access->size - 1) << SIZE_SHIFT, access->is_write ? WRITE : READ);
    if (access->guard) {
        IRExpr *past = word(sizeof(ULong) * block.count), *back = word(sizeof(ULong) * (block.count - 1));
        set_cursor(compute(Iop_Add64, block.cursor, assign(Ity_I64, IRExpr_ITE(access->guard, past, back))));
        block.saved_count = NEVER;
    }
}

static void write_instruction(Bool is_followed)
{
    if (instruction.size)
        write_fetch(is_followed);
    for (Int i = 0; i < instruction.count; i++)
        write_access(&instruction.accesses[i]);
    block.lines_since += data_lines();
    instruction.size = instruction.count = 0;
}

void events_begin(IRSB* out)
{
    block.out = out;
    block.cursor = NULL;
    block.saved_count = block.total = block.lines_since = 0;
    block.line = instruction.next = NO_LINE;
}

void events_instruction(Addr address, UInt size)
{
    if (!block.cursor)
        make_room();
    write_instruction(line_of(address) == line_of(instruction.address + instruction.size - 1));
    /* Looking up every instruction would slow translation. */
    Bool runs_on = address == instruction.next && address / CODE_BLOCK_BYTES == instruction.address / CODE_BLOCK_BYTES;
    if (event_settings.names_code && !runs_on)
        instruction.code = code_at(address);
    instruction.address = address;
    instruction.next = address + size;
    instruction.size = size ? size : 1; /* An instruction that Valgrind can't decode has no length. */
    if (event_settings.has_labels)
        instruction.site = labels_site(address);
}

void events_access(IRExpr* address, Int size, Bool is_write, IRExpr* guard)
{
    tl_assert(0 < size && size <= MAX_SIZE && instruction.count < MAX_ACCESSES);
    /* As in Lackey and Cachegrind, a store to what the instruction has just loaded is one access with that load. */
    if (is_write && !guard && instruction.count) {
        const Access* last = &instruction.accesses[instruction.count - 1];
        if (!last->is_write && !last->guard && last->size == size && eqIRAtom(last->address, address))
            return;
    }
    instruction.accesses[instruction.count++] = (Access){address, guard, size, is_write};
}

void events_exit(void)
{
    write_instruction(False);
    if (block.count != block.saved_count)
        store(word((Addr)&ring.cursor), 0, compute(Iop_Add64, block.cursor, word(sizeof(ULong) * block.count)));
    block.saved_count = block.count;
    if (block.label)
        count_executions(block.label, word(1));
    block.label = 0;
    for (Int i = 0; i < block.count; i++)
        block.events[i].low_constant = NULL;
}
