/* SPDX-License-Identifier: MIT */
/*
 * A file system of one file, whose opens and ioctls go to the GPU.
 *
 * With passthrough the GPU reads the requests itself. Without it, the GPU must map the node to
 * share pages with its clients, and then waits for reads and writes of the page cache, at times
 * with its address space locked, or while it dies. So a process that maps nothing serves those,
 * and relays the rest.
 */
#include "vgpu/drm/fuse.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "vgpu/memory/store.h"

#define MAX_TRANSFER_BYTES (128 * 1024)

struct request {
	struct fuse_in_header header;
	union {
		struct fuse_init_in init;
		struct fuse_read_in read;
		struct fuse_write_in write;
		struct fuse_fallocate_in fallocate;
		struct fuse_release_in release;
		struct fuse_ioctl_in ioctl;
		struct fuse_interrupt_in interrupt;
		char bytes[MAX_TRANSFER_BYTES + XP_PAGE_BYTES];
	};
};

/* A failure means that the kernel has withdrawn the request, and wants no answer. */
static void answer_parts(const struct xp_node *node, uint64_t id, int err, struct iovec first,
			 struct iovec second)
{
	struct fuse_out_header header = { .len = sizeof(header), .error = err, .unique = id };
	const struct iovec parts[] = { { &header, sizeof(header) }, first, second };

	if (!err)
		header.len += first.iov_len + second.iov_len;
	(void)!writev(node->fuse, parts, err ? 1 : XP_COUNT_OF(parts));
}

static void answer(const struct xp_node *node, uint64_t id, int err, const void *body, size_t size)
{
	answer_parts(node, id, err, (struct iovec){ (void *)body, size }, (struct iovec){ 0 });
}

static void answer_open(const struct xp_node *node, uint64_t id, int err, uint64_t file)
{
	/* Cached pages are the memory: they must stay, and need no saving at a close. */
	struct fuse_open_out out = { .fh = file, .open_flags = FOPEN_NOFLUSH | FOPEN_KEEP_CACHE };

	/* The second flag keeps write(2) from passing through as well. */
	if (xp_node_has_passthrough(node))
		out = (struct fuse_open_out){ file,
					      FOPEN_PASSTHROUGH | FOPEN_DIRECT_IO | FOPEN_NOFLUSH,
					      node->backing_id };
	answer(node, id, err, &out, sizeof(out));
}

static void answer_message(const struct xp_node *node, const struct xp_node_message *message)
{
	struct fuse_ioctl_out out = { .result = message->result };
	size_t size = _IOC_DIR(message->command) & _IOC_READ ? _IOC_SIZE(message->command) : 0;

	if (message->request == XP_NODE_IOCTL)
		answer_parts(node, message->id, 0, (struct iovec){ &out, sizeof(out) },
			     (struct iovec){ (void *)message->argument, size });
	else if (message->request == XP_NODE_OPEN)
		answer_open(node, message->id, message->result, message->file);
	else if (message->request == XP_NODE_RELEASE || message->result)
		answer(node, message->id, message->result, NULL, 0);
}

static void on_init(const struct xp_node *node, struct request *request)
{
	const struct fuse_init_in *in = &request->init;
	const struct fuse_init_out out = {
		.major = FUSE_KERNEL_VERSION,
		.minor = FUSE_KERNEL_MINOR_VERSION,
		.max_readahead = in->max_readahead,
		.flags = in->flags & (FUSE_ASYNC_READ | FUSE_BIG_WRITES | FUSE_INIT_EXT),
		.flags2 = in->flags & FUSE_INIT_EXT ? in->flags2 & FUSE_PASSTHROUGH >> 32 : 0,
		.max_background = 64,
		.congestion_threshold = 48,
		.max_write = MAX_TRANSFER_BYTES,
		.max_stack_depth = 1,
	};

	answer(node, request->header.unique, 0, &out, sizeof(out));
}

static void on_getattr(const struct xp_node *node, struct request *request)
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

	answer(node, request->header.unique, 0, &out, sizeof(out));
}

static void on_statfs(const struct xp_node *node, struct request *request)
{
	const struct fuse_statfs_out out = { .st = { .bsize = XP_PAGE_BYTES,
						     .namelen = NAME_MAX } };

	answer(node, request->header.unique, 0, &out, sizeof(out));
}

static void on_read(const struct xp_node *node, struct request *request)
{
	ssize_t done =
		pread(node->contents, request->bytes, MIN(request->read.size, MAX_TRANSFER_BYTES),
		      (off_t)request->read.offset);

	answer(node, request->header.unique, done < 0 ? -errno : 0, request->bytes, done);
}

static void on_write(const struct xp_node *node, struct request *request)
{
	const struct fuse_write_in *in = &request->write;
	const struct fuse_write_out out = { .size = in->size };
	int err = 0;

	if (!(in->write_flags & FUSE_WRITE_CACHE))
		err = -EINVAL; /* for write(2), as on a real node */
	else if (pwrite(node->contents, request->bytes + sizeof(*in), in->size,
			(off_t)in->offset) != in->size)
		err = -ENOSPC;
	answer(node, request->header.unique, err, &out, sizeof(out));
}

