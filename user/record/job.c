/* SPDX-License-Identifier: MIT */
#include "user/record/job.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "common/ranges.h"

#define HOST_PATTERN "%{host}"
#define RANK_PATTERN "%{rank}"

/* Slurm's is last: under mpiexec it numbers the launcher's own daemons. */
static const char *const rank_variables[] = { "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
					      "PALS_RANKID", "SLURM_PROCID" };

int xp_job_rank(void)
{
	for (size_t i = 0; i < XP_COUNT_OF(rank_variables); i++) {
		const char *text = getenv(rank_variables[i]) ?: "";
		uint64_t rank;

		if (xp_take_number(&text, INT_MAX, &rank) && !*text)
			return (int)rank;
	}
	return -1;
}

static int need_rank(const char *user, struct xp_error *error)
{
	if (xp_job_rank() >= 0)
		return 0;
	return xp_fail(error, EINVAL,
		       "%s needs a rank: start xeprobe under mpiexec or srun, or set PMI_RANK",
		       user);
}

int xp_job_expand(const char *pattern, struct xp_buffer *out, struct xp_error *error)
{
	char host[HOST_NAME_MAX + 1] = "";
	int err = strstr(pattern, RANK_PATTERN) ? need_rank(RANK_PATTERN, error) : 0;

	gethostname(host, sizeof(host) - 1);
	while (!err && *pattern) {
		if (!strncmp(pattern, HOST_PATTERN, strlen(HOST_PATTERN))) {
			xp_buffer_printf(out, "%s", host);
			pattern += strlen(HOST_PATTERN);
		} else if (!strncmp(pattern, RANK_PATTERN, strlen(RANK_PATTERN))) {
			xp_buffer_printf(out, "%d", xp_job_rank());
			pattern += strlen(RANK_PATTERN);
		} else {
			xp_buffer_append(out, pattern++, 1);
		}
	}
	return out->failed ? xp_fail_memory(error) : err;
}

int xp_job_is_chosen(const char *list, bool *out, struct xp_error *error)
{
	const char *next = list;
	int rank = xp_job_rank();

	*out = false;
	do {
		uint64_t first, last;

		if (!xp_take_range(&next, INT_MAX, &first, &last) || (*next && *next != ','))
			return xp_fail(error, EINVAL,
				       "--ranks takes a list such as 0,4-7,100-, not '%s'", list);
		*out |= (int)first <= rank && rank <= (int)last;
	} while (*next++);
	return need_rank("--ranks", error);
}
