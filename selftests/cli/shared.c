// SPDX-License-Identifier: GPL-2.0
/* A shared library whose variable holds 7 only once its constructor has run. */
int VARIABLE;

static __attribute__((constructor)) void set_variable(void)
{
	VARIABLE = 7;
}

static __thread volatile int per_thread;

void set_values(int value)
{
	VARIABLE = value;
	per_thread = value;
}
