/* SPDX-License-Identifier: MIT */
#include "user/query/map_rows.h"

#include <sqlite3.h>
#include <string.h>

/* Integers are summed in halves, because sum() fails where 64 bits would wrap. */
static const char sql[] =
	"WITH totals AS ("
	"  SELECT map_id, process_id, kernel_id, pc, target_pc, key, field, NULL AS launch_id, "
	"         NULL AS chunk, iif(type = 'floating', "
	"             iif(count(value) = count(*), total(value), NULL), "
	"             ((sum(value >> 32) + (sum(value & 0xffffffff) >> 32)) << 32) "
	"             | (sum(value & 0xffffffff) & 0xffffffff)) AS value "
	"  FROM maps CROSS JOIN map_entries ON map_id = id WHERE tool ISNULL "
	"  GROUP BY map_id, process_id, kernel_id, pc, target_pc, key, field "
	"  UNION ALL "
	"  SELECT map_id, r.process_id, kernel_id, NULL, NULL, NULL, NULL, launch_id, r.rowid, "
	"NULL "
	"  FROM ring_records AS r LEFT JOIN launches ON id = launch_id) "
	"SELECT t.*, m.name AS map, probe, kind, m.type, width, fields, pid, comm, container, "
	"       k.name AS symbol, code, path AS file, nullif(line, 0) AS line "
	"FROM totals AS t JOIN maps AS m ON m.id = map_id "
	"JOIN processes AS p ON p.id = process_id LEFT JOIN kernels AS k ON k.id = t.kernel_id "
	"LEFT JOIN instructions AS i ON i.kernel_id = t.kernel_id AND i.pc = t.pc "
	"LEFT JOIN sources AS s ON s.id = source_id AND line > 0 WHERE tool ISNULL "
	"ORDER BY process_id, map_id, chunk, t.kernel_id, t.pc, target_pc, "
	"         iif(kind = 'opcodes', t.value, 0) DESC, key < 0, key, field";

struct walk {
	struct xp_query query;
	bool (*visit)(const struct xp_map_row *row, void *context);
	void *context;
	int64_t map_id, process_id, records; /* of the ring so far */
};

static struct xp_map_row read_row(const struct xp_query *query)
{
	struct xp_map_row row = {
		.map = xp_query_get_text(query, "map"),
		.probe = xp_query_get_text(query, "probe"),
		.kind = xp_query_get_text(query, "kind"),
		.pid = xp_query_get(query, "pid"),
		.comm = xp_query_get(query, "comm"),
		.container = xp_query_get(query, "container"),
		.symbol = xp_query_get(query, "symbol"),
		.code = xp_query_get(query, "code"),
		.launch = xp_query_get(query, "launch_id"),
		.pc = xp_query_get(query, "pc"),
		.target_pc = xp_query_get(query, "target_pc"),
		.file = xp_query_get(query, "file"),
		.line = xp_query_get(query, "line"),
		.key = xp_query_get(query, "key"),
		.field = xp_query_get(query, "field"),
		.value = xp_query_get(query, "value"),
		.is_last_field = true,
	};

	row.key.is_unsigned = true;
	row.value.is_unsigned = !strcmp(xp_query_get_text(query, "type"), "unsigned");
	return row;
}

static bool visit_records(struct walk *walk, struct xp_map_row row, const char *bytes, size_t size)
{
	const char *fields = xp_query_get_text(&walk->query, "fields"), *next = fields;
	int64_t width = xp_query_get(&walk->query, "width").integer, field = 0;
	char name[128];

	row.key.kind = row.value.kind = XP_VALUE_INT;
	row.field = XP_TEXT(name);
	for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		size_t length = strcspn(next, ",");

		snprintf(name, sizeof(name), "%.*s", (int)length, next);
		memcpy(&row.value.integer, bytes + at, sizeof(uint64_t));
		row.key.integer = walk->records;
		row.is_last_field = ++field >= width;
		if (!walk->visit(&row, walk->context))
			return false;
		next = row.is_last_field ? fields : next + length + !!next[length];
		field = row.is_last_field ? 0 : field;
		walk->records += row.is_last_field;
	}
	return true;
}

/* The records are fetched apart, so that they stay out of the sort. */
static int visit_chunk(struct walk *walk, struct xp_map_row *row, struct xp_value chunk,
		       struct xp_error *error)
{
	struct xp_query query = xp_query_start(
		walk->query.report, "SELECT records FROM ring_records WHERE rowid = ?1", &chunk, 1);
	int64_t map_id = xp_query_get(&walk->query, "map_id").integer;
	int64_t process_id = xp_query_get(&walk->query, "process_id").integer;
	bool goes_on = true;

	if (map_id != walk->map_id || process_id != walk->process_id)
		walk->records = 0;
	walk->map_id = map_id;
	walk->process_id = process_id;
	if (xp_query_next(&query)) {
		const char *bytes = sqlite3_column_blob(query.statement, 0);

		goes_on =
			visit_records(walk, *row, bytes, sqlite3_column_bytes(query.statement, 0));
	}
	return xp_query_end(&query, error) ?: !goes_on;
}

int xp_map_rows_walk(struct xp_report *report,
		     bool (*visit)(const struct xp_map_row *row, void *context), void *context,
		     struct xp_error *error)
{
	struct walk walk = { xp_query_start(report, sql, NULL, 0), visit, .context = context };
	int stop = 0;

	while (!stop && xp_query_next(&walk.query)) {
		struct xp_map_row row = read_row(&walk.query);
		struct xp_value chunk = xp_query_get(&walk.query, "chunk");

		stop = chunk.kind ? visit_chunk(&walk, &row, chunk, error) : !visit(&row, context);
	}
	return xp_query_end(&walk.query, error) ?: MIN(stop, 0);
}
