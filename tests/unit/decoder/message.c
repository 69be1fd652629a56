/* SPDX-License-Identifier: MIT */
/* Decoded messages against the comments that IGA prints for the same descriptors. */
#include "decoder/message.h"

#include <stdio.h>
#include <string.h>

#include "decoder/code.h"
#include "tests/unit/check.h"

/* Gives IGA's comment, or false if we do not decode the message. */
static bool describe(const char *platform_name, const char *sfid, unsigned int lanes, uint32_t desc,
		     struct xp_message *message, char comment[256])
{
	const struct xp_platform *platform = xp_platform_by_name(platform_name);
	struct xp_buffer bytes = { 0 };
	struct xp_code *code;
	struct xp_error error;

	snprintf(comment, 256, "send.%s (%u|M0) r10 r1 r40:2 0x3000000 0x%x {$0}", sfid, lanes,
		 desc);
	assert_ok(xp_assemble(platform, comment, &bytes, &error), &error);
	assert_ok(xp_code_decode(platform, bytes.items, bytes.count, &code, &error), &error);

	bool known = !xp_message_decode(platform, code->insts, message, &error);

	snprintf(comment, 256, "%s", strrchr(code->insts->text, ';') + 2);
	xp_code_free(code);
	xp_buffer_free(&bytes);
	return known;
}

static void spell_lsc(const struct xp_message *message, const char *sfid, struct xp_buffer *out)
{
	if (message->kind == XP_MESSAGE_ATOMIC)
		xp_buffer_printf(out, "atomic_%s", xp_atomic_name(message->atomic));
	else
		xp_buffer_printf(out, "%s%s", message->kind == XP_MESSAGE_LOAD ? "load" : "store",
				 message->channel_mask ? "_quad" : "");
	xp_buffer_printf(out, ".%s.d%u%s", sfid, 8 * message->memory_bytes,
			 message->memory_bytes < message->register_bytes ? "u32" : "");
	if (message->channel_mask)
		xp_buffer_printf(out, ".");
	else if (message->vector > 1 || message->transposed)
		xp_buffer_printf(out, "x%u%s", message->vector, message->transposed ? "t" : "");
	for (unsigned int channel = 0; channel < 4; channel++)
		if (message->channel_mask >> channel & 1)
			xp_buffer_append(out, &"xyzw"[channel], 1);
	xp_buffer_printf(out, ".a%u", 8 * message->address_bytes);
	if (message->model == XP_ADDRESS_BINDING_TABLE)
		xp_buffer_printf(out, ".bti[%u]", message->surface);
}

static void lsc_messages_are_what_iga_says(void **state)
{
	unsigned int seed = 1, compared = 0;

	(void)state;
	for (unsigned int i = 0; i < 6000; i++) {
		bool local = i % 4 == 0;
		const char *sfid = local ? "slm" : "ugm";
		uint32_t desc = 0x04200000 | (rand_r(&seed) & 0xff80) | rand_r(&seed) % 0x1b |
				(i % 4 == 1 ? 0x60000000 : 0);
		struct xp_buffer ours = { 0 };
		struct xp_message message;
		char theirs[256];

		if (!describe(i % 3 ? "dg2" : "pvc", sfid, 1, desc, &message, theirs))
			continue;
		spell_lsc(&message, sfid, &ours);
		assert_string_equal(ours.items, theirs);
		assert_int_equal(message.model == XP_ADDRESS_LOCAL, local);
		xp_buffer_free(&ours);
		compared++;
	}
	assert_true(compared > 400);
}

/* The words that IGA's comment must have, each ended by '|'. */
static void spell_port(const struct xp_message *message, struct xp_buffer *out)
{
	static const char *const atomics[XP_ATOMIC_COUNT] = {
		"increment",
		"decrement",
		"",
		"store",
		"add",
		"subtract",
		" signed|min",
		" signed|max",
		" unsigned|min",
		" unsigned|max",
		"compare and swap",
		"add",
		"subtract",
		"min",
		"max",
		"compare and swap",
		"AND",
		"OR",
		"XOR",
		"commuted",
		"pre-decrement",
	};
	unsigned int bytes = message->vector * message->memory_bytes;

	xp_buffer_printf(out, "%s|",
			 message->kind == XP_MESSAGE_LOAD    ? "read"
			 : message->kind == XP_MESSAGE_STORE ? "write"
							     : atomics[message->atomic]);
	if (message->address_bytes == 8)
		xp_buffer_printf(out, "a64|");
	if (message->kind == XP_MESSAGE_ATOMIC) {
		xp_buffer_printf(out, "%u|", 8 * bytes);
	} else if (message->transposed) {
		xp_buffer_printf(out, "block|");
	} else if (message->channel_mask) {
		xp_buffer_printf(out, "with ");
		for (unsigned int channel = 0; channel < 4; channel++)
			if (message->channel_mask >> channel & 1)
				xp_buffer_append(out, &"xyzw"[channel], 1);
		xp_buffer_printf(out, "|");
	} else if (bytes < 4) {
		xp_buffer_printf(out, " %ub|", 8 * bytes);
	} else if (message->vector > 1) {
		xp_buffer_printf(out, "%cword|", message->memory_bytes == 8 ? 'q' : 'd');
	}
}

static void port_messages_are_what_iga_says(void **state)
{
	unsigned int compared = 0;

	(void)state;
	for (uint32_t bits = 0; bits < 1 << 12; bits++) {
		uint32_t desc = 0x04280001 | bits / 2 << 8;
		struct xp_buffer words = { 0 };
		struct xp_message message;
		char theirs[256], *rest;

		if (!describe("dg2", bits % 2 ? "dc1" : "dc0", 8, desc, &message, theirs) ||
		    message.kind == XP_MESSAGE_FENCE)
			continue;
		/* IGA calls all of dc0's qword messages reads of one element. */
		if (bits % 2 == 0 && message.memory_bytes == 8)
			continue;
		spell_port(&message, &words);
		/* IGA names one message for hwords and counts it in owords. */
		if (message.transposed && !strstr(theirs, "hword aligned block write")) {
			const char *times = strrchr(theirs, 'x');

			assert_int_equal(4 * message.vector,
					 (strstr(theirs, "hword") ? 32 : 16) *
						 (times ? strtol(times + 1, NULL, 10) : 1));
		}
		for (char *word = strtok_r(words.items, "|", &rest); word;
		     word = strtok_r(NULL, "|", &rest))
			if (!strstr(theirs, word))
				fail_msg("0x%x is \"%s\", not \"%s\"", desc, theirs, word);
		xp_buffer_free(&words);
		compared++;
	}
	assert_true(compared > 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lsc_messages_are_what_iga_says),
		cmocka_unit_test(port_messages_are_what_iga_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
