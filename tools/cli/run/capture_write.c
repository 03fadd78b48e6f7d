// SPDX-License-Identifier: GPL-2.0
/*
 * Which records a capture keeps when room is short.
 *
 * An incident, such as a trigger, is what the user waits for. It is trimmed if it
 * cannot be kept whole, and only an incident can push an older one out. The other
 * records are routine, and get a fixed share of each file.
 *
 * With --name the incidents may be those of several users. A rotation carries the
 * other users' latest ones over, and a file that cannot rotate is never one
 * stranger's alone.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"
#include "capture_file.h"
#include "capture_write.h"
#include "record/build.h"
#include "record/owner.h"

/* A file's head, and the record that names the host */
#define OPENING_ROOM	384
/* Kept free for a mark and a summary, so that they can say what was left out */
#define CLOSING_ROOM	256
/* Left by a trimmed record for the routine that follows, such as the end of its watch */
#define ROUTINE_ROOM	512
#define ROUTINE_SHARE	4	/* a quarter */

struct capture_writer {
	struct output_options options;
	struct capture_file file;
	char *old_path;
	const struct varwatch_record *past_host;
	struct shortfall shortfall;
	struct varwatch_record *full_mark;	/* if the disk had no room even for that */
	bool is_full;		/* the last incident was left out */
	bool is_used;

	/* Of the present file: */
	bool has_host;
	bool has_incident;
	uint64_t routine_bytes;
	struct holdings incidents;
};

static bool is_routine(const struct capture_writer *writer, unsigned int type)
{
	if (type == RECORD_HOST || type == RECORD_MARK || type == RECORD_SUMMARY)
		return true;
	return writer->options.expects_incidents && type != VARWATCH_RECORD_TRIGGER &&
	       type != VARWATCH_RECORD_CRASH &&
	       type != VARWATCH_RECORD_SNAPSHOT && type != VARWATCH_RECORD_STACK_LIMIT;
}

/* @size is that of its block. */
static void account(struct capture_writer *writer, const struct varwatch_record *record,
		    uint64_t size)
{
	if (is_routine(writer, record->type)) {
		writer->routine_bytes += size;
	} else {
		writer->has_incident = true;
		*bytes_held(&writer->incidents, get_owner(record)) += size;
	}
}

static bool is_disk_full(int error)
{
	return error == ENOSPC || error == EDQUOT || error == EFBIG;
}

static int failed(const struct capture_writer *writer, const char *verb)
{
	const char *advice = "";

	if (is_disk_full(errno))
		advice = "; the earlier records are kept: free some space, or use --max-size";
	if (errno)
		notice("cannot %s the capture %s: %s%s", verb, writer->options.capture,
		       strerror(errno), advice);
	return -1;
}

/* The size of the largest record that fits after @used bytes, with @spare left over */
static uint64_t room_after(const struct capture_writer *writer, uint64_t used, uint64_t spare)
{
	const uint64_t max = writer->options.max_size ?: UINT64_MAX;

	used = (used ?: sizeof(struct capture_head)) + sizeof(struct capture_block) + spare;
	if (used >= max)
		return 0;
	return max - used < CAPTURE_MAX_RECORD ? max - used : CAPTURE_MAX_RECORD;
}

static uint64_t room(const struct capture_writer *writer)
{
	return room_after(writer, writer->file.size, CLOSING_ROOM);
}

static int put(struct capture_writer *writer, const struct varwatch_record *record)
{
	const uint64_t start = writer->file.size ?: sizeof(struct capture_head);

	if (capture_file_put(&writer->file, record))
		return -1;
	account(writer, record, writer->file.size - start);
	return 0;
}

/* For the writer's own records, which are skipped unless they fit into @size. */
static int put_if_fits(struct capture_writer *writer, const struct varwatch_record *record,
		       uint64_t size)
{
	return record_fits(record, size) ? put(writer, record) : 0;
}

