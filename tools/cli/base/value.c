// SPDX-License-Identifier: GPL-2.0
/* Values in the kernel's 64-bit form. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <varwatch.h>

#include "scalar.h"

static void float_text(char buf[VALUE_TEXT_SIZE], bool single, double number)
{
	for (int digits = single ? 6 : 15; digits <= 17; digits++) {
		snprintf(buf, VALUE_TEXT_SIZE, "%.*g", digits, number);
		if ((single ? strtof(buf, NULL) : strtod(buf, NULL)) == number)
			break;
	}
}

char *value_text(char buf[VALUE_TEXT_SIZE], unsigned int type, uint64_t value)
{
	double number = varwatch_to_double(type, value);

	if (isnan(number))
		snprintf(buf, VALUE_TEXT_SIZE, "nan");
	else if (is_float(type))
		float_text(buf, type == VARWATCH_F32, number);
	else
		snprintf(buf, VALUE_TEXT_SIZE, is_signed(type) ? "%" PRId64 : "%" PRIu64, value);
	return buf;
}

bool value_is_less(unsigned int type, uint64_t a, uint64_t b)
{
	if (is_float(type))
		return varwatch_to_double(type, a) < varwatch_to_double(type, b);
	return is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}
