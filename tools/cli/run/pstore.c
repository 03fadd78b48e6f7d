// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel appends a sealed copy of each incident to pstore's ring of messages, and
 * the recorder a receipt once it has saved it. At the next boot, the copies that the
 * recorder's keys open and that have no receipt are recovered. New keys see to it that
 * this happens once, so pstore's file is left in place for its other readers.
 */
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/mount.h>

#include "base/siphash.h"
#include "capture_file.h"
#include "pstore.h"
#include "record/build.h"
#include "record/owner.h"

#define RING_FILE	"pmsg-ramoops-0"
/* systemd-pstore.service moves it here. */
#define ARCHIVE		"/var/lib/systemd/pstore/"
#define HOST_ROOM	512

struct keys {
	uint64_t cipher[2];
	uint64_t tag[2];
};

struct key_file {
	struct keys keys;
	union {
		struct varwatch_record head;
		uint8_t bytes[HOST_ROOM];
	} host;
};

struct pstore {
	char *key_path;
	int ring;
	struct keys keys;
	bool has_keys;		/* for this boot, and in the file */
	bool has_begun;
};

static struct bytes read_file_at(int directory, const char *name)
{
	const int fd = openat(directory, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct bytes file = {};
	struct stat st;

	if (fd < 0)
		return file;
	if (!fstat(fd, &st)) {
		ssize_t got;

		file.data = xmalloc(st.st_size + 1);
		got = read(fd, file.data, st.st_size);
		file.size = got < 0 ? 0 : got;
	}
	close(fd);
	return file;
}

/* Through a mount that nobody else sees, since a small system may have none of its own */
static struct bytes read_ring(void)
{
	const int context = syscall(SYS_fsopen, "pstore", FSOPEN_CLOEXEC);
	struct bytes ring;
	int root;

	syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	root = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	if (root < 0)
		notice("cannot open pstore, so what the last boot had not saved is lost");
	ring = read_file_at(root, RING_FILE);
	close(root);
	close(context);
	return ring.data ? ring : read_file_at(AT_FDCWD, ARCHIVE RING_FILE);
}

/* The watches that fire at one time may take several records. */
static uint64_t receipt_of(const struct keys *keys, const struct varwatch_record *record)
{
	struct varwatch_hit first = {};
	uint64_t words[3] = { record->time_ns, record->pid };

	varwatch_find_section(record, VARWATCH_SECTION_HIT, &first, sizeof(first));
	words[2] = (uint64_t)record->type << 32 | first.id;
	return siphash(words, sizeof(words), keys->tag);
}

/* @walk is at the watch's hit. */
static void put_label(FILE *f, const struct section *watch, struct section_walk walk)
{
	const struct varwatch_attr *attr = (const void *)watch->body;
	char *text = xasprintf("%s%c%s %s", attr->name, 0, attr->name, watch->tail);
	struct section hit;

	if (attr->op != VARWATCH_PROGRAM && next_section(&walk, &hit) > 0) {
		const struct label_head head = {
			.id = ((const struct varwatch_hit *)hit.body)->id,
		};

		put_section(f, &(struct section){
			SECTION_LABEL, (const void *)&head, sizeof(head), (const void *)text,
			2 * strlen(attr->name) + watch->tail_size + 2 });
	}
	free(text);
}

/* As annotate(), with the little that is still known. Frees @record. */
static struct varwatch_record *complete(struct varwatch_record *record,
					const struct varwatch_sealed *head)
{
	const struct trimmed trimmed = { head->omitted_hits, head->omitted_samples };
	struct section_walk walk = walk_of(record);
	struct builder builder;
	struct section section;

	begin_record(&builder, record);
	while (next_section(&walk, &section) > 0) {
		if (section.type == VARWATCH_SECTION_WATCH && section.tail_size)
			put_label(builder.f, &section, walk);
		put_section(builder.f, &section);
	}
	put_section(builder.f, &(struct section){
		SECTION_TRIMMED, (const void *)&trimmed, sizeof(trimmed), NULL, 0 });
	free(record);
	return end_record(&builder);
}

/* The record in the @size bytes at @sealed, or NULL if they do not begin with one of ours */
static struct varwatch_record *unseal(const struct keys *keys, const uint8_t *sealed, size_t size)
{
	struct varwatch_record *record;
	struct varwatch_sealed head;
	uint64_t tag, *words;

	memcpy(&head, sealed, sizeof(head));
	if (head.magic != VARWATCH_SEALED_MAGIC || head.size % 8 ||
	    head.size > size - sizeof(head) - sizeof(tag))
		return NULL;
	tag = siphash(sealed, sizeof(head) + head.size, keys->tag);
	if (memcmp(sealed + sizeof(head) + head.size, &tag, sizeof(tag)))
		return NULL;

