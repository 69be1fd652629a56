/* SPDX-License-Identifier: MIT */
/*
 * The fields are those that IGA's message decoders print. Not decoded: images, samplers, and the
 * strided and two-dimensional block messages.
 */
#include "decoder/message.h"

#define OWORD_BYTES 16
#define HWORD_BYTES 32
#define HEADER_OFFSET_AT 8

enum special_index {
	INDEX_SURFACE = 251,
	INDEX_BINDLESS = 252,
	INDEX_NON_COHERENT = 253,
	INDEX_LOCAL = 254,
	INDEX_STATELESS = 255,
};

enum lsc_opcode {
	LSC_LOAD = 0x00,
	LSC_LOAD_QUAD = 0x02,
	LSC_STORE = 0x04,
	LSC_STORE_QUAD = 0x06,
	LSC_FIRST_ATOMIC = 0x08, /* they follow in the order of enum xp_atomic */
	LSC_LAST_ATOMIC = 0x1a,
	LSC_STORE_UNCOMPRESSED = 0x1c,
	LSC_FENCE = 0x1f,
};

enum lsc_address_type {
	LSC_FLAT,
	LSC_BINDLESS,
	LSC_SURFACE,
	LSC_BINDING_TABLE
};
enum gateway_opcode {
	GATEWAY_END = 0,
	GATEWAY_BARRIER = 4
};

struct decoding {
	const struct xp_platform *platform;
	const struct xp_inst *inst;
	uint32_t desc;
	struct xp_message *message;
};

#define ATOMIC_ROW(name, text, operands) { #text, operands },
static const struct {
	const char *name;
	unsigned int operands;
} atomics[] = { XP_ATOMICS(ATOMIC_ROW) };

const char *xp_atomic_name(enum xp_atomic atomic)
{
	return atomics[atomic].name;
}

unsigned int xp_atomic_operands(enum xp_atomic atomic)
{
	return atomics[atomic].operands;
}

uint32_t xp_message_surface(const struct xp_platform *platform, const struct xp_inst *inst,
			    enum xp_address_model model, uint32_t ex_desc)
{
	bool whole_offset =
		inst->options & XP_OPTION_EX_BSO ||
		(inst->send.ex_desc_in_a0 && xp_platform_has(platform, XP_CAP_LSC_OFFSET));

	if (model == XP_ADDRESS_BINDING_TABLE)
		return xp_bits(ex_desc, 31, 24);
	return (whole_offset ? xp_bits(ex_desc, 31, 6) : xp_bits(ex_desc, 31, 12)) << 6;
}

static void take_surface_from_ex_desc(const struct decoding *d, enum xp_address_model model)
{
	d->message->model = model;
	d->message->surface_in_a0 = d->inst->send.ex_desc_in_a0;
	if (!d->message->surface_in_a0)
		d->message->surface =
			xp_message_surface(d->platform, d->inst, model, d->inst->send.ex_desc);
}

static int32_t sign_extend(uint32_t value, unsigned int bits)
{
	return (int32_t)(value << (32 - bits)) >> (32 - bits);
}

static int32_t lsc_offset(const struct xp_send *send, enum lsc_address_type type)
{
	uint32_t bits = send->ex_desc_in_a0 ? send->ex_desc_immediate : send->ex_desc;

	if (type == LSC_FLAT)
		return sign_extend(xp_bits(bits, 31, 12), 20);
	if (type == LSC_BINDING_TABLE)
		return send->ex_desc_in_a0 ? 0 : sign_extend(xp_bits(bits, 23, 12), 12);
	if (!send->ex_desc_in_a0)
		return 0;
	return sign_extend(xp_bits(bits, 31, 19) << 4 | xp_bits(bits, 15, 12), 17);
}

static void decode_lsc_address(const struct decoding *d)
{
	static const enum xp_address_model models[] = { XP_ADDRESS_FLAT, XP_ADDRESS_BINDLESS,
							XP_ADDRESS_SURFACE,
							XP_ADDRESS_BINDING_TABLE };
	static const uint8_t sizes[] = { 0, 2, 4, 8 };
	enum lsc_address_type type = xp_bits(d->desc, 30, 29);
	struct xp_message *message = d->message;

	message->address_bytes = sizes[xp_bits(d->desc, 8, 7)];
	if (d->inst->sfid == XP_SFID_SLM)
		message->model = XP_ADDRESS_LOCAL;
	else if (type != LSC_FLAT)
		take_surface_from_ex_desc(d, models[type]);
	else if (message->address_bytes < sizeof(uint64_t))
		message->model = XP_ADDRESS_GENERAL;
	if (type == LSC_BINDING_TABLE && message->surface == INDEX_STATELESS)
		message->model = XP_ADDRESS_GENERAL;
	if (xp_platform_has(d->platform, XP_CAP_LSC_OFFSET))
		message->offset = lsc_offset(&d->inst->send, type);
}

