/* SPDX-License-Identifier: MIT */
#include "user/attach/keepers.h"

#include <sys/queue.h>
#include <sys/wait.h>

#include "common/clock.h"
#include "user/attach/link.h"
#include "user/attach/mirror.h"
#include "user/query/query.h"

#define MAX_KEEPERS_OF_USER 8
#define MAX_KEEPERS_OF_USERS 64
#define MAX_TICKETS_OF_KEEPER 16
#define SUMMARY_PERIOD_NS XP_SECOND_NS
/* After this a ticket's client has gone. */
#define TICKET_LIFE_NS (10 * XP_SECOND_NS)

/* One request to a keeper, and then its reply. */
struct ticket {
	int64_t token; /* of the call; 0 if it is the daemon's own */
	int64_t process_id;
	struct xp_keeper_request request;
	enum {
		QUEUED,
		SENT,
		ANSWERED,
		SPENT
	} stage;
	uint64_t wanted_ns;
	bool is_for_list; /* of all attachments, which does not fail when one of them ends */
	struct xp_buffer reply;
};

struct keeper {
	int64_t process_id; /* 0 once it is only to be reaped */
	struct xp_keeper_link link;
	bool has_started;
	uint64_t summary_due_ns;
};

struct keepers {
	XP_ARRAY(struct keeper) all;
	XP_ARRAY(struct ticket) tickets; /* the oldest first */
	int64_t tokens;
};

static struct keepers *keepers_of(const struct xp_run *run)
{
	return xp_feature_state(run, "keepers");
}

static struct keeper *find_keeper(const struct keepers *keepers, int64_t process_id)
{
	xp_array_for_each(keeper, &keepers->all)
		if (keeper->process_id == process_id)
			return keeper;
	return NULL;
}

/* A keeper serves them in order, so this is the one that it has been sent, if any is. */
static struct ticket *first_open_ticket(const struct keepers *keepers, int64_t process_id)
{
	xp_array_for_each(ticket, &keepers->tickets)
		if (ticket->process_id == process_id && ticket->stage <= SENT)
			return ticket;
	return NULL;
}

static void dismiss(struct keepers *keepers, struct xp_store *store, struct keeper *keeper)
{
	for (struct ticket *ticket; (ticket = first_open_ticket(keepers, keeper->process_id));) {
		if (!ticket->is_for_list)
			xp_keeper_put_failure(&ticket->reply, -ESRCH, "the attachment has ended");
		ticket->stage = ANSWERED;
	}
	xp_mirror_remove(store, keeper->process_id);
	xp_link_close(&keeper->link);
	keeper->process_id = 0;
}

static void take_reply(struct keepers *keepers, struct xp_store *store, struct keeper *keeper,
		       struct ticket *ticket)
{
	int err = xp_link_receive(&keeper->link, &ticket->reply);

	if (err == -EAGAIN)
		return;
	ticket->stage = ticket->token ? ANSWERED : SPENT;
	xp_mirror_take_summary(store, keeper->process_id, &ticket->reply);
	keeper->summary_due_ns = xp_now_ns() + SUMMARY_PERIOD_NS;
	if (err && keeper->has_started)
		xp_store_write(store,
			       "INSERT INTO notes VALUES (?, 'the keeper of its probes died, so "
			       "they were detached')",
			       XP_INT(keeper->process_id));
	keeper->has_started =
		xp_store_write(store, "SELECT has_started FROM attachments WHERE process_id = ?",
			       XP_INT(keeper->process_id));
	if (err || !keeper->has_started || ticket->request.verb == XP_KEEPER_DETACH)
		dismiss(keepers, store, keeper);
}

static void tend(struct keepers *keepers, struct xp_store *store, struct keeper *keeper)
{
	struct ticket *ticket = first_open_ticket(keepers, keeper->process_id);

	if (ticket && ticket->stage == SENT)
		take_reply(keepers, store, keeper, ticket);
	if (!keeper->process_id)
		return;
	if (!first_open_ticket(keepers, keeper->process_id) &&
	    xp_now_ns() >= keeper->summary_due_ns)
		(void)xp_array_push(&keepers->tickets,
				    (struct ticket){ .process_id = keeper->process_id,
						     .request.verb = XP_KEEPER_SUMMARISE });
	ticket = first_open_ticket(keepers, keeper->process_id);
	if (ticket && ticket->stage == QUEUED) {
		xp_link_send(&keeper->link, &ticket->request);
		ticket->stage = SENT;
	}
}

