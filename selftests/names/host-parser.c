// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of the parser: random conditions, against what C makes of them. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "resolve/lookup.h"

#define ROUNDS	20000

static const char *const ops[] = {
	"", ">", ">=", "<", "<=", "==", "!=", "inside", "outside", "changed", "unchanged",
	"increased", "decreased",
};

static const struct type {
	const char *name;
	uint8_t code, bits;
	bool has_sign;
} types[] = {
	{ "u8", VARWATCH_U8, 8, false }, { "s8", VARWATCH_S8, 8, true },
	{ "u16", VARWATCH_U16, 16, false }, { "s16", VARWATCH_S16, 16, true },
	{ "u32", VARWATCH_U32, 32, false }, { "s32", VARWATCH_S32, 32, true },
	{ "u64", VARWATCH_U64, 64, false }, { "s64", VARWATCH_S64, 64, true },
};

static struct program *self;
static uint64_t seed;
static char *text;

/* splitmix64 */
static uint64_t random_bits(void)
{
	uint64_t bits = seed += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static unsigned int below(unsigned int limit)
{
	return random_bits() % limit;
}

/* Add a keyword or a mark, in any letter case and spacing. */
static void add_word(const char *word)
{
	static const char *const gaps[] = { " ", "  ", "\t", "\xc2\xa0", "" };
	unsigned int choices = ARRAY_SIZE(gaps) - !!isalpha(*word);

	append(&text, "%s", gaps[below(choices)]);
	for (; *word; word++)
		append(&text, "%c", below(4) ? *word : toupper(*word));
	append(&text, "%s", gaps[below(choices)]);
}

static void add_integer(__int128 value)
{
	uint64_t magnitude = value < 0 ? -value : value;

	if (value < 0 && below(2))
		append(&text, "-0x%" PRIx64, magnitude);
	else
		append(&text, "%s%" PRIu64, value < 0 ? "-" : "", magnitude);
}

static uint64_t add_time(void)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	unsigned int unit = below(ARRAY_SIZE(units));
	uint64_t ns = 1 + below(1000);

	append(&text, "%" PRIu64, ns);
	add_word(units[unit]);
	while (unit--)
		ns *= 1000;
	return ns;
}

static enum cond_result bind_text(struct varwatch_attr *attr)
{
	struct cond_list parsed = {}, resolved = {};
	enum cond_result result = cond_parse(&parsed, text) ?:
				  cond_resolve(parsed.items[0], self, &resolved) ?:
				  cond_bind(resolved.items[0], self, 0, attr);

	memset(attr->name, 0, sizeof(attr->name));
	cond_list_free(&parsed);
	cond_list_free(&resolved);
	return result;
}

static bool gives(const struct varwatch_attr *wanted)
{
	struct varwatch_attr attr = {};

	return !bind_text(&attr) && !memcmp(&attr, wanted, sizeof(attr));
}

static bool is_refused(void)
{
	return bind_text(&(struct varwatch_attr){}) == COND_BAD;
}

/* Add an integer variable or bit-field, and give its range. */
static void add_variable(struct varwatch_attr *attr, __int128 *min, __int128 *max)
{
	const struct type *type = &types[below(ARRAY_SIZE(types))];
	unsigned int bits = type->bits;

	attr->type = type->code;
	attr->addr = random_bits() & -(uint64_t)(bits / 8);
	append(&text, "%s", type->name);
	if (!below(3)) {
		attr->bit_offset = below(bits);
		bits = 1 + below(bits - attr->bit_offset);
		attr->bit_width = bits;
		append(&text, "[%u..%u]", attr->bit_offset, attr->bit_offset + bits - 1);
	}
	append(&text, "@0x%llx", attr->addr);
	*min = type->has_sign ? -((__int128)1 << (bits - 1)) : 0;
	*max = *min + ((__int128)1 << bits) - 1;
}

/* A number at an edge of the range, just past one, or anywhere in it. */
static __int128 near_range(__int128 min, __int128 max)
{
	__int128 value = (below(2) ? min : max) + below(3) - 1;

	return below(2) && value <= UINT64_MAX ? value : min + random_bits() % (max - min + 1);
}

static bool integer_tests_are_exact_or_refused(void)
{
	struct varwatch_attr attr = { .op = VARWATCH_GT + below(VARWATCH_OUTSIDE) };
	__int128 min, max, low, high;
	bool possible;

	add_variable(&attr, &min, &max);
	add_word(ops[attr.op]);
	low = near_range(min, max);
	high = low;
	add_integer(low);
	attr.threshold = low;
	if (attr.op >= VARWATCH_INSIDE) {
		high = near_range(min, max);
		add_word("..");
		add_integer(high);
		attr.upper = high;
	}
	if (below(2)) {
		add_word("for");
		attr.duration_ns = add_time();
	}
	possible = min <= low && low <= high && high <= max &&
		   !(attr.op == VARWATCH_GT && low == max) &&
		   !(attr.op == VARWATCH_LT && low == min) &&
		   !(attr.op == VARWATCH_OUTSIDE && low == min && high == max);
	return possible ? gives(&attr) : is_refused();
}

