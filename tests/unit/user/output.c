/* SPDX-License-Identifier: MIT */
/* Numbers, escaping and layout. test_report.py reads the same formats with Python's parsers. */
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "decoder/names.h"
#include "tests/unit/check.h"
#include "user/output/escape.h"
#include "user/output/table.h"

#define STRAY "\xef\xbf\xbd"
#define WIDE "\xe6\xbc\xa2" /* takes two columns */

static void assert_made(struct xp_buffer *made, const char *expected)
{
	assert_string_equal(made->items, expected);
	xp_buffer_free(made);
}

static void numbers_are_rounded_into_their_unit(void **state)
{
	const struct {
		enum xp_column_type type;
		struct xp_value value;
		const char *text;
	} cases[] = {
		{ XP_COLUMN_COUNT, XP_INT(0), "0" },
		{ XP_COLUMN_COUNT, XP_INT(999), "999" },
		{ XP_COLUMN_COUNT, XP_INT(1000), "1,000" },
		{ XP_COLUMN_COUNT, XP_INT(INT64_MIN), "-9,223,372,036,854,775,808" },
		{ XP_COLUMN_COUNT, XP_NULL, "-" },
		{ XP_COLUMN_ID, XP_INT(12345), "12345" },
		{ XP_COLUMN_OFFSET, XP_INT(416), "0x01a0" },
		{ XP_COLUMN_DURATION, XP_INT(999), "999 ns" },
		{ XP_COLUMN_DURATION, XP_INT(9996), "10.0 us" },
		{ XP_COLUMN_DURATION, XP_INT(999499), "999 us" },
		{ XP_COLUMN_DURATION, XP_INT(999501), "1.00 ms" },
		{ XP_COLUMN_DURATION, XP_INT(7200000000000), "7,200 s" },
		{ XP_COLUMN_BYTES, XP_INT(1023), "1,023 B" },
		{ XP_COLUMN_BYTES, XP_INT(3 << 19), "1.50 MiB" },
		{ XP_COLUMN_TIME, XP_INT(1000002999), "1.000002 s" },
		{ XP_COLUMN_TIME, XP_INT(-5000), "-0.000005 s" },
		{ XP_COLUMN_SHARE, XP_REAL(0), "0.0%" },
		{ XP_COLUMN_SHARE, XP_REAL(1e-6), "<0.1%" },
		{ XP_COLUMN_SHARE, XP_REAL(0.1236), "12.4%" },
		{ XP_COLUMN_SHARE, XP_REAL(INFINITY), "-" },
	};

	(void)state;
	for (size_t i = 0; i < XP_COUNT_OF(cases); i++) {
		struct xp_buffer out = { 0 };

		xp_format_value(&out, cases[i].type, cases[i].value);
		assert_made(&out, cases[i].text);
	}
}

static void text_stays_text(void **state)
{
	static const struct {
		void (*escape)(struct xp_buffer *out, const char *text);
		const char *text, *escaped;
	} cases[] = {
		{ xp_escape_terminal, "\x1b[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f" },
		{ xp_escape_terminal, "\xc2\x9b \x9b \xe2\x80\xa8", "\\u009b \\x9b \\u2028" },
		{ xp_escape_terminal, "\ta\t" WIDE "\tb", "    a   " WIDE "  b" },
		{ xp_escape_json, "\"\\\n\x1b", "\"\\\"\\\\\\n\\u001b\"" },
		{ xp_escape_json, "\xf0\x9f\x98\x80", "\"\xf0\x9f\x98\x80\"" },
		/* Overlong, a surrogate, past U+10FFFF, and cut short. */
		{ xp_escape_json, "\xc0\x80", "\"" STRAY STRAY "\"" },
		{ xp_escape_json, "\xed\xa0\x80", "\"" STRAY STRAY STRAY "\"" },
		{ xp_escape_json, "\xf4\x90\x80\x80", "\"" STRAY STRAY STRAY STRAY "\"" },
		{ xp_escape_json, "\xe6\xbc", "\"" STRAY STRAY "\"" },
		{ xp_escape_csv, "plain\\", "plain\\" },
		{ xp_escape_csv, "", "\"\"" },
		{ xp_escape_csv, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"" },
		{ xp_escape_csv, "=1+1", "'=1+1" },
		{ xp_escape_csv, "\t@x", "\"'\t@x\"" },
		{ xp_escape_csv, "a;=b\x1b", "\"a;=b\\x1b\"" },
		{ xp_escape_dot, "\"\\N&lt;", "\\\"\\\\N&amp;lt;" },
	};

	(void)state;
	for (size_t i = 0; i < XP_COUNT_OF(cases); i++) {
		struct xp_buffer out = { 0 };

		cases[i].escape(&out, cases[i].text);
		assert_made(&out, cases[i].escaped);
	}
}

static void a_long_name_loses_its_middle_in_whole_characters(void **state)
{
	char plain[] = "abcdefghijklmnop", wide[] = WIDE WIDE WIDE WIDE WIDE WIDE WIDE WIDE;

	(void)state;
	xp_text_shorten(plain, 16);
	assert_string_equal(plain, "abcdefghijklmnop");
	xp_text_shorten(plain, 12);
	assert_string_equal(plain, "abcde...mnop");
	xp_text_shorten(wide, 13);
	assert_string_equal(wide, WIDE WIDE WIDE "..." WIDE WIDE);
}

