/* SPDX-License-Identifier: MIT */
/* Reads back the maps and the ring that compile.c declares. */
#include <sqlite3.h>
#include <string.h>

#include "common/probes.h"
#include "injector/probes/opcodes.h"
#include "user/command/command.h"
#include "user/script/run.h"

#define PARTS (1 << XP_PART_BITS)

/* One entry or record, in the row of `query`. */
struct reader {
	struct xp_script_run *run;
	struct xp_query query;
	int64_t values[XP_SCRIPT_MAX_GPU_ARGUMENTS + 1], *next;
	char opcode[XP_MNEMONIC_BYTES];
	char *kernel; /* the last that was looked up, and the two numbers that found it */
	int64_t kernel_code, kernel_process;
	struct xp_script_map totals[XP_SCRIPT_MAX_MAPS];
	struct part {
		int64_t copy, value;
		bool is_known;
	} parts[PARTS];
};

/* A probe knows its kernel by the code, which several names may share. */
static const char *kernel_name(struct reader *reader, int64_t code)
{
	struct xp_value values[] = { XP_INT(code), xp_query_get(&reader->query, "process_id") };
	struct xp_query query;
	struct xp_error ignored;

	if (reader->kernel && reader->kernel_code == code &&
	    reader->kernel_process == values[1].integer)
		return reader->kernel;
	query = xp_query_start(&reader->run->report,
			       "SELECT group_concat(DISTINCT readable(name)) FROM process_kernels "
			       "JOIN kernels ON id = kernel_id "
			       "WHERE process_id = ?2 AND substr(code, 9) = format('%08x', ?1)",
			       values, XP_COUNT_OF(values));
	free(reader->kernel);
	reader->kernel = xp_query_next(&query) ? strdup(xp_query_text(&query, 0)) : NULL;
	reader->kernel_code = code;
	reader->kernel_process = values[1].integer;
	reader->run->is_out_of_memory |= xp_query_end(&query, &ignored) || !reader->kernel;
	return reader->kernel ?: "";
}

static struct xp_value value_of(void *context, const struct xp_node *node)
{
	struct reader *reader = context;
	struct xp_value value;

	if (node->kind == XP_NODE_CONSTANT)
		return node->value;
	if (!xp_node_is_in_probe(node)) {
		value = xp_query_get(&reader->query, node->builtin->column);
		return node->is_text ? XP_TEXT(value.text ?: "") : value;
	}
	value = XP_INT(*reader->next++);
	if (!node->is_text)
		return value;
	if (!strcmp(node->builtin->name, "kernel"))
		return XP_TEXT(kernel_name(reader, value.integer));
	return XP_TEXT((uint64_t)value.integer < XP_PROBE_OPCODES
			       ? xp_probe_opcode_name(value.integer, reader->opcode)
			       : "");
}

/* The program can write to the maps too, so nothing in them is trusted. */
static const struct xp_node *statement_of(const struct reader *reader, uint64_t number,
					  enum xp_node_kind kind)
{
	const struct xp_script *script = reader->run->script;
	const struct xp_node *node = number < script->node_count ? &script->nodes[number] : NULL;

	return node && node->kind == kind && node->events & XP_GPU_EVENTS ? node : NULL;
}

static int64_t number_at(const struct reader *reader, const char *column)
{
	return xp_query_get(&reader->query, column).integer;
}

/* False if a part found no room, which counts among the drops. */
static bool split_key(struct reader *reader, size_t count)
{
	uint64_t key = number_at(reader, "key");

	reader->next = reader->values;
	reader->values[0] = (int64_t)key;
	for (size_t i = count; count > 1 && i--; key >>= XP_PART_BITS) {
		const struct part *part = &reader->parts[key % PARTS];

		if (!part->is_known || part->copy != number_at(reader, "copy"))
			return false;
		reader->values[i] = part->value;
	}
	return true;
}

static void take_entry(struct reader *reader)
{
	const struct xp_node *node =
		statement_of(reader, number_at(reader, "node"), XP_NODE_UPDATE);
	struct xp_script_entry entry = { .count = number_at(reader, "first") };
	size_t count = 0;

	if (number_at(reader, "is_part")) {
		reader->parts[(uint64_t)entry.count % PARTS] =
			(struct part){ number_at(reader, "copy"), number_at(reader, "key"), true };
		return;
	}
	if (!node || entry.count <= 0 || !split_key(reader, xp_parts_in_probe(node)))
		return;
	for (const struct xp_node *key = node->list; key; key = key->next)
		entry.keys[count++] = value_of(reader, key);
	if (node->map->kind == XP_HIST)
		entry.keys[count] = XP_INT(*reader->next);
	entry.value = (int64_t)(number_at(reader, "second") ^ xp_extreme_mask(node->map->kind));
	reader->run->is_out_of_memory |= !xp_script_map_merge(
		&reader->totals[node->map - reader->run->script->maps], &entry);
}

