/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A log of what the program does to files. workflow/perfcast/tracing/file_log.py reads it.
 */
#pragma once

#include "pub_tool_basics.h"

/* Until this is called, nothing is logged. */
void files_open_log(const HChar* path);
void files_before_call(UInt number, const UWord* arguments);
void files_after_call(UInt number, const UWord* arguments, SysRes result);
