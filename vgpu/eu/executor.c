/* SPDX-License-Identifier: MIT */
#include "vgpu/eu/executor.h"

#include <sched.h>
#include <string.h>

#define CACHED_KERNELS 64
#define BANK_THREADS 64
#define MAX_BANKS 64
#define DEFAULT_HARDWARE_THREADS 512

struct cached_kernel {
	struct xp_eu_kernel *kernel;
	unsigned int users;
	uint64_t last_use;
};

struct xp_eu {
	unsigned int host_threads;
	pthread_mutex_t lock;
	pthread_cond_t ids_released;
	uint64_t busy_banks;
	uint64_t uses;
	XP_ARRAY(struct cached_kernel) kernels;
};

static const struct xp_eu_level baseline = { xp_eu_operations_baseline, xp_eu_set_flags_baseline,
					     xp_eu_access_baseline };
static const struct xp_eu_level avx2 = { xp_eu_operations_avx2, xp_eu_set_flags_avx2,
					 xp_eu_access_avx2 };

int xp_eu_create(unsigned int host_threads, struct xp_eu **out, struct xp_error *error)
{
	cpu_set_t allowed;

	if (!host_threads && sched_getaffinity(0, sizeof(allowed), &allowed))
		return xp_fail_errno(error, "cannot count the processors");
	*out = malloc(sizeof(**out));
	if (!*out)
		return xp_fail_memory(error);
	**out = (struct xp_eu){
		.host_threads = host_threads ?: (unsigned int)CPU_COUNT(&allowed),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.ids_released = PTHREAD_COND_INITIALIZER,
	};
	return 0;
}

void xp_eu_destroy(struct xp_eu *eu)
{
	if (!eu)
		return;
	xp_array_for_each(cached, &eu->kernels)
		xp_eu_kernel_close(cached->kernel);
	xp_array_free(&eu->kernels);
	free(eu);
}

unsigned int xp_eu_host_threads(const struct xp_eu *eu)
{
	return eu->host_threads;
}

/* Every processor with these has the rest of x86-64-v3. */
static const struct xp_eu_level *choose_level(const struct xp_eu_options *options)
{
	bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
			__builtin_cpu_supports("bmi2");

	return has_avx2 && !options->no_avx2 ? &avx2 : &baseline;
}

/* An entry for a new kernel: once the cache is full, the idle one that was used longest ago. */
static struct cached_kernel *make_room(struct xp_eu *eu)
{
	struct cached_kernel *oldest = NULL;

	xp_array_for_each(cached, &eu->kernels)
		if (!cached->users && (!oldest || cached->last_use < oldest->last_use))
			oldest = cached;
	if (!oldest || eu->kernels.count < CACHED_KERNELS)
		return xp_array_extend(&eu->kernels, 1);
	xp_eu_kernel_close(oldest->kernel);
	return oldest;
}

static int find_kernel(struct xp_eu *eu, const struct xp_eu_launch *launch,
		       const struct xp_eu_level *level, struct cached_kernel **out,
		       struct xp_error *error)
{
	struct xp_eu_kernel *kernel;
	int err;

	xp_array_for_each(cached, &eu->kernels) {
		*out = cached;
		if (xp_eu_kernel_matches(cached->kernel, launch, level))
			return 0;
	}
	err = xp_eu_kernel_open(launch, level, &kernel, error);
	if (err)
		return err;
	*out = make_room(eu);
	if (!*out) {
		xp_eu_kernel_close(kernel);
		return xp_fail_memory(error);
	}
	(*out)->kernel = kernel;
	return 0;
}

int xp_eu_acquire_kernel(struct xp_eu *eu, const struct xp_eu_launch *launch,
			 const struct xp_eu_options *options, struct xp_eu_kernel **out,
			 struct xp_error *error)
{
	struct cached_kernel *cached;
	int err;

	pthread_mutex_lock(&eu->lock);
	err = find_kernel(eu, launch, choose_level(options), &cached, error);
	if (!err) {
		cached->users++;
		cached->last_use = ++eu->uses;
		*out = cached->kernel;
	}
	pthread_mutex_unlock(&eu->lock);
	return err;
}

void xp_eu_release_kernel(struct xp_eu *eu, const struct xp_eu_kernel *kernel)
{
	pthread_mutex_lock(&eu->lock);
	xp_array_for_each(cached, &eu->kernels)
		cached->users -= cached->kernel == kernel;
	pthread_mutex_unlock(&eu->lock);
}

static bool find_ids(struct xp_eu *eu, const struct xp_eu_launch *launch, struct xp_eu_ids *out)
{
	unsigned int needed = howmany(launch->threads_per_group, BANK_THREADS);
	unsigned int banks = MIN(
		(launch->hardware_threads ?: DEFAULT_HARDWARE_THREADS) / BANK_THREADS, MAX_BANKS);

	for (unsigned int bank = 0; !bank || bank + needed <= banks; bank++) {
		*out = (struct xp_eu_ids){ bank * BANK_THREADS, (uint64_t)xp_eu_low_bits(needed)
									<< bank };
		if (!(eu->busy_banks & out->banks)) {
			eu->busy_banks |= out->banks;
			return true;
		}
	}
	return false;
}

bool xp_eu_acquire_ids(struct xp_eu *eu, const struct xp_eu_launch *launch, bool wait,
		       struct xp_eu_ids *out)
{
	bool found;

	pthread_mutex_lock(&eu->lock);
	while (!(found = find_ids(eu, launch, out)) && wait)
		pthread_cond_wait(&eu->ids_released, &eu->lock);
	pthread_mutex_unlock(&eu->lock);
	return found;
}

void xp_eu_release_ids(struct xp_eu *eu, const struct xp_eu_ids *ids)
{
	pthread_mutex_lock(&eu->lock);
	eu->busy_banks &= ~ids->banks;
	pthread_cond_broadcast(&eu->ids_released);
	pthread_mutex_unlock(&eu->lock);
}
