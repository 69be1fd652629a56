/* SPDX-License-Identifier: MIT */
/*
 * A file system of one file. Reads and writes, which are the kernel filling and cleaning its page
 * cache, are served here from a memfd and never wait for the GPU. Opens and ioctls are passed on.
 * The few requests are taken straight from /dev/fuse, to share one poll with the answers.
 */
#include "vgpu/drm/fuse.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <linux/ioctl.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "vgpu/drm/link.h"
#include "vgpu/memory/store.h"

#define MAX_TRANSFER_BYTES (1 << 20)
#define BUFFER_BYTES (MAX_TRANSFER_BYTES + XP_PAGE_BYTES)

struct node {
	int fuse;
	int link;
	int contents;
	pid_t gpu;
	struct fuse_in_header *request; /* BUFFER_BYTES */
};

/* A failure means that the kernel has withdrawn the request, and wants no answer. */
static void answer_parts(const struct node *node, uint64_t id, int err, struct iovec first,
			 struct iovec second)
{
	struct fuse_out_header header = { .len = sizeof(header), .error = err, .unique = id };
	const struct iovec parts[] = { { &header, sizeof(header) }, first, second };

	if (!err)
		header.len += first.iov_len + second.iov_len;
	(void)!writev(node->fuse, parts, err ? 1 : XP_COUNT_OF(parts));
}

static void answer(const struct node *node, uint64_t id, int err, const void *body, size_t size)
{
	answer_parts(node, id, err, (struct iovec){ (void *)body, size }, (struct iovec){ 0 });
}

static void answer_open(const struct node *node, uint64_t id, int err, uint64_t file)
{
	/* The cached pages are the memory: they must stay, and need no saving at a close. */
	struct fuse_open_out out = { .fh = file, .open_flags = FOPEN_KEEP_CACHE | FOPEN_NOFLUSH };

	answer(node, id, err, &out, sizeof(out));
}

static void pass_on(const struct node *node, struct xp_link_message *message)
{
	message->tid = (pid_t)node->request->pid;
	if (message->kind != XP_LINK_INTERRUPT)
		message->id = node->request->unique;
	/* If the GPU has gone, so will the connection, which fails all that waits on it. */
	send(node->link, message, sizeof(*message), MSG_NOSIGNAL);
}

static void on_init(const struct node *node, const void *body)
{
	const struct fuse_init_in *in = body;
	const struct fuse_init_out out = {
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_KERNEL_MINOR_VERSION,
		.max_readahead = in->max_readahead,
		.flags = in->flags & (FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_MAX_PAGES),
		.max_background = 64,
		.congestion_threshold = 48,
		.max_write = MAX_TRANSFER_BYTES,
		.max_pages = MAX_TRANSFER_BYTES / XP_PAGE_BYTES,
	};

	answer(node, node->request->unique, 0, &out, sizeof(out));
}

static void on_getattr(const struct node *node, const void *body)
{
	const struct fuse_attr_out out = {
		.attr_valid = UINT32_MAX,
		.attr = { .ino = FUSE_ROOT_ID,
			  .size = XP_STORE_BYTES,
			  .mode = S_IFREG | 0666,
			  .nlink = 1,
			  .uid = geteuid(),
			  .gid = getegid() },
	};

	(void)body;
	answer(node, node->request->unique, 0, &out, sizeof(out));
}

static void on_statfs(const struct node *node, const void *body)
{
	const struct fuse_statfs_out out = { .st = { .bsize = XP_PAGE_BYTES,
						     .namelen = NAME_MAX } };

	(void)body;
	answer(node, node->request->unique, 0, &out, sizeof(out));
}

static void on_read(const struct node *node, const void *body)
{
	const struct fuse_read_in in = *(const struct fuse_read_in *)body;
	void *bytes = node->request + 1;
	ssize_t done =
		pread(node->contents, bytes, MIN(in.size, MAX_TRANSFER_BYTES), (off_t)in.offset);

	answer(node, node->request->unique, done < 0 ? -errno : 0, bytes, done);
}

static void on_write(const struct node *node, const void *body)
{
	const struct fuse_write_in *in = body;
	const struct fuse_write_out out = { .size = in->size };
	int err = -EINVAL; /* for write(2), as on a real node */

	if (in->write_flags & FUSE_WRITE_CACHE)
		err = pwrite(node->contents, in + 1, in->size, (off_t)in->offset) == in->size
			      ? 0
			      : -ENOSPC;
	answer(node, node->request->unique, err, &out, sizeof(out));
}

