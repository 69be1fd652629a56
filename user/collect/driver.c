// SPDX-License-Identifier: MIT
/* Empties the eBPF programs' ring and reads their counts, while the command runs. */
#include "user/collect/driver.h"

#include <bpf/bpf.h>
#include <driver.skel.h>

#include "user/collect/driver_events.h"
#include "user/collect/driver_load.h"

/* A drain ends after one ring's worth, or a busy program would keep it going for ever. */
#define EVENTS_PER_DRAIN (XP_BPF_RING_BYTES / sizeof(struct xp_bpf_event))

struct xp_driver {
	struct xp_bpf *bpf;
	struct ring_buffer *ring;
	struct xp_driver_state state;
	struct xp_store *store; /* during a drain */
	size_t events_left;	/* in this drain */
	uint64_t stored_losses;
	struct xp_bpf_count_key keys[XP_BPF_MAX_COUNTS];
	struct xp_bpf_count counts[XP_BPF_MAX_COUNTS];
};

static int take_event(void *context, void *event, size_t size)
{
	struct xp_driver *driver = context;
	int err = xp_driver_store_event(&driver->state, driver->store, event);

	(void)size;
	if (err)
		return err;
	return --driver->events_left ? 0 : -EAGAIN;
}

int xp_driver_open(const struct xp_devices *devices, struct xp_driver **out, struct xp_error *error)
{
	struct xp_driver *driver = calloc(1, sizeof(*driver));
	int err;

	if (!driver)
		return xp_fail_memory(error);
	err = xp_driver_load(devices, &driver->bpf, error);
	if (!err) {
		driver->ring = ring_buffer__new(bpf_map__fd(driver->bpf->maps.events), take_event,
						driver, NULL);
		if (!driver->ring)
			err = xp_fail_errno(error, "cannot map the eBPF ring");
	}
	if (err)
		xp_driver_close(driver);
	else
		*out = driver;
	return err;
}

void xp_driver_close(struct xp_driver *driver)
{
	if (!driver)
		return;
	ring_buffer__free(driver->ring);
	xp_bpf__destroy(driver->bpf);
	xp_driver_state_free(&driver->state);
	free(driver);
}

int xp_driver_follow(struct xp_driver *driver, pid_t pid, struct xp_error *error)
{
	if (driver->bpf->bss->awaited_pid)
		return xp_fail(error, EBUSY, "cannot follow process %d before process %u has begun",
			       pid, driver->bpf->bss->awaited_pid);
	driver->bpf->bss->awaited_pid = pid;
	return 0;
}

static int store_counts(struct xp_driver *driver)
{
	uint32_t count = XP_BPF_MAX_COUNTS, position;
	int err = bpf_map_lookup_batch(bpf_map__fd(driver->bpf->maps.counts), NULL, &position,
				       driver->keys, driver->counts, &count, NULL);

	if (err == -ENOENT) /* the end of the map */
		err = 0;
	for (uint32_t i = 0; i < count && !err; i++)
		err = xp_driver_store_count(&driver->state, driver->store, &driver->keys[i],
					    &driver->counts[i]);
	return err;
}

static void delete_count(const struct xp_bpf_count_key *key, void *context)
{
	const struct xp_driver *driver = context;

	bpf_map__delete_elem(driver->bpf->maps.counts, key, sizeof(*key), 0);
}

static void store_losses(struct xp_driver *driver)
{
	uint64_t lost = xp_driver_lost_events(driver->bpf);

	if (lost <= driver->stored_losses)
		return;
	xp_store_write(driver->store, "UPDATE recording SET lost_events = lost_events + ?",
		       XP_INT(lost - driver->stored_losses));
	driver->stored_losses = lost;
}

int xp_driver_drain(struct xp_driver *driver, struct xp_store *store, struct xp_error *error)
{
	int err;

	driver->store = store;
	driver->events_left = EVENTS_PER_DRAIN;
	/* Events first: the counts of a process whose exit is among them are then final. */
	err = ring_buffer__consume(driver->ring);
	if (err >= 0 || err == -EAGAIN)
		err = store_counts(driver);
	if (err) {
		errno = -err;
		return xp_fail_errno(error, "cannot read the driver's events");
	}
	xp_driver_forget_exited(&driver->state, delete_count, driver);
	store_losses(driver);
	return 0;
}

int xp_driver_finish(struct xp_driver *driver, struct xp_store *store, struct xp_error *error)
{
	int err;

	/* Descendants may outlive the command. Their counts must agree with their events. */
	xp_bpf__detach(driver->bpf);
	err = xp_driver_drain(driver, store, error);
	if (!err)
		xp_driver_join(store);
	return err;
}