	words = memcpy(xmalloc(head.size), sealed + sizeof(head), head.size);
	for (size_t i = 0; i < head.size / 8; i++) {
		const uint64_t counter[] = { htole64(head.nonce), htole64(i) };

		words[i] ^= siphash(counter, sizeof(counter), keys->cipher);
	}
	record = copy_saved_record(&(struct capture_record){
		.bytes = words, .size = head.size, .big_endian = HOST_BIG_ENDIAN });
	free(words);
	return record ? complete(record, &head) : NULL;
}

static void find_leftovers(const struct keys *keys, struct leftovers *leftovers)
{
	const struct bytes ring = read_ring();

	for (size_t at = 0; at + sizeof(struct varwatch_sealed) + 8 <= ring.size; at++) {
		struct varwatch_record *record = unseal(keys, ring.data + at, ring.size - at);
		const uint64_t receipt = record ? receipt_of(keys, record) : 0;

		if (record && !memmem(ring.data + at, ring.size - at, &receipt, sizeof(receipt)))
			xpush(leftovers->records, leftovers->count, record);
		else
			free(record);
	}
	free(ring.data);
}

static void use_old_keys(struct pstore *pstore, const struct key_file *old,
			 struct leftovers *leftovers)
{
	struct varwatch_record *host = NULL;
	struct host then = {};

	if (old->host.head.size <= HOST_ROOM)
		host = copy_saved_record(&(struct capture_record){
			.bytes = &old->host, .size = old->host.head.size,
			.big_endian = HOST_BIG_ENDIAN });
	if (!host)
		return;
	varwatch_find_section(host, SECTION_HOST, &then, sizeof(then));
	/* A board without entropy may have the same ID at each boot, so look in any case. */
	find_leftovers(&old->keys, leftovers);
	pstore->keys = old->keys;
	pstore->has_keys = !leftovers->count && then.boot == this_boot();
	if (leftovers->count)
		leftovers->host = host;
	else
		free(host);
}

struct pstore *pstore_open(char *key_path, struct leftovers *leftovers)
{
	const int features = varwatch_features();
	const int ring = features > 0 && features & VARWATCH_HAS_PERSIST ?
			 open("/dev/pmsg0", O_WRONLY | O_CLOEXEC) : -1;
	struct pstore *pstore;
	struct bytes old;

	if (ring < 0) {
		free(key_path);
		return NULL;
	}
	pstore = xcalloc(1, sizeof(*pstore));
	pstore->key_path = key_path;
	pstore->ring = ring;
	old = read_file_at(AT_FDCWD, key_path);
	if (old.size == sizeof(struct key_file))
		use_old_keys(pstore, (const void *)old.data, leftovers);
	free(old.data);
	return pstore;
}

static bool make_keys(struct pstore *pstore)
{
	struct varwatch_record *host = make_host_record(0);
	struct key_file file = {};
	bool done;
	int fd;

	memcpy(&file.host, host, host->size);
	free(host);
	unlink(pstore->key_path);
	fd = open(pstore->key_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return false;
	/* To wait for entropy would keep a board's first minutes from being recorded. */
	done = getrandom(&file.keys, sizeof(file.keys), GRND_INSECURE) == sizeof(file.keys) &&
	       !write_all(fd, &file, sizeof(file)) && !fsync(fd);
	close(fd);
	pstore->keys = file.keys;
	if (done)
		sync_directory_of(pstore->key_path);
	return done;
}

void pstore_begin(struct pstore *pstore)
{
	pstore->has_begun = true;
	pstore->has_keys = pstore->has_keys || make_keys(pstore);
	if (!pstore->has_keys)
		notice("cannot write %s: %s; what is not saved at a reset will be lost",
		       pstore->key_path, strerror(errno));
}

void pstore_attach(struct pstore *pstore, struct varwatch_session *session)
{
	struct varwatch_persist attr;

	if (!pstore || !pstore->has_keys)
		return;
	memcpy(attr.cipher_key, pstore->keys.cipher, sizeof(attr.cipher_key));
	memcpy(attr.tag_key, pstore->keys.tag, sizeof(attr.tag_key));
	/* It fails where pstore is not ramoops, which is as if there were none. */
	varwatch_call(session, VARWATCH_PERSIST, (uintptr_t)&attr, sizeof(attr));
}

void pstore_saved(struct pstore *pstore, const struct varwatch_record *record)
{
	uint64_t receipt;

	if (!pstore || !pstore->has_keys)
		return;
	receipt = receipt_of(&pstore->keys, record);
	write_all(pstore->ring, &receipt, sizeof(receipt));
}

void pstore_close(struct pstore *pstore)
{
	if (!pstore)
		return;
	if (pstore->has_begun)
		unlink(pstore->key_path);
	close(pstore->ring);
	free(pstore->key_path);
	free(pstore);
}
