// SPDX-License-Identifier: GPL-2.0
/* A command's live output: each record is saved, and then goes to the stream. */
#include <string.h>
#include <sys/stat.h>

#include "backlog.h"
#include "base/util.h"
#include "capture_write.h"
#include "exec.h"
#include "format/format.h"
#include "pstore.h"
#include "record/annotate.h"
#include "record/owner.h"
#include "spool.h"

#define MIN_SIZE	4096

/* Each user's watches are in a session of their own, which numbers them from 1. */
struct user_labels {
	uint32_t uid;
	struct labels labels;
};

struct output {
	struct output_options options;
	struct user_labels *users;
	size_t nr_users;
	struct user_labels *user;	/* the one that is selected */
	struct capture_writer *capture;
	struct spool *spool;
	struct pstore *pstore;
	FILE *stream;
	struct view view;
};

void output_select_user(struct output *out, uint32_t uid)
{
	for (size_t i = 0; i < out->nr_users; i++) {
		out->user = &out->users[i];
		if (out->user->uid == uid)
			return;
	}
	out->users = xgrow(out->users, out->nr_users, sizeof(*out->users));
	out->user = &out->users[out->nr_users++];
	*out->user = (struct user_labels){ .uid = uid };
}

static int print(struct output *out, const struct varwatch_record *record)
{
	char *text;
	size_t size;

	/* Unwinding takes time, so an event that would be dropped is not formatted. */
	if (backlog_is_full()) {
		backlog_count_unprinted(count_hits(record));
		return 0;
	}
	out->view.out = memory_stream(&text, &size);
	view_record(&out->view, record, record->size, HOST_BIG_ENDIAN);
	memory_close(out->view.out);
	out->view.out = out->stream;
	/* A record can give several lines of JSON, and each is an event. */
	for (size_t at = 0, len; at < size; at += len) {
		const char *end = out->view.format == &json_format ? strchr(text + at, '\n') : NULL;

		len = end ? end + 1 - text - at : size - at;
		if (output_is_saved(&out->options))
			backlog_print_event(text + at, len, count_hits(record));
		else if (write_all(fileno(out->stream), text + at, len))
			view_write_failed(&out->view);
	}
	free(text);
	return out->view.failed ? -1 : 0;
}

/*
 * @host is NULL for a record of this boot. *@path is that of its capture in the
 * spool, or NULL. The caller frees it.
 */
static int save(struct output *out, const struct varwatch_record *record,
		const struct varwatch_record *host, char **path)
{
	const struct output_options *options = &out->options;
	struct incident incident;
	bool is_saved = false;
	int ret = 0;

	if (out->capture) {
		const uint64_t left_out = capture_shortfall(out->capture).records;

		ret = capture_append(out->capture, record);
		is_saved = !ret && capture_shortfall(out->capture).records == left_out;
	}
	if ((!out->spool && !options->exec && !out->pstore) ||
	    !describe_incident(&incident, record))
		return ret;
	if (out->spool) {
		struct varwatch_record *present = make_host_record(0);

		*path = spool_save(out->spool, host ?: present, record, &incident);
		free(present);
	}
	if (is_saved || *path)
		pstore_saved(out->pstore, record);
	if (options->exec && *options->exec)
		exec_request(options->exec, &incident,
			     is_saved && !*path ? options->capture : *path);
	free(incident.condition);
	return ret;
}

/* Frees @record. If one destination fails, the other still gets it. */
static int deliver(struct output *out, struct varwatch_record *record,
		   enum output_destination where)
{
	char *path = NULL;
	int ret = where & OUTPUT_CAPTURE ? save(out, record, NULL, &path) : 0;

	out->view.capture = path ?: out->options.capture;
	if (out->stream && where & OUTPUT_STREAM)
		ret |= print(out, record);
	out->view.capture = NULL;
	free(path);
	free(record);
	return ret;
}

/* They are not printed: the stream is about this run, and their pids are now others'. */
static bool save_leftovers(struct output *out, struct leftovers *leftovers)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < leftovers->count; i++) {
		char *path = NULL;

		ret = save(out, leftovers->records[i], leftovers->host, &path);
		if (!ret)
			notice("recovered an incident of the last boot from pstore; see %s",
			       path ?: out->options.capture ?: out->options.spool);
		free(path);
	}
	if (!ret && out->capture && leftovers->count)
		capture_begin_this_boot(out->capture);
	return !ret;
}

/* The keys lie with the captures, so they are for those who may read these. */
static struct pstore *open_pstore(const struct output_options *options, struct leftovers *leftovers)
{
	struct stat st;

	if (!options->expects_incidents)
		return NULL;
	if (options->spool)
		return pstore_open(xasprintf("%s/.pstore", options->spool), leftovers);
	if (options->capture && (lstat(options->capture, &st) || S_ISREG(st.st_mode)))
		return pstore_open(xasprintf("%s.pstore", options->capture), leftovers);
	return NULL;
}

