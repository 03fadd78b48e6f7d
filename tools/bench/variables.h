/* SPDX-License-Identifier: GPL-2.0 */
/* The jobs that every sampler is given, in terms that a BPF program can share. */
#ifndef BENCH_VARIABLES_H
#define BENCH_VARIABLES_H

#include <linux/types.h>

#define SPACING		256	/* bytes from one object to the next */
#define THRESHOLD	150
#define HISTORY		64	/* the command's default */
#define DURATION_NS	1000000000ULL
#define MAX_DROPS	20000	/* twice what the program makes in that time */
#define SLICES		16	/* of a rate's window */

/* All of it moves, but for the pointer. A sampler may not assume that these are neighbours. */
struct object {
	int depth;
	__u32 beat;
	__u32 head;
	__u32 tail;
	__u32 used;
	__u32 limit;
	__u32 drops;
	int errors;
	int *backlog;
};

/* What is to be noticed in each object */
enum job {
	JOB_THRESHOLD,	/* depth > 150 */
	JOB_STALL,	/* beat unchanged for 1s */
	JOB_DIFF,	/* head - tail > 150 */
	JOB_AGAINST,	/* used > limit */
	JOB_RATE,	/* drops increased by 20000 within 1s */
	JOB_TERMS,	/* depth > 150 && used > 0 || errors > 150 */
	JOB_POINTER,	/* *backlog > 150 */
	JOB_MIX,	/* each of those in turn, and one more threshold */
};

#define MIX_LEN		8

static inline enum job job_of(enum job job, int index)
{
	return job != JOB_MIX ? job : (enum job)(index % MIX_LEN % JOB_MIX);
}

/* The globals of a BPF program that its loader shares */
struct bpf_job {
	__u64 first;
	__u32 pid;
	__u32 hits;
};

#endif
