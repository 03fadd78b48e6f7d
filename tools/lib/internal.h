/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LIBVARWATCH_INTERNAL_H
#define LIBVARWATCH_INTERNAL_H

#include "varwatch.h"

/* Each sets this thread's message, and returns a negative errno. */
int varwatch_failed(int error, const char *message);
int varwatch_call_failed(int error, int operation, uintptr_t arg, size_t size);

#endif
