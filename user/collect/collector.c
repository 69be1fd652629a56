/* SPDX-License-Identifier: MIT */
/* The collector's socket. No request can make it wait: each is read and answered piece by piece. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/agent.h"
#include "common/clock.h"
#include "common/record.h"
#include "user/collect/collector-private.h"
#include "user/collect/feature.h"

#define REQUEST_MAX_BYTES (XP_MODULE_MAX_BYTES + XP_AGENT_SOURCE_MAX_BYTES + 64)
/* Further requests wait unread, which also bounds the memory and the number of workers. */
#define MAX_SERVED 64
#define MAX_SERVED_OF_TENANT 4
#define MAX_REQUESTS_OF_TENANT 128
/* To send a request, and to take its answer. */
#define TENANT_PATIENCE_NS (20 * XP_SECOND_NS)
#define MAX_REFUSALS_NOTED 64

struct xp_request {
	TAILQ_ENTRY(xp_request) in_collector;
	int fd;
	pid_t pid;
	uint64_t tenant;
	bool is_served;
	uint64_t deadline_ns;
	struct xp_buffer bytes;
	const struct xp_loaded_module *module; /* whose plan is the answer */
	size_t sent_bytes;
};

/* The driver's events do not depend on the machine's socket, so a recording goes on without it. */
static int start_listening(struct xp_collector *collector, struct xp_error *error)
{
	const struct xp_collect_options *options = collector->options;

	if (options->own_socket)
		return xp_listener_open_at(&collector->listener, options->own_socket, error);
	if (options->is_daemon)
		return xp_listener_open(&collector->listener, options->socket_directory, error);
	if (options->target.kind != XP_TARGET_COMMAND && xp_tools_need_agent(options->tools)) {
		if (!xp_listener_open(&collector->listener, XP_MACHINE_DIRECTORY,
				      &collector->deafness))
			return 0;
		xp_listener_close(&collector->listener);
	}
	return xp_listener_open(&collector->listener, NULL, error);
}

int xp_collector_open(const struct xp_collect_options *options, struct xp_collector **out,
		      struct xp_error *error)
{
	struct xp_collector *collector = calloc(1, sizeof(*collector));
	int err;

	if (!collector)
		return xp_fail_memory(error);
	collector->options = options;
	collector->listener = (struct xp_listener){ .fd = -1, .lock_fd = -1 };
	TAILQ_INIT(&collector->requests);
	collector->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	err = xp_modules_open(&collector->modules, options, error)
		      ?: start_listening(collector, error);
	if (err)
		xp_collector_close(collector);
	else
		*out = collector;
	return err;
}

static void end_request(struct xp_collector *collector, struct xp_request *request)
{
	TAILQ_REMOVE(&collector->requests, request, in_collector);
	close(request->fd);
	xp_buffer_free(&request->bytes);
	free(request);
}

void xp_collector_close(struct xp_collector *collector)
{
	if (!collector)
		return;
	for (struct xp_request *request = TAILQ_FIRST(&collector->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, in_collector);
		end_request(collector, request);
	}
	xp_listener_close(&collector->listener);
	if (collector->wake_fd >= 0)
		close(collector->wake_fd);
	xp_modules_close(&collector->modules);
	free(collector);
}

const char *xp_collector_socket(const struct xp_collector *collector)
{
	return collector->listener.name;
}

const struct xp_modules *xp_collector_modules(const struct xp_collector *collector)
{
	return &collector->modules;
}

void xp_collector_set_store(struct xp_collector *collector, struct xp_store *store)
{
	collector->store = store;
	collector->modules.store = store;
	if (*collector->deafness.text)
		xp_note(store, 0, "agents that were loaded with `xeprobe env` stayed idle: %s",
			collector->deafness.text);
}

int xp_collector_wake_on(struct xp_collector *collector, int fd, struct xp_error *error)
{
	if (epoll_ctl(collector->wake_fd, EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN | EPOLLET }))
		return xp_fail_errno(error, "cannot wait for events");
	return 0;
}

static void refuse(struct xp_collector *collector, pid_t pid, const char *why)
{
	if (pid != collector->last_refused && collector->refusals++ < MAX_REFUSALS_NOTED)
		xp_note(collector->store, 0, "process %d was not followed: %s", pid, why);
	collector->last_refused = pid;
}

static size_t count_requests(const struct xp_collector *collector, uint64_t tenant,
			     bool only_served)
{
	size_t count = 0;

	for (const struct xp_request *request = TAILQ_FIRST(&collector->requests); request;
	     request = TAILQ_NEXT(request, in_collector))
		count += request->tenant == tenant && (request->is_served || !only_served);
	return count;
}

