/* SPDX-License-Identifier: MIT */
#include "user/daemon/state.h"

#include <sqlite3.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/embed.h"

XP_EMBED(xp_daemon_tables, XP_DAEMON_FOLDER "/state.sql");

/*
 * The rings of the agents ended with the last daemon, so until an agent greets again its launches
 * come from the uprobes. That daemon had read the agents last, so the first of those may be
 * counted already.
 */
static const char restart[] =
	"CREATE TEMP TABLE reported (process_id INTEGER, tid INTEGER, until_ns, "
	"                            PRIMARY KEY (process_id, tid)); "
	"INSERT INTO reported SELECT process_id, tid, max(call_start_ns) FROM launches "
	"WHERE process_id IN (SELECT id FROM processes WHERE has_agent) GROUP BY 1, 2; "
	"CREATE TEMP TRIGGER count_once BEFORE INSERT ON main.launches "
	"WHEN new.call_start_ns <= (SELECT until_ns FROM reported "
	"                           WHERE process_id = new.process_id AND tid = new.tid) "
	"BEGIN SELECT raise(IGNORE); END; "
	"UPDATE processes SET agent_ns = NULL; "
	/* Agents send their modules again, and each gets a new row. */
	"UPDATE modules SET hash = id; "
	"DELETE FROM ioctl_names WHERE id NOT IN "
	"(SELECT max(id) FROM ioctl_names GROUP BY driver, ioctl); "
	"UPDATE daemon SET starts = starts + 1";

static int execute(struct xp_store *store, const char *sql, struct xp_error *error)
{
	return sqlite3_exec(xp_store_database(store), sql, NULL, NULL, NULL)
		       ? xp_store_fail(store, error)
		       : 0;
}

int xp_state_add_tables(struct xp_store *store, struct xp_error *error)
{
	return execute(store, xp_daemon_tables, error);
}

/* It need only outlive a process, not the machine. */
static int tune(struct xp_store *store, struct xp_error *error)
{
	return execute(store,
		       "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE; "
		       "PRAGMA temp_store = MEMORY",
		       error);
}

static bool resume(const char *path, const char *identity, struct xp_store **out)
{
	struct xp_error ignored;

	if (xp_store_resume(path, out, &ignored))
		return false;
	if (!tune(*out, &ignored) &&
	    xp_store_write(*out,
			   "SELECT identity = ? AND (SELECT * FROM pragma_quick_check) = 'ok' "
			   "FROM daemon",
			   XP_TEXT(identity)))
		return true;
	xp_store_close(*out);
	*out = NULL;
	return false;
}

static int begin(const char *path, const char *identity, struct xp_run *run, struct xp_error *error)
{
	XP_AUTO_FREE char *kept = NULL;
	char older[PATH_MAX + 64];
	int err;

	snprintf(older, sizeof(older), "%s.1", path);
	unlink(older);
	snprintf(older, sizeof(older), "%s.1-journal", path);
	unlink(older);
	err = xp_store_create(path, &run->store, &kept, error) ?: tune(run->store, error);
	if (kept)
		xp_say("the state is damaged, or of another build, boot or set of pins, so "
		       "counting "
		       "starts anew; it is now %s",
		       kept);
	if (err)
		return err;
	xp_store_write(run->store,
		       "INSERT INTO recording (xeprobe_version, tools, started_unix_s, start_ns, "
		       "target) VALUES (?, ?, ?, ?, 'all')",
		       XP_TEXT(XP_VERSION),
		       XP_TEXT(run->options->tools & XP_TOOL_DRIVER ? "time,driver" : "time"),
		       XP_INT(time(NULL)), XP_INT(xp_now_ns()));
	err = xp_state_add_tables(run->store, error);
	xp_store_write(run->store, "INSERT INTO daemon (identity) VALUES (?)", XP_TEXT(identity));
	return err;
}

int xp_state_open(const char *path, const char *identity, struct xp_run *run,
		  struct xp_error *error)
{
	int err = resume(path, identity, &run->store) ? 0 : begin(path, identity, run, error);

	if (err)
		return err;
	xp_array_for_each(device, run->devices)
		xp_store_write(
			run->store,
			"INSERT INTO devices (node, driver, pci_id, name, is_virtual, "
			"pci_address, key) SELECT ?1, ?2, nullif(?3, 0), nullif(?4, ''), ?5, "
			"nullif(?6, ''), ?7 WHERE ?7 NOT IN (SELECT key FROM devices)",
			XP_TEXT(device->node), XP_TEXT(device->driver), XP_INT(device->pci_id),
			XP_TEXT(device->name), XP_INT(device->is_virtual),
			XP_TEXT(device->pci_address), XP_INT(xp_device_key(device)));
	return execute(run->store, restart, error);
}

void xp_state_fold(struct xp_run *run)
{
	static const char *const steps[] = {
		("UPDATE contexts SET submissions = contexts.submissions + n, last_submission_ns = "
		 "ns "
		 "FROM (SELECT context_id, count(*) AS n, max(start_ns) AS ns FROM submissions "
		 "      GROUP BY context_id) WHERE id = context_id"),
		("INSERT INTO engine_sums "
		 "SELECT process_id, coalesce(device_id, 0), class_id, "
		 "CAST(total(busy_ns) AS INTEGER) "
		 "FROM engine_samples CROSS JOIN clients ON clients.id = client_id GROUP BY 1, 2, "
		 "3 "
		 "ON CONFLICT DO UPDATE SET busy_ns = busy_ns + excluded.busy_ns"),
		"DELETE FROM event_chunks",
	};

	if (!xp_store_write_values(run->store, "SELECT EXISTS (SELECT 1 FROM event_chunks)", NULL,
				   0))
		return;
	xp_store_write_all(run->store, steps);
}
