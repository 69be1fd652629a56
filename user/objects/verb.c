/* SPDX-License-Identifier: MIT */
/* Finds a verb, and parses its keywords and prints its help from one table. */
#include <assert.h>
#include <ctype.h>
#include <string.h>

#include "user/command/numbers.h"
#include "user/objects/protocol.h"

XP_REGISTRY(verbs, struct xp_verb);

static int compare(const struct xp_verb *a, const struct xp_verb *b)
{
	return strcmp(a->object, b->object) ?: strcmp(a->name, b->name);
}

const struct xp_verb *xp_verb_next(const struct xp_verb *previous)
{
	const struct xp_verb *next = NULL;

	xp_registry_for_each(slot, verbs)
		if (*slot && (!previous || compare(*slot, previous) > 0) &&
		    (!next || compare(*slot, next) < 0))
			next = *slot;
	return next;
}

/* " pid PID [kernel GLOB]" */
static void word_keywords(const struct xp_verb *verb, struct xp_buffer *out)
{
	xp_buffer_printf(out, "%s", "");
	for (const struct xp_keyword *keyword = verb->keywords; keyword && keyword->name; keyword++)
		xp_buffer_printf(
			out, keyword->flags & XP_KEYWORD_REQUIRED ? " %s%s%s" : " [%s%s%s]",
			keyword->name, keyword->argument ? " " : "", keyword->argument ?: "");
}

void xp_object_print_help(const char *object, FILE *out)
{
	fprintf(out, "\nVerbs:\n");
	for (const struct xp_verb *verb = NULL; (verb = xp_verb_next(verb));) {
		struct xp_buffer keywords = { 0 };

		if (strcmp(verb->object, object) != 0)
			continue;
		word_keywords(verb, &keywords);
		fprintf(out, "  %-6s  %s%s%s\n", verb->name, verb->summary,
			keywords.count ? ":" : "", keywords.items ?: "");
		xp_buffer_free(&keywords);
	}
}

static int find_verb(struct xp_question *question, const char *object, const char *name,
		     struct xp_error *error)
{
	struct xp_buffer names = { 0 };

	question->verb = NULL;
	for (const struct xp_verb *verb = NULL; (verb = xp_verb_next(verb));) {
		if (strcmp(verb->object, object) != 0)
			continue;
		if (name && !strcmp(verb->name, name))
			question->verb = verb;
		xp_buffer_printf(&names, "%s%s", names.count ? ", " : "", verb->name);
	}
	if (!names.count)
		xp_error_set(error, "there is no object '%s'", object);
	else if (!name)
		xp_error_set(error, "%s needs a verb: %s", object, names.items);
	else if (!question->verb)
		xp_error_set(error, "%s has no verb '%s'; it has %s", object, name, names.items);
	xp_buffer_free(&names);
	return question->verb ? 0 : -EINVAL;
}

/* -1 if there is none. */
static int find_keyword(const struct xp_verb *verb, const char *name)
{
	for (int i = 0; verb->keywords && verb->keywords[i].name; i++) {
		assert(i < XP_MAX_KEYWORDS);
		if (!strcmp(verb->keywords[i].name, name))
			return i;
	}
	return -1;
}

/* 0 unless it is one from 1 to INT_MAX. */
static int read_number(const char *text)
{
	int number;

	return xp_parse_integer(text, 1, INT_MAX, &number) ? number : 0;
}

static int set_value(struct xp_question *question, int place, const char *value,
		     struct xp_error *error)
{
	const struct xp_keyword *keyword = &question->verb->keywords[place];

	if (question->values[place])
		return xp_fail(error, EINVAL, "%s is given twice", keyword->name);
	if (!value || (keyword->argument && !*value))
		return xp_fail(error, EINVAL, "%s needs a value", keyword->name);
	if (strlen(value) >= XP_VALUE_MAX_BYTES)
		return xp_fail(error, EINVAL,
			       "the value of %s is longer than the limit of %d bytes",
			       keyword->name, XP_VALUE_MAX_BYTES - 1);
	if (keyword->flags & XP_KEYWORD_NUMBER && !read_number(value))
		return xp_fail(error, EINVAL, "%s needs a whole number from 1 to %d, not '%s'",
			       keyword->name, INT_MAX, value);
	question->values[place] = value;
	return 0;
}

static int take_keywords(struct xp_question *question, const char *const *words, size_t count,
			 struct xp_error *error)
{
	const struct xp_keyword *keywords = question->verb->keywords;
	int err = 0;

	for (size_t i = 0; i < count && !err; i++) {
		int place = find_keyword(question->verb, words[i]);

		if (place >= 0 && keywords[place].argument)
			err = set_value(question, place, ++i < count ? words[i] : NULL, error);
		else if (place >= 0)
			err = set_value(question, place, "", error);
		else if (!i && keywords && keywords[0].argument &&
			 (!(keywords[0].flags & XP_KEYWORD_NUMBER) ||
			  isdigit((unsigned char)*words[0])))
			err = set_value(question, 0, words[0], error);
		else
			err = xp_fail(error, EINVAL, "'%.200s' is no keyword here", words[i]);
	}
	for (size_t i = 0; !err && keywords && keywords[i].name; i++)
		if (keywords[i].flags & XP_KEYWORD_REQUIRED && !question->values[i])
			err = xp_fail(error, EINVAL, "%s is missing", keywords[i].name);
	return err;
}

int xp_question_parse(struct xp_question *question, const char *object, const char *const *words,
		      size_t count, struct xp_error *error)
{
	struct xp_buffer keywords = { 0 };
	struct xp_error cause;

	if (find_verb(question, object, count ? words[0] : NULL, error))
		return -EINVAL;
	if (!take_keywords(question, words + 1, count - 1, &cause))
		return 0;
	word_keywords(question->verb, &keywords);
	xp_error_set(error, "%s; the form is: %s %s%s", cause.text, object, words[0],
		     keywords.items ?: "");
	xp_buffer_free(&keywords);
	return -EINVAL;
}

const char *xp_question_text(const struct xp_question *question, const char *keyword)
{
	int place = find_keyword(question->verb, keyword);

	return place < 0 ? NULL : question->values[place];
}

int xp_question_number(const struct xp_question *question, const char *keyword)
{
	return read_number(xp_question_text(question, keyword) ?: "");
}

enum xp_format xp_question_format(const struct xp_question *question)
{
	return question->verb->has_one_row && question->format == XP_FORMAT_TEXT ? XP_FORMAT_FIELDS
										 : question->format;
}