/* Writes what has to come before the next record. */
static int put_opening(struct capture_writer *writer)
{
	if (!writer->has_host) {
		struct varwatch_record *host = make_host_record(HOST_WILL_CLOSE);

		writer->has_host = !put_if_fits(writer, writer->past_host ?: host, room(writer));
		free(host);
		if (!writer->has_host)
			return -1;
	}
	if (writer->full_mark) {
		const size_t summary_room = CLOSING_ROOM - sizeof(struct capture_block) -
					    writer->full_mark->size;

		if (put_if_fits(writer, writer->full_mark,
				room_after(writer, writer->file.size, summary_room)))
			return -1;
		free(writer->full_mark);
		writer->full_mark = NULL;
	}
	return 0;
}

static void forget_content(struct capture_writer *writer)
{
	writer->has_host = false;
	writer->has_incident = false;
	writer->routine_bytes = 0;
	writer->incidents.count = 0;
}

static struct capture_reader *open_reader(const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? NULL : capture_open(fd, path);
}

/* What earlier recordings have put into the file decides what may be pushed out of it. */
static void account_content(struct capture_writer *writer)
{
	struct capture_reader *reader = open_reader(writer->options.capture);
	struct capture_record saved;
	int more = -1;

	while (reader && (more = capture_next(reader, &saved)) > 0) {
		struct varwatch_record *record = copy_saved_record(&saved);

		if (record)
			account(writer, record, sizeof(struct capture_block) + saved.stored_size);
		writer->has_incident |= !record;
		free(record);
	}
	writer->has_incident |= more < 0;
	if (reader)
		capture_close(reader);
}

static int open_file(struct capture_writer *writer, enum capture_policy policy)
{
	forget_content(writer);
	if (capture_file_open(&writer->file, writer->options.capture, policy))
		return -1;
	if (writer->file.size && writer->options.max_size)
		account_content(writer);
	return 0;
}

/* The recording goes on in another file, so this one does not lack its end. */
static void close_as_continued(struct capture_writer *writer)
{
	struct varwatch_record *mark = make_mark(MARK_CONTINUED);

	if (writer->has_host && !capture_file_was_cut(&writer->file))
		put_if_fits(writer, mark, room_after(writer, writer->file.size, 0));
	free(mark);
	capture_file_close(&writer->file);
}

/* With --rotate, a file that was taken away is followed by a new one. */
static int keep_file_open(struct capture_writer *writer)
{
	bool muted = notices_muted;
	int ret;

	if (!writer->options.rotate)
		return 0;
	if (writer->file.fd >= 0 && !capture_file_is_in_place(&writer->file))
		close_as_continued(writer);
	if (writer->file.fd >= 0)
		return 0;
	notices_muted |= writer->is_full;
	ret = open_file(writer, CAPTURE_APPEND);
	notices_muted = muted;
	return ret;
}

static bool can_rotate(const struct capture_writer *writer)
{
	return writer->options.rotate && writer->file.regular;
}

/* The next incident of a user other than @uid, or NULL at the end. The caller frees it. */
static struct varwatch_record *next_of_others(const struct capture_writer *writer,
					      struct capture_reader *reader, uint32_t uid)
{
	struct capture_record saved;

	while (reader && capture_next(reader, &saved) > 0) {
		struct varwatch_record *record = copy_saved_record(&saved);

		if (record && !is_routine(writer, record->type) && get_owner(record) != uid)
			return record;
		free(record);
	}
	return NULL;
}

/* What users other than @uid would lose with the old file. The caller frees the items. */
static struct holdings others_in_old_file(const struct capture_writer *writer, uint32_t uid)
{
	struct capture_reader *reader = open_reader(writer->old_path);
	struct holdings others = {};
	struct varwatch_record *record;

	while ((record = next_of_others(writer, reader, uid))) {
		*bytes_held(&others, get_owner(record)) += stored_size(record);
		free(record);
	}
	if (reader)
		capture_close(reader);
	return others;
}

