/* SPDX-License-Identifier: MIT */
/*
 * `xeprobe OBJECT VERB [KEYWORD [VALUE]]...`, which the daemon answers. A verb is one struct that
 * registers itself. Parsing, help, -j, errors, exit statuses and `batch` come with that.
 */
#pragma once

#include "user/command/command.h"
#include "user/output/table.h"

#define XP_MAX_KEYWORDS 8
#define XP_PAYLOAD_MAX_BYTES (4 << 20)
#define XP_PARTLY_DONE (-ECANCELED)

struct xp_call;

/* A list of them ends with an empty one. The name of the first may be left out: `proc show 7`. */
struct xp_keyword {
	const char *name;
	const char *argument; /* "PID"; NULL for a word that stands alone */
	enum {
		XP_KEYWORD_REQUIRED = 1 << 0,
		XP_KEYWORD_NUMBER = 1 << 1, /* from 1 to INT_MAX */
	} flags;
};

/* A command, parsed. Both sides have one. */
struct xp_question {
	const struct xp_verb *verb;
	enum xp_format format;
	const char *directory;		     /* the daemon's; only in the client */
	const char *values[XP_MAX_KEYWORDS]; /* in the order of the keywords */
	struct xp_buffer payload;	     /* from `prepare`; the daemon must not trust it */
};

/*
 * A hook's errno chooses the exit status: ESRCH says that there is no such thing, EPERM and ENOTSUP
 * that the daemon refuses, and any other is a plain failure.
 */
struct xp_verb {
	const char *object;
	const char *name;
	const char *summary;
	const struct xp_keyword *keywords; /* may be NULL */
	const struct xp_column *columns;   /* for xp_call_table() */
	bool has_one_row;		   /* text shows one column to a line */

	/* In the client, before any command of a batch runs: a failure is a usage error. Or NULL.
	 */
	int (*check)(const struct xp_question *question, struct xp_error *error);
	/* In the client, with the user's rights: reads files and compiles. May be NULL. */
	int (*prepare)(struct xp_question *question, struct xp_error *error);
	/* In the daemon, which it must not make wait: see user/daemon/call.h. */
	int (*answer)(struct xp_call *call, struct xp_error *error);
	/*
	 * In the client. NULL copies the answer, which is then a table in the question's format.
	 * After a failure `out` is dropped, unless that is XP_PARTLY_DONE.
	 */
	int (*print)(const struct xp_question *question, const struct xp_buffer *answer, FILE *out,
		     struct xp_error *error);
};

#define XP_VERB(verb) XP_REGISTER(verbs, verb)

/* NULL if the keyword was not given, and "" for one that stands alone. */
const char *xp_question_text(const struct xp_question *question, const char *keyword);
/* 0 if it was not given. */
int xp_question_number(const struct xp_question *question, const char *keyword);
/* In which the verb's table is printed. */
enum xp_format xp_question_format(const struct xp_question *question);

/* In the order of objects and names; NULL before the first and after the last. */
const struct xp_verb *xp_verb_next(const struct xp_verb *previous);

extern const struct xp_option xp_object_options[];
void xp_object_print_help(const char *object, FILE *out);
int xp_object_run(const struct xp_command *command, int argc, char **argv);

/* Makes a command of an object, once: XP_OBJECT(proc, "show the processes that use a GPU"). */
#define XP_OBJECT(object, text)                                      \
	static const struct xp_command object##_command;             \
	static void object##_help(FILE *out)                         \
	{                                                            \
		xp_object_print_help(#object, out);                  \
	}                                                            \
	static int object##_run(int argc, char **argv)               \
	{                                                            \
		return xp_object_run(&object##_command, argc, argv); \
	}                                                            \
	static const struct xp_command object##_command = {          \
		.name = #object,                                     \
		.synopsis = "VERB [KEYWORD [VALUE]]... [OPTION...]", \
		.summary = (text),                                   \
		.options = xp_object_options,                        \
		.more_help = object##_help,                          \
		.run = object##_run,                                 \
	};                                                           \
	XP_COMMAND(object##_command)
