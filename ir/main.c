/* SPDX-License-Identifier: MIT */
/* xeprobe-ir: carries out `xeprobe ir`, whose arguments it gets. */
#include <locale.h>
#include <signal.h>

#include "ir/verbs.h"
#include "user/command/command.h"

int xp_ir_fail_no_kernel(const struct xp_ir_request *request, struct xp_error *error)
{
	if (request->kernel_glob)
		return xp_fail(error, ENOENT, "no kernel matches '%s'", request->kernel_glob);
	return xp_fail(error, ENOENT, "the input defines no kernel");
}

int main(int argc, char **argv)
{
	struct xp_ir_request request;
	struct xp_error error;
	int err;

	setlocale(LC_CTYPE, "");
	/* A caller may have left it ignored, and then clang could not be waited for. */
	signal(SIGCHLD, SIG_DFL);
	if (xp_ir_parse_arguments(argc, argv, &request))
		return XP_EXIT_USAGE;
	err = (request.verb == XP_IR_SHOW ? xp_ir_show : xp_ir_similar)(&request, &error);
	if (!err && (fflush(stdout) || ferror(stdout)))
		err = xp_fail_errno(&error, "cannot write to standard output");
	return err ? xp_report_error(&error) : EXIT_SUCCESS;
}
