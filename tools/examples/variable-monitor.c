// SPDX-License-Identifier: GPL-2.0
/* A program written for the Variable Monitor module: the report goes to /proc/varwatch. */
#include <stdio.h>
#include <unistd.h>

#include <watch.h>

static int temp;

int main(void)
{
	watch_arg arg = {
		.task_id = getpid(), .name = "temp", .ptr = &temp, .length_byte = sizeof(temp),
		.threshold = 150, .greater_flag = 1, .time_ns = 2000,
	};

	if (start_watch(arg)) {
		perror("cannot watch temp");
		return 1;
	}
	for (temp = 100; temp < 160; temp++)
		usleep(20000);
	puts("see /proc/varwatch");
	return cancel_all_watch() ? 1 : 0;
}