/* The other users share half of the new file, each with its latest incidents. */
static void carry_over(struct capture_writer *writer, struct capture_reader *old,
		       struct holdings *others, uint32_t uid)
{
	const uint64_t share = room(writer) / 2 / others->count;
	struct varwatch_record *record;

	while ((record = next_of_others(writer, old, uid))) {
		uint64_t *from_here_on = bytes_held(others, get_owner(record));
		const size_t size = stored_size(record);

		if (*from_here_on <= share || *from_here_on == size) {
			struct varwatch_record *trimmed = fit_record(record, share);

			if (trimmed)
				put_if_fits(writer, trimmed, room(writer));
			free(trimmed);
		}
		*from_here_on -= size;
		free(record);
	}
}

static int replace_old_file(struct capture_writer *writer)
{
	if (rename(writer->options.capture, writer->old_path) && errno != ENOENT)
		return -1;
	close_as_continued(writer);
	return keep_file_open(writer) ?: put_opening(writer);
}

/* Makes room for a record of user @uid. */
static int rotate(struct capture_writer *writer, uint32_t uid)
{
	struct capture_reader *old = NULL;
	struct holdings others;
	int ret, error;

	/* A file of mere routine is not worth the older one that it would replace. */
	if (!writer->has_incident) {
		if (capture_file_empty(&writer->file))
			return -1;
		forget_content(writer);
		return put_opening(writer);
	}
	others = others_in_old_file(writer, uid);
	if (others.count)
		old = open_reader(writer->old_path);
	ret = replace_old_file(writer);
	error = errno;
	if (old && !ret)
		carry_over(writer, old, &others, uid);
	if (old)
		capture_close(old);
	free(others.items);
	errno = error;
	return ret;
}

static void count_left_out(struct capture_writer *writer, const struct varwatch_record *record)
{
	writer->shortfall.records++;
	writer->shortfall.triggers += count_hits(record);
}

/* Returns false if it was full already. */
static bool mark_full(struct capture_writer *writer)
{
	if (writer->is_full)
		return false;
	writer->is_full = true;
	if (!writer->full_mark)
		writer->full_mark = make_mark(MARK_FULL);
	if (writer->file.fd >= 0)
		put_opening(writer);
	return true;
}

static bool routine_fits(const struct capture_writer *writer, const struct varwatch_record *record)
{
	const uint64_t max = writer->options.max_size;

	return record->size <= room(writer) &&
	       (!max || writer->routine_bytes + record->size <= max / ROUTINE_SHARE);
}

static int append_routine(struct capture_writer *writer, const struct varwatch_record *record)
{
	if (!routine_fits(writer, record) && can_rotate(writer) && !writer->has_incident &&
	    rotate(writer, OWN_USER))
		return -1;
	if (routine_fits(writer, record))
		return put(writer, record);
	count_left_out(writer, record);
	return 0;
}

static int put_trimmed(struct capture_writer *writer, const struct varwatch_record *record,
		       uint64_t size)
{
	struct varwatch_record *trimmed = fit_record(record, size);
	int ret = trimmed ? put(writer, trimmed) : -1;

	if (!ret)
		writer->shortfall.triggers += count_hits(record) - count_hits(trimmed);
	free(trimmed);
	return ret;
}

/* The file's own limit may be more than the disk has, and the newest incident still wins. */
static int append_to_full_disk(struct capture_writer *writer, const struct varwatch_record *record,
			       uint64_t size)
{
	struct holdings others = others_in_old_file(writer, get_owner(record));
	const uint64_t whole = stored_size(record);
	struct stat old;

	free(others.items);
	if (size > whole)
		size = whole;
	if (writer->has_incident && !others.count && !stat(writer->old_path, &old) &&
	    (uint64_t)old.st_size >= size) {
		if (rotate(writer, get_owner(record)))
			return -1;
		if (!put_trimmed(writer, record, size))
			return 0;
	}
	while ((size /= 4) >= TRIM_MIN_SIZE)
		if (!put_trimmed(writer, record, size))
			return 0;
	errno = ENOSPC;
	return -1;
}

