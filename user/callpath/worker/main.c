/* SPDX-License-Identifier: MIT */
/* xeprobe-symbols: answers the questions of protocol.h until the collector hangs up. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/file.h"
#include "common/privilege.h"
#include "user/callpath/worker/object.h"

static void (*const answers[])(const struct xp_question *question, struct xp_buffer *out) = {
	[XP_SYMBOLS_FRAMES] = xp_answer_frames,	      [XP_SYMBOLS_RULE] = xp_answer_rule,
	[XP_SYMBOLS_FUNCTIONS] = xp_answer_functions, [XP_SYMBOLS_CALL] = xp_answer_call,
	[XP_SYMBOLS_CALLERS] = xp_answer_callers,     [XP_SYMBOLS_KERNEL] = xp_answer_kernel,
};

/* Returns the descriptor that comes with it, or -1. */
static int receive(struct xp_symbols_question *out)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	struct msghdr message = {
		.msg_iov = &(struct iovec){ out, sizeof(*out) },
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	int fd;

	if (recvmsg(STDIN_FILENO, &message, MSG_WAITALL) != sizeof(*out) ||
	    !CMSG_FIRSTHDR(&message) || out->topic >= XP_SYMBOLS_TOPICS)
		return -1;
	memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof(fd));
	return fd;
}

static bool serve(const struct xp_symbols_question *asked, int fd)
{
	XP_AUTO_FREE char *text = xp_zeroed((size_t)asked->text_bytes + 1, 1);
	struct xp_question question = { .fd = fd, .file = asked->file, .text = text };
	struct xp_buffer answer = { 0 };
	struct xp_error ignored;
	uint32_t size;
	bool is_sent;

	if (!text || (asked->text_bytes && recv(STDIN_FILENO, text, asked->text_bytes,
						MSG_WAITALL) != asked->text_bytes))
		return false;
	if (asked->topic != XP_SYMBOLS_KERNEL) {
		question.object = xp_object_get(asked->file, fd);
		if (!question.object)
			return false;
		question.address = xp_object_address(question.object, asked->offset);
	}
	answers[asked->topic](&question, &answer);
	size = answer.count;
	is_sent = !answer.failed && !xp_write_all(STDIN_FILENO, &size, sizeof(size), &ignored) &&
		  !xp_write_all(STDIN_FILENO, answer.items, size, &ignored);
	xp_buffer_free(&answer);
	return is_sent;
}

int main(void)
{
	struct xp_symbols_question asked;

	/* libdw would fetch debug information from the network while the program waits. */
	unsetenv("DEBUGINFOD_URLS");
	if (xp_privilege_drop())
		return EXIT_FAILURE;
	for (int fd; (fd = receive(&asked)) >= 0; close(fd))
		if (!serve(&asked, fd))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}
