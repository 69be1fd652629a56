/* SPDX-License-Identifier: MIT */
#include "user/attach/mirror.h"

#include "common/clock.h"
#include "user/collect/modules.h"

void xp_mirror_open(struct xp_store *store)
{
	static const char *const steps[] = {
		("CREATE TEMP TABLE attachments (process_id INTEGER PRIMARY KEY, caller, probe, "
		 "counts, glob, parameters, since_ns, has_started DEFAULT 0, has_called DEFAULT 0, "
		 "listed DEFAULT 0)"),
		("CREATE TEMP TABLE attached_kernels (process_id INTEGER, name TEXT, code, reason, "
		 "module_id, simd, instrumented, launches, counted_launches, threads, "
		 "instructions, lane_instructions)"),
		"CREATE INDEX attached_by_name ON attached_kernels (process_id, name)",
	};

	xp_store_write_all(store, steps);
}

void xp_mirror_forget_kernels(struct xp_store *store, int64_t process_id)
{
	xp_store_write(store, "DELETE FROM attached_kernels WHERE process_id = ?",
		       XP_INT(process_id));
}

void xp_mirror_add(struct xp_store *store, int64_t process_id, uid_t caller,
		   const struct xp_order *order)
{
	uint64_t now_ns = xp_now_ns();

	xp_mirror_forget_kernels(store, process_id);
	xp_store_write(store,
		       "INSERT INTO attachments (process_id, caller, probe, counts, glob, "
		       "parameters, since_ns) "
		       "VALUES (?, ?, nullif(?, ''), ?, nullif(?, ''), nullif(?, ''), ?)",
		       XP_INT(process_id), XP_INT(caller), XP_TEXT(order->name),
		       XP_INT(order->counts), XP_TEXT(order->kernels), XP_TEXT(order->parameters),
		       XP_INT(now_ns));
	/* The agent may call the keeper without ever having called the daemon. Uprobes go by this.
	 */
	xp_store_write(store, "UPDATE processes SET agent_ns = ? WHERE id = ? AND agent_ns ISNULL",
		       XP_INT(now_ns), XP_INT(process_id));
}

void xp_mirror_remove(struct xp_store *store, int64_t process_id)
{
	xp_store_write(store,
		       "UPDATE processes SET agent_ns = NULL WHERE id = ?1 AND NOT has_agent "
		       "AND agent_ns = (SELECT since_ns FROM attachments WHERE process_id = ?1)",
		       XP_INT(process_id));
	xp_store_write(store, "DELETE FROM attachments WHERE process_id = ?", XP_INT(process_id));
	xp_store_write(store,
		       "UPDATE attached_kernels SET instrumented = 0, module_id = NULL "
		       "WHERE process_id = ?",
		       XP_INT(process_id));
}

static struct xp_value figure(int64_t value)
{
	return value < 0 ? XP_NULL : XP_INT(value);
}

static void take_state(struct xp_store *store, int64_t process_id,
		       const struct xp_keeper_state *state)
{
	xp_mirror_forget_kernels(store, process_id);
	xp_store_write(store,
		       "UPDATE attachments SET has_started = 1, has_called = ?, listed = ? WHERE "
		       "process_id = ?",
		       XP_INT(!!state->greeted_ns), XP_INT(state->twins_in_lists),
		       XP_INT(process_id));
	if (state->greeted_ns)
		xp_store_write(store,
			       "UPDATE processes SET has_agent = 1 WHERE id = ? AND NOT has_agent",
			       XP_INT(process_id));
}

static void take_kernel(struct xp_store *store, int64_t process_id, struct xp_reader *record)
{
	struct xp_keeper_kernel kernel;
	const char *name, *code, *reason;

	xp_record_get(record, &kernel, sizeof(kernel));
	name = xp_record_get_string(record);
	code = xp_record_get_string(record);
	reason = xp_record_get_string(record);
	xp_store_write(store,
		       "INSERT INTO attached_kernels VALUES (?, ?, nullif(?, ''), nullif(?, ''), "
		       "?, ?, ?, ?, ?, ?, ?, ?)",
		       XP_INT(process_id), XP_TEXT(name), XP_TEXT(code), XP_TEXT(reason),
		       figure(kernel.module_id), figure(kernel.simd), figure(kernel.instrumented),
		       figure(kernel.launches), figure(kernel.counted_launches),
		       figure(kernel.threads), figure(kernel.instructions),
		       figure(kernel.lane_instructions));
}

static int64_t kernel_id(struct xp_store *store, int64_t process_id, const char *name)
{
	const struct xp_described_kernel *ignored;

	return xp_store_write(
		       store,
		       "SELECT max(id) FROM launch_sums CROSS JOIN kernels ON id = kernel_id "
		       "WHERE process_id = ? AND name = ?",
		       XP_INT(process_id), XP_TEXT(name))
		       ?: xp_kernel_store(store, NULL, name, &ignored);
}

/* While it is attached, an agent tells its launches to the keeper alone. */
static void take_launches(struct xp_store *store, int64_t process_id, struct xp_reader *record)
{
	struct xp_keeper_launches sum;
	const char *name, *kind;

	xp_record_get(record, &sum, sizeof(sum));
	name = xp_record_get_string(record);
	kind = xp_record_get_string(record);
	xp_store_write(store,
		       "INSERT INTO launch_sums (process_id, kernel_id, kind, launches, bytes, "
		       "timed_launches, gpu_ns) "
		       "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
		       "launches = launches + excluded.launches, "
		       "timed_launches = timed_launches + excluded.timed_launches, "
		       "bytes = coalesce(bytes + excluded.bytes, bytes, excluded.bytes), "
		       "gpu_ns = coalesce(gpu_ns + excluded.gpu_ns, gpu_ns, excluded.gpu_ns)",
		       XP_INT(process_id), XP_INT(*name ? kernel_id(store, process_id, name) : 0),
		       XP_TEXT(kind), XP_INT(sum.launches), figure(sum.bytes),
		       XP_INT(sum.timed_launches), figure(sum.gpu_ns));
}

void xp_mirror_take_summary(struct xp_store *store, int64_t process_id,
			    const struct xp_buffer *reply)
{
	struct xp_reader all = { .next = reply->items, .left = reply->count }, stream = all, record;
	struct xp_keeper_state state;

	if (!xp_description_next(&stream, XP_KEEPER_STATE, &record))
		return;
	xp_record_get(&record, &state, sizeof(state));
	take_state(store, process_id, &state);
	while (xp_description_next(&stream, XP_KEEPER_KERNEL, &record))
		take_kernel(store, process_id, &record);
	while (xp_description_next(&all, XP_KEEPER_LAUNCHES, &record))
		take_launches(store, process_id, &record);
}
