// SPDX-License-Identifier: GPL-2.0
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/util.h"
#include "ready.h"

/* As sd_notify(3) */
static void notify(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const size_t len = strnlen(path, sizeof(address.sun_path));
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, path, len);
	if (*path == '@')
		*address.sun_path = 0;
	sendto(fd, "READY=1", strlen("READY=1"), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + len);
	close(fd);
}

void report_ready(int fd, bool has_program)
{
	const char *path = getenv("NOTIFY_SOCKET");

	if (path && !has_program)
		notify(path);
	if (fd >= 0) {
		write_all(fd, "ready\n", strlen("ready\n"));
		close(fd);
	}
}
