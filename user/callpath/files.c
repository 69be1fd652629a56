/* SPDX-License-Identifier: MIT */
#include "user/callpath/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "common/agent.h"

#define MAX_MAPPINGS 8192
/* Each keeps a descriptor. From then on, the code of tenants has no names. */
#define MAX_FILES_FOR_TENANTS 4096

/* The path is the process's word, so it may name a pipe or a device, or another file by now. */
static int find_regular(const char *path, uint64_t inode, struct stat *status)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0 ||
	    (!fstat(fd, status) && S_ISREG(status->st_mode) && (!inode || status->st_ino == inode)))
		return fd;
	close(fd);
	return -1;
}

/* It finds deleted files too, but needs root. */
static int find_mapped(pid_t pid, const struct xp_mapping *mapping, uint64_t inode,
		       struct stat *status)
{
	char way[80];

	snprintf(way, sizeof(way), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	return find_regular(way, inode, status);
}

/* The second way works once the process has gone. */
static int find_named(pid_t pid, uint64_t inode, const char *path, struct stat *status)
{
	char way[PATH_MAX + 64];
	int fd;

	snprintf(way, sizeof(way), "/proc/%d/root%s", pid, path);
	fd = find_regular(way, inode, status);
	return fd < 0 ? find_regular(path, inode, status) : fd;
}

static struct xp_file *add_file(struct xp_files *files, uint64_t key, int found_fd,
				const char *path)
{
	struct xp_file *file = calloc(1, sizeof(*file) + strlen(path) + 1);
	char again[32];

	if (!file || xp_array_push(&files->all, file)) {
		free(file);
		return NULL;
	}
	snprintf(again, sizeof(again), "/proc/self/fd/%d", found_fd);
	file->key.value = key;
	file->fd = found_fd < 0 ? -1 : open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	file->is_unreadable = file->fd < 0;
	memcpy(file->path, path, strlen(path) + 1);
	file->name = basename(file->path);
	return xp_index_add(&files->index, &file->key) ? NULL : file;
}

/* Takes `fd`, which is -1 if the file was not found. NULL when memory runs out. */
static struct xp_file *get_file(struct xp_files *files, int fd, const struct stat *status,
				uint64_t inode, const char *path)
{
	uint64_t identity[] = { status->st_dev, status->st_ino, status->st_mtim.tv_sec,
				status->st_mtim.tv_nsec };
	uint64_t key = fd < 0 ? XXH3_64bits_withSeed(path, strlen(path), inode)
			      : XXH64(identity, sizeof(identity), 0);
	struct xp_file *file;

	pthread_mutex_lock(&files->lock);
	file = xp_index_find(&files->index, key, struct xp_file) ?: add_file(files, key, fd, path);
	pthread_mutex_unlock(&files->lock);
	if (fd >= 0)
		close(fd);
	return file;
}

void xp_files_free(struct xp_files *files)
{
	xp_array_for_each(slot, &files->all) {
		xp_index_remove(&files->index, &(*slot)->key);
		if ((*slot)->fd >= 0)
			close((*slot)->fd);
		free(*slot);
	}
	xp_array_free(&files->all);
}

int xp_mappings_add(struct xp_mappings *mappings, const struct xp_mapping *mapping)
{
	size_t kept = 0;

	xp_array_for_each(old, mappings)
		if (old->start < mapping->start || old->end > mapping->end)
			mappings->items[kept++] = *old;
	mappings->count = kept;
	return mapping->file && kept < MAX_MAPPINGS ? xp_array_push(mappings, *mapping) : -ENOMEM;
}

int xp_mappings_parse(struct xp_mappings *mappings, struct xp_files *files, pid_t pid,
		      const char *text)
{
	XP_AUTO_FREE char *copy = xp_zeroed(strlen(text) + 1, 1);
	int err = 0;

	if (!copy)
		return -ENOMEM;
	memcpy(copy, text, strlen(text) + 1);
	for (char *rest = copy, *line;
	     !err && mappings->count < MAX_MAPPINGS && (line = strsep(&rest, "\n"));) {
		char access[5], *deleted = strstr(line, " (deleted)");
		struct xp_mapping mapping;
		struct stat status = { 0 };
		uint64_t inode;
		int length = 0, fd;

		if (deleted)
			*deleted = 0;
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4c %" SCNx64 " %*s %" SCNu64 " %n",
			   &mapping.start, &mapping.end, access, &mapping.offset, &inode,
			   &length) != 5 ||
		    access[2] != 'x' || !inode || line[length] != '/')
			continue;
		if (mappings->are_a_tenants && (files->all.count >= MAX_FILES_FOR_TENANTS ||
						strlen(line + length) >= PATH_MAX))
			continue;
		fd = find_mapped(pid, &mapping, inode, &status);
		if (fd < 0 && mappings->are_a_tenants)
			continue;
		if (fd < 0)
			fd = find_named(pid, inode, line + length, &status);
		mapping.file = get_file(files, fd, &status, inode, line + length);
		err = xp_mappings_add(mappings, &mapping);
	}
	return err;
}

struct xp_place xp_mappings_find(const struct xp_mappings *mappings, uint64_t address)
{
	for (size_t i = mappings->count; i--;) {
		const struct xp_mapping *mapping = &mappings->items[i];

		if (address >= mapping->start && address < mapping->end)
			return (struct xp_place){ mapping->file,
						  address - mapping->start + mapping->offset };
	}
	return (struct xp_place){ 0 };
}

bool xp_file_is_agent(const struct xp_file *file)
{
	return file && !strcmp(file->name, XP_AGENT_LIBRARY);
}
