/* SPDX-License-Identifier: MIT */
/* A pool of threads takes the requests. It grows so that one is always free, since ioctls wait. */
#include "vgpu/drm/server.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vgpu/drm/driver.h"
#include "vgpu/drm/link.h"
#include "vgpu/namespace.h"

struct request {
	struct xp_link_message message;
	struct xp_call call;
	LIST_ENTRY(request) link;
};

static struct {
	const struct xp_model *model;
	const struct xp_driver *driver;
	int link;
	atomic_uint free_threads;
	/* Held from a request's arrival until it is listed, so that its interrupt finds it. */
	pthread_mutex_t arrival_lock;
	pthread_mutex_t requests_lock;
	LIST_HEAD(, request) requests;
	size_t open_files; /* under xp_gpu_lock */
} server = { .arrival_lock = PTHREAD_MUTEX_INITIALIZER,
	     .requests_lock = PTHREAD_MUTEX_INITIALIZER };

int xp_driver_find(const char *name, const struct xp_model *model, const struct xp_driver **out,
		   struct xp_error *error)
{
	bool has_i915 = xp_model_has(model, XP_MODEL_I915);

	*out = has_i915 && strcmp(name, xp_xe_driver.name) != 0 ? &xp_i915_driver : &xp_xe_driver;
	if (!name[0] || !strcmp(name, (*out)->name))
		return 0;
	if (!strcmp(name, xp_i915_driver.name))
		return xp_fail(error, EINVAL, "i915 does not drive %s; it needs xe", model->name);
	return xp_fail(error, EINVAL, "there is no driver '%s'; the drivers are i915 and xe", name);
}

static void receive(struct request *request)
{
	struct xp_link_message *message = &request->message;

	pthread_mutex_lock(&server.arrival_lock);
	/* Without the FUSE side there is no node left to serve. */
	if (TEMP_FAILURE_RETRY(recv(server.link, message, sizeof(*message), 0)) != sizeof(*message))
		_exit(EXIT_FAILURE);
	request->call = (struct xp_call){ .file = (void *)message->file, .tid = message->tid };
	pthread_mutex_lock(&server.requests_lock);
	LIST_INSERT_HEAD(&server.requests, request, link);
	pthread_mutex_unlock(&server.requests_lock);
	pthread_mutex_unlock(&server.arrival_lock);
}

static void interrupt(uint64_t id)
{
	pthread_mutex_lock(&server.requests_lock);
	for (struct request *at = LIST_FIRST(&server.requests); at; at = LIST_NEXT(at, link))
		if (at->message.id == id)
			at->call.interrupted = true;
	pthread_mutex_unlock(&server.requests_lock);
	xp_gpu_wake();
}

static int handle(struct xp_link_message *message, struct xp_call *call)
{
	switch (message->kind) {
	case XP_LINK_IOCTL:
		return xp_file_ioctl(call, message->command, message->argument);
	case XP_LINK_OPEN:
		message->file = (uintptr_t)xp_file_open(server.model, server.driver);
		server.open_files += message->file != 0;
		return message->file ? 0 : -ENOMEM;
	case XP_LINK_RELEASE:
		server.open_files -= call->file != NULL;
		xp_file_close(call->file);
		xp_gpu_wake();
		return 0;
	case XP_LINK_INTERRUPT:
		interrupt(message->id);
	}
	return 0;
}

static void *serve(void *unused);

static int add_thread(void)
{
	pthread_t thread;
	int err;

	server.free_threads++;
	err = pthread_create(&thread, NULL, serve, NULL);
	if (err)
		server.free_threads--;
	return -err;
}

static void *serve(void *unused)
{
	for (struct request request;;) {
		receive(&request);
		if (!--server.free_threads)
			add_thread();
		xp_gpu_lock();
		request.message.result = handle(&request.message, &request.call);
		xp_gpu_unlock();
		pthread_mutex_lock(&server.requests_lock);
		LIST_REMOVE(&request, link);
		pthread_mutex_unlock(&server.requests_lock);
		server.free_threads++;
		if (request.message.kind != XP_LINK_INTERRUPT)
			send(server.link, &request.message, sizeof(request.message), MSG_NOSIGNAL);
	}
	return unused;
}

int xp_server_run(const struct xp_model *model, const struct xp_driver *driver, int link,
		  int command, struct xp_error *error)
{
	/* The kernel learns the node's size and owner only from a stat. */
	int node = stat(XP_NODE_PATH, &(struct stat){ 0 }) ? -1 : open(XP_NODE_PATH, O_RDWR);
	int err = node < 0 ? xp_fail_errno(error, "cannot open " XP_NODE_PATH)
			   : xp_store_open(node, error);

	if (err)
		return err;
	server.model = model;
	server.driver = driver;
	server.link = link;
	err = add_thread();
	if (err)
		return xp_fail(error, -err, "cannot start the virtual GPU: %s", strerror(-err));
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = command, .events = POLLIN }, 1, -1));
	xp_gpu_lock();
	while (server.open_files)
		xp_gpu_wait(UINT64_MAX);
	return 0;
}