static void sweep_tickets(struct keepers *keepers)
{
	size_t kept = 0;

	xp_array_for_each(ticket, &keepers->tickets)
		if (ticket->stage == SPENT ||
		    (ticket->stage == ANSWERED && xp_now_ns() - ticket->wanted_ns > TICKET_LIFE_NS))
			xp_buffer_free(&ticket->reply);
		else
			keepers->tickets.items[kept++] = *ticket;
	keepers->tickets.count = kept;
}

static int drain(void *state, struct xp_run *run, struct xp_error *error)
{
	struct keepers *keepers = state;

	(void)error;
	for (size_t i = keepers->all.count; i--;) {
		struct keeper *keeper = &keepers->all.items[i];

		if (keeper->process_id)
			tend(keepers, run->store, keeper);
		else if (waitpid(keeper->link.pid, NULL, WNOHANG))
			*keeper = keepers->all.items[--keepers->all.count];
	}
	sweep_tickets(keepers);
	return 0;
}

static int add_ticket(struct xp_call *call, int64_t process_id, struct xp_keeper_request request,
		      struct xp_error *error)
{
	struct keepers *keepers = keepers_of(call->run);
	struct ticket ticket = { call->token ?: ++keepers->tokens,
				 process_id,
				 request,
				 request.verb == XP_KEEPER_START ? SENT : QUEUED,
				 .wanted_ns = xp_now_ns(),
				 .is_for_list = !xp_question_number(&call->question, "pid") };

	call->token = ticket.token;
	return xp_array_push(&keepers->tickets, ticket) ? xp_fail_memory(error) : 0;
}

static int check_room(struct xp_call *call, int64_t process_id, struct xp_error *error)
{
	struct xp_store *store = call->run->store;

	if (find_keeper(keepers_of(call->run), process_id))
		return xp_fail(error, ENOTSUP,
			       "process %d has an attachment; `probe detach` ends it",
			       xp_question_number(&call->question, "pid"));
	if (!call->caller.is_admin &&
	    xp_store_write(store,
			   "SELECT sum(caller = ?) >= ? OR sum(caller != 0) >= ? FROM attachments",
			   XP_INT(call->caller.uid), XP_INT(MAX_KEEPERS_OF_USER),
			   XP_INT(MAX_KEEPERS_OF_USERS)))
		return xp_fail(error, EPERM,
			       "a user may have %d attachments, and all but root %d together",
			       MAX_KEEPERS_OF_USER, MAX_KEEPERS_OF_USERS);
	return 0;
}

static int word_input(struct xp_call *call, int64_t process_id, struct xp_buffer *out,
		      struct xp_error *error)
{
	struct xp_report report = { .store = call->run->store };
	struct xp_value id = XP_INT(process_id);
	struct xp_query query = xp_query_start(
		&report, "SELECT start_ticks, pid, container FROM processes WHERE id = ?1", &id, 1);
	size_t start = xp_record_begin(out, XP_KEEPER_TARGET);

	if (xp_query_next(&query)) {
		struct xp_keeper_target target = { xp_query_value(&query, 0).integer,
						   (int32_t)xp_query_value(&query, 1).integer,
						   call->caller.uid };

		xp_buffer_append(out, &target, sizeof(target));
		xp_record_put_string(out, call->run->options->socket_directory);
		xp_record_put_string(out, xp_query_text(&query, 2));
	}
	xp_record_end(out, start);
	return xp_query_end(&query, error);
}

int xp_keepers_start(struct xp_call *call, int64_t process_id, struct xp_error *error)
{
	struct xp_reader payload = { .next = call->question.payload.items,
				     .left = call->question.payload.count };
	struct keepers *keepers = keepers_of(call->run);
	struct xp_buffer input = { 0 };
	struct keeper *keeper;
	struct xp_order order;
	int err = xp_order_get(&payload, &order, error) ?: check_room(call, process_id, error);

	if (err)
		return err;
	keeper = xp_array_extend(&keepers->all, 1);
	if (!keeper)
		return xp_fail_memory(error);
	err = word_input(call, process_id, &input, error);
	xp_order_put(&order, &input);
	err = err ?: xp_link_open(&keeper->link, &input, error);
	xp_buffer_free(&input);
	if (err) {
		keepers->all.count--;
		return err;
	}
	keeper->process_id = process_id;
	xp_mirror_add(call->run->store, process_id, call->caller.uid, &order);
	err = xp_collector_wake_on(call->run->collector, keeper->link.control_fd, error)
		      ?: add_ticket(call, process_id,
				    (struct xp_keeper_request){ .verb = XP_KEEPER_START }, error);
	if (err)
		dismiss(keepers, call->run->store, keeper);
	return err;
}

