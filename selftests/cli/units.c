// SPDX-License-Identifier: GPL-2.0
/* Times, sizes and escaping. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/units.h"
#include "base/util.h"
#include "tap.h"

static bool parses(typeof(parse_time) *parse, const char *text, uint64_t expected)
{
	uint64_t value;

	return !parse(text, NULL, &value) && value == expected;
}

static bool refuses(typeof(parse_time) *parse, const char *text, const char *reason)
{
	uint64_t value;

	return strstr(parse(text, NULL, &value) ?: "", reason);
}

static void times_are_read_as_people_type_them(void)
{
	EXPECT(parses(parse_time, "200ms", 200000000));
	EXPECT(parses(parse_time, " 200 MS\r\n", 200000000));
	EXPECT(parses(parse_time, "1.5s", 1500000000));
	EXPECT(parses(parse_time, ".25us", 250));
	EXPECT(parses(parse_time, "10\u00b5s", 10000));
	EXPECT(parses(parse_time, "2min", 120 * NSEC_PER_SEC));
	EXPECT(parses(parse_time, "0", 0));
	EXPECT(parses(parse_time, "18446744073709551615ns", UINT64_MAX));
}

static void bad_times_and_sizes_say_why(void)
{
	EXPECT(refuses(parse_time, "5", "unit"));
	EXPECT(refuses(parse_time, "0.5", "unit"));
	EXPECT(refuses(parse_time, "5 weeks", "unit"));
	EXPECT(refuses(parse_time, "", "expected"));
	EXPECT(refuses(parse_time, ".s", "expected"));
	EXPECT(refuses(parse_time, "-1s", "expected"));
	EXPECT(refuses(parse_time, "1s 2", "expected"));
	EXPECT(refuses(parse_time, "18446744073709551616ns", "too long"));
	EXPECT(refuses(parse_time, "999999999999s", "too long"));
	EXPECT(refuses(parse_size, "96Q", "unit"));
	EXPECT(refuses(parse_size, "99999999999G", "too large"));
}

static void sizes_are_powers_of_1024(void)
{
	EXPECT(parses(parse_size, "4096", 4096));
	EXPECT(parses(parse_size, "96k", 96 << 10));
	EXPECT(parses(parse_size, "96 KiB", 96 << 10));
	EXPECT(parses(parse_size, "1.5MB", 3 << 19));
}

static void any_time_in_decimal_seconds_is_exact(void)
{
	srandom(1);
	for (int i = 0; i < 10000 && !tap_failed; i++) {
		uint64_t seconds = random(), ns = random() % NSEC_PER_SEC;
		char text[64];

		snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64 "s", seconds, ns);
		EXPECT(parses(parse_time, text, seconds * NSEC_PER_SEC + ns));
	}
}

static void what_is_printed_reads_back_within_a_tenth(void)
{
	srandom(2);
	for (int i = 0; i < 10000 && !tap_failed; i++) {
		uint64_t value = (uint64_t)random() << random() % 30 >> random() % 30, back;
		char text[UNIT_LEN];

		EXPECT(!parse_time(format_time(text, value), NULL, &back));
		EXPECT(back <= value && value - back <= value / 10);
		EXPECT(!parse_size(format_size(text, value), NULL, &back));
		EXPECT(back <= value && value - back <= value / 10);
	}
}

static bool escapes_to(const char *text, const char *expected)
{
	char escaped[64] = "";
	FILE *out = fmemopen(escaped, sizeof(escaped), "w");

	put_escaped(out, text);
	fclose(out);
	return !strcmp(escaped, expected);
}

static void only_printable_text_reaches_a_terminal(void)
{
	EXPECT(escapes_to("caf\u00e9 \U0001f600", "caf\u00e9 \U0001f600"));
	EXPECT(escapes_to("a\033[2J\n\177", "a\\x1b[2J\\x0a\\x7f"));
	EXPECT(escapes_to("\xc2\x9b", "\\xc2\\x9b"));
	EXPECT(escapes_to("\xc0\xaf\xed\xa0\x80", "\\xc0\\xaf\\xed\\xa0\\x80"));
	EXPECT(escapes_to("cut\xe2\x82", "cut\\xe2\\x82"));
}

int main(void)
{
	RUN(times_are_read_as_people_type_them);
	RUN(bad_times_and_sizes_say_why);
	RUN(sizes_are_powers_of_1024);
	RUN(any_time_in_decimal_seconds_is_exact);
	RUN(what_is_printed_reads_back_within_a_tenth);
	RUN(only_printable_text_reaches_a_terminal);
	return tap_finish();
}
