// SPDX-License-Identifier: GPL-2.0
/* The hand-written BPF peer: a program for each job and count, run on each tick of a perf timer. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define READ(address) ({						\
	const volatile void *from_ = (address);				\
	typeof(*(address) + 0) value_;					\
									\
	bpf_probe_read_user(&value_, sizeof(value_), (void *)from_);	\
	value_;								\
})

#include "by_hand.h"

#define UNROLLED	32

struct bpf_job job SEC(".data");
char terms[] SEC("license") = "GPL";

static struct past past;
static struct object_past pasts[4096];

static __always_inline void sample(enum job what, int count, bool history)
{
	const int unrolled = count < UNROLLED ? count : UNROLLED;
	const char *next = (const char *)job.first;
	struct object_past *next_past = pasts;
	struct sweep sweep;
	int i, j;

	/* BPF reads the memory of whichever process was interrupted. */
	if (bpf_get_current_pid_tgid() >> 32 != job.pid)
		return;
	if (history)
		sweep = begin_sweep(&past, bpf_ktime_get_ns());

#pragma nounroll
	for (i = 0; i < count / unrolled; i++) {
#pragma unroll
		for (j = 0; j < unrolled; j++, next += SPACING, next_past++) {
			const struct object *object = (const void *)next;

			if (history ? is_wrong(job_of(what, j), object, next_past, &sweep) :
				      READ(&object->depth) > THRESHOLD) {
				job.hits++;
				return;
			}
		}
	}
}

#define PROGRAM(name, what, count, history) \
	SEC("perf_event") int name##_##count(void) { sample(what, count, history); return 0; }

PROGRAM(plain, JOB_THRESHOLD, 1, false)
PROGRAM(plain, JOB_THRESHOLD, 32, false)
PROGRAM(plain, JOB_THRESHOLD, 4096, false)
PROGRAM(threshold, JOB_THRESHOLD, 1, true)
PROGRAM(threshold, JOB_THRESHOLD, 32, true)
PROGRAM(stall, JOB_STALL, 1, true)
PROGRAM(stall, JOB_STALL, 32, true)
PROGRAM(diff, JOB_DIFF, 1, true)
PROGRAM(diff, JOB_DIFF, 32, true)
PROGRAM(against, JOB_AGAINST, 1, true)
PROGRAM(against, JOB_AGAINST, 32, true)
PROGRAM(rate, JOB_RATE, 1, true)
PROGRAM(rate, JOB_RATE, 32, true)
PROGRAM(terms, JOB_TERMS, 1, true)
PROGRAM(terms, JOB_TERMS, 32, true)
PROGRAM(pointer, JOB_POINTER, 1, true)
PROGRAM(pointer, JOB_POINTER, 32, true)
PROGRAM(mix, JOB_MIX, 8, true)
PROGRAM(mix, JOB_MIX, 32, true)
PROGRAM(mix, JOB_MIX, 256, true)
