// SPDX-License-Identifier: GPL-2.0
/*
 * What a futex is, and who has it. To the kernel they are all alike. The library's
 * frames tell the kind of object, and only then is its memory read as that kind: a
 * number that merely looks like a thread's id must not become an owner.
 */
#include <string.h>

#include "base/path.h"
#include "cause.h"
#include "record/futex.h"

#define MAX_LIBRARY_FRAMES	16
#define MAX_SEARCHES		32
#define MUSL_NORMAL_MUTEX	0x80000010	/* contended; the lower half is EBUSY */
#define MUSL_JOIN_TID		(-2)		/* words from the futex to the thread's id */
/* A thread's descriptor is within this distance of its thread pointer. */
#define DESCRIPTOR_REACH	0x8000
/* A pointer to a lock may be this far before its futex. */
#define FUTEX_OFFSET		12

static const struct {
	const char *part;	/* of the function's name */
	enum wait_kind kind;
} functions[] = {
	{ "pthread_mutex_lock", WAIT_MUTEX },
	{ "pthread_mutex_timedlock", WAIT_MUTEX },
	{ "pthread_mutex_clocklock", WAIT_MUTEX },
	{ "pthread_mutex_cond_lock", WAIT_MUTEX },
	{ "lll_lock_wait", WAIT_MUTEX },
	{ "Mutex::lock", WAIT_MUTEX },
	{ "pthread_rwlock_", WAIT_RWLOCK },
	{ "RwLock::read", WAIT_RWLOCK },
	{ "RwLock::write", WAIT_RWLOCK },
	{ "pthread_once", WAIT_ONCE },
	{ "cxa_guard_acquire", WAIT_ONCE },
	{ "pthread_cond_", WAIT_CONDITION },
	{ "Condvar::wait", WAIT_CONDITION },
	{ "sem_wait", WAIT_SEMAPHORE },
	{ "sem_timedwait", WAIT_SEMAPHORE },
	{ "sem_clockwait", WAIT_SEMAPHORE },
	{ "pthread_barrier_", WAIT_BARRIER },
	{ "pthread_join", WAIT_THREAD },
	{ "pthread_clockjoin", WAIT_THREAD },
	{ "pthread_timedjoin", WAIT_THREAD },
};

static bool has_words(const struct task *task)
{
	return task->facts.flags & VARWATCH_WAIT_WORDS;
}

static bool looks_like_mutex(const struct task *task)
{
	return futex_value(task) == MUSL_NORMAL_MUTEX || (has_words(task) && mutex_owner(task));
}

/* The innermost frame that tells the kind, which goes into *@kind; or NULL */
static const struct frame *find_telling_frame(const struct task *task, enum wait_kind *kind)
{
	const struct frame *own = own_frame(task);

	for (size_t i = 0; i < task->user.nr && i < MAX_LIBRARY_FRAMES; i++) {
		const struct frame *frame = &task->user.frames[i];

		for (size_t j = 0; j < ARRAY_SIZE(functions) && frame->symbol; j++) {
			const bool is_mutex = functions[j].kind == WAIT_MUTEX;

			if (!strstr(frame->symbol, functions[j].part))
				continue;
			/* A guessed frame may be left over from an earlier call. */
			if (frame->guessed && has_words(task) && looks_like_mutex(task) != is_mutex)
				continue;
			*kind = functions[j].kind;
			return frame;
		}
		if (frame == own && frame->file && !frame->guessed && !in_runtime(frame))
			break;
	}
	return NULL;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a < b ? b - a : a - b;
}

/* A join waits on a word in the thread's descriptor, at or beside the thread's id. */
static struct task *joined_thread(const struct roster *roster, const struct task *task)
{
	const int places[] = { 0, MUSL_JOIN_TID };

	for (size_t i = 0; i < ARRAY_SIZE(places) && has_words(task); i++) {
		struct task *thread = thread_by_own_id(roster, task->head.pid,
						       futex_words(task)[places[i]]);

		if (thread && thread != task && !looks_like_mutex(task) &&
		    distance(thread->facts.tls, task->wait->address) < DESCRIPTOR_REACH)
			return thread;
	}
	return NULL;
}

/* The lock of a FILE in glibc is a futex, a count and the owner's descriptor. */
static struct task *stream_owner(const struct roster *roster, const struct task *task)
{
	const uint32_t *word = futex_words(task);
	const bool big_endian = roster->event->big_endian;
	struct task *best = NULL, **threads;
	uint64_t owner = word[2];
	size_t count;

	if (task_arch(task)->word_size == 8)
		owner = (uint64_t)word[3 - big_endian] << 32 | word[2 + big_endian];
	threads = threads_of(roster, task->head.pid, &count);
	for (size_t i = 0; i < count && owner && word[1] - 1 < 16; i++)
		if (threads[i]->facts.tls - owner < DESCRIPTOR_REACH &&
		    (!best || threads[i]->facts.tls < best->facts.tls))
			best = threads[i];
	return best;
}