static bool open_files(struct output *out)
{
	const struct output_options *options = &out->options;
	struct leftovers leftovers = {};
	bool ok = true;

	if (options->max_size && options->max_size < MIN_SIZE) {
		notice("--max-size is too small for a capture; give at least 4K");
		return false;
	}
	out->pstore = open_pstore(options, &leftovers);
	if (options->spool) {
		out->spool = spool_open(options->spool, options->max_size);
		ok = out->spool;
	}
	if (ok && options->capture) {
		out->capture = capture_create(options, leftovers.host);
		ok = out->capture;
	}
	ok = ok && save_leftovers(out, &leftovers);
	if (ok && out->pstore)
		pstore_begin(out->pstore);
	while (leftovers.count)
		free(leftovers.records[--leftovers.count]);
	free(leftovers.records);
	free(leftovers.host);
	return ok;
}

struct output *output_open(const struct output_options *options)
{
	struct output *out = xcalloc(1, sizeof(*out));

	out->options = *options;
	if (!open_files(out)) {
		output_close(out);
		return NULL;
	}
	if (output_is_saved(options))
		backlog_enable();
	output_select_user(out, OWN_USER);
	out->stream = options->stream;
	if (out->stream) {
		out->view.format = options->json ? &json_format :
				   options->brief ? &brief_format : &text_format;
		out->view.out = out->stream;
		out->view.out_name = "the output";
		view_begin(&out->view, &(struct file_search){ .live = true });
	}
	return out;
}

void output_add_session(struct output *out, struct varwatch_session *session)
{
	pstore_attach(out->pstore, session);
}

int output_record_to(struct output *out, const struct varwatch_record *record,
		     enum output_destination where)
{
	struct varwatch_record *annotated = annotate(&out->user->labels, record);

	if (annotated)
		return deliver(out, set_owner(annotated, out->user->uid), where);
	notice("the kernel sent a malformed record of type %u; please report this", record->type);
	return -1;
}

int output_record(struct output *out, const struct varwatch_record *record)
{
	return output_record_to(out, record, OUTPUT_BOTH);
}

void output_pass_over(struct output *out, const struct varwatch_record *record)
{
	pstore_saved(out->pstore, record);
}

int output_stack(struct output *out, const struct varwatch_stack *stack)
{
	const struct section section = {
		.type = VARWATCH_SECTION_STACK, .body = (const void *)stack,
		.body_size = sizeof(*stack),
	};

	return deliver(out, make_record(VARWATCH_RECORD_STACK, stack->pid, &section), OUTPUT_BOTH);
}

int output_ended(struct output *out, int32_t pid, uint32_t id, unsigned int reason)
{
	const struct varwatch_state state = { id, VARWATCH_STATE_ENDED, reason };
	const struct section section = {
		.type = VARWATCH_SECTION_STATE, .body = (const void *)&state,
		.body_size = sizeof(state),
	};
	struct varwatch_record *record = make_record(VARWATCH_RECORD_WATCH_STATE, pid, &section);
	int ret = output_record(out, record);

	free(record);
	return ret;
}

int output_summary(struct output *out, const struct varwatch_totals *totals, uint64_t until_ns)
{
	const struct shortfall unprinted = backlog_drain(until_ns);
	struct varwatch_record *saved, *printed;
	struct shortfall unsaved = {};
	struct summary summary;
	int ret;

	if (out->capture)
		unsaved = capture_shortfall(out->capture);
	else if (out->spool)
		unsaved = spool_shortfall(out->spool);
	summary = (struct summary){
		.counts = totals->counts,
		.lost = totals->lost,
		.left_out = unsaved.records,
		.lost_triggers = totals->lost_triggers + unsaved.triggers,
		.unprinted = unprinted.records,
	};
	saved = make_summary(&summary);
	summary.lost_triggers = totals->lost_triggers + unprinted.triggers;
	printed = make_summary(&summary);
	*printed = *saved;	/* the head, with its times */
	ret = deliver(out, saved, OUTPUT_CAPTURE);
	ret |= deliver(out, printed, OUTPUT_STREAM);
	if (unprinted.records)
		notice("%llu events were not printed, as the output was closed or not read",
		       (unsigned long long)unprinted.records);
	return ret;
}

void output_declare(struct output *out, const struct watch_label *watch)
{
	labels_add(&out->user->labels, watch);
}

void output_forget(struct output *out, uint32_t id)
{
	labels_remove(&out->user->labels, id);
}

int output_close(struct output *out)
{
	int ret = 0;

	if (!out)
		return 0;
	pstore_close(out->pstore);
	if (out->capture)
		ret = capture_finish(out->capture);
	if (out->spool)
		spool_close(out->spool);
	exec_finish();
	if (out->stream)
		ret |= view_end(&out->view);
	for (size_t i = 0; i < out->nr_users; i++)
		labels_clear(&out->users[i].labels);
	free(out->users);
	free(out);
	return ret;
}
