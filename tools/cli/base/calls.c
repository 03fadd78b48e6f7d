// SPDX-License-Identifier: GPL-2.0
/* The system calls in which tasks commonly wait, on every architecture. */
#include "calls.h"
#include "util.h"

#ifdef KNOWS_X86
#define IF_X86(...)	__VA_ARGS__,
#else
#define IF_X86(...)
#endif
#ifdef KNOWS_ARM
#define IF_ARM(...)	__VA_ARGS__,
#else
#define IF_ARM(...)
#endif
#ifdef KNOWS_PPC
#define IF_PPC(...)	__VA_ARGS__,
#else
#define IF_PPC(...)
#endif
#if defined(KNOWS_ARM) || defined(KNOWS_RISCV)
#define IF_GENERIC(...)	__VA_ARGS__,
#else
#define IF_GENERIC(...)
#endif
#ifdef KNOWS_MIPS
#define IF_MIPS(...)	__VA_ARGS__,
#else
#define IF_MIPS(...)
#endif

/* In the order of enum numbering */
#define NUMBERS(x86_64, x86_32, arm, ppc, generic, o32) \
	{ IF_X86(x86_64, x86_32) IF_ARM(arm) IF_PPC(ppc) IF_GENERIC(generic) IF_MIPS(o32) }

static const struct call {
	char name[17];
	uint8_t kind;
	int16_t numbers[NR_NUMBERINGS - 1];	/* -1 where there is no such call */
} calls[] = {
	{ "futex", CALL_FUTEX, NUMBERS(202, 240, 240, 221, 98, 4238) },
	{ "futex_time64", CALL_FUTEX, NUMBERS(-1, 422, 422, 422, -1, 4422) },
	{ "read", CALL_READ, NUMBERS(0, 3, 3, 3, 63, 4003) },
	{ "readv", CALL_READ, NUMBERS(19, 145, 145, 145, 65, 4145) },
	{ "pread64", CALL_READ, NUMBERS(17, 180, 180, 179, 67, 4200) },
	{ "preadv", CALL_READ, NUMBERS(295, 333, 361, 320, 69, 4330) },
	{ "recv", CALL_READ, NUMBERS(-1, -1, 291, 336, -1, 4175) },
	{ "recvfrom", CALL_READ, NUMBERS(45, 371, 292, 337, 207, 4176) },
	{ "recvmsg", CALL_READ, NUMBERS(47, 372, 297, 342, 212, 4177) },
	{ "recvmmsg", CALL_READ, NUMBERS(299, 337, 365, 343, 243, 4335) },
	{ "accept", CALL_READ, NUMBERS(43, -1, 285, 330, 202, 4168) },
	{ "accept4", CALL_READ, NUMBERS(288, 364, 366, 344, 242, 4334) },
	{ "write", CALL_WRITE, NUMBERS(1, 4, 4, 4, 64, 4004) },
	{ "writev", CALL_WRITE, NUMBERS(20, 146, 146, 146, 66, 4146) },
	{ "pwrite64", CALL_WRITE, NUMBERS(18, 181, 181, 180, 68, 4201) },
	{ "pwritev", CALL_WRITE, NUMBERS(296, 334, 362, 321, 70, 4331) },
	{ "send", CALL_WRITE, NUMBERS(-1, -1, 289, 334, -1, 4178) },
	{ "sendto", CALL_WRITE, NUMBERS(44, 369, 290, 335, 206, 4180) },
	{ "sendmsg", CALL_WRITE, NUMBERS(46, 370, 296, 341, 211, 4179) },
	{ "sendmmsg", CALL_WRITE, NUMBERS(307, 345, 374, 349, 269, 4343) },
	{ "sendfile", CALL_WRITE, NUMBERS(40, 187, 187, 186, 71, 4207) },
	{ "sendfile64", CALL_WRITE, NUMBERS(-1, 239, 239, 226, -1, 4237) },
	{ "connect", CALL_WRITE, NUMBERS(42, 362, 283, 328, 203, 4170) },
	{ "fsync", CALL_WRITE, NUMBERS(74, 118, 118, 118, 82, 4118) },
	{ "fdatasync", CALL_WRITE, NUMBERS(75, 148, 148, 148, 83, 4152) },
	{ "poll", CALL_POLL, NUMBERS(7, 168, 168, 167, -1, 4188) },
	{ "ppoll", CALL_POLL, NUMBERS(271, 309, 336, 281, 73, 4302) },
	{ "ppoll_time64", CALL_POLL, NUMBERS(-1, 414, 414, 414, -1, 4414) },
	{ "select", CALL_SELECT, NUMBERS(23, 82, -1, 82, -1, -1) },
	{ "_newselect", CALL_SELECT, NUMBERS(-1, 142, 142, 142, -1, 4142) },
	{ "pselect6", CALL_SELECT, NUMBERS(270, 308, 335, 280, 72, 4301) },
	{ "pselect6_time64", CALL_SELECT, NUMBERS(-1, 413, 413, 413, -1, 4413) },
	{ "epoll_wait", CALL_EPOLL, NUMBERS(232, 256, 252, 238, -1, 4250) },
	{ "epoll_pwait", CALL_EPOLL, NUMBERS(281, 319, 346, 303, 22, 4313) },
	{ "epoll_pwait2", CALL_EPOLL, NUMBERS(441, 441, 441, 441, 441, 4441) },
	{ "nanosleep", CALL_SLEEP, NUMBERS(35, 162, 162, 162, 101, 4166) },
	{ "clock_nanosleep", CALL_SLEEP, NUMBERS(230, 267, 265, 248, 115, 4265) },
	{ "clock_nanosleep", CALL_SLEEP, NUMBERS(-1, 407, 407, 407, -1, 4407) },
	{ "pause", CALL_SIGNAL, NUMBERS(34, 29, 29, 29, -1, 4029) },
	{ "rt_sigsuspend", CALL_SIGNAL, NUMBERS(130, 179, 179, 178, 133, 4199) },
	{ "rt_sigtimedwait", CALL_SIGNAL, NUMBERS(128, 177, 177, 176, 137, 4197) },
	{ "flock", CALL_LOCK, NUMBERS(73, 143, 143, 143, 32, 4143) },
	{ "fcntl", CALL_LOCK, NUMBERS(72, 55, 55, 55, 25, 4055) },
	{ "fcntl64", CALL_LOCK, NUMBERS(-1, 221, 221, 204, -1, 4220) },
	{ "wait4", CALL_WAIT_PID, NUMBERS(61, 114, 114, 114, 260, 4114) },
	{ "waitpid", CALL_WAIT_PID, NUMBERS(-1, 7, -1, 7, -1, 4007) },
	{ "waitid", CALL_WAIT_ID, NUMBERS(247, 284, 280, 272, 95, 4278) },
	{ "vfork", CALL_VFORK, NUMBERS(58, 190, 190, 189, -1, -1) },
	{ "clone", CALL_VFORK, NUMBERS(56, 120, 120, 120, 220, 4120) },
	{ "clone3", CALL_VFORK, NUMBERS(435, 435, 435, 435, 435, 4435) },
	{ "open", CALL_OTHER, NUMBERS(2, 5, 5, 5, -1, 4005) },
	{ "openat", CALL_OTHER, NUMBERS(257, 295, 322, 286, 56, 4288) },
	{ "socketcall", CALL_OTHER, NUMBERS(-1, 102, -1, 102, -1, 4102) },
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