static void set_owner(const struct roster *roster, struct task *task, int32_t own_tid)
{
	struct task *owner = thread_by_own_id(roster, task->head.pid, own_tid);
	const bool is_private = task->facts.args[1] & FUTEX_PRIVATE_FLAG;
	struct wait *wait = task->wait;

	if (owner) {
		wait->holder = party_of(owner);
	} else if (task->peer.pid) {
		set_holder_to_peer(roster, task);
		/* Or else the owner has exited, and its id has been given out again. */
		wait->holder_forked = is_private && task->peer.pid != task->head.pid;
		wait->is_inferred |= wait->holder_forked;
	} else if (task->peer.flags & PEER_GONE ||
		   (is_private && !roster->event->system.omitted_tasks &&
		    task->head.flags & VARWATCH_TASK_TARGET)) {
		wait->holder.pid = is_private ? task->head.pid : own_tid;
		wait->holder.tid = own_tid;
		wait->holder.comm = "";
		wait->holder_is_gone = true;
		wait->is_inferred |= !(task->peer.flags & PEER_GONE);
	}
}

/* Without symbols, only glibc's own code waits like this on what has the layout of a mutex. */
static bool is_in_unnamed_library(const struct task *task)
{
	const struct frame *frame = task->user.frames;

	return !task->user.nr || !frame->symbol || (frame->module && task->user.nr > 1 &&
						    !frame[1].symbol && in_runtime(frame) &&
						    in_runtime(frame + 1));
}

/* The functions of a stripped glibc that wait for one have no names. */
static bool looks_like_semaphore(const struct task *task)
{
	const uint32_t *word = futex_words(task);

	if (futex_operation(task) != FUTEX_WAIT_BITSET || !is_in_unnamed_library(task) ||
	    !task->user.nr || !in_runtime(task->user.frames))
		return false;
	/* The value, the number of waiters, and FUTEX_PRIVATE_FLAG or 0; the order varies. */
	if (task_arch(task)->word_size == 8)
		return !word[0] && word[1] - 1 < 1024 && !(word[2] & ~FUTEX_PRIVATE_FLAG);
	return word[0] == 1 && !(word[1] & ~FUTEX_PRIVATE_FLAG) && word[2];
}

void describe_futex(const struct roster *roster, struct task *task)
{
	struct wait *wait = task->wait;
	const struct frame *frame = find_telling_frame(task, &wait->kind);
	struct task *thread;
	int32_t owner = 0;

	wait->address = task->facts.args[0];
	if (is_pi_futex(task) || futex_value(task) == MUSL_NORMAL_MUTEX)
		wait->kind = WAIT_MUTEX;
	if (!has_words(task))
		return;

	thread = joined_thread(roster, task);
	if (thread) {
		wait->kind = WAIT_THREAD;
		wait->holder = party_of(thread);
		return;
	}
	/* A condition variable ends its wait by taking the mutex again. */
	if (mutex_owner(task) && futex_operation(task) == FUTEX_WAIT &&
	    wait->kind == WAIT_CONDITION && !frame->guessed && futex_value(task) == 2)
		wait->kind = WAIT_MUTEX;
	if (wait->kind == WAIT_FUTEX && mutex_owner(task) && is_in_unnamed_library(task)) {
		wait->kind = WAIT_MUTEX;
		wait->is_inferred = true;
	}
	if (wait->kind == WAIT_FUTEX && looks_like_semaphore(task))
		wait->kind = WAIT_SEMAPHORE;

	if (frame && strstr(frame->symbol, "::") && !is_pi_futex(task))
		return;
	if (frame && strstr(frame->symbol, "lll_lock_wait_private"))
		thread = stream_owner(roster, task);
	else if (wait->kind == WAIT_MUTEX)
		owner = mutex_owner(task);
	else if (wait->kind == WAIT_RWLOCK && !frame->guessed)
		owner = rwlock_writer(task);

	if (thread)
		wait->holder = party_of(thread);
	else if (owner)
		set_owner(roster, task, owner);
}

static bool refers_to(const struct event *event, const struct task *task, uint64_t futex)
{
	uint64_t word;

	for (size_t at = 0; next_task_word(event, task, &at, &word);)
		if (futex - word <= FUTEX_OFFSET)
			return true;
	return false;
}

static bool waits_on_same(const struct task *task, const struct task *other)
{
	return other->wait && is_lock_wait(other->wait) && other->wait->kind == task->wait->kind &&
	       distance(other->wait->address, task->wait->address) <= 4;
}

/* A thread that waits for work, or for the end, has no business with a lock. */
static bool is_at_rest(const struct task *task)
{
	return task->wait && is_futex_wait(task->wait) && !is_lock_wait(task->wait);
}

/*
 * Some locks record no owner. But a thread that has one will unlock it, and so mostly has
 * its address in a register or on its stack. If just one thread has, that is the guess.
 */
void infer_lock_holder(struct roster *roster, struct task *task)
{
	struct task *found[2] = {}, **threads;
	size_t count, nr_found[2] = {};

	if (task->wait->was_searched || roster->nr_searches++ >= MAX_SEARCHES)
		return;
	threads = threads_of(roster, task->head.pid, &count);
	for (size_t i = 0; i < count; i++) {
		if (waits_on_same(task, threads[i])) {
			threads[i]->wait->was_searched = true;
		} else if (refers_to(roster->event, threads[i], task->wait->address)) {
			found[is_at_rest(threads[i])] = threads[i];
			nr_found[is_at_rest(threads[i])]++;
		}
	}
	if (nr_found[0] != 1 && (nr_found[0] || nr_found[1] != 1))
		return;

	for (size_t i = 0; i < count; i++) {
		if (waits_on_same(task, threads[i]) && !threads[i]->wait->holder.pid) {
			threads[i]->wait->holder = party_of(found[0] ?: found[1]);
			threads[i]->wait->is_inferred = true;
		}
	}
}