static bool decode_lsc_data(const struct decoding *d, bool quad)
{
	static const uint8_t memory_bytes[8] = { 1, 2, 4, 8, 1, 2 },
			     register_bytes[8] = { 1, 2, 4, 8, 4, 4 };
	static const uint8_t vectors[] = { 1, 2, 3, 4, 8, 16, 32, 64 };
	struct xp_message *message = d->message;
	unsigned int grf_bytes = d->platform->grf_bytes;

	message->memory_bytes = memory_bytes[xp_bits(d->desc, 11, 9)];
	message->register_bytes = register_bytes[xp_bits(d->desc, 11, 9)];
	message->channel_mask = quad ? xp_bits(d->desc, 15, 12) : 0;
	message->vector = quad ? __builtin_popcount(message->channel_mask)
			       : vectors[xp_bits(d->desc, 14, 12)];
	message->transposed = !quad && xp_bits(d->desc, 15, 15);
	/* A narrow message is laid out as one of a register's worth of dwords. */
	message->component_bytes = roundup(
		MAX(d->inst->exec_size, grf_bytes / 4) * message->register_bytes, grf_bytes);
	message->data_at = xp_bits(d->desc, 28, 25) * grf_bytes;
	/* A send that gathers its registers has one list of them, for the addresses and the data.
	 */
	if (d->inst->src[0].kind == XP_OPERAND_INDIRECT)
		message->data_at = message->transposed
					   ? grf_bytes
					   : roundup(MAX(d->inst->exec_size, grf_bytes / 4) *
							     message->address_bytes,
						     grf_bytes);
	if (message->kind == XP_MESSAGE_ATOMIC &&
	    (message->vector != 1 || message->transposed || message->memory_bytes < 2))
		return false;
	if (!message->memory_bytes)
		return false;
	if (message->transposed)
		return d->inst->exec_size == 1 && message->memory_bytes == message->register_bytes;
	return message->vector && message->vector <= 8;
}

static bool decode_lsc(const struct decoding *d)
{
	struct xp_message *message = d->message;
	enum lsc_opcode opcode = xp_bits(d->desc, 5, 0);

	if (!xp_platform_has(d->platform, XP_CAP_LSC))
		return false;
	if (opcode == LSC_FENCE) {
		message->kind = XP_MESSAGE_FENCE;
		message->model = d->inst->sfid == XP_SFID_SLM ? XP_ADDRESS_LOCAL : XP_ADDRESS_FLAT;
		return true;
	}
	if (d->inst->sfid == XP_SFID_TGM)
		return false;
	if (opcode == LSC_STORE || opcode == LSC_STORE_QUAD || opcode == LSC_STORE_UNCOMPRESSED) {
		message->kind = XP_MESSAGE_STORE;
	} else if (opcode >= LSC_FIRST_ATOMIC && opcode <= LSC_LAST_ATOMIC) {
		message->kind = XP_MESSAGE_ATOMIC;
		message->atomic = opcode - LSC_FIRST_ATOMIC;
	} else if (opcode != LSC_LOAD && opcode != LSC_LOAD_QUAD) {
		return false;
	}
	decode_lsc_address(d);
	return message->address_bytes &&
	       decode_lsc_data(d, opcode == LSC_LOAD_QUAD || opcode == LSC_STORE_QUAD);
}

static void decode_port_surface(const struct decoding *d)
{
	unsigned int index = xp_bits(d->desc, 7, 0);

	if (d->message->address_bytes == sizeof(uint64_t)) {
		d->message->model = XP_ADDRESS_FLAT;
	} else if (index == INDEX_STATELESS || index == INDEX_NON_COHERENT) {
		d->message->model = XP_ADDRESS_GENERAL;
	} else if (index == INDEX_LOCAL) {
		d->message->model = XP_ADDRESS_LOCAL;
	} else if (index == INDEX_BINDLESS || index == INDEX_SURFACE) {
		take_surface_from_ex_desc(d, index == INDEX_BINDLESS ? XP_ADDRESS_BINDLESS
								     : XP_ADDRESS_SURFACE);
	} else {
		d->message->model = XP_ADDRESS_BINDING_TABLE;
		d->message->surface = index;
	}
}

