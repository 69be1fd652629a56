/* SPDX-License-Identifier: MIT */
/* Starts a recording, after moving aside whatever had its name. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/store/internal.h"

/* On the first byte, which SQLite never locks. */
static const struct flock writer_lock = { .l_type = F_WRLCK, .l_len = 1 };

static bool is_being_recorded(const char *path)
{
	struct flock lock = writer_lock;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool locked = fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	return locked;
}

static int create_new(const char *path)
{
	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

/* A database that was cut off in a commit is whole only together with these. */
static const char *const suffixes[] = { "-journal", "-wal", "-shm" };

static bool has_journal(const char *path)
{
	for (size_t i = 0; i < XP_COUNT_OF(suffixes); i++) {
		char journal[PATH_MAX + 16];

		snprintf(journal, sizeof(journal), "%s%s", path, suffixes[i]);
		if (!access(journal, F_OK))
			return true;
	}
	return false;
}

/* Takes the first of PATH.1, PATH.2, ... that is free, by making an empty file of that name. */
static int reserve_copy(const char *path, char copy[PATH_MAX], struct xp_error *error)
{
	for (unsigned int n = 1;; n++) {
		int fd;

		if (snprintf(copy, PATH_MAX, "%s.%u", path, n) >= PATH_MAX)
			return xp_fail(error, ENAMETOOLONG, "the path is too long: %s", path);
		/* SQLite would play the journal of a deleted file back into this one. */
		if (has_journal(copy))
			continue;
		fd = create_new(copy);
		if (fd >= 0) {
			close(fd);
			return 0;
		}
		if (errno != EEXIST)
			return xp_fail_errno(error, "cannot keep the existing %s as %s", path,
					     copy);
	}
}

static int move_journals(const char *path, const char *copy, struct xp_error *error)
{
	for (size_t i = 0; i < XP_COUNT_OF(suffixes); i++) {
		char from[PATH_MAX + 16], to[PATH_MAX + 16];

		snprintf(from, sizeof(from), "%s%s", path, suffixes[i]);
		snprintf(to, sizeof(to), "%s%s", copy, suffixes[i]);
		if (rename(from, to) && errno != ENOENT)
			return xp_fail_errno(error, "cannot keep %s as %s", from, to);
	}
	return 0;
}

static int move_aside(const char *path, char **kept, struct xp_error *error)
{
	char copy[PATH_MAX];
	struct stat status;
	int err;

	if (lstat(path, &status))
		return 0;
	if (!stat(path, &status) && !S_ISREG(status.st_mode))
		return xp_fail(error, EINVAL, "cannot record to %s: it is not a regular file",
			       path);
	if (is_being_recorded(path))
		return xp_fail(error, EBUSY,
			       "another xeprobe is recording to %s; choose another name with -o",
			       path);
	err = reserve_copy(path, copy, error);
	if (err)
		return err;
	if (rename(path, copy)) {
		err = xp_fail_errno(error, "cannot keep the existing %s as %s", path, copy);
		unlink(copy);
		return err;
	}
	*kept = strdup(copy);
	return *kept ? move_journals(path, copy, error) : xp_fail_memory(error);
}

static int write_schema(struct xp_store *store, struct xp_error *error)
{
	char header[128];

	snprintf(header, sizeof(header),
		 "PRAGMA synchronous = NORMAL; BEGIN; "
		 "PRAGMA application_id = %d; PRAGMA user_version = %d",
		 XP_STORE_APPLICATION_ID, XP_STORE_VERSION);
	if (sqlite3_exec(store->db, header, NULL, NULL, NULL) || xp_store_upgrade(store, 0))
		return store->failure = xp_store_fail(store, error);
	return xp_store_commit(store, error);
}

int xp_store_create(const char *path, struct xp_store **out, char **kept, struct xp_error *error)
{
	struct xp_store *store;
	int fd, err;

	*kept = NULL;
	err = move_aside(path, kept, error);
	if (err)
		return err;
	fd = create_new(path);
	if (fd < 0)
		return xp_fail_errno(error, "cannot create %s", path);
	/* Where the file system has no locks, a second writer goes unnoticed. */
	fcntl(fd, F_OFD_SETLK, &writer_lock);
	err = xp_store_connect(path, true, &store, error);
	if (err) {
		close(fd);
	} else {
		store->writer_fd = fd;
		err = write_schema(store, error);
	}
	if (err) {
		xp_store_close(store);
		unlink(path);
		return err;
	}
	*out = store;
	return 0;
}

int xp_store_resume(const char *path, struct xp_store **out, struct xp_error *error)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;
	struct xp_store *store;

	if (fd < 0)
		return xp_fail_errno(error, "cannot open %s", path);
	err = xp_store_connect(path, true, &store, error);
	if (err) {
		xp_store_close(store);
		close(fd);
		return err;
	}
	store->writer_fd = fd;
	*out = store;
	return 0;
}

int xp_store_create_in_memory(const char *name, struct xp_store **out, struct xp_error *error)
{
	struct xp_store *store = calloc(1, sizeof(*store));
	int err;

	if (!store)
		return xp_fail_memory(error);
	*store = (struct xp_store){ .path = strdup(name), .writer_fd = -1 };
	err = !store->path || sqlite3_open(":memory:", &store->db) ? xp_fail_memory(error)
								   : write_schema(store, error);
	if (err)
		xp_store_close(store);
	else
		*out = store;
	return err;
}
