/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * All processes append to one file, with one write for each record, so SIGKILL loses nothing that was logged.
 * A record is "thread action flags error", the absolute path, and the path that the kernel gives an opened file.
 * A zero byte follows the first two, and three follow the last.
 */
#include "files.h"

#include "pub_tool_aspacemgr.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

extern Int VG_(safe_fd)(Int fd); /* moves fd out of the program's reach, and closes it on exec */

enum action { OPEN = 'o', ENTER = 'e', RUN = 'x', STAT = 's', READ_LINK = 'k', LIST = 'l', WRITE = 'w', TOUCH = 't' };
#define NONE (-1)

/* One path that a system call is given. workflow/perfcast/dependencies/strace.py has the same calls. */
typedef struct {
    UInt number;
    enum action action;
    Int folder, path; /* which arguments hold the folder's descriptor and the path. An open's flags follow its path. */
} Operand;

static const Operand operands[] = {
    {__NR_openat, OPEN, 0, 1},
    {__NR_chdir, ENTER, NONE, 0},
    {__NR_fchdir, ENTER, 0, NONE},
    {__NR_execve, RUN, NONE, 0},
    {__NR_execveat, RUN, 0, 1},
    {__NR_newfstatat, STAT, 0, 1},
    {__NR_statx, STAT, 0, 1},
    {__NR_faccessat, STAT, 0, 1},
    {__NR_readlinkat, READ_LINK, 0, 1},
    {__NR_getdents64, LIST, 0, NONE},
    {__NR_truncate, WRITE, NONE, 0},
    {__NR_mkdirat, WRITE, 0, 1},
    {__NR_mknodat, WRITE, 0, 1},
    {__NR_unlinkat, WRITE, 0, 1},
    {__NR_renameat, WRITE, 0, 1},
    {__NR_renameat, WRITE, 2, 3},
    {__NR_renameat2, WRITE, 0, 1},
    {__NR_renameat2, WRITE, 2, 3},
    {__NR_linkat, TOUCH, 0, 1},
    {__NR_linkat, WRITE, 2, 3},
    {__NR_symlinkat, WRITE, 1, 2},
    {__NR_fchmodat, TOUCH, 0, 1},
    {__NR_fchownat, TOUCH, 0, 1},
    {__NR_utimensat, TOUCH, 0, 1},
#ifdef __NR_faccessat2 /* older releases of Valgrind refuse these two */
    {__NR_faccessat2, STAT, 0, 1},
#endif
#ifdef __NR_openat2
    {__NR_openat2, OPEN, 0, 1},
#endif
#ifdef VGA_amd64 /* arm64 has only the calls above */
    {__NR_open, OPEN, NONE, 0},
    {__NR_stat, STAT, NONE, 0},
    {__NR_lstat, STAT, NONE, 0},
    {__NR_access, STAT, NONE, 0},
    {__NR_readlink, READ_LINK, NONE, 0},
    {__NR_getdents, LIST, 0, NONE},
    {__NR_creat, WRITE, NONE, 0},
    {__NR_mkdir, WRITE, NONE, 0},
    {__NR_mknod, WRITE, NONE, 0},
    {__NR_rmdir, WRITE, NONE, 0},
    {__NR_unlink, WRITE, NONE, 0},
    {__NR_rename, WRITE, NONE, 0},
    {__NR_rename, WRITE, NONE, 1},
    {__NR_link, TOUCH, NONE, 0},
    {__NR_link, WRITE, NONE, 1},
    {__NR_symlink, WRITE, NONE, 1},
    {__NR_chmod, TOUCH, NONE, 0},
    {__NR_chown, TOUCH, NONE, 0},
    {__NR_lchown, TOUCH, NONE, 0},
    {__NR_utime, TOUCH, NONE, 0},
    {__NR_utimes, TOUCH, NONE, 0},
#endif
};
#define OPERANDS (sizeof operands / sizeof *operands)

static Int log_fd = -1;
/* Valgrind runs one thread at a time, so all can share these. */
static HChar path[2 * VKI_PATH_MAX + 2];
static HChar record[sizeof path + VKI_PATH_MAX + 100];

