// SPDX-License-Identifier: GPL-2.0
/* The system calls in which tasks commonly wait, on every architecture. */
#include "calls.h"
#include "util.h"

static const struct call {
	char name[17];
	uint8_t kind;
	int16_t numbers[NR_NUMBERINGS - 1];	/* -1 where there is no such call */
} calls[] = {
	{ "futex", CALL_FUTEX, { 202, 240, 240, 221, 98 } },
	{ "futex_time64", CALL_FUTEX, { -1, 422, 422, 422, -1 } },
	{ "read", CALL_READ, { 0, 3, 3, 3, 63 } },
	{ "readv", CALL_READ, { 19, 145, 145, 145, 65 } },
	{ "pread64", CALL_READ, { 17, 180, 180, 179, 67 } },
	{ "preadv", CALL_READ, { 295, 333, 361, 320, 69 } },
	{ "recv", CALL_READ, { -1, -1, 291, 336, -1 } },
	{ "recvfrom", CALL_READ, { 45, 371, 292, 337, 207 } },
	{ "recvmsg", CALL_READ, { 47, 372, 297, 342, 212 } },
	{ "recvmmsg", CALL_READ, { 299, 337, 365, 343, 243 } },
	{ "accept", CALL_READ, { 43, -1, 285, 330, 202 } },
	{ "accept4", CALL_READ, { 288, 364, 366, 344, 242 } },
	{ "write", CALL_WRITE, { 1, 4, 4, 4, 64 } },
	{ "writev", CALL_WRITE, { 20, 146, 146, 146, 66 } },
	{ "pwrite64", CALL_WRITE, { 18, 181, 181, 180, 68 } },
	{ "pwritev", CALL_WRITE, { 296, 334, 362, 321, 70 } },
	{ "send", CALL_WRITE, { -1, -1, 289, 334, -1 } },
	{ "sendto", CALL_WRITE, { 44, 369, 290, 335, 206 } },
	{ "sendmsg", CALL_WRITE, { 46, 370, 296, 341, 211 } },
	{ "sendmmsg", CALL_WRITE, { 307, 345, 374, 349, 269 } },
	{ "sendfile", CALL_WRITE, { 40, 187, 187, 186, 71 } },
	{ "sendfile64", CALL_WRITE, { -1, 239, 239, 226, -1 } },
	{ "connect", CALL_WRITE, { 42, 362, 283, 328, 203 } },
	{ "fsync", CALL_WRITE, { 74, 118, 118, 118, 82 } },
	{ "fdatasync", CALL_WRITE, { 75, 148, 148, 148, 83 } },
	{ "poll", CALL_POLL, { 7, 168, 168, 167, -1 } },
	{ "ppoll", CALL_POLL, { 271, 309, 336, 281, 73 } },
	{ "ppoll_time64", CALL_POLL, { -1, 414, 414, 414, -1 } },
	{ "select", CALL_SELECT, { 23, 82, -1, 82, -1 } },
	{ "_newselect", CALL_SELECT, { -1, 142, 142, 142, -1 } },
	{ "pselect6", CALL_SELECT, { 270, 308, 335, 280, 72 } },
	{ "pselect6_time64", CALL_SELECT, { -1, 413, 413, 413, -1 } },
	{ "epoll_wait", CALL_EPOLL, { 232, 256, 252, 238, -1 } },
	{ "epoll_pwait", CALL_EPOLL, { 281, 319, 346, 303, 22 } },
	{ "epoll_pwait2", CALL_EPOLL, { 441, 441, 441, 441, 441 } },
	{ "nanosleep", CALL_SLEEP, { 35, 162, 162, 162, 101 } },
	{ "clock_nanosleep", CALL_SLEEP, { 230, 267, 265, 248, 115 } },
	{ "clock_nanosleep", CALL_SLEEP, { -1, 407, 407, 407, -1 } },
	{ "pause", CALL_SIGNAL, { 34, 29, 29, 29, -1 } },
	{ "rt_sigsuspend", CALL_SIGNAL, { 130, 179, 179, 178, 133 } },
	{ "rt_sigtimedwait", CALL_SIGNAL, { 128, 177, 177, 176, 137 } },
	{ "flock", CALL_LOCK, { 73, 143, 143, 143, 32 } },
	{ "fcntl", CALL_LOCK, { 72, 55, 55, 55, 25 } },
	{ "fcntl64", CALL_LOCK, { -1, 221, 221, 204, -1 } },
	{ "wait4", CALL_WAIT_PID, { 61, 114, 114, 114, 260 } },
	{ "waitpid", CALL_WAIT_PID, { -1, 7, -1, 7, -1 } },
	{ "waitid", CALL_WAIT_ID, { 247, 284, 280, 272, 95 } },
	{ "vfork", CALL_VFORK, { 58, 190, 190, 189, -1 } },
	{ "clone", CALL_VFORK, { 56, 120, 120, 120, 220 } },
	{ "clone3", CALL_VFORK, { 435, 435, 435, 435, 435 } },
	{ "open", CALL_OTHER, { 2, 5, 5, 5, -1 } },
	{ "openat", CALL_OTHER, { 257, 295, 322, 286, 56 } },
	{ "socketcall", CALL_OTHER, { -1, 102, -1, 102, -1 } },
};

static const struct call *find_call(const struct arch *arch, int32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls) && arch && arch->numbering && number >= 0; i++)
		if (calls[i].numbers[arch->numbering - 1] == number)
			return &calls[i];
	return NULL;
}

enum call_kind call_kind(const struct arch *arch, int32_t number)
{
	const struct call *call = find_call(arch, number);

	return call ? call->kind : CALL_OTHER;
}

const char *waiting_call_name(const struct arch *arch, int32_t number)
{
	const struct call *call = find_call(arch, number);

	return call ? call->name : NULL;
}
