/* SPDX-License-Identifier: MIT */
/* A script's tokens and literals, and the place of a mistake. */
#include <stdio.h>
#include <string.h>

#include "user/command/command.h"
#include "user/output/escape.h"
#include "user/script/parser.h"

#define DIGITS "0123456789"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define NO_BREAK_SPACE "\xc2\xa0"
#define MAX_DEPTH 48

void xp_parser_fail(struct xp_parser *parser, const char *at, const char *format, ...)
{
	struct xp_script *script = parser->script;
	va_list args;

	parser->token = XP_TOKEN_END;
	if (script->mistake_at)
		return;
	script->mistake_at = at;
	va_start(args, format);
	vsnprintf(script->mistake.text, sizeof(script->mistake.text), format, args);
	va_end(args);
}

void xp_parser_want(struct xp_parser *parser, const char *what)
{
	if (parser->token)
		xp_parser_fail(parser, parser->at, "expected %s, not '%.*s'", what,
			       (int)MIN(parser->end - parser->at, 40), parser->at);
	else
		xp_parser_fail(parser, parser->at, "expected %s, but the script ends", what);
}

/* Returns the start of its line. */
static const char *locate_mistake(const struct xp_script *script, const char *name,
				  struct xp_error *out)
{
	const char *start = script->text;
	size_t line = 1, column = 1;

	for (const char *next = start; next < script->mistake_at; next++) {
		column += (*next & 0xc0) != 0x80;
		if (*next == '\n' || (*next == '\r' && next[1] != '\n'))
			line++, column = 1, start = next + 1;
	}
	*out = script->mistake;
	xp_error_prefix(out, "%s:%zu:%zu", name, line, column);
	return start;
}

void xp_script_print_mistake(const struct xp_script *script, const char *name, struct xp_error *out)
{
	const char *start = locate_mistake(script, name, out), *at = script->mistake_at;
	struct xp_buffer raw = { 0 }, shown = { 0 };
	size_t indent;

	xp_buffer_printf(&raw, "%.*s", (int)(at - start), start);
	xp_escape_terminal(&shown, raw.items ?: "");
	indent = xp_text_width(shown.items ?: "");
	raw.count = 0;
	xp_buffer_printf(&raw, "%.*s", (int)strcspn(at, "\r\n"), at);
	xp_escape_terminal(&shown, raw.items ?: "");
	xp_say("%s", out->text);
	fprintf(stderr, "%s\n%*s^\n", shown.items ?: "", (int)indent, "");
	xp_buffer_free(&raw);
	xp_buffer_free(&shown);
}

const char *xp_parser_skip(const char *text)
{
	for (;;) {
		const char *close;

		text += strspn(text, " \t\r\n\f");
		close = strncmp(text, "/*", 2) ? NULL : strstr(text + 2, "*/");
		if (close)
			text = close + 2;
		else if (*text == '#' || !strncmp(text, "//", 2))
			text += strcspn(text, "\r\n");
		else if (!strncmp(text, NO_BREAK_SPACE, 2))
			text += 2;
		else
			return text;
	}
}

static void scan_string(struct xp_parser *parser)
{
	const char *end = parser->at + 1;

	while (!strchr("\"\r\n", *end))
		end += *end == '\\' && end[1] ? 2 : 1;
	parser->token = XP_TOKEN_STRING;
	parser->end = end + !!*end;
	if (*end != '"')
		xp_parser_fail(parser, parser->at, "this string has no closing quote");
}

static void scan_sign(struct xp_parser *parser)
{
	static const char pairs[] = "==!=<=>=&&||<<>>++--+=-=";
	const char *at = parser->at;

	parser->token = (unsigned char)*at;
	parser->end = at + 1;
	while ((*parser->end & 0xc0) == 0x80)
		parser->end++;
	for (const char *pair = pairs; *pair; pair += 2)
		if (!strncmp(at, pair, 2))
			parser->token = XP_PAIR(at[0], at[1]), parser->end = at + 2;
	if (!strncmp(at, "/*", 2))
		xp_parser_fail(parser, at, "this comment has no end");
}

void xp_parser_next(struct xp_parser *parser)
{
	const char *at = parser->script->mistake_at ? "" : xp_parser_skip(parser->end);

	if (!*at) {
		parser->at = parser->end;
		parser->token = XP_TOKEN_END;
		return;
	}
	parser->at = at;
	parser->end = at + 1 + strspn(at + 1, WORD);
	if (*at == '@' || *at == '$')
		parser->token = *at == '@' ? XP_TOKEN_MAP : XP_TOKEN_VARIABLE;
	else if (strchr(WORD, *at))
		parser->token = strchr(DIGITS, *at) ? XP_TOKEN_NUMBER : XP_TOKEN_WORD;
	else if (*at == '"')
		scan_string(parser);
	else
		scan_sign(parser);
}

