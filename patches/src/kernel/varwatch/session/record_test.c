// SPDX-License-Identifier: GPL-2.0
/* varwatch: unit tests of building records, and of the names in them. */
#include <kunit/test.h>

#include "record.h"

#define DRAFT_BYTES	128
#define GARBAGE		0xa5

/* An empty record, in memory that has been used before */
static int make_draft(struct kunit *test)
{
	struct varwatch_draft *draft;

	draft = kunit_kzalloc(test, sizeof(*draft) + DRAFT_BYTES, GFP_KERNEL);
	if (!draft)
		return -ENOMEM;

	*draft = (struct varwatch_draft){ memset(draft + 1, GARBAGE, DRAFT_BYTES), DRAFT_BYTES };
	draft->record->size = sizeof(*draft->record);
	test->priv = draft;
	return 0;
}

static void a_section_and_its_padding_start_as_zeros(struct kunit *test)
{
	struct varwatch_draft *draft = test->priv;
	u8 *body = varwatch_section_add(draft, VARWATCH_SECTION_SYMBOL, 8, 3);

	KUNIT_ASSERT_NOT_NULL(test, body);
	KUNIT_EXPECT_NULL(test, memchr_inv(body, 0, 8));
	KUNIT_EXPECT_NULL(test, memchr_inv(body + 8 + 3, 0, 5));
	KUNIT_EXPECT_EQ(test, body[16], GARBAGE);
	KUNIT_EXPECT_EQ(test, draft->record->size, sizeof(*draft->record) + 24);
}

static void a_section_gets_the_room_that_is_left_and_no_more(struct kunit *test)
{
	struct varwatch_draft *draft = test->priv;
	u32 room = varwatch_draft_room(draft, 8);

	KUNIT_EXPECT_NULL(test, varwatch_section_add(draft, VARWATCH_SECTION_SYMBOL, 8, room + 1));
	KUNIT_EXPECT_NOT_NULL(test, varwatch_section_add(draft, VARWATCH_SECTION_SYMBOL, 8, room));
	KUNIT_EXPECT_EQ(test, draft->record->size, DRAFT_BYTES);
	KUNIT_EXPECT_EQ(test, varwatch_draft_room(draft, 0), 0);
}

static void a_walk_sees_what_is_left_after_trimming_and_dropping(struct kunit *test)
{
	struct varwatch_draft *draft = test->priv;
	struct varwatch_section *section;

	varwatch_section_trim(draft, varwatch_section_add(draft, VARWATCH_SECTION_HIT, 8, 40), 1);
	varwatch_section_drop(draft, varwatch_section_add(draft, VARWATCH_SECTION_HIT, 8, 0));
	varwatch_section_add(draft, VARWATCH_SECTION_STATE, 8, 0);

	section = varwatch_next_section(draft->record, NULL);
	KUNIT_EXPECT_EQ(test, varwatch_tail_size(section), 1);
	section = varwatch_next_section(draft->record, section);
	KUNIT_EXPECT_EQ(test, section->type, VARWATCH_SECTION_STATE);
	KUNIT_EXPECT_NULL(test, varwatch_next_section(draft->record, section));
	draft->record->type = VARWATCH_RECORD_TRIGGER;
	KUNIT_EXPECT_EQ(test, varwatch_count_hits(draft->record), 1);
	draft->record->type = VARWATCH_RECORD_CRASH;
	KUNIT_EXPECT_EQ(test, varwatch_count_hits(draft->record), 0);
}

static void the_longest_name_is_escaped_whole(struct kunit *test)
{
	char name[VARWATCH_NAME_LEN], text[VARWATCH_TEXT_LEN];

	KUNIT_EXPECT_STREQ(test, varwatch_escape(text, "a,b\n\xff", ","), "a\\054b\\012\\377");
	memset(name, '\n', sizeof(name));
	KUNIT_EXPECT_EQ(test, strlen(varwatch_escape(text, name, "")), 4 * sizeof(name));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_section_and_its_padding_start_as_zeros),
	KUNIT_CASE(a_section_gets_the_room_that_is_left_and_no_more),
	KUNIT_CASE(a_walk_sees_what_is_left_after_trimming_and_dropping),
	KUNIT_CASE(the_longest_name_is_escaped_whole),
	{}
};

static struct kunit_suite varwatch_record_suite = {
	.name = "varwatch_record",
	.init = make_draft,
	.test_cases = cases,
};

kunit_test_suite(varwatch_record_suite);
