/* SPDX-License-Identifier: MIT */
/* The FUSE side of the render node. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "common/error.h"

/* More than the argument of any DRM ioctl. */
#define XP_NODE_MAX_ARGUMENT_BYTES 512

enum xp_node_request {
	XP_NODE_OPEN,	   /* the answer names the new file */
	XP_NODE_RELEASE,   /* the last descriptor of a file has gone */
	XP_NODE_IOCTL,	   /* the argument travels both ways */
	XP_NODE_INTERRUPT, /* the thread that waits for `target` has a signal; -EAGAIN asks again */
};

/* A request that only the GPU can answer. The answer is the same, with `result` filled in. */
struct xp_node_message {
	enum xp_node_request request;
	int result;
	uint64_t id;
	uint64_t target;
	uint64_t file;
	pid_t tid;
	uint32_t command;
	uint64_t argument[XP_NODE_MAX_ARGUMENT_BYTES / sizeof(uint64_t)];
};

struct xp_node {
	int fuse;
	int contents;	/* a memfd */
	int backing_id; /* above 0 with passthrough: clients then map `contents` itself */
	int link;	/* without passthrough, this process's end of a socket to the other */
	pid_t gpu;
};

/* Starts the connection. Passthrough takes Linux 6.9 and root. */
int xp_node_connect(int fuse, struct xp_node *out, struct xp_error *error);

static inline bool xp_node_has_passthrough(const struct xp_node *node)
{
	return node->backing_id > 0;
}

/* For the GPU's threads. The first returns false when the node has gone. */
bool xp_node_receive(const struct xp_node *node, struct xp_node_message *out);
void xp_node_answer(const struct xp_node *node, const struct xp_node_message *message);

/* Without passthrough, another process than the GPU's runs this, until the GPU has gone. */
void xp_node_relay(const struct xp_node *node);
