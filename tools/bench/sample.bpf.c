// SPDX-License-Identifier: GPL-2.0
/* The hand-written BPF peer: tests COUNT variables on each tick of a perf timer. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "variables.h"

#define UNROLLED	(COUNT < 32 ? COUNT : 32)

struct bpf_job job SEC(".data");
char terms[] SEC("license") = "GPL";

SEC("perf_event")
int sample(void)
{
	const char *next = (const char *)job.first;
	int value, i, j;

	/* BPF reads the memory of whichever process was interrupted. */
	if (bpf_get_current_pid_tgid() >> 32 != job.pid)
		return 0;

#pragma nounroll
	for (i = 0; i < COUNT / UNROLLED; i++) {
#pragma unroll
		for (j = 0; j < UNROLLED; j++, next += SPACING) {
			bpf_probe_read_user(&value, sizeof(value), next);
			if (value > THRESHOLD) {
				job.hits++;
				return 0;
			}
		}
	}
	return 0;
}