/* Only for file 0, which is the one that the GPU opens to map its memory. */
static void on_fallocate(const struct xp_node *node, struct request *request)
{
	const struct fuse_fallocate_in *in = &request->fallocate;
	int err = 0;

	if (in->fh)
		err = -ENODEV;
	else if (fallocate(node->contents, (int)in->mode, (off_t)in->offset, (off_t)in->length))
		err = -errno;
	answer(node, request->header.unique, err, NULL, 0);
}

/* Returns false if the request is not one for the GPU. */
static bool to_message(const struct xp_node *node, const struct request *request,
		       struct xp_node_message *out)
{
	*out = (struct xp_node_message){ .id = request->header.unique,
					 .tid = (pid_t)request->header.pid };
	switch (request->header.opcode) {
	case FUSE_OPEN:
		out->request = XP_NODE_OPEN;
		return !node->gpu || out->tid != node->gpu;
	case FUSE_RELEASE:
		out->request = XP_NODE_RELEASE;
		out->file = request->release.fh;
		return true;
	case FUSE_INTERRUPT:
		out->request = XP_NODE_INTERRUPT;
		out->target = request->interrupt.unique;
		return true;
	case FUSE_IOCTL:
		out->request = XP_NODE_IOCTL;
		out->file = request->ioctl.fh;
		out->command = request->ioctl.cmd;
		memcpy(out->argument, request->bytes + sizeof(request->ioctl),
		       MIN(request->ioctl.in_size, sizeof(out->argument)));
		return _IOC_SIZE(out->command) <= sizeof(out->argument);
	default:
		return false;
	}
}

static void on_own_open(const struct xp_node *node, struct request *request)
{
	answer_open(node, request->header.unique, 0, 0);
}

static void on_oversized_ioctl(const struct xp_node *node, struct request *request)
{
	answer(node, request->header.unique, -EINVAL, NULL, 0);
}

/* Yields 1 with a message for the GPU, 0 without one, and -1 when the connection has ended. */
static int take_request(const struct xp_node *node, struct xp_node_message *out)
{
	static void (*const handlers[])(const struct xp_node *node, struct request *request) = {
		[FUSE_INIT] = on_init,	   [FUSE_GETATTR] = on_getattr,
		[FUSE_STATFS] = on_statfs, [FUSE_READ] = on_read,
		[FUSE_WRITE] = on_write,   [FUSE_FALLOCATE] = on_fallocate,
		[FUSE_OPEN] = on_own_open, [FUSE_IOCTL] = on_oversized_ioctl,
	};
	struct request request;
	uint32_t opcode;

	if (read(node->fuse, &request, sizeof(request)) < 0)
		return errno == EAGAIN || errno == EINTR || errno == ENOENT ? 0 : -1;
	if (to_message(node, &request, out))
		return 1;
	opcode = request.header.opcode;
	if (opcode < XP_COUNT_OF(handlers) && handlers[opcode])
		handlers[opcode](node, &request);
	else
		answer(node, request.header.unique, -ENOSYS, NULL, 0);
	return 0;
}

int xp_node_connect(int fuse, struct xp_node *out, struct xp_error *error)
{
	struct xp_node_message unused;

	*out = (struct xp_node){ .fuse = fuse, .contents = memfd_create("xeprobe-vgpu", 0) };
	/* The first request is FUSE_INIT. */
	if (out->contents < 0 || ftruncate(out->contents, XP_STORE_BYTES) ||
	    take_request(out, &unused))
		return xp_fail_errno(error, "cannot create the virtual GPU's memory");
	out->backing_id = ioctl(fuse, FUSE_DEV_IOC_BACKING_OPEN,
				&(struct fuse_backing_map){ .fd = out->contents });
	return 0;
}

static bool link_receive(const struct xp_node *node, struct xp_node_message *out)
{
	return TEMP_FAILURE_RETRY(recv(node->link, out, sizeof(*out), 0)) == sizeof(*out);
}

/* If the other side has gone, the next link_receive tells. */
static void link_send(const struct xp_node *node, const struct xp_node_message *message)
{
	send(node->link, message, sizeof(*message), MSG_NOSIGNAL);
}

bool xp_node_receive(const struct xp_node *node, struct xp_node_message *out)
{
	int taken;

	if (!xp_node_has_passthrough(node))
		return link_receive(node, out);
	while (!(taken = take_request(node, out)))
		;
	return taken > 0;
}

void xp_node_answer(const struct xp_node *node, const struct xp_node_message *message)
{
	(xp_node_has_passthrough(node) ? answer_message : link_send)(node, message);
}

void xp_node_relay(const struct xp_node *node)
{
	struct pollfd sides[] = { { .fd = node->fuse, .events = POLLIN },
				  { .fd = node->link, .events = POLLIN } };
	struct xp_node_message message;
	int taken = fcntl(node->fuse, F_SETFL, O_NONBLOCK);

	while (taken >= 0 && TEMP_FAILURE_RETRY(poll(sides, XP_COUNT_OF(sides), -1)) > 0) {
		if (sides[1].revents && !link_receive(node, &message))
			return;
		if (sides[1].revents)
			answer_message(node, &message);
		taken = sides[0].revents ? take_request(node, &message) : 0;
		if (taken > 0)
			link_send(node, &message);
	}
}
