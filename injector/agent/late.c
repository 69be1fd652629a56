/* SPDX-License-Identifier: MIT */
#include "injector/agent/late.h"

#include <pthread.h>
#include <string.h>

#include "common/index.h"
#include "injector/agent/attachment.h"
#include "injector/agent/guest.h"
#include "injector/agent/selection.h"

struct twin {
	struct xp_kernel *kernel; /* holds a reference to its module */
	void *handle;		  /* NULL if the original must run */
};

struct journal {
	struct xp_key key;
	XP_ARRAY(struct xp_setting) settings;
	struct twin twin; /* without a kernel if it has none */
	LIST_ENTRY(journal) in_twinned;
};

struct xp_late_module {
	LIST_ENTRY(xp_late_module) in_copies;
	struct xp_module *original;
	struct xp_module *copy; /* with two references: a context that is destroyed takes one */
};

static struct xp_index journals;
/* For want of memory. No twin can be trusted to have all its settings after that. */
static _Atomic bool has_missed_one;
/* Guards twins and copies, and these lists of them. It comes after the turn. */
static pthread_mutex_t making = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static LIST_HEAD(, journal) twinned;
static LIST_HEAD(, xp_late_module) copies;

struct xp_agent_feature xp_late_feature = { .name = "late" };

static struct journal *get(void *handle)
{
	struct journal *journal;

	xp_lock();
	journal = xp_index_get(&journals, (uintptr_t)handle, sizeof(*journal));
	xp_unlock();
	has_missed_one |= !journal;
	return journal;
}

static struct xp_setting *find_slot(struct journal *journal, uint64_t slot)
{
	xp_array_for_each(setting, &journal->settings)
		if (setting->slot == slot)
			return setting;
	return xp_array_extend(&journal->settings, 1);
}

void xp_late_note(void *handle, struct xp_setting setting)
{
	struct journal *journal = get(handle);
	struct xp_setting *kept = journal ? find_slot(journal, setting.slot) : NULL;
	void *copy = kept && setting.value ? realloc((void *)kept->value, setting.bytes + 1) : NULL;

	if (!kept || (setting.value && !copy)) {
		has_missed_one = true;
		return;
	}
	if (copy)
		memcpy(copy, setting.value, setting.bytes);
	else
		free((void *)kept->value);
	*kept = setting;
	kept->value = copy;
	kept->is_new = true;
}

void xp_late_clone(void *handle, void *clone)
{
	const struct journal *journal = xp_late_feature.is_on ? get(handle) : NULL;

	for (size_t i = 0; journal && i < journal->settings.count; i++)
		xp_late_note(clone, journal->settings.items[i]);
}

bool xp_late_try_to_hold(void)
{
	return !pthread_mutex_trylock(&making);
}

void xp_late_let_go(void)
{
	pthread_mutex_unlock(&making);
}

