/* SPDX-License-Identifier: MIT */
/* A script of `xeprobe trace`, parsed and checked. */
#pragma once

#include "common/array.h"
#include "common/error.h"
#include "user/store/value.h"

#define XP_SCRIPT_MAX_BYTES (1 << 20)
#define XP_SCRIPT_MAX_NODES 4096
#define XP_SCRIPT_MAX_MAPS 64
#define XP_SCRIPT_MAX_KEYS 4 /* a histogram's bucket is one */
#define XP_SCRIPT_MAX_VARIABLES 32
#define XP_SCRIPT_MAX_GPU_OUTPUTS 32
#define XP_SCRIPT_MAX_GPU_ARGUMENTS 5
#define XP_SCRIPT_MAX_GPU_KEYS 65536  /* of a statement */
#define XP_SCRIPT_MAX_GPU_PARTS 32768 /* values in all keys of several parts */

enum xp_event {
	XP_ON_BEGIN,
	XP_ON_END,
	XP_ON_INTERVAL,
	XP_ON_LAUNCH,
	XP_ON_COPY,
	XP_ON_WAIT,
	XP_ON_IOCTL,
	XP_ON_SUBMIT,
	XP_ON_DRIVER_WAIT,
	XP_ON_GPU,
	XP_ON_GPU_ACCESS,
};

/* Sets of events. */
#define XP_ON(event) (1u << XP_ON_##event)
#define XP_GPU_EVENTS (XP_ON(GPU) | XP_ON(GPU_ACCESS))
#define XP_DRIVER_EVENTS (XP_ON(IOCTL) | XP_ON(SUBMIT) | XP_ON(DRIVER_WAIT))
#define XP_AGENT_EVENTS (XP_ON(LAUNCH) | XP_ON(COPY) | XP_ON(WAIT))
#define XP_HOST_EVENTS (XP_DRIVER_EVENTS | XP_AGENT_EVENTS)

/* Lists of these two end with an empty one. */
struct xp_host_site {
	const char *name;
	const char *filter; /* what may follow the name; its first character starts it */
	const char *help;
	const char *sql; /* fills the table `pending` of events.c */
};

struct xp_builtin {
	const char *name;
	unsigned int events;
	bool is_text;
	const char *column; /* of an event, or of the process that ran a probe */
	const char *code;   /* in a probe; NULL if only the host knows it */
	const char *help;
};

extern const struct xp_host_site xp_host_sites[]; /* by enum xp_event */
extern const struct xp_builtin xp_builtins[];

enum xp_aggregate {
	XP_UNWRITTEN,
	XP_PLAIN,
	XP_COUNT,
	XP_SUM,
	XP_MIN,
	XP_MAX,
	XP_AVG,
	XP_HIST,
	XP_AGGREGATES
};

extern const char *const xp_aggregate_names[XP_AGGREGATES];

static inline bool xp_is_extreme(enum xp_aggregate kind)
{
	return kind == XP_MIN || kind == XP_MAX;
}

struct xp_script_map {
	const char *name; /* without the @ */
	enum xp_aggregate kind;
	bool has_shape, is_on_gpu;
	size_t key_count;
	bool key_is_text[XP_SCRIPT_MAX_KEYS];
	void *entries;	/* a tree of tsearch() */
	void *gathered; /* another: the totals of the GPU sites that `entries` has taken in */
};

enum xp_node_kind {
	XP_NODE_CONSTANT,
	XP_NODE_BUILTIN,
	XP_NODE_VARIABLE,
	XP_NODE_READ,	/* map[list] */
	XP_NODE_BINARY, /* a op b */
	XP_NODE_CHOICE, /* a ? b : c */
	/* Statements. */
	XP_NODE_LET,	/* variable = a */
	XP_NODE_SET,	/* map[list] = a */
	XP_NODE_UPDATE, /* map[list] takes in a */
	XP_NODE_IF,	/* if (a) b else c */
	XP_NODE_PRINTF, /* value is the format of list */
	XP_NODE_PRINT,
	XP_NODE_CLEAR,
	XP_NODE_DELETE,
	XP_NODE_EXIT,
};

/* An operator of two characters. */
#define XP_PAIR(first, second) ((first) << 8 | (second))

struct xp_node {
	enum xp_node_kind kind;
	const char *at; /* in the script's text */
	bool is_text;
	unsigned int events; /* of its clause */
	int op;
	int height; /* the operators on the longest way down to a value */
	size_t variable;
	struct xp_value value;
	const struct xp_builtin *builtin;
	struct xp_script_map *map;
	struct xp_node *a, *b, *c, *list;
	struct xp_node *next; /* in a list or a block */
};

/* One site of a clause. The predicate is an `if` around the body. */
struct xp_clause {
	enum xp_event event;
	const char *site; /* on the GPU, all of it; on the host, a glob or NULL */
	int64_t period_ns, due_ns;
	const struct xp_node *body;
};

struct xp_script {
	const char *text;
	unsigned int events;
	bool intervals_use_gpu_maps;
	XP_ARRAY(struct xp_clause) clauses;
	XP_ARRAY(char *) strings;
	struct xp_script_map maps[XP_SCRIPT_MAX_MAPS];
	struct xp_node nodes[XP_SCRIPT_MAX_NODES];
	size_t map_count, node_count;
	const char *mistake_at; /* NULL if there is none */
	struct xp_error mistake;
};

/* `script` starts as zeros, and `text` must last. False at a mistake. Free it either way. */
bool xp_script_parse(struct xp_script *script, const char *text);
void xp_script_free(struct xp_script *script);
/* NAME:LINE:COLUMN: the mistake, its line, and a caret, on standard error. `out` gets the first of
 * these. */
void xp_script_print_mistake(const struct xp_script *script, const char *name,
			     struct xp_error *out);

/* One % of a printf format. */
struct xp_conversion {
	bool is_left, has_zeros;
	int width;
	char letter; /* 0 if it is not understood */
};

/* `text` follows the %. Returns what follows the conversion. */
const char *xp_conversion_read(const char *text, struct xp_conversion *out);

/* Whether a key or argument at a GPU site gets its value in the probe, and not afterwards. */
static inline bool xp_node_is_in_probe(const struct xp_node *node)
{
	return node->kind == XP_NODE_BUILTIN ? !!node->builtin->code
					     : node->kind != XP_NODE_CONSTANT;
}
