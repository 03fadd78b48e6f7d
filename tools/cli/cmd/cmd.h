/* SPDX-License-Identifier: GPL-2.0 */
/* The subcommands, and the options that watch, snapshot, threads and stacks have in common. */
#ifndef VARWATCH_CMD_H
#define VARWATCH_CMD_H

#include <getopt.h>
#include <sys/types.h>

#include "program/program.h"
#include "run/monitor.h"

/* A subcommand numbers its own options without a letter from here. */
#define OPT_OWN	0x200

/* The small recorder has room only for the names of the options. */
#define LONG_HELP(text)	(WITH_DWARF ? (text) : "")

/**
 * struct subcommand - what a subcommand adds
 * @usage: the first line of --help
 * @help: its purpose and its own options
 * @examples: the end of --help
 * @letters: as for getopt_long()
 * @names: likewise
 * @more_names: likewise, or NULL
 * @take: called for each of its own options, with optarg set
 */
struct subcommand {
	const char *usage;
	const char *help;
	const char *examples;
	const char *letters;
	const struct option *names;
	const struct option *more_names;
	void (*take)(int option, void *data);
};

/* Exits after --help or a mistake. */
void parse_options(struct options *options, const struct subcommand *subcommand, void *data,
		   int argc, char **argv);
void require_target(const struct options *options);

/* The argument of --before or --after: a time from 1 ns to a minute */
uint64_t window_option(const char *option, const char *text);

pid_t pid_option(const char *text);
/* dwarf_resolve.c. The file, or with a sysroot the board's; NULL if it has said why not. */
struct program *open_program(const char *path, const struct file_search *search);

/* argv[0] is the name of the subcommand. Each returns the exit status. */
int cmd_watch(int argc, char **argv);
int cmd_resolve(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_print(int argc, char **argv);
int cmd_snapshot(int argc, char **argv);
int cmd_threads(int argc, char **argv);
int cmd_stacks(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_triage(int argc, char **argv);
int cmd_status(int argc, char **argv);

#endif
