// SPDX-License-Identifier: GPL-2.0
/* One call and no library: the report goes to /proc/varwatch. */
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <linux/varwatch.h>

static volatile int depth;

int main(void)
{
	struct varwatch_attr attr = {
		.name = "depth", .addr = (uintptr_t)&depth, .type = VARWATCH_S32,
		.op = VARWATCH_GT, .threshold = 150, .interval_ns = 1000000,
	};

	if (prctl(PR_SET_VARWATCH, VARWATCH_ADD, &attr, sizeof(attr), 0) < 0) {
		perror("cannot watch depth");
		return 1;
	}
	for (depth = 0; depth < 200; depth++)
		usleep(5000);
	puts("see /proc/varwatch");
	return 0;
}
