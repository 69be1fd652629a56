/* SPDX-License-Identifier: MIT */
#include "user/attach/protocol.h"

#include <string.h>

#include "common/probes.h"

void xp_order_put(const struct xp_order *order, struct xp_buffer *out)
{
	const char *texts[] = { order->name,
				order->text,
				order->script,
				order->kernels,
				order->parameters,
				order->ring_size,
				order->counts ? "count" : "" };
	size_t start = xp_record_begin(out, XP_KEEPER_ORDER);

	for (size_t i = 0; i < XP_COUNT_OF(texts); i++)
		xp_record_put_string(out, texts[i] ?: "");
	xp_record_end(out, start);
}

int xp_order_get(struct xp_reader *stream, struct xp_order *out, struct xp_error *error)
{
	const char **texts[] = { &out->name,	&out->text,	  &out->script,
				 &out->kernels, &out->parameters, &out->ring_size };
	struct xp_reader record = { 0 };
	uint32_t type = 0;

	xp_record_next(stream, &type, &record);
	for (size_t i = 0; i < XP_COUNT_OF(texts); i++)
		*texts[i] = xp_record_get_string(&record);
	out->counts = *xp_record_get_string(&record);
	if (type != XP_KEEPER_ORDER || record.failed || strlen(out->name) >= PATH_MAX)
		return xp_fail(error, EPROTO, "the request to attach is damaged");
	if (strlen(out->text) > XP_PROBE_FILE_MAX_BYTES)
		return xp_fail(error, EFBIG, "the probes are larger than the limit of %u bytes",
			       XP_PROBE_FILE_MAX_BYTES);
	return 0;
}

void xp_keeper_put_failure(struct xp_buffer *out, int err, const char *cause)
{
	size_t start = xp_record_begin(out, XP_KEEPER_FAILURE);

	xp_buffer_append(out, &(struct xp_keeper_failure){ -err },
			 sizeof(struct xp_keeper_failure));
	xp_record_put_string(out, cause);
	xp_record_end(out, start);
}

void xp_row_put(const struct xp_value *values, size_t count, struct xp_buffer *out)
{
	size_t start = xp_record_begin(out, XP_KEEPER_ROW);

	for (const struct xp_value *value = values; value < values + count; value++) {
		xp_buffer_append(out, &(uint8_t){ value->kind }, 1);
		if (value->kind == XP_VALUE_INT)
			xp_buffer_append(out, &value->integer, sizeof(value->integer));
		else if (value->kind == XP_VALUE_REAL)
			xp_buffer_append(out, &value->real, sizeof(value->real));
		else if (value->kind == XP_VALUE_TEXT)
			xp_record_put_string(out, value->text);
	}
	xp_record_end(out, start);
}

bool xp_row_next(struct xp_reader *stream, struct xp_value *values, size_t count)
{
	struct xp_reader record;
	uint32_t type;

	if (!xp_record_next(stream, &type, &record) || type != XP_KEEPER_ROW)
		return false;
	for (struct xp_value *value = values; value < values + count; value++) {
		uint8_t kind;

		xp_record_get(&record, &kind, 1);
		*value = (struct xp_value){ .kind = kind <= XP_VALUE_TEXT ? kind : XP_VALUE_NULL };
		if (kind == XP_VALUE_INT)
			xp_record_get(&record, &value->integer, sizeof(value->integer));
		else if (kind == XP_VALUE_REAL)
			xp_record_get(&record, &value->real, sizeof(value->real));
		else if (kind == XP_VALUE_TEXT)
			value->text = xp_record_get_string(&record);
	}
	return !record.failed;
}
