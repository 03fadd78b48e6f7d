// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "path.h"

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool trim_deleted(char *path)
{
	static const char mark[] = " (deleted)";
	size_t len = strlen(path);

	if (len < sizeof(mark) || strcmp(path + len - strlen(mark), mark))
		return false;
	path[len - strlen(mark)] = '\0';
	return true;
}

bool is_runtime_library(const char *path)
{
	static const char prefixes[] =
		"libc.so\0libc-\0libm.so\0libpthread\0ld-\0ld.so\0libstdc++\0libgcc_s\0[vdso]\0";

	for (const char *prefix = prefixes; *prefix; prefix += strlen(prefix) + 1)
		if (!strncmp(base_name(path), prefix, strlen(prefix)))
			return true;
	return false;
}

void read_small_file(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? 0 : read(fd, text, size - 1);

	text[len > 0 ? len : 0] = '\0';
	if (fd >= 0)
		close(fd);
}

bool file_matches(const char *wanted, const char *path)
{
	size_t len, path_len = strlen(path);

	while (!strncmp(wanted, "./", 2))
		wanted += 2;
	len = strlen(wanted);
	return len <= path_len && !strcmp(path + path_len - len, wanted) &&
	       (len == path_len || path[path_len - len - 1] == '/');
}

bool read_link(const char *link, char path[PATH_MAX])
{
	ssize_t len = readlink(link, path, PATH_MAX - 1);

	path[len > 0 ? len : 0] = '\0';
	trim_deleted(path);
	return len > 0;
}
