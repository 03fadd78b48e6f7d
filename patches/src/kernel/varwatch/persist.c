// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: a short copy of each trigger and crash, in memory that outlasts a reset.
 *
 * A watchdog runs no panic handler, and whatever starves it starves the recorder too.
 * So the copy is made with the snapshot, and goes straight to ramoops' ring of messages.
 *
 * It holds user stacks, and more people can read pstore than may see those: systemd
 * copies it to the journal. So it is encrypted and tagged with the session's own keys.
 * The cipher is SipHash in counter mode, which a recorder without libraries can undo.
 */
#include <linux/export.h>
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/varwatch_persist.h>

#include "session/service.h"
#include "top.h"

#define MIN_ZONE	SZ_4K
#define MIN_COPY	(3 * SZ_1K)
#define MAX_COPY	SZ_16K

struct keys {
	siphash_key_t cipher;
	siphash_key_t tag;
	bool set;
};

static struct varwatch_service service;

/* For the variables below, and each session's keys */
static DEFINE_RT_MUTEX(persist_mutex);
static struct persistent_ram_zone *ram_zone;
static varwatch_zone_write_t write_zone;
static u32 copy_size;
/* Allocated by the first session that asks, since memory may be short at a trigger */
static struct varwatch_sealed *buffer;

/**
 * varwatch_set_zone - say where to keep the copies
 * @zone: a ring that outlasts a reset, or NULL before it goes away
 * @size: of the ring, with its head and any error correction
 * @write: appends to it, without sleeping
 */
void varwatch_set_zone(struct persistent_ram_zone *zone, size_t size, varwatch_zone_write_t write)
{
	rt_mutex_lock(&persist_mutex);
	ram_zone = size < MIN_ZONE ? NULL : zone;
	write_zone = write;
	copy_size = clamp_t(size_t, size / 4, MIN_COPY, MAX_COPY);
	rt_mutex_unlock(&persist_mutex);
}
EXPORT_SYMBOL_GPL(varwatch_set_zone);

static int set_keys(struct varwatch_session *session, void *arg)
{
	struct keys *keys = varwatch_state(&service, SESSION, session);
	const struct varwatch_persist *attr = arg;
	int err = -ENODEV;

	/* The ring is small, and one for all. */
	if (!session->privileged || !varwatch_privileged())
		return -EPERM;

	rt_mutex_lock(&persist_mutex);
	if (ram_zone) {
		buffer = buffer ?: kvmalloc(MAX_COPY, GFP_KERNEL);
		err = buffer ? 0 : -ENOMEM;
	}
	if (!err) {
		memcpy(&keys->cipher, attr->cipher_key, sizeof(keys->cipher));
		memcpy(&keys->tag, attr->tag_key, sizeof(keys->tag));
		WRITE_ONCE(keys->set, true);
	}
	rt_mutex_unlock(&persist_mutex);
	return err;
}

/* Encrypts the record after @head, and adds the tag. Returns the size of all three. */
static u32 seal(struct varwatch_sealed *head, const struct keys *keys)
{
	u64 *words = (u64 *)(head + 1);
	u32 i;

	head->magic = VARWATCH_SEALED_MAGIC;
	head->nonce = get_random_u64();
	for (i = 0; i < head->size / sizeof(*words); i++)
		words[i] ^= siphash_2u64(head->nonce, i, &keys->cipher);
	words[i] = siphash(head, sizeof(*head) + head->size, &keys->tag);
	return sizeof(*head) + head->size + sizeof(*words);
}

static void keep_copy(struct varwatch_link *link, struct varwatch_record *record)
{
	struct keys *keys = varwatch_state(&service, SESSION, link->session);

	if (!READ_ONCE(keys->set) ||
	    (record->type != VARWATCH_RECORD_TRIGGER && record->type != VARWATCH_RECORD_CRASH))
		return;

	rt_mutex_lock(&persist_mutex);
	if (ram_zone) {
		varwatch_shorten(buffer, copy_size - sizeof(*buffer) - sizeof(u64), link->session,
				 record);
		write_zone(ram_zone, buffer, seal(buffer, keys));
	}
	rt_mutex_unlock(&persist_mutex);
}

static struct varwatch_service service __ro_after_init = {
	.features			 = VARWATCH_HAS_PERSIST,
	.state_size[VARWATCH_IN_SESSION] = sizeof(struct keys),
	.operations[VARWATCH_PERSIST]	 = set_keys,
	.on_snapshot_taken		 = keep_copy,
};

static int __init varwatch_persist_init(void)
{
	return varwatch_service_register(&service);
}
subsys_initcall(varwatch_persist_init);
