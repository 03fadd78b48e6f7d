// SPDX-License-Identifier: GPL-2.0
/* What the recorder finds out about a mapped file for which the kernel gave no build ID. */
#include <search.h>
#include <string.h>
#include <sys/stat.h>

#include "annotate.h"
#include "base/util.h"
#include "program/digest.h"
#include "program/image.h"

#define MAX_FILES	4096

struct known_file {
	uint64_t inode, size;	/* with @path, the key */
	char *path;
	dev_t device;		/* with @changed, tells a new file that has the same key */
	struct timespec changed;
	int32_t pid;		/* the process that was last seen to map it */
	struct digest digest;
};

static int compare_files(const void *left, const void *right)
{
	const struct known_file *a = left, *b = right;

	return compare(a->inode, b->inode) ?: compare(a->size, b->size) ?: strcmp(a->path, b->path);
}

static void free_file(void *item)
{
	free(((struct known_file *)item)->path);
	free(item);
}

void forget_files(struct known_files *files)
{
	tdestroy(files->tree, free_file);
	*files = (struct known_files){};
}

static struct known_file *get_file(struct known_files *files,
				   const struct varwatch_mapping *mapping, const char *path)
{
	struct known_file key = { mapping->inode, mapping->file_size, .path = (char *)path };
	struct known_file *file, **node = tfind(&key, &files->tree, compare_files);

	if (node)
		return *node;
	if (files->count == MAX_FILES)
		forget_files(files);
	files->count++;
	key.path = xstrdup(path);
	file = memcpy(xmalloc(sizeof(key)), &key, sizeof(key));
	allocated(tsearch(file, &files->tree, compare_files));
	return file;
}

/* Opens @path, which it frees, if that is the file which was mapped. */
static bool try_path(struct image *image, struct stat *st, const struct varwatch_mapping *mapping,
		     char *path)
{
	bool right = !stat(path, st) && S_ISREG(st->st_mode) && !image_open(image, path);

	free(path);
	if (right && !fstat(image->fd, st) &&
	    (!mapping->inode ||
	     (st->st_ino == mapping->inode && (uint64_t)st->st_size == mapping->file_size)))
		return true;
	if (right)
		image_close(image);
	return false;
}

/* The file may have been replaced since it was mapped, and the process may be gone. */
static bool open_mapped(struct image *image, struct stat *st,
			const struct varwatch_mapping *mapping, const char *path)
{
	if (try_path(image, st, mapping, xasprintf("/proc/%d/root%s", mapping->pid, path)))
		return true;
	/* These lead to any file at all, so they need the inode to vouch for them. */
	return mapping->inode &&
	       (try_path(image, st, mapping, xasprintf("/proc/%d/exe", mapping->pid)) ||
		try_path(image, st, mapping,
			 xasprintf("/proc/%d/map_files/%llx-%llx", mapping->pid,
				   (unsigned long long)mapping->start,
				   (unsigned long long)mapping->end)) ||
		try_path(image, st, mapping, xstrdup(path)));
}

static void take_digest(struct known_file *file, const struct image *image, const struct stat *st)
{
	if (file->digest.size && file->device == st->st_dev &&
	    file->changed.tv_sec == st->st_ctim.tv_sec &&
	    file->changed.tv_nsec == st->st_ctim.tv_nsec)
		return;
	file->device = st->st_dev;
	file->changed = st->st_ctim;
	digest_image(image, &file->digest);
}

void identify_file(struct known_files *files, struct varwatch_mapping *mapping, const char *path,
		   struct digest *digest)
{
	struct known_file *file = get_file(files, mapping, path);
	struct image image;
	struct stat st;

	if (open_mapped(&image, &st, mapping, path)) {
		/* The kernel reads an ID only from a page that is in memory. */
		for (const char *digits = image.build_id; *digits; digits += 2) {
			char byte[] = { digits[0], digits[1], '\0' };

			mapping->build_id[mapping->build_id_len++] = strtoull(byte, NULL, 16);
		}
		if (!mapping->build_id_len) {
			take_digest(file, &image, &st);
			file->pid = mapping->pid;
		}
		image_close(&image);
	}
	*digest = file->pid == mapping->pid ? file->digest : (struct digest){};
}
