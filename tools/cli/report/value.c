// SPDX-License-Identifier: GPL-2.0
/* Values in the kernel's 64-bit form. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "report.h"

static bool is_signed(unsigned int type)
{
	return type == VARWATCH_S8 || type == VARWATCH_S16 || type == VARWATCH_S32 ||
	       type == VARWATCH_S64;
}

double value_to_double(unsigned int type, uint64_t value)
{
	union { uint32_t bits; float number; } f32 = { value };
	union { uint64_t bits; double number; } f64 = { value };

	if (type == VARWATCH_F32)
		return f32.number;
	if (type == VARWATCH_F64)
		return f64.number;
	return is_signed(type) ? (double)(int64_t)value : (double)value;
}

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
	double number = value_to_double(type, value);

	if (isnan(number))
		snprintf(buf, VALUE_TEXT_SIZE, "nan");
	else if (type == VARWATCH_F32 || type == VARWATCH_F64)
		float_text(buf, type == VARWATCH_F32, number);
	else
		snprintf(buf, VALUE_TEXT_SIZE, is_signed(type) ? "%" PRId64 : "%" PRIu64, value);
	return buf;
}

bool value_is_less(unsigned int type, uint64_t a, uint64_t b)
{
	if (type == VARWATCH_F32 || type == VARWATCH_F64)
		return value_to_double(type, a) < value_to_double(type, b);
	return is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}
