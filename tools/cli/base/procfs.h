/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc says about processes and the machine. */
#ifndef VARWATCH_BASE_PROCFS_H
#define VARWATCH_BASE_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include <linux/varwatch.h>

/* A part of /proc/PID/stat */
struct task_stat {
	char comm[VARWATCH_COMM_LEN];
	char state;
	bool is_kernel_thread;
	bool is_fork;		/* it has not called exec since it was created */
	bool has_memory;	/* false once it is exiting */
	pid_t parent;
	unsigned int nr_threads;
	uint64_t start_time;
	uint64_t stack_start;	/* chosen at exec, and inherited by a fork */
};

/* @id is that of a process or a thread. False if there is none. */
bool read_task_stat(pid_t id, struct task_stat *stat);
/* Whether it exists, and is not exiting */
bool is_live_thread(pid_t tid);
/* A live thread of @pid, or 0. The main one may have exited. */
pid_t find_live_thread(pid_t pid);
/* Opens the memory of the program that @pid runs now. Returns -1, with errno set, if it cannot. */
int open_process_memory(pid_t pid);

/* The number after @label, such as "\nUid:", near the start of a file; else @fallback. */
uint64_t read_labelled_number(const char *path, const char *label, uint64_t fallback);

/* The same for /proc/ID/status, with 0 as the fallback */
uint64_t status_number(pid_t id, const char *label);
/* What a process or thread in a container knows itself as */
pid_t id_in_own_namespace(pid_t id);

/* Calls @visit for each number in a directory of /proc. False if it cannot be read. */
bool visit_ids(const char *directory, void (*visit)(pid_t id, void *data), void *data);
bool visit_threads(pid_t pid, void (*visit)(pid_t tid, void *data), void *data);

#endif
