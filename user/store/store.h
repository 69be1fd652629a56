/* SPDX-License-Identifier: MIT */
/* A recording: one SQLite file with the tables of schema/ and a format version. */
#pragma once

#include <stdbool.h>

#include "common/error.h"
#include "user/store/value.h"

#define XP_STORE_DEFAULT_PATH "xeprobe.db"

/* The files of a released version never change: raise it, and start a new folder in schema/. */
#define XP_STORE_VERSION 2

struct sqlite3_stmt;
struct xp_store;

/*
 * A file that is already at `path` is renamed first; `kept` gets its new name, or NULL, even if
 * this then fails. The caller frees it.
 */
int xp_store_create(const char *path, struct xp_store **out, char **kept, struct xp_error *error);
/* One without a file. `name` is for messages. */
int xp_store_create_in_memory(const char *name, struct xp_store **out, struct xp_error *error);
/* Commits `store`, and starts a recording at `path` that holds the same. */
int xp_store_copy(struct xp_store *store, const char *path, struct xp_store **out, char **kept,
		  struct xp_error *error);
/* Goes on writing a file that this build has created. */
int xp_store_resume(const char *path, struct xp_store **out, struct xp_error *error);
int xp_store_open(const char *path, struct xp_store **out, struct xp_error *error);

/* Commits, unless a write has failed. */
void xp_store_close(struct xp_store *store);

/*
 * Runs one statement, a string literal that is prepared once, with a value for each "?". Yields the
 * first column of its first row (RETURNING id), or 0. After a failure it does nothing, and
 * xp_store_commit() reports the cause.
 */
#define xp_store_write(store, sql, ...)                                       \
	xp_store_write_values(store, sql, (struct xp_value[]){ __VA_ARGS__ }, \
			      XP_COUNT_OF(((struct xp_value[]){ __VA_ARGS__ })))

int64_t xp_store_write_values(struct xp_store *store, const char *sql,
			      const struct xp_value *values, size_t count);

/* Runs each statement of an array of literals without values. */
#define xp_store_write_all(store, statements) \
	xp_store_write_each(store, statements, XP_COUNT_OF(statements))

void xp_store_write_each(struct xp_store *store, const char *const *statements, size_t count);

/* The id of a process, added if it is new. `comm` replaces its name, which exec changes. */
int64_t xp_store_process(struct xp_store *store, int pid, uint64_t start_ticks, const char *comm);

/* Makes all that was written survive a crash. */
int xp_store_commit(struct xp_store *store, struct xp_error *error);

/* For reading: the connection, and the wording of its last failure. */
struct sqlite3 *xp_store_database(struct xp_store *store);
int xp_store_fail(struct xp_store *store, struct xp_error *error);

/* Gives a statement its parameters. Returns SQLite's status. */
int xp_store_bind(struct sqlite3_stmt *statement, const struct xp_value *values, size_t count);
