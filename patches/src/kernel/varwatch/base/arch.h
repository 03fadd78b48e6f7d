/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What varwatch needs from an architecture and no generic helper gives. One that
 * is not named here works too, with only the PC and SP for registers and no
 * thread pointer.
 */
#ifndef _VARWATCH_BASE_ARCH_H
#define _VARWATCH_BASE_ARCH_H

#include <linux/compat.h>
#include <linux/elf.h>
#include <linux/ptrace.h>
#include <linux/sched.h>
#include <linux/sched/debug.h>
#include <linux/stacktrace.h>

#include <asm/irq_regs.h>
#include <asm/syscall.h>

#if defined(CONFIG_X86)
#include <asm/desc.h>
#include <asm/fsgsbase.h>
#include <asm/unwind.h>
#elif defined(CONFIG_ARM64)
#include <asm/pointer_auth.h>
#elif defined(CONFIG_MIPS)
#include <asm/stacktrace.h>
#endif

/* How many words varwatch_reg() has */
#if defined(CONFIG_X86_64)
#define VARWATCH_NR_REGS	21
#elif defined(CONFIG_X86_32)
#define VARWATCH_NR_REGS	17
#elif defined(CONFIG_ARM64)
#define VARWATCH_NR_REGS	35
#elif defined(CONFIG_ARM)
#define VARWATCH_NR_REGS	18
#elif defined(CONFIG_PPC)
#define VARWATCH_NR_REGS	39
#elif defined(CONFIG_RISCV)
#define VARWATCH_NR_REGS	32
#elif defined(CONFIG_MIPS) && defined(CONFIG_32BIT)
#define VARWATCH_NR_REGS	35
#else
#define VARWATCH_NR_REGS	0
#endif

#ifdef CONFIG_MIPS
static inline bool varwatch_mips_in_syscall(struct pt_regs *regs)
{
	return (regs->cp0_cause & CAUSEF_EXCCODE) >> CAUSEB_EXCCODE == EXCCODE_SYS;
}
#endif

/* Word @i of the tail of a struct varwatch_regs */
static inline unsigned long varwatch_reg(struct pt_regs *regs, int i)
{
#if defined(CONFIG_ARM64)
	if (i == 34)
		return system_supports_address_auth() ? ptrauth_user_pac_mask() : 0;
#elif defined(CONFIG_MIPS)
	/* No entry saves zero, k0 or k1. A system call saves only v0 to a3, t9, gp, sp and ra. */
	u64 saved = varwatch_mips_in_syscall(regs) ? 0xb20000fc : 0x3f3fffffeULL;

	if (i == 34)
		return regs->cp0_epc;
	if (!(saved & BIT_ULL(i)))
		return 0;
	if (i >= 32)
		return i == 32 ? regs->lo : regs->hi;
	i += offsetof(struct pt_regs, regs) / sizeof(long);
#endif
	return ((unsigned long *)regs)[i];
}

static inline bool varwatch_is_compat(struct task_struct *task, struct pt_regs *regs)
{
#if defined(CONFIG_X86_64)
	return !user_64bit_mode(regs);
#elif defined(CONFIG_COMPAT) && defined(TIF_32BIT)
	return test_tsk_thread_flag(task, TIF_32BIT);
#else
	return false;
#endif
}

static inline unsigned long varwatch_kernel_sp(struct pt_regs *regs)
{
#ifdef CONFIG_HAVE_REGS_AND_STACK_ACCESS_API
	return kernel_stack_pointer(regs);
#else
	return user_stack_pointer(regs);
#endif
}

/* The thread pointer, from which thread-local variables are found */
static inline unsigned long varwatch_tls(struct task_struct *task, struct pt_regs *regs)
{
#if defined(CONFIG_X86)
	/* A 32-bit libc takes the first descriptor that set_thread_area() has. */
	unsigned long base = get_desc_base(&task->thread.tls_array[0]);

#ifdef CONFIG_X86_64
	if (user_64bit_mode(regs))
		base = READ_ONCE(task->thread.fsbase);
#endif
	return base;
#elif defined(CONFIG_ARM64)
	return task == current && !is_compat_task() ? read_sysreg(tpidr_el0) :
						      READ_ONCE(task->thread.uw.tp_value);
#elif defined(CONFIG_ARM)
	return task_thread_info(task)->tp_value[0];
#elif defined(CONFIG_PPC)
	return regs->gpr[IS_ENABLED(CONFIG_PPC32) || varwatch_is_compat(task, regs) ? 2 : 13];
#elif defined(CONFIG_RISCV)
	return regs->tp;
#elif defined(CONFIG_MIPS)
	return task_thread_info(task)->tp_value;
#else
	return 0;
#endif
}