/* The older ports lay a payload out for the width in the descriptor, not for the instruction's. */
static bool scatter(const struct decoding *d, unsigned int lanes, unsigned int memory_bytes,
		    unsigned int vector)
{
	struct xp_message *message = d->message;

	message->memory_bytes = memory_bytes;
	message->register_bytes = MAX(memory_bytes, sizeof(uint32_t));
	message->vector = vector;
	message->component_bytes = roundup(lanes * message->register_bytes, d->platform->grf_bytes);
	message->address_at = message->has_header ? d->platform->grf_bytes : 0;
	message->data_at = message->address_at +
			   roundup(lanes * message->address_bytes, d->platform->grf_bytes);
	return vector && d->inst->exec_size <= lanes;
}

static bool block(const struct decoding *d, unsigned int bytes)
{
	struct xp_message *message = d->message;

	message->transposed = true;
	message->masked_dwords = true;
	message->memory_bytes = message->register_bytes = sizeof(uint32_t);
	message->vector = bytes / sizeof(uint32_t);
	message->address_at = message->address_bytes == sizeof(uint32_t) ? HEADER_OFFSET_AT : 0;
	message->data_at = d->platform->grf_bytes;
	return bytes && message->has_header;
}

static bool sized_block(const struct decoding *d, bool hwords)
{
	static const uint8_t owords[8] = { 1, 0, 2, 4, 8, 16 };
	unsigned int size = xp_bits(d->desc, 10, 8);

	return block(d, hwords ? (size < 4) * (HWORD_BYTES << size) : owords[size] * OWORD_BYTES);
}

static bool decode_oword_block(const struct decoding *d)
{
	d->message->address_shift = 4;
	return sized_block(d, false);
}

static bool decode_aligned_block(const struct decoding *d)
{
	return sized_block(d, xp_platform_has(d->platform, XP_CAP_LSC) && xp_bits(d->desc, 13, 13));
}

static bool decode_a64_block(const struct decoding *d)
{
	unsigned int subtype = xp_bits(d->desc, 12, 11);

	return subtype != 2 && sized_block(d, subtype == 3);
}

static bool decode_scratch_block(const struct decoding *d)
{
	d->message->kind = xp_bits(d->desc, 17, 17) ? XP_MESSAGE_STORE : XP_MESSAGE_LOAD;
	d->message->model = XP_ADDRESS_SCRATCH;
	d->message->offset = xp_bits(d->desc, 11, 0) * HWORD_BYTES;
	return block(d, HWORD_BYTES << xp_bits(d->desc, 13, 12));
}

static bool decode_bytes(const struct decoding *d)
{
	return scatter(d, 8 << xp_bits(d->desc, 8, 8), 1 << xp_bits(d->desc, 11, 10), 1);
}

static bool decode_dwords(const struct decoding *d)
{
	d->message->address_shift = 2;
	return scatter(d, 8 << xp_bits(d->desc, 8, 8), 4, 1 << xp_bits(d->desc, 11, 10));
}

static bool decode_qwords(const struct decoding *d)
{
	return scatter(d, 8 << xp_bits(d->desc, 8, 8), 8, 1 << xp_bits(d->desc, 11, 10));
}

static bool decode_a64_scattered(const struct decoding *d)
{
	unsigned int lanes = 8 << xp_bits(d->desc, 12, 12), count = 1 << xp_bits(d->desc, 11, 10);
	unsigned int subtype = xp_bits(d->desc, 9, 8);

	return subtype ? subtype < 3 && scatter(d, lanes, 2 << subtype, count)
		       : scatter(d, lanes, count, 1);
}

static bool decode_untyped(const struct decoding *d)
{
	static const uint8_t lanes[] = { 0, 16, 8, 0 };

	d->message->channel_mask = xp_bits(~d->desc, 11, 8);
	return scatter(d, lanes[xp_bits(d->desc, 13, 12)], 4,
		       __builtin_popcount(d->message->channel_mask));
}

