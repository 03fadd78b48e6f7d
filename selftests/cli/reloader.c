// SPDX-License-Identifier: GPL-2.0
/* At each SIGUSR1, it takes the next step in unloading a plug-in and loading it elsewhere. */
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static sigset_t cue;

static void await_cue(void)
{
	int signal;

	fprintf(stderr, "ready %d\n", getpid());
	sigwait(&cue, &signal);
}

static void *load(const char *name, int value)
{
	void *library = dlopen(name, RTLD_NOW);
	void (*set)(int value);

	if (!library)
		errx(1, "%s", dlerror());
	set = dlsym(library, "set_values");
	set(value);
	return library;
}

int main(void)
{
	void *plugin = load("libplugin.so", 1);

	sigemptyset(&cue);
	sigaddset(&cue, SIGUSR1);
	sigprocmask(SIG_BLOCK, &cue, NULL);
	await_cue();
	dlclose(plugin);
	/* It has the same layout, and is likely to get the same address. */
	load("libseven.so", 8080);
	await_cue();
	load("libplugin.so", 500);
	await_cue();
	return 0;
}