/* False if it is to be turned away. */
static bool admit(struct xp_collector *collector, const struct ucred *peer, uint64_t *tenant)
{
	const struct xp_target *target = &collector->options->target;
	struct xp_error why;

	if (*collector->listener.name != '/') {
		if (peer->uid == geteuid())
			return true;
		xp_error_set(&why, "it runs as another user (%u)", peer->uid);
		refuse(collector, peer->pid, why.text);
		return false;
	}
	if (!peer->pid || !xp_target_covers(target, peer->pid))
		return false;
	if (collector->options->own_socket &&
	    (peer->pid != target->pid || xp_target_has_ended(target)))
		return false;
	*tenant = xp_peer_tenant(peer);
	if (!*tenant || count_requests(collector, *tenant, false) < MAX_REQUESTS_OF_TENANT)
		return true;
	refuse(collector, peer->pid, "its container or user has too many requests open");
	return false;
}

/* False if nobody was waiting. */
static bool accept_request(struct xp_collector *collector)
{
	int fd = accept4(collector->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct xp_request *request = NULL;
	uint64_t tenant = 0;
	struct ucred peer;

	if (fd < 0)
		return false;
	if (!getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) &&
	    admit(collector, &peer, &tenant))
		request = malloc(sizeof(*request));
	if (!request) {
		close(fd);
		return true;
	}
	*request = (struct xp_request){ .fd = fd, .pid = peer.pid, .tenant = tenant };
	TAILQ_INSERT_TAIL(&collector->requests, request, in_collector);
	return true;
}

static void word_welcome(const struct xp_collect_options *options, struct xp_buffer *out)
{
	struct xp_agent_welcome welcome = { 0 };
	size_t start = xp_record_begin(out, XP_AGENT_WELCOME);

	if (options->tools & XP_TOOL_TIME)
		welcome.options |= XP_AGENT_TIME;
	if (options->per_launch)
		welcome.options |= XP_AGENT_PER_LAUNCH;
	xp_buffer_append(out, &welcome, sizeof(welcome));
	xp_record_end(out, start);
	xp_features_tell(options->features, welcome, out);
}

static void send_welcome(const struct xp_collector *collector, int fd, int ring_fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct xp_buffer answer = { 0 };
	struct iovec bytes;
	struct msghdr message = {
		.msg_iov = &bytes,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	struct cmsghdr *rights = (struct cmsghdr *)control;

	word_welcome(collector->options, &answer);
	bytes = (struct iovec){ answer.items, answer.count };
	rights->cmsg_len = CMSG_LEN(sizeof(int));
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(rights), &ring_fd, sizeof(ring_fd));
	if (!answer.failed)
		sendmsg(fd, &message, MSG_NOSIGNAL);
	xp_buffer_free(&answer);
}

static void answer_hello(struct xp_collector *collector, const struct xp_request *request,
			 struct xp_reader *record)
{
	struct xp_agent_hello hello;
	int ring_fd;

	xp_record_get(record, &hello, sizeof(hello));
	if (hello.version != XP_AGENT_VERSION) {
		refuse(collector, request->pid, "its agent is of another xeprobe");
		return;
	}
	ring_fd = xp_process_greet(collector, request->pid, request->tenant);
	if (ring_fd < 0) {
		refuse(collector, request->pid,
		       ring_fd == -EDQUOT ? "its container or user has too many agents"
					  : strerror(-ring_fd));
		return;
	}
	send_welcome(collector, request->fd, ring_fd);
	close(ring_fd);
}

/* The whole request is there. False if nothing more is to be sent. */
static bool act(struct xp_collector *collector, struct xp_request *request)
{
	struct xp_reader stream = { .next = request->bytes.items, .left = request->bytes.count };
	struct xp_reader record;
	const char *source;
	uint32_t type;

	if (!xp_record_next(&stream, &type, &record))
		return false;
	if (type == XP_AGENT_HELLO)
		answer_hello(collector, request, &record);
	if (type != XP_AGENT_MODULE)
		return false;
	source = xp_record_get_string(&record);
	if (!record.failed)
		request->module = xp_modules_add(&collector->modules, record.next, record.left,
						 source, request->pid, request->tenant);
	xp_buffer_free(&request->bytes);
	return request->module;
}