bool xp_parser_take(struct xp_parser *parser, int token)
{
	if (parser->token != token)
		return false;
	xp_parser_next(parser);
	return true;
}

bool xp_parser_take_word(struct xp_parser *parser, const char *word)
{
	size_t length = strlen(word);

	return parser->at + length == parser->end && !strncmp(parser->at, word, length) &&
	       xp_parser_take(parser, XP_TOKEN_WORD);
}

void xp_parser_expect(struct xp_parser *parser, char token)
{
	if (!xp_parser_take(parser, token))
		xp_parser_want(parser, (char[]){ '\'', token, '\'', 0 });
}

void xp_parser_descend(struct xp_parser *parser)
{
	if (++parser->depth > MAX_DEPTH)
		xp_parser_fail(parser, parser->at, "this is nested over %d deep", MAX_DEPTH);
}

const char *xp_parser_keep(struct xp_parser *parser, const char *text, size_t length)
{
	char **copy = xp_array_extend(&parser->script->strings, 1);

	if (copy)
		*copy = strndup(text, length);
	if (copy && *copy)
		return *copy;
	xp_parser_fail(parser, parser->at, "out of memory");
	return "";
}

struct xp_node *xp_parser_node(struct xp_parser *parser, enum xp_node_kind kind)
{
	struct xp_script *script = parser->script;
	struct xp_node *node = &script->nodes[script->node_count];

	/* The last quarter serves the callers that have yet to return. */
	if (script->node_count >= XP_SCRIPT_MAX_NODES * 3 / 4)
		xp_parser_fail(parser, parser->at, "the script has over %d terms",
			       XP_SCRIPT_MAX_NODES * 3 / 4);
	script->node_count += script->node_count < XP_SCRIPT_MAX_NODES - 1;
	*node = (struct xp_node){ .kind = kind, .at = parser->at, .events = parser->events };
	return node;
}

static const char *read_string(struct xp_parser *parser)
{
	static const char letters[] = "nt\\\"", meanings[] = "\n\t\\\"";
	struct xp_buffer text = { 0 };
	const char *kept;

	for (const char *next = parser->at + 1; next < parser->end - 1; next++) {
		const char *letter = *next == '\\' ? strchr(letters, *++next) : "";

		if (letter)
			xp_buffer_append(&text, *letter ? &meanings[letter - letters] : next, 1);
		else
			xp_parser_fail(parser, next - 1, "the escapes are \\n, \\t, \\\\ and \\\"");
	}
	if (text.failed)
		xp_parser_fail(parser, parser->at, "out of memory");
	kept = xp_parser_keep(parser, text.items ?: "", text.count);
	xp_buffer_free(&text);
	return kept;
}

static uint64_t read_number(struct xp_parser *parser)
{
	const char *at = parser->at;
	bool is_hex = !strncasecmp(at, "0x", 2);
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(at, &end, is_hex ? 16 : 10);
	if (end != parser->end || *end == '.' || (!is_hex && *at == '0' && end > at + 1))
		xp_parser_fail(parser, at, "numbers are whole, and written like 255 or 0xff");
	else if (errno || (!is_hex && number > INT64_MAX))
		xp_parser_fail(parser, at, "this number does not fit 64 bits with a sign");
	return number;
}

struct xp_node *xp_parse_literal(struct xp_parser *parser)
{
	struct xp_node *node = xp_parser_node(parser, XP_NODE_CONSTANT);

	node->is_text = parser->token == XP_TOKEN_STRING;
	node->value = node->is_text ? XP_TEXT(read_string(parser)) : XP_INT(read_number(parser));
	xp_parser_next(parser);
	return node;
}

const char *xp_conversion_read(const char *text, struct xp_conversion *out)
{
	*out = (struct xp_conversion){ 0 };
	for (; *text == '-' || *text == '0'; text++)
		*(*text == '-' ? &out->is_left : &out->has_zeros) = true;
	for (; *text >= '0' && *text <= '9' && out->width < 100; text++)
		out->width = 10 * out->width + *text - '0';
	text += strspn(text, "l");
	if (strchr("duxs%", *text))
		out->letter = *text;
	return text + !!*text;
}
