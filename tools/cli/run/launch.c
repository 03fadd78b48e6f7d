// SPDX-License-Identifier: GPL-2.0
/*
 * Starting a program, and stopping it where the watches can be set.
 *
 * Addresses are final only once the dynamic loader has mapped and relocated the
 * libraries. So the child is traced from its exec to an illegal instruction put
 * at main(). Unlike a breakpoint, that leaves the program counter in place on
 * every architecture: with the old bytes back, the child simply goes on.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "program/program.h"
#include "target.h"

#if defined(__x86_64__) || defined(__i386)
static const char illegal[4] = "\x0f\x0b";
#elif defined(__arm__) || defined(__aarch64__)
static const char illegal[4] = "\xf0\xde\xf0\xe7";	/* in A32, T32 and A64 alike */
#elif defined(__mips__)
static const char illegal[4] = "\xec\0\0\xec";		/* in either byte order */
#else
static const char illegal[4];				/* PowerPC, RISC-V, s390, LoongArch */
#endif

#define SYSCALL_STOP	(SIGTRAP | 0x80)

static bool is_runnable(const char *path)
{
	struct stat file;

	if (stat(path, &file))
		return false;
	errno = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
	return S_ISREG(file.st_mode) && !access(path, X_OK);
}

char *find_program(const char *name)
{
	const char *path = getenv("PATH") ?: "/bin:/usr/bin", *end;

	if (strchr(name, '/')) {
		if (!is_runnable(name))
			die(EXIT_FAILURE, "cannot run %s: %s", name, strerror(errno));
		return xstrdup(name);
	}
	do {
		char *file;

		end = strchrnul(path, ':');
		file = xasprintf("%.*s%s/%s", (int)(end - path), path, end > path ? "" : ".", name);
		if (is_runnable(file))
			return file;
		free(file);
		path = end + 1;
	} while (*end);
	if (is_runnable(name))
		die(EXIT_FAILURE,
		    "cannot run %s: not found in PATH; did you mean ./%s?", name, name);
	die(EXIT_FAILURE, "cannot run %s: not found in PATH", name);
}

void target_fork(struct target *target, char **argv)
{
	char *path = find_program(argv[0]);
	int exec_socket[2], error;
	pid_t pid;
	char go;

	pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, exec_socket) ? -1 : fork();
	if (pid < 0)
		die(EXIT_FAILURE, "cannot start %s: %s", argv[0], strerror(errno));
	if (!pid) {
		close(exec_socket[0]);
		if (read(exec_socket[1], &go, 1) == 1) {
			execv(path, argv);
			error = errno;
			send(exec_socket[1], &error, sizeof(error), MSG_NOSIGNAL);
		}
		_exit(127);
	}
	free(path);
	close(exec_socket[1]);
	target_attach(target, pid);
	target->program = argv[0];
	target->exec_socket = exec_socket[0];
}

static void allow_exec(struct target *target)
{
	send(target->exec_socket, "", 1, MSG_NOSIGNAL);
}

/* The socket closes by itself if the exec succeeds. */
static void check_exec(struct target *target)
{
	int error;

	if (read(target->exec_socket, &error, sizeof(error)) == sizeof(error)) {
		waitpid(target->pid, NULL, 0);
		target->pid = 0;
		die(EXIT_FAILURE, "cannot run %s: %s", target->program,
		    error == ENOENT ? "its interpreter or loader is missing" : strerror(error));
	}
	close(target->exec_socket);
	target->exec_socket = -1;
}

void target_exec(struct target *target)
{
	allow_exec(target);
	check_exec(target);
}

