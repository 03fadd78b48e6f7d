// SPDX-License-Identifier: GPL-2.0
/* A shared library with one variable, which holds 7 only once its constructor has run. */
int VARIABLE;

static __attribute__((constructor)) void set_variable(void)
{
	VARIABLE = 7;
}
