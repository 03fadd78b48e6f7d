/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes that --name stands for.
 *
 * Anyone can give a process any name, so none of them is taken for the real
 * one. All are watched, and each user has a limit of their own.
 */
#ifndef VARWATCH_RUN_NAMESAKES_H
#define VARWATCH_RUN_NAMESAKES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define MAX_WATCHED_PER_USER	32

enum namesake_state { NAMESAKE_NEW, NAMESAKE_WATCHED, NAMESAKE_SKIPPED };

struct namesake {
	pid_t pid;
	uid_t uid;
	enum namesake_state state;
	bool is_fork;
	/* These tell whether it is still the same process, running the same program. */
	uint64_t start_time;
	uint64_t stack_start;
	uint64_t program_inode;
};

/**
 * struct namesakes - a search by name
 * @name: of a process, its program's file, or that file's absolute path
 * @attach: begins to watch a process, or returns false to pass it over. @is_copy
 *	says that it was forked from another of them, and has run no new program.
 *	@is_known says that another of them with the same program has been tried.
 * @data: for @attach
 * @items: those that the last search found, in the order of their pids
 * @count: how many
 * @at_limit: the last search left some out, and said so
 */
struct namesakes {
	const char *name;
	bool (*attach)(pid_t pid, uid_t uid, bool is_copy, bool is_known, void *data);
	void *data;
	struct namesake *items;
	size_t count;
	bool at_limit;
};

/* Attaches to those that are new, or that run another program since the last search. */
void namesakes_search(struct namesakes *namesakes);
/* For one that is no longer watched. A search takes it up again if @state is NAMESAKE_NEW. */
void namesakes_set_state(struct namesakes *namesakes, pid_t pid, enum namesake_state state);

#endif