void xp_late_forked(void)
{
	making = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

/* A launch or a list may yet use the handle, and holds the module, so that takes it over. */
static void drop_twin(struct journal *journal)
{
	struct twin *twin = &journal->twin;

	if (!twin->kernel)
		return;
	if (twin->handle)
		(void)xp_array_push(&twin->kernel->module->retired_twins, twin->handle);
	xp_module_put(twin->kernel->module);
	LIST_REMOVE(journal, in_twinned);
	*twin = (struct twin){ 0 };
}

void xp_late_forget(const struct xp_late_api *api, void *handle)
{
	struct journal *journal;

	xp_lock();
	journal = xp_index_find(&journals, handle, struct journal);
	if (journal)
		xp_index_remove(&journals, &journal->key);
	xp_unlock();
	if (!journal)
		return;
	pthread_mutex_lock(&making);
	if (journal->twin.handle && journal->twin.kernel->module->generation == xp_generation())
		api->destroy(journal->twin.kernel->module, journal->twin.handle);
	journal->twin.handle = NULL;
	drop_twin(journal);
	pthread_mutex_unlock(&making);
	xp_array_for_each(setting, &journal->settings)
		free((void *)setting->value);
	xp_array_free(&journal->settings);
	free(journal);
}

void xp_late_unload(const struct xp_late_api *api, struct xp_module *module)
{
	xp_array_for_each(twin, &module->retired_twins)
		if (module->generation == xp_generation())
			api->destroy(module, *twin);
	xp_array_free(&module->retired_twins);
}

void xp_late_drop(struct xp_module *module)
{
	struct xp_late_module *late;

	if (!module->late)
		return;
	pthread_mutex_lock(&making);
	late = atomic_exchange(&module->late, NULL);
	if (late) {
		LIST_REMOVE(late, in_copies);
		if (!late->copy->is_released)
			xp_module_release(late->copy);
		xp_module_put(late->copy);
		free(late);
	}
	pthread_mutex_unlock(&making);
}

bool xp_late_retire(void)
{
	if (!xp_late_try_to_hold())
		return false;
	for (struct journal *journal = LIST_FIRST(&twinned), *next; journal; journal = next) {
		next = LIST_NEXT(journal, in_twinned);
		if (!xp_module_is_current(journal->twin.kernel->module))
			drop_twin(journal);
	}
	for (struct xp_late_module *late = LIST_FIRST(&copies), *next; late; late = next) {
		next = LIST_NEXT(late, in_copies);
		if (!xp_module_is_current(late->copy))
			xp_late_drop(late->original);
	}
	xp_late_let_go();
	return true;
}

static struct xp_module *rebuilt(const struct xp_late_api *api, struct xp_module *module)
{
	struct xp_late_module *late = module->late;

	if (late && xp_module_is_current(late->copy))
		return late->copy;
	xp_late_drop(module);
	late = malloc(sizeof(*late));
	if (!late)
		return NULL;
	*late = (struct xp_late_module){ .original = module, .copy = api->rebuild(module) };
	if (!late->copy) {
		free(late);
		return NULL;
	}
	xp_module_get(late->copy);
	LIST_INSERT_HEAD(&copies, late, in_copies);
	module->late = late;
	return late->copy;
}

static struct twin *get_twin(const struct xp_late_api *api, struct journal *journal,
			     const struct xp_kernel *original)
{
	struct twin *twin = &journal->twin;
	struct xp_module *module;
	struct xp_kernel *kernel;
	int result = 0;

	if (twin->kernel && xp_module_is_current(twin->kernel->module))
		return twin;
	drop_twin(journal);
	module = rebuilt(api, original->module);
	kernel = twin->kernel = module ? xp_module_kernel(module, original->name) : NULL;
	if (!kernel)
		return NULL;
	xp_module_get(module);
	LIST_INSERT_HEAD(&twinned, journal, in_twinned);
	if (kernel->twin_name && xp_kernel_shadow_name(kernel) == kernel->twin_name)
		result = api->create(module, kernel->twin_name, &twin->handle);
	if (result) {
		twin->handle = NULL;
		xp_kernel_give_up_twin(kernel, "creating it", result);
	} else if (twin->handle) {
		xp_features_call(twin_created, kernel, twin->handle);
	}
	xp_array_for_each(setting, &journal->settings)
		setting->is_new = true;
	return twin;
}

static void bring_up_to_date(const struct xp_late_api *api, struct journal *journal)
{
	const struct twin *twin = &journal->twin;
	int result = has_missed_one ? -ENOMEM : 0;

	for (size_t i = 0; i < journal->settings.count && !result; i++) {
		struct xp_setting *setting = &journal->settings.items[i];

		if (setting->is_new)
			result = api->apply(twin->kernel, twin->handle, setting);
		setting->is_new = false;
	}
	if (result)
		xp_kernel_give_up_twin(twin->kernel, "setting an argument", result);
}

static void *take_twin(const struct xp_late_api *api, struct journal *journal,
		       struct xp_launch *launch)
{
	const struct twin *twin = &journal->twin;

	/* Even constants can be written through their address. */
	if (twin->handle && !twin->kernel->twin_failure && launch->kernel->module->is_exposed)
		xp_kernel_refuse_twin(twin->kernel, XP_LATE_VARIABLES_REASON);
	if (twin->handle && !twin->kernel->twin_failure)
		bring_up_to_date(api, journal);
	xp_module_get(twin->kernel->module);
	launch->kernel = twin->kernel;
	launch->runs_twin = false;
	if (twin->handle && !twin->kernel->twin_failure)
		xp_launch_choose(launch, xp_attachment_begin_twin(twin->kernel->module));
	return launch->runs_twin ? twin->handle : NULL;
}

void *xp_late_choose(const struct xp_late_api *api, void *handle, struct xp_launch *launch)
{
	const struct xp_kernel *original = launch->kernel;
	struct journal *journal;
	struct twin *twin;

	if (!xp_late_feature.is_on || !original || xp_session_is_idle() ||
	    xp_module_is_current(original->module) ||
	    original->module->generation != xp_generation() || !(journal = get(handle)))
		return handle;
	pthread_mutex_lock(&making);
	twin = xp_session_is_idle() ? NULL : get_twin(api, journal, original);
	if (twin)
		handle = take_twin(api, journal, launch) ?: handle;
	pthread_mutex_unlock(&making);
	return handle;
}

void xp_late_chosen(const struct xp_launch *launch)
{
	if (!xp_launch_is_late(launch))
		return;
	if (launch->runs_twin)
		xp_attachment_end_twin(launch->kernel->module);
	xp_module_put(launch->kernel->module);
}
