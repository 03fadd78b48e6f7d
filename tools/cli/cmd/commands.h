/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_CMD_COMMANDS_H
#define VARWATCH_CMD_COMMANDS_H

/* argv[0] is the name of the subcommand. Each returns the exit status. */
int cmd_watch(int argc, char **argv);
int cmd_resolve(int argc, char **argv);
int cmd_snapshot(int argc, char **argv);
int cmd_threads(int argc, char **argv);
int cmd_stacks(int argc, char **argv);
int cmd_report(int argc, char **argv);
int cmd_status(int argc, char **argv);

#endif
