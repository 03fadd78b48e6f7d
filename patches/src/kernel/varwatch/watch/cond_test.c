// SPDX-License-Identifier: GPL-2.0
/* varwatch: unit tests of conditions, and of their text. */
#include <kunit/test.h>

#include "../base/base.h"
#include "cond.h"

#define F32_ONE		0x3f800000
#define F32_NAN		0x7fc00000
#define F32_MINUS_ZERO	0x80000000

struct subject {
	struct varwatch_cond cond;
	struct varwatch_terms terms;
	struct varwatch_bucket window[VARWATCH_BUCKETS + 1];
};

static struct varwatch_cond *make_cond(struct kunit *test, const struct varwatch_attr *attr)
{
	struct subject *subject = kunit_kzalloc(test, sizeof(*subject), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, subject);
	KUNIT_ASSERT_EQ(test, varwatch_cond_check(attr), 0);
	varwatch_cond_init(&subject->cond, attr,
			   varwatch_cond_needs_terms(attr) ? &subject->terms : NULL,
			   subject->window);
	return &subject->cond;
}

static void a_value_has_the_sign_of_its_type(struct kunit *test)
{
	struct varwatch_attr attr = { .type = VARWATCH_S8, .op = VARWATCH_LT };

	KUNIT_EXPECT_TRUE(test, varwatch_cond_test(make_cond(test, &attr), 0xff, 0, 1));
	attr.type = VARWATCH_U8;
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(make_cond(test, &attr), 0xff, 0, 1));
}

static void a_bit_field_is_cut_out_and_extended(struct kunit *test)
{
	struct varwatch_attr attr = {
		.type = VARWATCH_S16, .op = VARWATCH_EQ, .bit_offset = 4, .bit_width = 3,
	};

	KUNIT_EXPECT_EQ(test, (s64)varwatch_cond_value(make_cond(test, &attr), 0x8f6f, 0), -2LL);
}

static void floats_compare_as_in_c(struct kunit *test)
{
	struct varwatch_attr attr = { .type = VARWATCH_F32, .op = VARWATCH_GE };
	struct varwatch_cond *cond = make_cond(test, &attr);

	KUNIT_EXPECT_TRUE(test, varwatch_cond_test(cond, F32_ONE, 0, 1));
	KUNIT_EXPECT_TRUE(test, varwatch_cond_test(cond, F32_MINUS_ZERO, 0, 2));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, F32_MINUS_ZERO | F32_ONE, 0, 3));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, F32_NAN, 0, 4));
}

static void a_difference_survives_wrap_around(struct kunit *test)
{
	struct varwatch_attr attr = {
		.type = VARWATCH_U32, .type2 = VARWATCH_U32, .op = VARWATCH_GT,
		.flags = VARWATCH_F_DIFF,
	};

	KUNIT_EXPECT_EQ(test, varwatch_cond_value(make_cond(test, &attr), 3, U32_MAX - 1), 5ULL);
}

static void a_stall_counts_from_the_last_change_or_restart(struct kunit *test)
{
	struct varwatch_attr attr = {
		.type = VARWATCH_U32, .op = VARWATCH_UNCHANGED, .duration_ns = 10,
	};
	struct varwatch_cond *cond = make_cond(test, &attr);

	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 1, 0, 100));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 2, 0, 109));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 2, 0, 118));
	KUNIT_EXPECT_TRUE(test, varwatch_cond_test(cond, 2, 0, 119));
	varwatch_cond_restart(cond);
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 2, 0, 120));
}

static void a_rate_wraps_only_between_the_ends_of_the_range(struct kunit *test)
{
	struct varwatch_attr attr = {
		.type = VARWATCH_U16, .op = VARWATCH_INCREASED, .threshold = 100,
		.duration_ns = 1000,
	};
	struct varwatch_cond *cond = make_cond(test, &attr);

	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 40000, 0, 1));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 0, 0, 2));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 65500, 0, 3));
	KUNIT_EXPECT_FALSE(test, varwatch_cond_test(cond, 63, 0, 4));
	KUNIT_EXPECT_TRUE(test, varwatch_cond_test(cond, 64, 0, 5));
}

static void the_quiet_range_ends_at_the_threshold(struct kunit *test)
{
	struct varwatch_attr attr = { .type = VARWATCH_U8, .op = VARWATCH_GT, .threshold = 150 };
	struct varwatch_cond *cond = make_cond(test, &attr);
	struct varwatch_quiet quiet;
	u64 raw;

	varwatch_cond_test(cond, 7, 0, 1);
	KUNIT_ASSERT_TRUE(test, varwatch_cond_quiet(cond, 7, &quiet));
	for (raw = 0; raw <= U8_MAX; raw++)
		KUNIT_EXPECT_EQ(test, ((raw - quiet.first) & quiet.mask) <= quiet.span, raw < 150);
}

static void fields_that_do_not_go_together_are_refused(struct kunit *test)
{
	static const struct varwatch_attr bad[] = {
		{ .type = VARWATCH_U8 },
		{ .type = VARWATCH_F32, .op = VARWATCH_GT, .mask = 1 },
		{ .type = VARWATCH_U8, .op = VARWATCH_GT, .bit_offset = 4, .bit_width = 5 },
		{ .type = VARWATCH_U8, .op = VARWATCH_UNCHANGED },
		{ .type = VARWATCH_U8, .op = VARWATCH_INCREASED, .duration_ns = 1 },
	};
	int i;

	for (i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ(test, varwatch_cond_check(&bad[i]), -EINVAL);
}

static void a_condition_is_one_word(struct kunit *test)
{
	struct varwatch_attr attr = {
		.type = VARWATCH_S32, .op = VARWATCH_OUTSIDE, .threshold = -10, .upper = 80,
		.mask = 0xff, .duration_ns = 5,
	};
	char text[VARWATCH_TEXT_LEN];

	KUNIT_EXPECT_STREQ(test, varwatch_cond_text(text, &attr), "&0xffoutside:-10..80,5ns");
	KUNIT_EXPECT_STREQ(test, varwatch_value_text(text, VARWATCH_F32, 0xbfc00000), "-0x1.8p+0");
	KUNIT_EXPECT_STREQ(test, varwatch_value_text(text, VARWATCH_F32, F32_NAN), "nan");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_value_has_the_sign_of_its_type),
	KUNIT_CASE(a_bit_field_is_cut_out_and_extended),
	KUNIT_CASE(floats_compare_as_in_c),
	KUNIT_CASE(a_difference_survives_wrap_around),
	KUNIT_CASE(a_stall_counts_from_the_last_change_or_restart),
	KUNIT_CASE(a_rate_wraps_only_between_the_ends_of_the_range),
	KUNIT_CASE(the_quiet_range_ends_at_the_threshold),
	KUNIT_CASE(fields_that_do_not_go_together_are_refused),
	KUNIT_CASE(a_condition_is_one_word),
	{}
};

static struct kunit_suite varwatch_cond_suite = { .name = "varwatch_cond", .test_cases = cases };

kunit_test_suite(varwatch_cond_suite);
