/* SPDX-License-Identifier: MIT */
/* Names the user's probes that had no site in any patched kernel that was launched. */
#include "user/collect/modules.h"
#include "user/probes/probes-private.h"

struct probe {
	const char *name;
	uint32_t file;
	bool has_sites;
};

struct probes {
	struct probe *items;
	size_t count, capacity;
};

static int add_kernel(struct probes *probes, const struct xp_described_kernel *kernel)
{
	struct xp_reader records = kernel->records, record;

	for (size_t i = 0; xp_description_next(&records, XP_WORKER_PROBE_SITES, &record); i++) {
		struct xp_worker_sites sites;
		const char *name;

		xp_record_get(&record, &sites, sizeof(sites));
		name = xp_record_get_string(&record);
		if (i == probes->count &&
		    xp_array_push(probes, (struct probe){ name, sites.file, false }))
			return -ENOMEM;
		probes->items[i].has_sites |= sites.count > 0;
	}
	return 0;
}

static int finish(void *state, struct xp_run *run, struct xp_buffer *line, struct xp_error *error)
{
	__auto_type files = &xp_probes_of(run)->files;
	struct probes probes = { 0 };
	int err = 0;

	(void)state;
	if (!(run->options->tools & XP_TOOL_PROBES))
		return 0;
	xp_array_for_each(module, &xp_collector_modules(run->collector)->all)
		xp_array_for_each(kernel, &(*module)->description.kernels)
			if (kernel->id && !err)
				err = add_kernel(&probes, kernel);
	xp_array_for_each(probe, &probes)
		if (!probe->has_sites && probe->file < files->count &&
		    !files->items[probe->file].given.tool)
			xp_buffer_printf(line, "; the probe %s matched no site", probe->name);
	xp_array_free(&probes);
	return err ? xp_fail_memory(error) : 0;
}

static const struct xp_feature feature = {
	.name = "probe sites",
	.finish = finish,
};
XP_FEATURE(feature);
