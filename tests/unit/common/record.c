/* SPDX-License-Identifier: MIT */
#include "common/record.h"

#include <string.h>

#include "tests/unit/check.h"

static void put_two(struct xp_buffer *out)
{
	for (uint32_t type = 1; type <= 2; type++) {
		size_t start = xp_record_begin(out, type);

		xp_buffer_append(out, &type, sizeof(type));
		xp_record_put_string(out, "naïve");
		xp_record_end(out, start);
	}
}

static void records_come_back_as_written(void **state)
{
	struct xp_buffer out = { 0 };
	struct xp_reader stream, record;
	uint32_t type, value, count = 0;

	(void)state;
	put_two(&out);
	stream = (struct xp_reader){ .next = out.items, .left = out.count };
	while (xp_record_next(&stream, &type, &record)) {
		xp_record_get(&record, &value, sizeof(value));
		assert_int_equal(type, ++count);
		assert_int_equal(value, count);
		assert_string_equal(xp_record_get_string(&record), "naïve");
		assert_false(record.failed);
		assert_string_equal(xp_record_get_string(&record), "");
		assert_true(record.failed);
	}
	assert_int_equal(count, 2);
	assert_false(stream.failed);
	xp_buffer_free(&out);
}

static void every_cut_inside_a_record_is_noticed(void **state)
{
	struct xp_buffer out = { 0 };

	(void)state;
	put_two(&out);
	for (size_t size = 0; size < out.count; size++) {
		struct xp_reader stream = { .next = out.items, .left = size }, record;
		uint32_t type, count = 0;

		while (xp_record_next(&stream, &type, &record))
			count++;
		assert_int_equal(count, size / (out.count / 2));
		assert_int_equal(stream.failed, size % (out.count / 2) != 0);
	}
	xp_buffer_free(&out);
}

static void a_string_without_its_end_is_refused(void **state)
{
	struct xp_reader record = { .next = "abcd", .left = 4 };

	(void)state;
	assert_string_equal(xp_record_get_string(&record), "");
	assert_true(record.failed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(records_come_back_as_written),
		cmocka_unit_test(every_cut_inside_a_record_is_noticed),
		cmocka_unit_test(a_string_without_its_end_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