/* Without rotation, a stranger may hold half of the room that the rest leave. */
static uint64_t room_for(struct capture_writer *writer, uint32_t uid)
{
	const uint64_t max = writer->options.max_size;
	uint64_t used;

	if (uid == OWN_USER || !max || can_rotate(writer))
		return room(writer);
	used = writer->file.size + *bytes_held(&writer->incidents, uid);
	return used < max ? room_after(writer, max - (max - used) / 2, CLOSING_ROOM) : 0;
}

static int append_incident(struct capture_writer *writer, const struct varwatch_record *record)
{
	const uint32_t uid = get_owner(record);
	uint64_t size;

	if (can_rotate(writer) && writer->file.size > OPENING_ROOM &&
	    !record_fits(record, room(writer)) && rotate(writer, uid))
		return -1;
	size = room_for(writer, uid);
	if (!record_fits(record, size)) {
		if (size < TRIM_MIN_SIZE + ROUTINE_ROOM) {
			count_left_out(writer, record);
			if (mark_full(writer))
				notice("%s is full: records past --max-size are left out",
				       writer->options.capture);
			return 0;
		}
		size -= ROUTINE_ROOM;
	}
	if (put_trimmed(writer, record, size) &&
	    (!can_rotate(writer) || !is_disk_full(errno) ||
	     append_to_full_disk(writer, record, size)))
		return -1;
	writer->is_full = false;
	return 0;
}

static int append_record(struct capture_writer *writer, const struct varwatch_record *record)
{
	if (keep_file_open(writer) || put_opening(writer))
		return -1;
	if (record->type == RECORD_SUMMARY)
		return put_if_fits(writer, record, room_after(writer, writer->file.size, 0));
	if (is_routine(writer, record->type))
		return append_routine(writer, record);
	return append_incident(writer, record);
}

/* A rotating recorder is unattended, and whatever is wrong now may be right for the next record. */
static void report_write_error(struct capture_writer *writer)
{
	const char *reason = errno ? strerror(errno) : "it cannot be used";

	if (mark_full(writer))
		notice("cannot write the capture %s: %s; records are left out until that is mended",
		       writer->options.capture, reason);
}

int capture_append(struct capture_writer *writer, const struct varwatch_record *record)
{
	writer->is_used = true;
	if (!append_record(writer, record))
		return 0;
	if (!writer->options.rotate)
		return failed(writer, "write");
	report_write_error(writer);
	count_left_out(writer, record);
	return 0;
}

/* A handler, since a program that we start would inherit SIG_IGN. */
static void ignore_signal(int signal)
{
	(void)signal;
}

struct capture_writer *capture_create(const struct output_options *options,
				      const struct varwatch_record *past_host)
{
	struct capture_writer *writer;

	signal(SIGXFSZ, ignore_signal);
	writer = xcalloc(1, sizeof(*writer));
	writer->options = *options;
	writer->past_host = past_host;
	writer->old_path = xasprintf("%s.old", options->capture);
	if (!open_file(writer, options->policy) && !put_opening(writer))
		return writer;
	if (options->rotate && is_disk_full(errno)) {
		report_write_error(writer);
		return writer;
	}
	failed(writer, writer->file.fd < 0 ? "create" : "write");
	capture_finish(writer);
	return NULL;
}

void capture_begin_this_boot(struct capture_writer *writer)
{
	writer->past_host = NULL;
	writer->has_host = false;
	put_opening(writer);
}

struct shortfall capture_shortfall(const struct capture_writer *writer)
{
	return writer->shortfall;
}

int capture_finish(struct capture_writer *writer)
{
	int ret;

	/* A command that failed to start must not stand in the way of the next try. */
	if (!writer->is_used && writer->file.created && writer->file.fd >= 0)
		unlink(writer->options.capture);
	ret = capture_file_close(&writer->file) ? failed(writer, "write") : 0;
	free(writer->full_mark);
	free(writer->incidents.items);
	free(writer->old_path);
	free(writer);
	return ret;
}
