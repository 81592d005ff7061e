/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A process image connects to perfcast's socket and receives the memory for its ring and its tables. After that
 * it sends the length of each slot that it fills, and gets one byte back for each slot that is free again.
 */
#include "channel.h"

#include "pub_tool_clientstate.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"
#include "pub_tool_xarray.h"

/* Valgrind's core has these, but its headers for tools leave them out. */
extern SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord);
extern Int VG_(safe_fd)(Int fd); /* moves fd out of the program's reach, and closes it on exec */

/* Generated code holds the cursor's address, so every ring is mapped over this one variable. */
struct ring ring __attribute__((aligned(HEADER_BYTES)));

static struct vki_sockaddr_un address = {.sun_family = VKI_AF_UNIX};
static Int connection = -1;
static Int child_connection = -1;
static ULong slot_count, flushed_events;
static Bool copies_labels;
static struct {
    XArray* bytes; /* kept for a forked child, which must publish them again */
    Word published;
    Int file;
} tables[TABLES];

static UWord system_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e)
{
    SysRes result;
    do
        result = VG_(do_syscall)(number, a, b, c, d, e, 0, 0, 0);
    while (sr_isError(result) && sr_Err(result) == VKI_EINTR);
    if (sr_isError(result)) {
        VG_(umsg)("perfcast: lost its reader (system call %lu, error %lu)\n", number, sr_Err(result));
        VG_(exit)(1);
    }
    return sr_Res(result);
}

static Int connect_to_reader(void)
{
    Int fd = system_call(__NR_socket, VKI_AF_UNIX, VKI_SOCK_STREAM, 0, 0, 0);
    system_call(__NR_connect, fd, (UWord)&address, sizeof address, 0, 0);
    return VG_(safe_fd)(fd);
}

static void send_length(UInt events)
{
    system_call(__NR_sendto, connection, (UWord)&events, sizeof events, VKI_MSG_NOSIGNAL, 0);
}

/* Wait for one byte. Returns the descriptor that came with it, if one did. */
static Int receive(void)
{
    HChar byte;
    struct {
        struct vki_cmsghdr header;
        Int fd;
    } control = {.fd = -1};
    struct vki_iovec data = {.iov_base = &byte, .iov_len = 1};
    struct vki_msghdr message = {
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (system_call(__NR_recvmsg, connection, (UWord)&message, 0, 0, 0) == 0)
        VG_(exit)(1); /* The reader has gone, so nobody wants the rest of this run. */
    return control.fd;
}

static void map_ring(Bool is_forked)
{
    Int memory = receive();
    system_call(__NR_mmap, (UWord)&ring, sizeof ring, VKI_PROT_READ | VKI_PROT_WRITE,
                VKI_MAP_SHARED | VKI_MAP_FIXED, memory);
    VG_(close)(memory);
    for (Int table = 0; table < TABLES; table++) {
        if (is_forked)
            VG_(close)(tables[table].file);
        tables[table].file = VG_(safe_fd)(receive());
        tables[table].published = 0;
    }
    ring.cursor = ring.first = ring.stage;
    flushed_events = 0;
    ring.inherited_code = VG_(sizeXA)(tables[CODE].bytes);
    ring.is_forked = is_forked;
    VG_(strncpy)(ring.program, VG_(args_the_exename), sizeof ring.program - 1);
    send_length(0); /* says that the header is filled in, and the kernel adds who says so */
}

static void copy(void* to, const void* from, SizeT bytes)
{
#ifdef VGA_amd64 /* This writes whole lines without reading them first. */
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
#else
    VG_(memcpy)(to, from, bytes);
#endif
}

void channel_flush(void)
{
    ULong count = ring.cursor - ring.stage, sent = ring.copied / SLOT_EVENTS, length = ring.copied % SLOT_EVENTS;
    copy(ring.slots[sent % slot_count] + length, ring.stage, count * sizeof(ULong));
    if (copies_labels)
        copy(ring.labels[sent % slot_count] + length, ring.stage_labels, count * sizeof(UInt));
    /* In this order, SIGKILL can lose a stage but not count it twice. */
    *(ULong* volatile*)&ring.cursor = ring.stage;
    *(volatile ULong*)&ring.copied += count;
    flushed_events += count;
    if (length + count < SLOT_EVENTS - STAGE_EVENTS)
        return;
    channel_publish();
    send_length(length + count);
    ring.copied = (sent + 1) * SLOT_EVENTS;
    if (sent + 1 >= slot_count)
        receive();
}

ULong channel_events(void)
{
    return flushed_events + (ring.cursor - ring.stage);
}

void channel_define(enum table table, const void* bytes, Word count)
{
    VG_(addBytesToXA)(tables[table].bytes, bytes, count);
}

void channel_publish(void)
{
    for (Int table = 0; table < TABLES; table++) {
        XArray* bytes = tables[table].bytes;
        for (Word* done = &tables[table].published; *done < VG_(sizeXA)(bytes);)
            *done += system_call(__NR_write, tables[table].file, (UWord)VG_(indexXA)(bytes, *done),
                                 VG_(sizeXA)(bytes) - *done, 0, 0);
    }
}

static void close_child_connection(ThreadId thread)
{
    (void)thread;
    if (child_connection >= 0)
        VG_(close)(child_connection);
    child_connection = -1;
}

/* The parent connects for its child, so that the reader knows of the child even if the parent ends first. */
static void before_fork(ThreadId thread)
{
    close_child_connection(thread); /* left open by a fork that failed */
    child_connection = connect_to_reader();
}

static void in_child(ThreadId thread)
{
    (void)thread;
    VG_(close)(connection);
    connection = child_connection;
    child_connection = -1;
    map_ring(True);
    channel_publish();
}

void channel_open(const HChar* socket_name, Int slots, Bool has_labels)
{
    copies_labels = has_labels;
    slot_count = slots;
    /* The leading zero byte makes it an abstract name, which leaves no file behind. */
    VG_(strncpy)(address.sun_path + 1, socket_name, sizeof address.sun_path - 2);
    for (Int table = 0; table < TABLES; table++)
        tables[table].bytes = VG_(newXA)(VG_(malloc), "perfcast.tables", VG_(free), 1);
    connection = connect_to_reader();
    map_ring(False);
    VG_(atfork)(before_fork, close_child_connection, in_child);
}
