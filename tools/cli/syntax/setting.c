// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <signal.h>
#include <strings.h>

#include "base/units.h"
#include "base/util.h"
#include "setting.h"

const struct option setting_names[] = {
	{ "interval", required_argument, NULL, SETTING_INTERVAL },
	{ "history", required_argument, NULL, SETTING_HISTORY },
	{ "holdoff", required_argument, NULL, SETTING_HOLDOFF },
	{ "signal", required_argument, NULL, SETTING_SIGNAL },
	{ "repeat", no_argument, NULL, SETTING_FLAG | VARWATCH_F_REPEAT },
	{ "oneshot", no_argument, NULL, SETTING_FLAG | VARWATCH_F_ONESHOT },
	{ "exact", no_argument, NULL, SETTING_FLAG | VARWATCH_F_EXACT },
	{ "dmesg", no_argument, NULL, SETTING_FLAG | VARWATCH_F_LOG },
	{ "stop-trace", no_argument, NULL, SETTING_FLAG | VARWATCH_F_STOP_TRACE },
	{}
};

static const char *set_signal(struct varwatch_attr *attr, const char *text)
{
	static const struct {
		char name[7];
		unsigned char number;
	} signals[] = {
		{ "HUP", SIGHUP }, { "INT", SIGINT }, { "QUIT", SIGQUIT }, { "ILL", SIGILL },
		{ "TRAP", SIGTRAP }, { "ABRT", SIGABRT }, { "BUS", SIGBUS }, { "FPE", SIGFPE },
		{ "KILL", SIGKILL }, { "USR1", SIGUSR1 }, { "SEGV", SIGSEGV }, { "USR2", SIGUSR2 },
		{ "PIPE", SIGPIPE }, { "ALRM", SIGALRM }, { "TERM", SIGTERM }, { "CHLD", SIGCHLD },
		{ "CONT", SIGCONT }, { "STOP", SIGSTOP }, { "TSTP", SIGTSTP }, { "TTIN", SIGTTIN },
		{ "TTOU", SIGTTOU }, { "URG", SIGURG }, { "XCPU", SIGXCPU }, { "XFSZ", SIGXFSZ },
		{ "VTALRM", SIGVTALRM }, { "PROF", SIGPROF }, { "WINCH", SIGWINCH },
		{ "IO", SIGIO }, { "PWR", SIGPWR }, { "SYS", SIGSYS },
	};
	const char *name = strncasecmp(text, "SIG", 3) ? text : text + 3;
	uint64_t number = 0;

	if (isdigit((unsigned char)*text)) {
		const char *problem = parse_whole(text, 1, SIGRTMAX, &number);

		attr->signal = number;
		return problem;
	}
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		if (!strcasecmp(name, signals[i].name))
			number = signals[i].number;
	attr->signal = number;
	return number ? NULL : "no such signal; give a name such as STOP or ABRT, or a number";
}

static const char *set_holdoff(struct varwatch_attr *attr, const char *text)
{
	uint64_t ns = 0;
	const char *problem = parse_time(text, NULL, &ns);

	attr->holdoff_ns = ns;
	attr->flags &= ~VARWATCH_F_NO_HOLDOFF;
	attr->flags |= ns ? 0 : VARWATCH_F_NO_HOLDOFF;
	return ns ? parse_period(text, NULL, &ns) : problem;
}

const char *setting_apply(struct varwatch_attr *attr, int setting, const char *value)
{
	const char *problem;
	uint64_t number = 0;

	switch (setting) {
	case SETTING_INTERVAL:
		problem = parse_period(value, NULL, &number);
		attr->interval_ns = number;
		return problem;
	case SETTING_HOLDOFF:
		return set_holdoff(attr, value);
	case SETTING_SIGNAL:
		return set_signal(attr, value);
	case SETTING_HISTORY:
		problem = parse_whole(value, 0, VARWATCH_MAX_HISTORY, &number);
		attr->history = number;
		return problem;
	}
	attr->flags |= setting & ~SETTING_FLAG;
	return NULL;
}
