// SPDX-License-Identifier: GPL-2.0
/*
 * varwatch: values and conditions as text. Each function fills a buffer of
 * VARWATCH_TEXT_LEN bytes and returns it.
 */
#include "../base/base.h"
#include "cond.h"

/* As printf("%a") would, since that needs no arithmetic and loses nothing */
static int print_float(char *buf, size_t size, u8 type, u64 value)
{
	int width = 8 * varwatch_type_size(type), fraction_bits = width == 32 ? 23 : 52;
	int top = (1 << (width - 1 - fraction_bits)) - 1, digits = DIV_ROUND_UP(fraction_bits, 4);
	u64 fraction = (value & (BIT_ULL(fraction_bits) - 1)) << (4 * digits - fraction_bits);
	const char *sign = value >> (width - 1) ? "-" : "";
	int exponent = (value >> fraction_bits) & top;

	if (exponent == top)
		return scnprintf(buf, size, "%s%s", fraction ? "" : sign, fraction ? "nan" : "inf");

	for (; digits > 1 && !(fraction & 0xf); digits--)
		fraction >>= 4;
	return scnprintf(buf, size, "%s0x%x.%0*llxp%+d", sign, !!exponent, digits, fraction,
			 exponent || fraction ? max(exponent, 1) - top / 2 : 0);
}

static int print_value(char *buf, size_t size, u8 type, u64 value)
{
	if (varwatch_type_is_float(type))
		return print_float(buf, size, type, value);
	return scnprintf(buf, size, varwatch_type_is_signed(type) ? "%lld" : "%llu", value);
}

char *varwatch_value_text(char *buf, u8 type, u64 value)
{
	print_value(buf, VARWATCH_TEXT_LEN, type, value);
	return buf;
}

static int print_second(char *buf, size_t size, const struct varwatch_attr *attr)
{
	return attr->addr2 ? scnprintf(buf, size, "@0x%llx", attr->addr2) :
			     scnprintf(buf, size, "@other");
}

/*
 * One word, so that it makes one column: "&0x4!=0", "outside:10..80", ">150,5000000ns".
 * Clear @attr->addr2 if the reader must not see addresses.
 */
char *varwatch_cond_text(char *buf, const struct varwatch_attr *attr)
{
	static const char ops[][11] = {
		">", ">=", "<", "<=", "==", "!=", "inside:", "outside:",
		"changed", "unchanged", "increased:", "decreased:", "program",
	};
	char *pos = buf, *end = buf + VARWATCH_TEXT_LEN;

	if (attr->flags & VARWATCH_F_DIFF) {
		*pos++ = '-';
		pos += print_second(pos, end - pos, attr);
	}
	if (attr->mask)
		pos += scnprintf(pos, end - pos, "&0x%llx", attr->mask);
	pos += scnprintf(pos, end - pos, "%s", ops[attr->op - VARWATCH_GT]);

	if (attr->flags & VARWATCH_F_AGAINST)
		pos += print_second(pos, end - pos, attr);
	else if (attr->op <= VARWATCH_OUTSIDE || varwatch_op_is_rate(attr->op))
		pos += print_value(pos, end - pos, attr->type, attr->threshold);

	if (attr->op == VARWATCH_INSIDE || attr->op == VARWATCH_OUTSIDE) {
		pos += scnprintf(pos, end - pos, "..");
		pos += print_value(pos, end - pos, attr->type, attr->upper);
	}
	if (attr->duration_ns)
		scnprintf(pos, end - pos, ",%lluns", attr->duration_ns);
	return buf;
}