/* The system call by which @task entered the kernel with @regs, or -1 */
static inline int varwatch_syscall_nr(struct task_struct *task, struct pt_regs *regs)
{
	int nr = syscall_get_nr(task, regs);

#if defined(CONFIG_RISCV)
	if (regs->cause != EXC_SYSCALL)
		return -1;
#elif defined(CONFIG_MIPS)
	/* Older kernels note the number only when they trace. It is in v0 until the call ends. */
	if (nr < __NR_syscall)
		nr = regs->regs[regs->regs[2] == __NR_syscall ? 4 : 2];
	if (!varwatch_mips_in_syscall(regs) || nr < __NR_syscall)
		return -1;
#elif defined(CONFIG_ARM)
	/* An exception leaves the number of the last call, and marks only ORIG_r0. */
	if (regs->ARM_ORIG_r0 == -1UL && (regs->ARM_r0 != -1UL || regs->ARM_r7 != nr))
		return -1;
#endif
	return max(nr, -1);
}

/* Likewise, and if there is one, stores its first arguments. */
static inline int varwatch_get_syscall(struct task_struct *task, struct pt_regs *regs, u64 to[4])
{
	int i, nr = varwatch_syscall_nr(task, regs);
	unsigned long args[6];

	if (nr < 0)
		return nr;
#ifdef CONFIG_MIPS
	/* syscall_get_arguments() may read the caller's own user stack, and fault. */
	memcpy(args, &regs->regs[4], 3 * sizeof(long));
	args[3] = regs->regs[26];	/* a3 becomes the error flag */
	/* With syscall(), the number is the first argument. */
	if (args[0] == nr && regs->regs[2] != nr) {
		memmove(args, args + 1, 3 * sizeof(long));
		args[3] = 0;
	}
#else
	syscall_get_arguments(task, regs, args);
#endif
	for (i = 0; i < 4; i++)
		to[i] = varwatch_is_compat(task, regs) ? (u32)args[i] : args[i];
	return nr;
}

/* The registers that this interrupt saved, or NULL. Interrupt context. */
static inline struct pt_regs *varwatch_irq_regs(void)
{
#if defined(CONFIG_X86)
	/* x86 does not call set_irq_regs() for an IPI, but its unwinder knows. */
	struct unwind_state state;

	if (get_irq_regs())
		return get_irq_regs();

	for (unwind_start(&state, current, NULL, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		bool partial = false;
		struct pt_regs *regs = unwind_get_entry_regs(&state, &partial);

		if (regs)
			return partial ? NULL : regs;
	}
	return NULL;
#else
	return get_irq_regs();
#endif
}

/* The kernel stack that this interrupt came upon */
static inline unsigned int varwatch_save_irq_stack(struct pt_regs *regs, unsigned long *frames,
						   unsigned int size)
{
#ifdef CONFIG_MIPS
	/* There is no save_stack_trace_regs(). */
	unsigned long pc = regs->cp0_epc, sp = regs->regs[29], ra = regs->regs[31];
	unsigned int nr = 0;

	for (; nr < size && __kernel_text_address(pc); pc = unwind_stack(current, &sp, pc, &ra))
		frames[nr++] = pc;
	return nr;
#else
	return stack_trace_save_regs(regs, frames, size, 0);
#endif
}

/* The kernel stack of a task that the caller keeps off the CPU */
static inline unsigned int varwatch_save_stack(struct task_struct *task, unsigned long *frames,
					       unsigned int size)
{
#if defined(CONFIG_ARM) && defined(CONFIG_SMP) && !defined(CONFIG_KRETPROBES)
	/*
	 * stack_trace_save_tsk() gives up here, not knowing that the task is
	 * still. With kretprobes, the unwinder must be told whose stack it is on.
	 */
	struct pt_regs regs = {
		.ARM_cpsr = SVC_MODE | (IS_ENABLED(CONFIG_THUMB2_KERNEL) ? PSR_T_BIT : 0),
		.ARM_sp = thread_saved_sp(task),
		.ARM_pc = thread_saved_pc(task),
	};

	regs.ARM_fp = thread_saved_fp(task);
	regs.ARM_r7 = thread_saved_fp(task);
	return stack_trace_save_regs(&regs, frames, size, 0);
#elif defined(CONFIG_PPC)
	/* The walk starts with a slot that the context switch never fills. */
	unsigned long stale = ((unsigned long *)task->thread.ksp)[STACK_FRAME_LR_SAVE];

	return stack_trace_save_tsk(task, frames, size, !in_sched_functions(stale));
#else
	return stack_trace_save_tsk(task, frames, size, 0);
#endif
}

#endif /* _VARWATCH_BASE_ARCH_H */
