/* SPDX-License-Identifier: MIT */
/* Spreads a launch's groups over host threads. The caller's starts alone, since most launches are
 * short. */
#include "vgpu/eu/launch.h"

#include <xmmintrin.h>

#include "vgpu/eu/executor.h"
#include "vgpu/eu/thread.h"

#define INSTRUCTIONS_BEFORE_HELP 20000
#define MAX_WORKERS 64
#define MAX_BATCH_GROUPS 32
#define MAX_SLM_BYTES (1 << 20)

struct run;

struct member {
	struct xp_eu_worker worker; /* first, for poll() */
	struct run *run;
	struct xp_eu_ids ids;
	pthread_t thread;
};

struct run {
	struct xp_eu *eu;
	const struct xp_eu_launch *launch;
	const struct xp_eu_options *options;
	struct xp_eu_kernel *kernel;
	struct xp_eu_payloads payloads;
	uint32_t counts[3];
	uint64_t groups, batch;
	bool wants_help;
	unsigned int member_count;
	struct member *members[MAX_WORKERS];
	struct member *_Atomic failed; /* the first to stop early */
	_Atomic uint64_t next_group;
};

static void *work(void *context);

static struct member *add_member(struct run *run, bool wait)
{
	struct member *member = calloc(1, sizeof(*member));
	uint8_t *local_memory = malloc(run->launch->slm_bytes + 1);

	if (!member || !local_memory ||
	    !xp_eu_acquire_ids(run->eu, run->launch, wait, &member->ids)) {
		free(local_memory);
		free(member);
		return NULL;
	}
	member->run = run;
	member->worker.launch = run->launch;
	member->worker.options = run->options;
	member->worker.kernel = run->kernel;
	member->worker.payloads = &run->payloads;
	member->worker.first_hardware_id = member->ids.first;
	member->worker.local_memory = local_memory;
	return member;
}

static void free_member(struct member *member)
{
	xp_eu_release_ids(member->run->eu, &member->ids);
	xp_eu_worker_release(&member->worker);
	free(member);
}

/* The launch only takes longer if it gets fewer threads than it asks for. */
static void call_for_help(struct run *run)
{
	uint64_t batches_left =
		howmany(run->groups - MIN(run->next_group, run->groups), run->batch);
	uint64_t wanted = MIN(MIN(xp_eu_host_threads(run->eu), MAX_WORKERS), batches_left + 1);

	run->wants_help = false;
	while (run->member_count < wanted) {
		struct member *member = add_member(run, false);

		if (!member)
			return;
		if (pthread_create(&member->thread, NULL, work, member)) {
			free_member(member);
			return;
		}
		run->members[run->member_count++] = member;
	}
}

static void poll(struct xp_eu_worker *worker)
{
	struct run *run = ((struct member *)worker)->run;

	if (run->failed || (run->options->cancel && *run->options->cancel))
		xp_eu_stop(worker, xp_fail(&worker->error, ECANCELED, "the launch was cancelled"));
	if (run->wants_help && worker->result.instructions > INSTRUCTIONS_BEFORE_HELP)
		call_for_help(run);
}

static void run_groups(struct member *member)
{
	struct run *run = member->run;
	uint64_t first;

	while ((first = atomic_fetch_add(&run->next_group, run->batch)) < run->groups) {
		for (uint64_t group = first; group < MIN(first + run->batch, run->groups);
		     group++) {
			uint64_t rest = group;

			for (unsigned int i = 0; i < 3; i++) {
				member->worker.group[i] =
					run->launch->group_start[i] + rest % run->counts[i];
				rest /= run->counts[i];
			}
			xp_eu_run_group(&member->worker, poll);
		}
	}
}

static void *work(void *context)
{
	struct member *member = context;
	unsigned int host_mode = _mm_getcsr();

	_mm_setcsr(_MM_MASK_MASK);
	if (setjmp(member->worker.escape))
		atomic_compare_exchange_strong(&member->run->failed, &(struct member *){ NULL },
					       member);
	else
		run_groups(member);
	_mm_setcsr(host_mode);
	return NULL;
}

static int run_members(struct run *run, struct xp_eu_result *result, struct xp_error *error)
{
	int err = 0;

	run->members[0] = add_member(run, true);
	if (!run->members[0])
		return xp_fail_memory(error);
	run->member_count = 1;
	work(run->members[0]);
	for (unsigned int i = 1; i < run->member_count; i++)
		pthread_join(run->members[i]->thread, NULL);
	if (run->failed) {
		err = run->failed->worker.status;
		*error = run->failed->worker.error;
		result->fault_offset = run->failed->worker.result.fault_offset;
	}
	for (unsigned int i = 0; i < run->member_count; i++) {
		const struct xp_eu_result *part = &run->members[i]->worker.result;

		result->threads += part->threads;
		result->instructions += part->instructions;
		result->lane_instructions += part->lane_instructions;
		result->messages += part->messages;
		free_member(run->members[i]);
	}
	return err;
}

static int check_launch(struct run *run, struct xp_error *error)
{
	const struct xp_eu_launch *launch = run->launch;

	for (unsigned int i = 0; i < 3; i++)
		run->counts[i] =
			MAX(launch->group_end[i], launch->group_start[i]) - launch->group_start[i];
	if (launch->simd != 8 && launch->simd != 16 && launch->simd != 32)
		return xp_fail(error, EINVAL, "a walker cannot be SIMD%u", launch->simd);
	if (!launch->grf_count || launch->grf_count > XP_GRF_MAX_COUNT)
		return xp_fail(error, EINVAL, "a thread cannot have %u registers",
			       launch->grf_count);
	if (!launch->threads_per_group || launch->threads_per_group > XP_EU_MAX_GROUP_THREADS)
		return xp_fail(error, EINVAL, "a group cannot have %u threads",
			       launch->threads_per_group);
	if (launch->slm_bytes > MAX_SLM_BYTES)
		return xp_fail(error, EINVAL, "a group cannot have %u bytes of local memory",
			       launch->slm_bytes);
	if (__builtin_mul_overflow((uint64_t)run->counts[0] * run->counts[1], run->counts[2],
				   &run->groups) ||
	    run->groups > INT64_MAX)
		return xp_fail(error, EINVAL, "the walker has too many groups");
	return 0;
}

int xp_eu_run(struct xp_eu *eu, const struct xp_eu_launch *launch,
	      const struct xp_eu_options *options, struct xp_eu_result *result,
	      struct xp_error *error)
{
	static const struct xp_eu_options defaults;
	struct run run = { .eu = eu, .launch = launch, .options = options ?: &defaults };
	int err = check_launch(&run, error);

	*result = (struct xp_eu_result){ 0 };
	err = err ?: xp_eu_acquire_kernel(eu, launch, run.options, &run.kernel, error);
	if (err)
		return err;
	result->code_hash = run.kernel->hash;
	run.wants_help =
		!run.options->fixed_order && !run.options->log_access && !run.options->log_block;
	run.batch =
		MIN(run.groups / xp_eu_host_threads(eu) / MAX_BATCH_GROUPS + 1, MAX_BATCH_GROUPS);
	err = xp_eu_payloads_build(launch, &run.payloads, error)
		      ?: run_members(&run, result, error);
	free(run.payloads.items);
	xp_eu_release_kernel(eu, run.kernel);
	return err;
}