/* These two return false when the request is over. */
static bool receive(struct xp_collector *collector, struct xp_request *request)
{
	for (;;) {
		char chunk[65536];
		ssize_t got = read(request->fd, chunk, sizeof(chunk));

		if (got < 0)
			return errno == EAGAIN || errno == EINTR;
		if (!got)
			return act(collector, request);
		xp_buffer_append(&request->bytes, chunk, got);
		if (request->bytes.failed || request->bytes.count > REQUEST_MAX_BYTES)
			return false;
	}
}

static bool send_plan(struct xp_request *request)
{
	const struct xp_buffer *plan = &request->module->plan;

	while (request->sent_bytes < plan->count && !plan->failed) {
		ssize_t sent = send(request->fd, plan->items + request->sent_bytes,
				    plan->count - request->sent_bytes, MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN || errno == EINTR;
		request->sent_bytes += sent;
	}
	return false;
}

/* Gives the free places to the oldest requests whose tenants have not got their share. */
static void choose_requests(struct xp_collector *collector)
{
	struct xp_request *request;
	size_t served = 0;

	TAILQ_FOREACH(request, &collector->requests, in_collector)
	served += request->is_served;
	for (request = TAILQ_FIRST(&collector->requests); request && served < MAX_SERVED;
	     request = TAILQ_NEXT(request, in_collector)) {
		if (request->is_served ||
		    (request->tenant &&
		     count_requests(collector, request->tenant, true) >= MAX_SERVED_OF_TENANT))
			continue;
		request->is_served = true;
		request->deadline_ns = xp_now_ns() + TENANT_PATIENCE_NS;
		served++;
	}
}

static void await_work(const struct xp_collector *collector, int timeout_ms)
{
	struct pollfd fds[MAX_SERVED + 2] = { { .fd = collector->wake_fd, .events = POLLIN },
					      { .fd = collector->listener.fd, .events = POLLIN } };
	struct epoll_event woken[16];
	size_t count = 2;

	for (const struct xp_request *request = TAILQ_FIRST(&collector->requests); request;
	     request = TAILQ_NEXT(request, in_collector))
		if (request->is_served && (!request->module || request->module->is_ready))
			fds[count++] = (struct pollfd){ request->fd,
							request->module ? POLLOUT : POLLIN, 0 };
	if (poll(fds, count, timeout_ms) > 0 && fds[0].revents)
		epoll_wait(collector->wake_fd, woken, XP_COUNT_OF(woken), 0);
}

/* False when the request is over. The time that its worker takes does not count against it. */
static bool advance(struct xp_collector *collector, struct xp_request *request)
{
	if (!request->module && !receive(collector, request))
		return false;
	if (request->module && !request->module->is_ready)
		request->deadline_ns = xp_now_ns() + TENANT_PATIENCE_NS;
	else if (request->module && !send_plan(request))
		return false;
	return !request->tenant || xp_now_ns() < request->deadline_ns;
}

void xp_collector_serve(struct xp_collector *collector, int timeout_ms)
{
	choose_requests(collector);
	await_work(collector, timeout_ms);
	for (size_t i = 0; i < MAX_SERVED && accept_request(collector); i++)
		;
	choose_requests(collector);
	for (struct xp_request *request = TAILQ_FIRST(&collector->requests), *next; request;
	     request = next) {
		next = TAILQ_NEXT(request, in_collector);
		if (request->is_served && !advance(collector, request))
			end_request(collector, request);
	}
	xp_processes_drain(collector);
}

void xp_collector_reap(struct xp_collector *collector)
{
	xp_modules_reap(&collector->modules);
}

void xp_collector_flush(struct xp_collector *collector)
{
	xp_processes_flush(collector, false);
}

static bool needs_module(void *context, const struct xp_loaded_module *module, pid_t pid)
{
	const struct xp_collector *collector = context;
	bool does = false;

	for (const struct xp_process *process = LIST_FIRST(&collector->processes); process && !does;
	     process = LIST_NEXT(process, in_collector))
		does = process->pid == pid;
	for (const struct xp_request *request = TAILQ_FIRST(&collector->requests); request && !does;
	     request = TAILQ_NEXT(request, in_collector))
		does = request->module == module;
	return does;
}

void xp_collector_expire(struct xp_collector *collector)
{
	xp_modules_expire(&collector->modules, needs_module, collector);
}

void xp_collector_stop_listening(struct xp_collector *collector)
{
	xp_listener_close(&collector->listener);
}

void xp_collector_finish(struct xp_collector *collector)
{
	xp_collector_stop_listening(collector);
	xp_processes_flush(collector, true);
}