static void give_up(void)
{
    VG_(umsg)("perfcast: lost its log of files. Is the temporary folder full?\n");
    VG_(exit)(1);
}

/* The length of the program's string, or NONE if the kernel would refuse it. */
static Int length_of(const HChar* text)
{
    for (Int length = 0; length < VKI_PATH_MAX; length++) {
        Addr address = (Addr)text + length;
        if ((length == 0 || VG_IS_PAGE_ALIGNED(address)) && !VG_(am_is_valid_for_client)(address, 1, VKI_PROT_READ))
            return NONE;
        if (!text[length])
            return length;
    }
    return NONE;
}

/* Write a descriptor's path without an ending, and return its length, which is 0 if it has none. */
static Int write_path_of(Int fd, HChar* out)
{
    HChar link[40] = "/proc/thread-self/cwd";
    if (fd != VKI_AT_FDCWD)
        VG_(sprintf)(link, "/proc/thread-self/fd/%d", fd);
    SSizeT length = VG_(readlink)(link, out, VKI_PATH_MAX);
    return length < 0 ? 0 : length;
}

/* Fill in `path`. An empty name stands for a file that is already open, which is news only if it is run. */
static Bool find_path(const Operand* operand, const UWord* arguments)
{
    const HChar* name = operand->path == NONE ? "" : (const HChar*)arguments[operand->path];
    if (operand->path != NONE && (length_of(name) == NONE || (!*name && operand->number != __NR_execveat)))
        return False;
    Int length = 0;
    if (*name != '/') {
        length = write_path_of(operand->folder == NONE ? VKI_AT_FDCWD : (Int)arguments[operand->folder], path);
        if (!length)
            return False;
        if (*name && length > 1)
            path[length++] = '/';
    }
    VG_(strcpy)(path + length, name);
    return True;
}

static void write_record(enum action action, UInt flags, SysRes result)
{
    UWord error = sr_isError(result) ? sr_Err(result) : 0;
    Int length = VG_(sprintf)(record, "%d %c %u %lu", VG_(gettid)(), action, flags, error) + 1;
    length += VG_(strlen)(VG_(strcpy)(record + length, path)) + 1;
    if (action == OPEN && !error)
        length += write_path_of(sr_Res(result), record + length);
    VG_(memset)(record + length, 0, 3);
    if (VG_(write)(log_fd, record, length + 3) != length + 3)
        give_up();
}

static UInt flags_of(const Operand* operand, const UWord* arguments)
{
    if (operand->action != OPEN)
        return 0;
    UWord flags = arguments[operand->path + 1];
#ifdef __NR_openat2
    if (operand->number == __NR_openat2) /* it points to a structure that starts with the flags */
        return VG_(am_is_valid_for_client)(flags, sizeof(ULong), VKI_PROT_READ) ? *(const ULong*)flags : 0;
#endif
    return flags;
}

/* After exec the tool is gone, and after chdir a relative path means something else. */
static Bool is_logged_before(const Operand* operand)
{
    return operand->action == RUN || operand->action == ENTER;
}

void files_before_call(UInt number, const UWord* arguments)
{
    struct vg_stat status;
    for (const Operand* operand = operands; log_fd >= 0 && operand < operands + OPERANDS; operand++)
        if (operand->number == number && is_logged_before(operand) && find_path(operand, arguments))
            write_record(operand->action, 0, VG_(stat)(path, &status));
}

void files_after_call(UInt number, const UWord* arguments, SysRes result)
{
    for (const Operand* operand = operands; log_fd >= 0 && operand < operands + OPERANDS; operand++)
        if (operand->number == number && !is_logged_before(operand) && find_path(operand, arguments))
            write_record(operand->action, flags_of(operand, arguments), result);
}

void files_open_log(const HChar* log_path)
{
    Int fd = VG_(fd_open)(log_path, VKI_O_WRONLY | VKI_O_APPEND | VKI_O_CREAT, 0600);
    if (fd < 0)
        give_up();
    log_fd = VG_(safe_fd)(fd);
}