/* The 16-bit forms have the type that follows that of the 32-bit ones. */
static bool decode_int_atomic(const struct decoding *d)
{
	static const enum xp_atomic operations[] = {
		XP_ATOMIC_COUNT, XP_ATOMIC_AND,	  XP_ATOMIC_OR,	  XP_ATOMIC_XOR,
		XP_ATOMIC_STORE, XP_ATOMIC_IINC,  XP_ATOMIC_IDEC, XP_ATOMIC_IADD,
		XP_ATOMIC_ISUB,	 XP_ATOMIC_IRSUB, XP_ATOMIC_SMAX, XP_ATOMIC_SMIN,
		XP_ATOMIC_UMAX,	 XP_ATOMIC_UMIN,  XP_ATOMIC_ICAS, XP_ATOMIC_IPDEC,
	};
	unsigned int bytes = xp_bits(d->desc, 14, 14) ? 2 : 4, mode = xp_bits(d->desc, 12, 12);

	d->message->atomic = operations[xp_bits(d->desc, 11, 8)];
	if (d->message->atomic == XP_ATOMIC_COUNT)
		return false;
	if (d->message->address_bytes == sizeof(uint64_t))
		return scatter(d, d->platform->grf_bytes / 4, bytes == 4 ? bytes << mode : bytes,
			       1);
	return scatter(d, 16 >> mode, bytes, 1);
}

static bool float_atomic(const struct decoding *d, unsigned int bytes)
{
	static const enum xp_atomic operations[] = { XP_ATOMIC_COUNT, XP_ATOMIC_FMAX,
						     XP_ATOMIC_FMIN,  XP_ATOMIC_FCAS,
						     XP_ATOMIC_FADD,  XP_ATOMIC_FSUB,
						     XP_ATOMIC_FADD,  XP_ATOMIC_FSUB };
	unsigned int operation = xp_bits(d->desc, 10, 8);
	bool a64 = d->message->address_bytes == sizeof(uint64_t);

	d->message->atomic = operations[operation];
	return operation &&
	       scatter(d, a64 ? d->platform->grf_bytes / 4 : 16U >> xp_bits(d->desc, 12, 12),
		       operation >= 6 ? 8 : bytes, 1);
}

static bool decode_float_atomic(const struct decoding *d)
{
	return float_atomic(d, 4);
}

static bool decode_half_atomic(const struct decoding *d)
{
	return float_atomic(d, 2);
}

static const struct port_message {
	enum xp_sfid sfid;
	uint8_t type;
	uint8_t address_bytes;
	enum xp_message_kind kind;
	bool (*decode)(const struct decoding *d);
} port_messages[] = {
	{ XP_SFID_DC0, 0x00, 4, XP_MESSAGE_LOAD, decode_oword_block },
	{ XP_SFID_DC0, 0x01, 4, XP_MESSAGE_LOAD, decode_aligned_block },
	{ XP_SFID_DC0, 0x03, 4, XP_MESSAGE_LOAD, decode_dwords },
	{ XP_SFID_DC0, 0x04, 4, XP_MESSAGE_LOAD, decode_bytes },
	{ XP_SFID_DC0, 0x05, 4, XP_MESSAGE_LOAD, decode_qwords },
	{ XP_SFID_DC0, 0x07, 0, XP_MESSAGE_FENCE, NULL },
	{ XP_SFID_DC0, 0x08, 4, XP_MESSAGE_STORE, decode_oword_block },
	{ XP_SFID_DC0, 0x09, 4, XP_MESSAGE_STORE, decode_aligned_block },
	{ XP_SFID_DC0, 0x0b, 4, XP_MESSAGE_STORE, decode_dwords },
	{ XP_SFID_DC0, 0x0c, 4, XP_MESSAGE_STORE, decode_bytes },
	{ XP_SFID_DC0, 0x0d, 4, XP_MESSAGE_STORE, decode_qwords },
	{ XP_SFID_DCRO, 0x00, 4, XP_MESSAGE_LOAD, decode_oword_block },
	{ XP_SFID_DCRO, 0x01, 4, XP_MESSAGE_LOAD, decode_aligned_block },
	{ XP_SFID_DCRO, 0x03, 4, XP_MESSAGE_LOAD, decode_dwords },
	{ XP_SFID_DC1, 0x01, 4, XP_MESSAGE_LOAD, decode_untyped },
	{ XP_SFID_DC1, 0x02, 4, XP_MESSAGE_ATOMIC, decode_int_atomic },
	{ XP_SFID_DC1, 0x03, 4, XP_MESSAGE_ATOMIC, decode_int_atomic },
	{ XP_SFID_DC1, 0x09, 4, XP_MESSAGE_STORE, decode_untyped },
	{ XP_SFID_DC1, 0x10, 8, XP_MESSAGE_LOAD, decode_a64_scattered },
	{ XP_SFID_DC1, 0x11, 8, XP_MESSAGE_LOAD, decode_untyped },
	{ XP_SFID_DC1, 0x12, 8, XP_MESSAGE_ATOMIC, decode_int_atomic },
	{ XP_SFID_DC1, 0x13, 8, XP_MESSAGE_ATOMIC, decode_int_atomic },
	{ XP_SFID_DC1, 0x14, 8, XP_MESSAGE_LOAD, decode_a64_block },
	{ XP_SFID_DC1, 0x15, 8, XP_MESSAGE_STORE, decode_a64_block },
	{ XP_SFID_DC1, 0x19, 8, XP_MESSAGE_STORE, decode_untyped },
	{ XP_SFID_DC1, 0x1a, 8, XP_MESSAGE_STORE, decode_a64_scattered },
	{ XP_SFID_DC1, 0x1b, 4, XP_MESSAGE_ATOMIC, decode_float_atomic },
	{ XP_SFID_DC1, 0x1c, 4, XP_MESSAGE_ATOMIC, decode_half_atomic },
	{ XP_SFID_DC1, 0x1d, 8, XP_MESSAGE_ATOMIC, decode_float_atomic },
	{ XP_SFID_DC1, 0x1e, 8, XP_MESSAGE_ATOMIC, decode_half_atomic },
};