/* Returns the status of the traced child's next stop. */
static int wait_for_stop(struct target *target)
{
	int status = 0;

	if (waitpid(target->pid, &status, 0) > 0 && WIFSTOPPED(status))
		return status;
	if (target->exec_socket >= 0)
		check_exec(target);
	target->pid = 0;
	die(EXIT_FAILURE, "%s ended before main(), with %s %d", target->program,
	    WIFSIGNALED(status) ? "signal" : "status",
	    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

/* Continues from the stop that gave @status, passing on its signal, to the next. */
static int next_stop(struct target *target, int request, int status)
{
	bool is_signal = !(status >> 16) && WSTOPSIG(status) != SYSCALL_STOP;

	ptrace(request, target->pid, 0L, is_signal ? (long)WSTOPSIG(status) : 0L);
	return wait_for_stop(target);
}

void target_stop_at_exec(struct target *target)
{
	long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_EXITKILL |
		       PTRACE_O_TRACESYSGOOD;
	int status;

	if (ptrace(PTRACE_SEIZE, target->pid, 0L, options))
		die(EXIT_FAILURE,
		    "cannot hold %s at its start: ptrace: %s; start it yourself and use -p",
		    target->program, strerror(errno));
	target->traced = true;
	allow_exec(target);
	status = wait_for_stop(target);
	while (status >> 16 != PTRACE_EVENT_EXEC)
		status = next_stop(target, PTRACE_CONT, status);
	check_exec(target);
}

/* Writes @code at @address, and keeps what was there in @old. */
static void replace_code(pid_t pid, uint64_t address, const char *code, char *old)
{
	char *path = xasprintf("/proc/%d/mem", pid);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0 || (old && pread(fd, old, sizeof(illegal), address) != sizeof(illegal)) ||
	    pwrite(fd, code, sizeof(illegal), address) != sizeof(illegal))
		die(EXIT_FAILURE,
		    "cannot stop the program at main(): %s: %s; start it yourself and use -p",
		    path, strerror(errno));
	close(fd);
	free(path);
}

/* A process forked by a constructor has inherited the illegal instruction. */
static void release_fork(struct target *target, uint64_t address, const char *code)
{
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, target->pid, 0L, &child) || waitpid(child, NULL, __WALL) < 0)
		return;
	replace_code(child, address, code, NULL);
	ptrace(PTRACE_DETACH, (pid_t)child, 0L, 0L);
}

static bool is_stopped_at(struct target *target, int status, uint64_t address)
{
#ifdef __mips__
	/* The signal has no address. Register 64 is the PC. */
	return status >> 8 == SIGILL &&
	       (uintptr_t)ptrace(PTRACE_PEEKUSER, target->pid, 64L, 0L) == address;
#else
	siginfo_t info;

	/* A 32-bit tracer is told only the low half of a 64-bit program's address. */
	return status >> 8 == SIGILL && !ptrace(PTRACE_GETSIGINFO, target->pid, 0L, &info) &&
	       (uintptr_t)info.si_addr == (uintptr_t)address;
#endif
}

/* A loader that is run as a command maps its program only later. False if an exec came first. */
static bool run_until_mapped(struct target *target, struct program *program)
{
	int status = PTRACE_EVENT_EXEC << 16;

	while (!program_start(program)) {
		status = next_stop(target, PTRACE_SYSCALL, status);
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return false;
		if (WSTOPSIG(status) == SYSCALL_STOP)
			program_refresh(program);
	}
	return true;
}

/* From a stop that has no signal to pass on. False if another exec came first. */
static bool run_to(struct target *target, uint64_t address)
{
	int status = PTRACE_EVENT_EXEC << 16;
	char code[sizeof(illegal)];

#if defined(__arm__) || defined(__aarch64__)
	address &= ~1ULL;	/* the Thumb bit */
#endif
	replace_code(target->pid, address, illegal, code);
	do {
		status = next_stop(target, PTRACE_CONT, status);
		if (status >> 16 == PTRACE_EVENT_EXEC)
			return false;
		if (status >> 16 == PTRACE_EVENT_FORK)
			release_fork(target, address, code);
	} while (!is_stopped_at(target, status, address));
	replace_code(target->pid, address, code, NULL);
	return true;
}

struct program *target_stop_at_main(struct target *target)
{
	target_stop_at_exec(target);
	for (;;) {
		struct program *program = program_open_process(target->pid);

		if (!program)
			exit(EXIT_FAILURE);
		if (run_until_mapped(target, program) &&
		    run_to(target, program_start(program))) {
			program_refresh(program);
			return program;
		}
		program_close(program);
	}
}

void target_resume(struct target *target)
{
	if (target->traced)
		ptrace(PTRACE_DETACH, target->pid, 0L, 0L);
	target->traced = false;
}