static void only_mangled_names_change(void **state)
{
	static const char *const cases[][2] = {
		{ "f", "f" },
		{ "_Znot", "_Znot" },
		{ "_Z5saxpyfPf", "saxpy(float, float*)" },
		{ "_ZTSN4sycl3_V16detail4fillIiEE", "sycl::detail::fill<int>" },
	};

	(void)state;
	for (size_t i = 0; i < XP_COUNT_OF(cases); i++) {
		XP_AUTO_FREE char *name = xp_readable_name(cases[i][0]);

		assert_string_equal(name, cases[i][1]);
	}
}

/* f<A, B<A, A>, B<B<A, A>, B<A, A>>, ...>(), as expression templates nest. */
static void a_name_that_would_have_gigabytes_stays_a_symbol(void **state)
{
	char symbol[512] = "_Z1fI1A1BIS0_S0_E", *end = strchr(symbol, 0);

	(void)state;
	for (const char *last = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *last; last++) {
		XP_AUTO_FREE char *name = NULL;

		memcpy(end, "Evv", sizeof("Evv"));
		name = xp_readable_name(symbol);
		if (*last == '3')
			assert_string_equal(name, "void f<A, B<A, A>, B<B<A, A>, B<A, A> > >()");
		if (*last >= 'F')
			assert_string_equal(name, symbol);
		end += sprintf(end, "S1_IS%c_S%c_E", *last, *last);
	}
}

/* f(B<B<...B<A, A>...>>...): the search for the pack visits 2^34 parts, and prints nothing. */
static void a_name_that_would_take_hours_stays_a_symbol(void **state)
{
	char symbol[512] = "_Z1fDp1BI1A", *end = strchr(symbol, 0);
	sigset_t all, before, after;

	(void)state;
	for (const char *last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *last; last++)
		end += sprintf(end, "S_IS%c_S%c_E", *last, *last);
	memcpy(end, "E", sizeof("E"));
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	for (int i = 0; i < 10000; i++) {
		XP_AUTO_FREE char *name = xp_readable_name(symbol);

		assert_string_equal(name, symbol);
	}
	sigprocmask(SIG_SETMASK, &before, &after);
	assert_true(sigismember(&after, SIGVTALRM));
	assert_true(signal(SIGVTALRM, SIG_DFL) == SIG_DFL);
	only_mangled_names_change(state);
}

/* Prints `repeats` times the same row, then another. The caller frees the result. */
static char *print_table(enum xp_format format, int repeats, int err)
{
	static const struct xp_column columns[] = {
		{ "name", XP_COLUMN_NAME, XP_SHOW_ALWAYS, NULL },
		{ "hidden", XP_COLUMN_BOOL, XP_SHOW_IN_DATA, NULL },
		{ "rare_bytes", XP_COLUMN_BYTES, XP_SHOW_IF_SET, NULL },
		{ "n", XP_COLUMN_COUNT, XP_SHOW_ALWAYS, NULL },
		{ 0 },
	};
	struct xp_error error;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct xp_table *table = xp_table_begin(out, format, "test", columns);

	for (int i = 0; i < repeats; i++)
		xp_table_row(table,
			     (struct xp_value[]){ XP_TEXT(WIDE), XP_INT(1), XP_NULL, XP_INT(7) });
	xp_table_row(table,
		     (struct xp_value[]){ XP_TEXT("other"), XP_INT(0), XP_INT(8), XP_INT(1234) });
	assert_int_equal(xp_table_end(table, err, &error), err);
	fclose(out);
	return text;
}

static void one_table_in_each_format(void **state)
{
	static const char *const expected[] = {
		[XP_FORMAT_TEXT] = "name   rare bytes      n\n" WIDE "              -      7\n"
				   "other         8 B  1,234\n",
		[XP_FORMAT_JSON] =
			"{\"schema\":1,\"view\":\"test\",\"rows\":["
			"{\"name\":\"" WIDE "\",\"hidden\":true,\"rare_bytes\":null,\"n\":7},"
			"{\"name\":\"other\",\"hidden\":false,\"rare_bytes\":8,\"n\":1234}]}\n",
		[XP_FORMAT_CSV] =
			"name,hidden,rare_bytes,n\n" WIDE ",true,,7\nother,false,8,1234\n",
	};

	(void)state;
	for (size_t format = 0; format < XP_COUNT_OF(expected); format++) {
		XP_AUTO_FREE char *text = print_table(format, 1, 0);

		if (expected[format])
			assert_string_equal(text, expected[format]);
	}
}

static void a_column_that_first_has_a_value_late_is_not_lost(void **state)
{
	XP_AUTO_FREE char *text = print_table(XP_FORMAT_TEXT, 30000, 0);

	(void)state;
	assert_ptr_equal(strstr(text, "name  n\n" WIDE "    7\n"), text);
	assert_string_equal(strstr(text, "name   rare"),
			    "name   rare bytes      n\nother         8 B  1,234\n");
}

static void json_that_failed_does_not_look_whole(void **state)
{
	XP_AUTO_FREE char *text = print_table(XP_FORMAT_JSON, 30000, -EIO);

	(void)state;
	assert_null(strstr(text, "]}"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_are_rounded_into_their_unit),
		cmocka_unit_test(text_stays_text),
		cmocka_unit_test(a_long_name_loses_its_middle_in_whole_characters),
		cmocka_unit_test(only_mangled_names_change),
		cmocka_unit_test(a_name_that_would_have_gigabytes_stays_a_symbol),
		cmocka_unit_test(a_name_that_would_take_hours_stays_a_symbol),
		cmocka_unit_test(one_table_in_each_format),
		cmocka_unit_test(a_column_that_first_has_a_value_late_is_not_lost),
		cmocka_unit_test(json_that_failed_does_not_look_whole),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