static bool decode_port(const struct decoding *d)
{
	d->message->has_header = xp_bits(d->desc, 19, 19);
	if (d->inst->sfid == XP_SFID_DC0 && xp_bits(d->desc, 18, 18))
		return decode_scratch_block(d);
	for (size_t i = 0; i < XP_COUNT_OF(port_messages); i++) {
		const struct port_message *row = &port_messages[i];

		if (row->sfid != d->inst->sfid || row->type != xp_bits(d->desc, 18, 14))
			continue;
		d->message->kind = row->kind;
		d->message->address_bytes = row->address_bytes;
		decode_port_surface(d);
		return !row->decode || row->decode(d);
	}
	return false;
}

static bool decode_gateway(const struct decoding *d)
{
	enum gateway_opcode opcode = xp_bits(d->desc, 2, 0);

	d->message->kind = opcode == GATEWAY_END ? XP_MESSAGE_END : XP_MESSAGE_BARRIER;
	return opcode == GATEWAY_END ||
	       (opcode == GATEWAY_BARRIER && d->inst->sfid == XP_SFID_GTWY);
}

static bool is_for_images(const struct xp_inst *inst)
{
	/* Media blocks, and typed reads, writes and atomics. */
	const uint32_t image_types = 0xf << 0x04 | 1 << 0x0a | 3 << 0x0d;

	return inst->sfid == XP_SFID_SMPL || inst->sfid == XP_SFID_TGM ||
	       (inst->sfid == XP_SFID_DC1 && image_types >> xp_bits(inst->send.desc, 18, 14) & 1);
}

int xp_message_decode(const struct xp_platform *platform, const struct xp_inst *inst,
		      struct xp_message *out, struct xp_error *error)
{
	static bool (*const decoders[XP_SFID_COUNT])(const struct decoding *d) = {
		[XP_SFID_UGM] = decode_lsc,    [XP_SFID_UGML] = decode_lsc,
		[XP_SFID_SLM] = decode_lsc,    [XP_SFID_TGM] = decode_lsc,
		[XP_SFID_DC0] = decode_port,   [XP_SFID_DC1] = decode_port,
		[XP_SFID_DCRO] = decode_port,  [XP_SFID_GTWY] = decode_gateway,
		[XP_SFID_TS] = decode_gateway,
	};
	struct decoding d = { platform, inst, inst->send.desc, out };

	*out = (struct xp_message){ 0 };
	if (!inst->send.desc_in_a0 && decoders[inst->sfid] && decoders[inst->sfid](&d))
		return 0;
	if (is_for_images(inst))
		return xp_fail(error, ENOTSUP, "images and samplers are not supported");
	if (inst->send.desc_in_a0)
		return xp_fail(error, ENOTSUP, "the message's descriptor is in a0");
	return xp_fail(error, ENOTSUP, "unknown %s message 0x%08x", xp_sfid_name(inst->sfid),
		       d.desc);
}
