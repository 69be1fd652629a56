/* SPDX-License-Identifier: MIT */
/* What a keeper drops from its recording. */
#include "user/attach/keeper.h"
#include "user/store/trim.h"

#define KEPT_ROWS "16384"
#define KEPT_RING_BYTES (64 << 20)

static void trim_rings(struct xp_store *store)
{
	int64_t last = xp_store_write(
		store,
		"SELECT max(place) FROM (SELECT rowid AS place, sum(length(records)) "
		"OVER (ORDER BY rowid DESC) AS bytes FROM ring_records) WHERE bytes > ?",
		XP_INT(KEPT_RING_BYTES));

	if (!last)
		return;
	xp_store_write(store,
		       "INSERT INTO map_drops "
		       "SELECT map_id, process_id, 0, sum(length(records)) / (8 * width) "
		       "FROM ring_records JOIN maps ON id = map_id "
		       "WHERE ring_records.rowid <= ? GROUP BY map_id "
		       "ON CONFLICT DO UPDATE SET dropped = dropped + excluded.dropped",
		       XP_INT(last));
	xp_store_write(store, "DELETE FROM ring_records WHERE rowid <= ?", XP_INT(last));
}

void xp_keeper_trim(struct xp_store *store)
{
	xp_store_write_values(store, XP_TRIM_TO_LAST("launches", KEPT_ROWS), NULL, 0);
	xp_store_write_values(store, XP_TRIM_TO_LAST("process_samples", KEPT_ROWS), NULL, 0);
	trim_rings(store);
}

void xp_keeper_forget_figures(struct xp_store *store)
{
	static const char *const steps[] = {
		"DELETE FROM map_entries",     "DELETE FROM ring_records",
		"DELETE FROM map_drops",       "DELETE FROM block_counts",
		"DELETE FROM launches",	       "DELETE FROM notes",
		"DELETE FROM process_kernels", "UPDATE recording SET lost_events = 0",
	};

	xp_store_write_all(store, steps);
}