static void take_records(struct reader *reader)
{
	const char *bytes = sqlite3_column_blob(reader->query.statement, 0);
	size_t size = sqlite3_column_bytes(reader->query.statement, 0);
	size_t record_bytes = number_at(reader, "width") * sizeof(int64_t);

	for (size_t at = 0; at + record_bytes <= size; at += record_bytes) {
		const struct xp_node *node;

		memcpy(reader->values, bytes + at, MIN(record_bytes, sizeof(reader->values)));
		node = statement_of(reader, reader->values[0], XP_NODE_PRINTF);
		reader->next = reader->values + 1;
		if (node && !reader->run->has_exited)
			xp_script_printf(reader->run->out, node, value_of, reader);
	}
}

static void take_drops(struct reader *reader)
{
	const struct xp_node *node =
		statement_of(reader, number_at(reader, "node"), XP_NODE_UPDATE);
	long long dropped = number_at(reader, "dropped");

	if (number_at(reader, "is_ring"))
		xp_say("%lld lines of printf found no room on the GPU; the limit is %u MiB between "
		       "two waits",
		       dropped, XP_RING_DEFAULT_BYTES >> 20);
	else if (node)
		xp_say("@%s is short: a key found no room %lld times; the limit is %d keys",
		       node->map->name, dropped, XP_SCRIPT_MAX_GPU_KEYS);
	else
		xp_say("maps with several keys are short: one found no room %lld times; the limit "
		       "is %d values",
		       dropped, XP_SCRIPT_MAX_GPU_PARTS);
}

#define NODE "iif(name GLOB 'statement*', CAST(substr(name, 10) AS INTEGER), -1) AS node, "
#define PROCESS "process_id, pid, comm, container "
#define JOINS "JOIN maps ON maps.id = map_id JOIN processes ON processes.id = process_id "

/* Gives each row of the query to `take`, and then calls `end`, unless that is NULL. */
static int gather(struct xp_script_run *run, const char *sql, void (*take)(struct reader *reader),
		  void (*end)(struct reader *reader), struct xp_error *error)
{
	XP_AUTO_FREE struct reader *reader = NULL;

	if (!(run->script->events & XP_GPU_EVENTS))
		return 0;
	reader = xp_zeroed(1, sizeof(*reader));
	if (!reader)
		return xp_fail_memory(error);
	reader->run = run;
	for (size_t i = 0; i < run->script->map_count; i++)
		reader->totals[i].kind = run->script->maps[i].kind;
	reader->query = xp_query_start(&run->report, sql, NULL, 0);
	while (xp_query_next(&reader->query))
		take(reader);
	if (end)
		end(reader);
	free(reader->kernel);
	return xp_query_end(&reader->query, error);
}

static void catch_up(struct reader *reader)
{
	struct xp_script *script = reader->run->script;

	for (size_t i = 0; i < script->map_count; i++)
		reader->run->is_out_of_memory |=
			!xp_script_map_catch_up(&script->maps[i], &reader->totals[i]);
}

int xp_script_gather_maps(struct xp_script_run *run, struct xp_error *error)
{
	return gather(
		run,
		"SELECT " NODE
		"name = 'parts' AS is_part, copy, iif(kind = 'hash', key, 0) AS key, "
		"max(iif(iif(kind = 'hash', field, key) IS 1, NULL, value)) AS first, "
		"max(iif(iif(kind = 'hash', field, key) IS 1, value, NULL)) AS second, " PROCESS
		"FROM map_entries " JOINS "GROUP BY copy, map_id, iif(kind = 'hash', key, 0) "
		"ORDER BY copy, is_part DESC",
		take_entry, catch_up, error);
}

int xp_script_gather_lines(struct xp_script_run *run, struct xp_error *error)
{
	int err = gather(run,
			 "SELECT records, width, " PROCESS "FROM ring_records " JOINS
			 "ORDER BY ring_records.rowid",
			 take_records, NULL, error);

	xp_store_write_values(run->report.store, "DELETE FROM ring_records", NULL, 0);
	return err;
}

int xp_script_say_drops(struct xp_script_run *run, struct xp_error *error)
{
	return gather(run,
		      "SELECT " NODE
		      "kind = 'ring' AS is_ring, sum(dropped) AS dropped FROM map_drops " JOINS
		      "GROUP BY map_id",
		      take_drops, NULL, error);
}

int xp_script_gather(struct xp_script_run *run, struct xp_error *error)
{
	return xp_script_gather_maps(run, error)
		       ?: xp_script_gather_lines(run, error) ?: xp_script_say_drops(run, error);
}
