/* SPDX-License-Identifier: GPL-2.0 */
/* The job that every sampler is given, in terms that a BPF program can share. */
#ifndef BENCH_VARIABLES_H
#define BENCH_VARIABLES_H

#include <linux/types.h>

#define SPACING		256	/* bytes from one 32-bit variable to the next */
#define THRESHOLD	150	/* a greater value is to be noticed */

/* The one global of the BPF program */
struct bpf_job {
	__u64 first;
	__u32 pid;
	__u32 hits;
};

#endif