static bool stalls_changes_and_rates_keep_their_numbers(void)
{
	struct varwatch_attr attr = { .op = VARWATCH_CHANGED + below(4) };
	__int128 min, max, amount = 1;
	bool wraps;

	add_variable(&attr, &min, &max);
	wraps = !min && max >= UINT16_MAX;
	add_word(ops[attr.op]);
	if (attr.op >= VARWATCH_INCREASED) {
		amount = near_range(1, max - min);
		add_word("by");
		add_integer(amount);
		attr.threshold = amount;
	}
	if (attr.op != VARWATCH_CHANGED) {
		add_word(attr.op == VARWATCH_UNCHANGED ? "for" : "within");
		attr.duration_ns = add_time();
	}
	return amount > 0 && (wraps || amount <= max - min) ? gives(&attr) : is_refused();
}

static bool a_masked_value_has_only_the_bits_of_its_mask(void)
{
	struct varwatch_attr attr = { .op = VARWATCH_EQ };
	bool parentheses = below(2);
	uint64_t value;
	__int128 min, max;

	append(&text, parentheses ? "(" : " ");
	add_variable(&attr, &min, &max);
	attr.type -= min < 0;
	attr.mask = random_bits() & (max - min);
	value = random_bits() & (below(2) ? attr.mask : max - min);
	attr.threshold = value;
	add_word("&");
	append(&text, "0x%llx%s", attr.mask, parentheses ? ")" : "");
	add_word("==");
	add_integer(value);
	return attr.mask && !(value & ~attr.mask) ? gives(&attr) : is_refused();
}

static bool two_variables_keep_their_order(void)
{
	struct varwatch_attr attr = { .op = VARWATCH_NE }, second = {};
	bool difference = below(2);
	__int128 min, max;

	add_variable(&attr, &min, &max);
	add_word(difference ? "-" : "!=");
	add_variable(&second, &min, &max);
	append(&text, difference ? " != 0" : " ");
	attr.flags = difference ? VARWATCH_F_DIFF : VARWATCH_F_AGAINST;
	attr.addr2 = second.addr;
	attr.type2 = second.type;
	attr.bit_offset2 = second.bit_offset;
	attr.bit_width2 = second.bit_width;
	if (difference && types[attr.type - 1].bits != types[second.type - 1].bits)
		return !bind_text(&second) && second.op == VARWATCH_PROGRAM;
	return gives(&attr);
}

static bool a_difference_of_pointers_is_scaled_to_bytes(void)
{
	struct varwatch_attr attr = {
		.op = VARWATCH_GE, .flags = VARWATCH_F_DIFF, .addr = 8, .addr2 = 16,
	};
	unsigned int bits = below(2) ? 32 : 64, size = 1 + below(1000);
	__int128 limit = (__int128)1 << (bits - 1);
	__int128 elements = near_range(-limit / size, (limit - 1) / size);

	attr.type = bits == 32 ? VARWATCH_S32 : VARWATCH_S64;
	attr.type2 = attr.type;
	attr.threshold = elements * size;
	append(&text, "s%u/%u@8 - s%u/%u@16 >= ", bits, size, bits, size);
	add_integer(elements);
	return elements * size >= -limit && elements * size < limit ? gives(&attr) : is_refused();
}

static bool the_kernel_is_given_each_pointer_to_follow(void)
{
	struct varwatch_attr attr = {
		.op = VARWATCH_NE, .flags = VARWATCH_F_AGAINST, .addr = 8, .addr2 = 16,
		.type = VARWATCH_U8, .type2 = VARWATCH_U8, .pointer_size = sizeof(void *),
		.nr_pointers = 1 + below(VARWATCH_MAX_POINTERS),
		.nr_pointers2 = below(VARWATCH_MAX_POINTERS + 1),
	};

	append(&text, "u8@8");
	for (int i = 0; i < attr.nr_pointers; i++) {
		attr.offsets[i] = random_bits();
		append(&text, "->0x%llx", attr.offsets[i]);
	}
	append(&text, " != u8@16");
	for (int i = 0; i < attr.nr_pointers2; i++) {
		attr.offsets2[i] = below(4096);
		append(&text, "->%lld", attr.offsets2[i]);
	}
	return gives(&attr);
}

