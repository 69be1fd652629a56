/* SPDX-License-Identifier: MIT */
/*
 * The connection to a recording, and writing to it. It uses SQLite's rollback journal rather than a
 * write-ahead log: what is committed is then in the one file, and no shared mapping is needed,
 * which the network file systems of clusters lack.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "user/store/internal.h"

#define BUSY_TIMEOUT_MS 30000

/* Tries the second byte, which nothing else locks. NFS gives ENOLCK, and Lustre ENOSYS. */
static bool lacks_locks(const char *path)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = 1, .l_len = 1 };
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool lacks = fd >= 0 && fcntl(fd, F_SETLK, &lock) &&
		     (errno == ENOLCK || errno == ENOSYS || errno == EOPNOTSUPP);

	if (fd >= 0)
		close(fd);
	return lacks;
}

int xp_store_connect(const char *path, bool is_writer, struct xp_store **out,
		     struct xp_error *error)
{
	struct xp_store *store = calloc(1, sizeof(*store));
	XP_AUTO_FREE char *name = NULL;
	int mode;

	*out = store;
	if (!store)
		return xp_fail_memory(error);
	store->writer_fd = -1;
	store->path = strdup(path);
	/* SQLite gives a meaning to names such as ":memory:" and "file:x". */
	if (!store->path || asprintf(&name, "%s%s", path[0] == '/' ? "" : "./", path) < 0)
		return xp_fail_memory(error);
	/*
	 * A reader asks to write too, if it may, to undo a commit that a crash cut short. Without
	 * locks it could not tell that from a commit under way, and would ruin the recording.
	 */
	store->lacks_locks = lacks_locks(path);
	mode = store->lacks_locks && !is_writer ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE;
	if (sqlite3_open_v2(name, &store->db, mode | SQLITE_OPEN_NOMUTEX,
			    store->lacks_locks ? "unix-none" : NULL))
		return xp_store_fail(store, error);
	sqlite3_busy_timeout(store->db, BUSY_TIMEOUT_MS);
	sqlite3_db_config(store->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	return 0;
}

void xp_store_close(struct xp_store *store)
{
	struct xp_error ignored;

	if (!store)
		return;
	if (store->db)
		xp_store_commit(store, &ignored);
	xp_array_for_each(statement, &store->statements)
		sqlite3_finalize(statement->prepared);
	xp_array_free(&store->statements);
	sqlite3_close(store->db);
	/* Last, because closing any descriptor of the file drops SQLite's locks on it. */
	if (store->writer_fd >= 0)
		close(store->writer_fd);
	free(store->path);
	free(store);
}

struct sqlite3 *xp_store_database(struct xp_store *store)
{
	return store->db;
}

int xp_store_fail(struct xp_store *store, struct xp_error *error)
{
	const char *path = store->path, *cause = sqlite3_errmsg(store->db);
	int system = sqlite3_system_errno(store->db);

	if (sqlite3_extended_errcode(store->db) == SQLITE_READONLY_ROLLBACK && store->lacks_locks)
		return xp_fail(error, EBUSY,
			       "%s is being written, or was cut off; try again, or copy it and "
			       "%s-journal to a file system with locks",
			       path, path);
	if (sqlite3_extended_errcode(store->db) == SQLITE_READONLY_ROLLBACK)
		return xp_fail(error, EROFS,
			       "%s was cut off while it was written; to repair it, copy it and "
			       "%s-journal to where you may write",
			       path, path);
	switch (sqlite3_errcode(store->db)) {
	case SQLITE_NOMEM:
		return xp_fail_memory(error);
	case SQLITE_NOTADB:
		return xp_fail(error, EINVAL, "%s is not an xeprobe recording", path);
	case SQLITE_CORRUPT:
		return xp_fail(error, EBADMSG, "%s is damaged or truncated", path);
	case SQLITE_FULL:
		return xp_fail(error, ENOSPC, "%s: the disk is full", path);
	case SQLITE_BUSY:
		return xp_fail(error, EBUSY, "%s is locked by another program", path);
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return xp_fail(error, EIO, "%s: %s", path, system ? strerror(system) : cause);
	default:
		if (store->writer_fd < 0)
			return xp_fail(error, EBADMSG, "%s is damaged: %s", path, cause);
		return xp_fail(error, EIO, "%s: %s", path, cause);
	}
}

/* Statements are string literals, and few, so their address finds them. */
static sqlite3_stmt *prepare(struct xp_store *store, const char *sql)
{
	struct xp_statement added = { .sql = sql };

	xp_array_for_each(statement, &store->statements)
		if (statement->sql == sql)
			return statement->prepared;
	if (sqlite3_prepare_v2(store->db, sql, -1, &added.prepared, NULL)) {
		store->failure = xp_store_fail(store, &store->cause);
		return NULL;
	}
	if (xp_array_push(&store->statements, added)) {
		sqlite3_finalize(added.prepared);
		store->failure = xp_fail_memory(&store->cause);
		return NULL;
	}
	return added.prepared;
}

static int bind(sqlite3_stmt *statement, int index, const struct xp_value *value)
{
	switch (value->kind) {
	case XP_VALUE_INT:
		return sqlite3_bind_int64(statement, index, value->integer);
	case XP_VALUE_REAL:
		return sqlite3_bind_double(statement, index, value->real);
	case XP_VALUE_TEXT:
		return sqlite3_bind_text(statement, index, value->text, -1, SQLITE_STATIC);
	case XP_VALUE_BLOB:
		return sqlite3_bind_blob64(statement, index, value->text, value->integer,
					   SQLITE_STATIC);
	default:
		return sqlite3_bind_null(statement, index);
	}
}

int xp_store_bind(sqlite3_stmt *statement, const struct xp_value *values, size_t count)
{
	int status = SQLITE_OK;

	for (size_t i = 0; i < count && !status; i++)
		status = bind(statement, i + 1, &values[i]);
	return status;
}

static int64_t run(struct xp_store *store, const char *sql, const struct xp_value *values,
		   size_t count)
{
	sqlite3_stmt *statement = store->failure ? NULL : prepare(store, sql);
	int64_t first = 0;
	int status;

	if (!statement)
		return 0;
	status = xp_store_bind(statement, values, count);
	if (!status)
		status = sqlite3_step(statement);
	if (status == SQLITE_ROW)
		first = sqlite3_column_int64(statement, 0);
	else if (status != SQLITE_DONE)
		store->failure = xp_store_fail(store, &store->cause);
	if (sqlite3_reset(statement) && !store->failure)
		store->failure = xp_store_fail(store, &store->cause);
	sqlite3_clear_bindings(statement);
	return first;
}

int64_t xp_store_write_values(struct xp_store *store, const char *sql,
			      const struct xp_value *values, size_t count)
{
	if (sqlite3_get_autocommit(store->db))
		run(store, "BEGIN", NULL, 0);
	return run(store, sql, values, count);
}

void xp_store_write_each(struct xp_store *store, const char *const *statements, size_t count)
{
	for (size_t i = 0; i < count; i++)
		xp_store_write_values(store, statements[i], NULL, 0);
}

int64_t xp_store_process(struct xp_store *store, int pid, uint64_t start_ticks, const char *comm)
{
	return xp_store_write(store,
			      "INSERT INTO processes (pid, start_ticks, comm) VALUES (?, ?, ?) "
			      "ON CONFLICT DO UPDATE SET comm = excluded.comm RETURNING id",
			      XP_INT(pid), XP_INT(start_ticks), XP_TEXT(comm));
}

int xp_store_commit(struct xp_store *store, struct xp_error *error)
{
	if (!sqlite3_get_autocommit(store->db))
		run(store, "COMMIT", NULL, 0);
	if (store->failure)
		*error = store->cause;
	return store->failure;
}