static void on_fallocate(const struct node *node, const void *body)
{
	const struct fuse_fallocate_in *in = body;
	int err = -ENODEV;

	if (!in->fh)
		err = fallocate(node->contents, (int)in->mode, (off_t)in->offset, (off_t)in->length)
			      ? -errno
			      : 0;
	answer(node, node->request->unique, err, NULL, 0);
}

/* File 0 is the one that the GPU opens, to map its memory. */
static void on_open(const struct node *node, const void *body)
{
	(void)body;
	if ((pid_t)node->request->pid == node->gpu)
		answer_open(node, node->request->unique, 0, 0);
	else
		pass_on(node, &(struct xp_link_message){ .kind = XP_LINK_OPEN });
}

static void on_release(const struct node *node, const void *body)
{
	const struct fuse_release_in *in = body;

	pass_on(node, &(struct xp_link_message){ .kind = XP_LINK_RELEASE, .file = in->fh });
}

static void on_ioctl(const struct node *node, const void *body)
{
	const struct fuse_ioctl_in *in = body;
	struct xp_link_message message = { XP_LINK_IOCTL, .file = in->fh, .command = in->cmd };

	if (_IOC_SIZE(in->cmd) > sizeof(message.argument)) {
		answer(node, node->request->unique, -EINVAL, NULL, 0);
		return;
	}
	memcpy(message.argument, in + 1, MIN(in->in_size, sizeof(message.argument)));
	pass_on(node, &message);
}

static void on_interrupt(const struct node *node, const void *body)
{
	const struct fuse_interrupt_in *in = body;

	pass_on(node, &(struct xp_link_message){ .kind = XP_LINK_INTERRUPT, .id = in->unique });
}

static void (*const handlers[])(const struct node *node, const void *body) = {
	[FUSE_INIT] = on_init,	 [FUSE_GETATTR] = on_getattr, [FUSE_STATFS] = on_statfs,
	[FUSE_READ] = on_read,	 [FUSE_WRITE] = on_write,     [FUSE_FALLOCATE] = on_fallocate,
	[FUSE_OPEN] = on_open,	 [FUSE_RELEASE] = on_release, [FUSE_INTERRUPT] = on_interrupt,
	[FUSE_IOCTL] = on_ioctl,
};

/* These two return false when the other side has gone. */
static bool take_request(const struct node *node)
{
	uint32_t opcode;

	if (read(node->fuse, node->request, BUFFER_BYTES) < 0)
		return errno == EAGAIN || errno == EINTR || errno == ENOENT;
	opcode = node->request->opcode;
	if (opcode < XP_COUNT_OF(handlers) && handlers[opcode])
		handlers[opcode](node, node->request + 1);
	else
		answer(node, node->request->unique, -ENOSYS, NULL, 0);
	return true;
}

static bool take_answer(const struct node *node)
{
	struct xp_link_message message;

	if (recv(node->link, &message, sizeof(message), 0) != sizeof(message))
		return false;
	if (message.kind == XP_LINK_IOCTL) {
		struct fuse_ioctl_out out = { .result = message.result };
		size_t size =
			_IOC_DIR(message.command) & _IOC_READ ? _IOC_SIZE(message.command) : 0;

		answer_parts(node, message.id, 0, (struct iovec){ &out, sizeof(out) },
			     (struct iovec){ message.argument, size });
	} else if (message.kind == XP_LINK_OPEN) {
		answer_open(node, message.id, message.result, message.file);
	} else {
		answer(node, message.id, message.result, NULL, 0);
	}
	return true;
}

int xp_fuse_serve(int fuse, int link, pid_t gpu, struct xp_error *error)
{
	static struct fuse_in_header request[howmany(BUFFER_BYTES, sizeof(struct fuse_in_header))];
	const struct node node = { fuse, link, memfd_create("xeprobe-vgpu", 0), gpu, request };
	struct pollfd sides[] = { { .fd = fuse, .events = POLLIN },
				  { .fd = link, .events = POLLIN } };

	if (node.contents < 0 || ftruncate(node.contents, XP_STORE_BYTES) ||
	    fcntl(fuse, F_SETFL, O_NONBLOCK))
		return xp_fail_errno(error, "cannot create the virtual GPU's memory");
	do {
		if (TEMP_FAILURE_RETRY(poll(sides, XP_COUNT_OF(sides), -1)) < 0)
			return xp_fail_errno(error, "the virtual GPU cannot wait for requests");
	} while ((!sides[1].revents || take_answer(&node)) &&
		 (!sides[0].revents || take_request(&node)));
	return 0;
}