static bool every_finite_float_survives_being_written(void)
{
	struct varwatch_attr attr = { .op = VARWATCH_LE, .addr = 8 };
	uint64_t bits = random_bits();
	uint32_t word = bits;
	double real;
	float single;

	memcpy(&single, &word, sizeof(single));
	memcpy(&real, &bits, sizeof(real));
	attr.type = below(2) ? VARWATCH_F32 : VARWATCH_F64;
	attr.threshold = attr.type == VARWATCH_F32 ? word : bits;
	real = attr.type == VARWATCH_F32 ? single : real;
	append(&text, "f%d@8 <= ", attr.type == VARWATCH_F32 ? 32 : 64);
	if (below(2))
		append(&text, "%a", real);
	else
		append(&text, "%.*e", attr.type == VARWATCH_F32 ? 8 : 16, real);
	return __builtin_isnan(real) ? is_refused() : gives(&attr);
}

static bool tidied_text_parses_to_itself(void)
{
	static const char *const pieces[] = {
		"a", "b9", "ns::", "'f.c'::", "lib-x.so:", ".m", "->p", "[3]", "[*]", "*", " ", "-",
		"u8@", "0x10", "+4", "->8", "{l}", "exe", "+tls", "~ab", "<T>::", "&", "1", "..",
		"s64/4@", "->'f.c:3'::m",
	};
	struct cond_list parsed = {};
	bool same = true;

	for (unsigned int count = 1 + below(5); count--;)
		append(&text, "%s", pieces[below(ARRAY_SIZE(pieces))]);
	append(&text, " > 1");
	if (!cond_parse(&parsed, text))
		same = !cond_parse(&parsed, cond_text(parsed.items[0])) &&
		       !strcmp(cond_text(parsed.items[0]), cond_text(parsed.items[1]));
	cond_list_free(&parsed);
	return same;
}

static void add_option(const char *name, bool has_value)
{
	append(&text, " ");
	add_word(name);
	if (has_value)
		append(&text, below(2) ? " " : "=");
}

static bool a_lines_own_options_override_the_others(void)
{
	struct varwatch_attr attr = {
		.interval_ns = 1, .holdoff_ns = 2, .history = 3, .flags = VARWATCH_F_REPEAT,
	};
	struct varwatch_attr wanted = attr;
	struct cond_list parsed = {};
	bool ok;

	append(&text, "s32@0x1000 > -1");
	for (unsigned int count = below(5); count--;) {
		switch (below(4)) {
		case 0:
			add_option("--interval", true);
			wanted.interval_ns = add_time();
			break;
		case 1:
			add_option("--holdoff", true);
			wanted.holdoff_ns = add_time();
			break;
		case 2:
			add_option("--history", true);
			wanted.history = below(VARWATCH_MAX_HISTORY + 1);
			append(&text, below(2) ? "%u" : "'%u'", wanted.history);
			break;
		default:
			add_option("--oneshot", false);
			wanted.flags = VARWATCH_F_ONESHOT;
		}
	}
	ok = !cond_parse(&parsed, text) && !strcmp(cond_text(parsed.items[0]), "s32@0x1000 > -1");
	if (ok)
		cond_apply_settings(parsed.items[0], &attr);
	cond_list_free(&parsed);
	return ok && !memcmp(&attr, &wanted, sizeof(attr));
}

#define PROPERTY(function)	{ #function, function }

static const struct {
	const char *name;
	bool (*holds)(void);
} properties[] = {
	PROPERTY(integer_tests_are_exact_or_refused),
	PROPERTY(stalls_changes_and_rates_keep_their_numbers),
	PROPERTY(a_masked_value_has_only_the_bits_of_its_mask),
	PROPERTY(two_variables_keep_their_order),
	PROPERTY(a_difference_of_pointers_is_scaled_to_bytes),
	PROPERTY(the_kernel_is_given_each_pointer_to_follow),
	PROPERTY(every_finite_float_survives_being_written),
	PROPERTY(tidied_text_parses_to_itself),
	PROPERTY(a_lines_own_options_override_the_others),
};

int main(void)
{
	int failures = 0;

	self = program_open_process(getpid());
	if (!self || !freopen("/dev/null", "w", stderr))
		return EXIT_FAILURE;
	printf("1..%zu\n", ARRAY_SIZE(properties));
	for (size_t i = 0; i < ARRAY_SIZE(properties); i++) {
		bool holds = true;

		seed = i;
		for (int round = 0; holds && round < ROUNDS; round++) {
			free(text);
			text = NULL;
			holds = properties[i].holds();
		}
		if (!holds)
			printf("# wrong for: %s\n", text);
		printf("%s %zu %s\n", holds ? "ok" : "not ok", i + 1, properties[i].name);
		failures += !holds;
	}
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
