/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_BASE_SIPHASH_H
#define VARWATCH_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

/* SipHash-2-4, as the kernel's siphash(), of a multiple of 8 bytes */
uint64_t siphash(const void *bytes, size_t size, const uint64_t key[2]);

#endif