int xp_keepers_ask(struct xp_call *call, int64_t process_id, struct xp_keeper_request request,
		   struct xp_error *error)
{
	struct keepers *keepers = keepers_of(call->run);
	struct keeper *keeper = find_keeper(keepers, process_id);
	size_t count = 0;
	int err;

	if (!keeper)
		return xp_fail(error, ESRCH, "process %d has no attachment",
			       xp_question_number(&call->question, "pid"));
	xp_array_for_each(ticket, &keepers->tickets)
		count += ticket->process_id == process_id;
	/* Or a user's questions could make root's lists fail. */
	if (count >= MAX_TICKETS_OF_KEEPER && !call->caller.is_admin)
		return xp_fail(error, EBUSY, "an attachment has %zu questions open; try again",
			       count);
	err = add_ticket(call, process_id, request, error);
	tend(keepers, call->run->store, keeper);
	return err;
}

int xp_keepers_await(struct xp_call *call, FILE *out)
{
	struct keepers *keepers = keepers_of(call->run);
	bool is_open = false;

	xp_array_for_each(ticket, &keepers->tickets) {
		if (!call->token || ticket->token != call->token)
			continue;
		ticket->wanted_ns = xp_now_ns();
		is_open |= ticket->stage <= SENT;
	}
	if (is_open)
		return -EINPROGRESS;
	xp_array_for_each(ticket, &keepers->tickets) {
		if (!call->token || ticket->token != call->token)
			continue;
		if (out && ticket->reply.count)
			fwrite(ticket->reply.items, 1, ticket->reply.count, out);
		ticket->stage = SPENT;
	}
	return 0;
}

int xp_keepers_consult(struct xp_call *call, enum xp_keeper_verb verb, FILE *out, int64_t *id,
		       struct xp_error *error)
{
	pid_t pid = xp_question_number(&call->question, "pid");
	int64_t next = 0;
	int err;

	*id = 0;
	err = pid ? xp_call_process(call, pid, XP_TO_SEE, id, error) : 0;
	while (!err && !call->tries &&
	       (next = xp_store_write(
			call->run->store,
			"SELECT min(id) FROM attachments JOIN visible ON id = process_id "
			"WHERE id > ? AND ? IN (0, id) AND has_started",
			XP_INT(next), XP_INT(*id))))
		err = xp_keepers_ask(call, next, (struct xp_keeper_request){ .verb = verb }, error);
	return err ?: xp_keepers_await(call, out);
}

int xp_keepers_relay(struct xp_call *call, enum xp_keeper_verb verb, struct xp_error *error)
{
	int64_t id;
	int err = xp_call_process(call, xp_question_number(&call->question, "pid"), XP_TO_SEE, &id,
				  error);

	if (!err && !call->tries)
		err = xp_keepers_ask(call, id, (struct xp_keeper_request){ .verb = verb }, error);
	return err ?: xp_keepers_await(call, call->out);
}

static int start(void *state, struct xp_run *run, pid_t child, struct xp_error *error)
{
	(void)state, (void)child, (void)error;
	xp_mirror_open(run->store);
	return 0;
}

static void expire(void *state, struct xp_run *run, int64_t process_id)
{
	struct keeper *keeper = find_keeper(state, process_id);

	if (keeper)
		dismiss(state, run->store, keeper);
	xp_mirror_forget_kernels(run->store, process_id);
}

static int catch_up(void *state, struct xp_run *run, struct xp_call *call, struct xp_error *error)
{
	int64_t id;

	(void)state, (void)run;
	return xp_keepers_consult(call, XP_KEEPER_SUMMARISE, NULL, &id, error);
}

static void close_keepers(void *state)
{
	struct keepers *keepers = state;

	xp_array_for_each(keeper, &keepers->all)
		xp_link_close(&keeper->link);
	xp_array_for_each(ticket, &keepers->tickets)
		xp_buffer_free(&ticket->reply);
	xp_array_free(&keepers->all);
	xp_array_free(&keepers->tickets);
}

static const struct xp_feature feature = {
	.name = "keepers",
	.state_bytes = sizeof(struct keepers),
	.is_for_daemon = true,
	.start = start,
	.drain = drain,
	.expire = expire,
	.catch_up = catch_up,
	.close = close_keepers,
};
XP_FEATURE(feature);
