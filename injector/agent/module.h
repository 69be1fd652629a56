/* SPDX-License-Identifier: MIT */
/*
 * A module that the program has built, whichever the API. The program keeps its own handle, which
 * answers every question about names and binaries. Its kernels and variables come from the shadow:
 * the rewritten module, which the agent loads beside it.
 */
#pragma once

#include <sys/queue.h>

#include "injector/agent/session.h"

struct xp_module;

struct xp_kernel {
	SLIST_ENTRY(xp_kernel) in_module;
	struct xp_module *module;
	char *name;
	char *twin_name;	/* NULL if the original runs */
	uint32_t place_in_plan; /* from 1; 0 unless the shadow has it */
	struct xp_error *twin_failure;
	struct xp_counter_layout counters;

	uint32_t number; /* as the collector knows it, if the next two are the present ones */
	unsigned int generation, collector;
	_Atomic uint64_t started, ended; /* launches, but for those that were passed over */

	/* For counters.c. */
	TAILQ_ENTRY(xp_kernel) in_unread;
	bool is_unread, is_unreadable, is_reading;
	uint64_t ended_at_read;
	void *copy; /* the API's means of copying the counters */
};

/* All are called with the turn. */
struct xp_module_api {
	/* Starts to copy `bytes` of device memory to the host. -EAGAIN: not in this call. */
	int (*start_copy)(struct xp_kernel *kernel, const void *from, size_t bytes,
			  struct xp_error *error);
	/* Gives the bytes, or -EAGAIN while they are on their way. */
	int (*poll_copy)(struct xp_kernel *kernel, const char **out, struct xp_error *error);
	/* Frees the shadow, the copies and the struct that holds the module. */
	void (*destroy)(struct xp_module *module);
};

struct xp_module {
	const struct xp_module_api *api;
	void *context; /* the API's */
	SLIST_HEAD(, xp_kernel) kernels;
	uint32_t number; /* the collector's */
	unsigned int generation, collector;
	bool is_late; /* made for a collector that came after the program's own module */
	struct xp_late_module *_Atomic late; /* the newest such */
	XP_ARRAY(void *)
	retired_twins;		 /* of a late one: handles that a list or a launch may need */
	_Atomic bool is_exposed; /* the program has the address of one of its variables */
	struct xp_error failure; /* why it has no shadow; "" if the collector's plan says why */
	uint32_t counters_bytes;
	const char *counters; /* on the device; NULL if no twin may run */
	bool has_shadow;
	struct xp_maps *maps; /* of its probes; NULL if it has none */
	_Atomic unsigned int references;
	_Atomic bool is_released; /* by the program */
	SLIST_ENTRY(xp_module) in_dead;
};

/* Starts with the program's reference. */
void xp_module_init(struct xp_module *module, const struct xp_module_api *api, void *context);

/* The collector that planned it is still there. */
bool xp_module_is_current(const struct xp_module *module);

/* Asks the collector for the plan. Leaves `rewritten` empty if there is to be no shadow. */
void xp_module_plan(struct xp_module *module, const struct xp_buffer *binary, const char *source,
		    struct xp_buffer *rewritten);

/* The shadow is loaded, with its counters, if it has any, at that address. */
void xp_module_set_shadow(struct xp_module *module, const void *counters, size_t bytes);

/* The kernel of that name, added if the plan lacks it. NULL when memory runs out. */
struct xp_kernel *xp_module_kernel(struct xp_module *module, const char *name);

/* The name under which the shadow has the code to run, or NULL if the kernel is not from there. */
const char *xp_kernel_shadow_name(const struct xp_kernel *kernel);

/* From now on the original runs, and nothing is counted. The second blames the runtime. */
void xp_kernel_refuse_twin(struct xp_kernel *kernel, const char *reason);
void xp_kernel_give_up_twin(struct xp_kernel *kernel, const char *call, int code);

/* With the lock. The kernel's number, after the collector has been told of it; 0 if it cannot be.
 */
uint32_t xp_kernel_announce(struct xp_kernel *kernel);

void xp_module_get(struct xp_module *module);
/* Without the lock. The last reference leaves the module to xp_modules_bury(). */
void xp_module_put(struct xp_module *module);
/* Drops the program's reference. */
void xp_module_release(struct xp_module *module);
/* With the turn. */
void xp_modules_bury(void);
