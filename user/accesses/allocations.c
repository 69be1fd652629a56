/* SPDX-License-Identifier: MIT */
#include "user/accesses/allocations.h"

#include "common/accesses.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#define MAX_ARGUMENTS 4096
/* A larger allocation counts as written: its bits would take too much memory. */
#define MAX_FOLLOWED_BYTES (UINT64_C(8) << 30)

enum holder {
	KERNEL,
	TAKEN,
	LAUNCH,
};

struct xp_arguments {
	struct owner {
		uint64_t holder, name;
	} owner;
	bool is_for_one_launch;
	XP_ARRAY(struct xp_argument) all;
	UT_hash_handle hh;
};

static struct xp_allocation *hold(struct xp_allocation *allocation)
{
	if (allocation)
		allocation->references++;
	return allocation;
}

static void release(struct xp_allocation *allocation)
{
	while (allocation && !--allocation->references) {
		struct xp_allocation *parent = allocation->parent;

		xp_array_free(&allocation->written);
		free(allocation);
		allocation = parent;
	}
}

static void write_all(struct xp_allocation *allocation)
{
	allocation->is_initialised = true;
	xp_array_free(&allocation->written);
}

void xp_allocation_write(struct xp_allocation *allocation, uint64_t offset, uint64_t bytes)
{
	if (offset >= allocation->bytes)
		return;
	bytes = MIN(bytes, allocation->bytes - offset);
	offset += allocation->offset;
	allocation = allocation->parent ?: allocation;
	if (!allocation->is_initialised &&
	    (bytes == allocation->bytes ||
	     xp_bitmap_set(&allocation->written, offset, offset + bytes)))
		write_all(allocation);
}

bool xp_allocation_is_unwritten(const struct xp_allocation *allocation, uint64_t offset,
				uint64_t bytes)
{
	offset += allocation->offset;
	allocation = allocation->parent ?: allocation;
	return !allocation->is_initialised &&
	       !xp_bitmap_has_any(&allocation->written, offset, offset + bytes);
}

static struct xp_allocation *find_buffer(const struct xp_program_memory *program, uint64_t handle)
{
	return xp_index_find(&program->handles, handle, struct xp_allocation);
}

static void forget(struct xp_program_memory *program, uint64_t name, bool is_handle)
{
	struct xp_index *index = is_handle ? &program->handles : &program->addresses;
	struct xp_allocation *allocation = xp_index_find(
		index, is_handle ? name : name & XP_TRACE_ADDRESS_MASK, struct xp_allocation);

	if (!allocation)
		return;
	xp_index_remove(index, &allocation->key);
	LIST_REMOVE(allocation, in_list);
	allocation->freed = program->last_launch;
	LIST_INSERT_HEAD(&program->freed, allocation, in_list);
}

static struct xp_arguments *find_arguments(const struct xp_program_memory *program,
					   enum holder holder, uint64_t name)
{
	struct owner owner = { holder, name };
	struct xp_arguments *arguments;

	/* NOLINTNEXTLINE(clang-analyzer-core.*): it cannot follow a struct's bytes. */
	HASH_FIND(hh, program->arguments, &owner, sizeof(owner), arguments);
	return arguments;
}

static void drop_arguments(struct xp_program_memory *program, struct xp_arguments *arguments)
{
	if (!arguments)
		return;
	HASH_DELETE(hh, program->arguments, arguments);
	xp_array_for_each(argument, &arguments->all)
		release(argument->buffer);
	xp_array_free(&arguments->all);
	free(arguments);
}

/* In place of any that the owner has. `from` may be NULL. NULL when memory runs out. */
static struct xp_arguments *copy_arguments(struct xp_program_memory *program, enum holder holder,
					   uint64_t name, const struct xp_arguments *from)
{
	struct xp_arguments *copy = calloc(1, sizeof(*copy));

	if (!copy)
		return NULL;
	copy->owner = (struct owner){ holder, name };
	for (size_t i = 0; from && i < from->all.count; i++)
		if (!xp_array_push(&copy->all, from->all.items[i]))
			hold(from->all.items[i].buffer);
	drop_arguments(program, find_arguments(program, holder, name));
	HASH_ADD(hh, program->arguments, owner, sizeof(copy->owner), copy);
	return copy->hh.tbl ? copy : NULL;
}

static bool on_allocated(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_allocation *allocation, *parent;
	struct xp_event_allocated event;

	xp_record_get(record, &event, sizeof(event));
	forget(program, event.name, event.is_handle);
	parent = find_buffer(program, event.parent);
	if (parent && (parent->parent || event.offset > parent->bytes ||
		       event.bytes > parent->bytes - event.offset))
		return false;
	allocation = event.bytes <= XP_TRACE_ADDRESS_MASK ? malloc(sizeof(*allocation)) : NULL;
	if (!allocation)
		return false;
	*allocation = (struct xp_allocation){
		.key = { event.is_handle ? event.name : event.name & XP_TRACE_ADDRESS_MASK },
		.bytes = event.bytes,
		.parent = hold(parent),
		.offset = parent ? event.offset : 0,
		.is_initialised =
			event.is_initialised || event.parent || event.bytes > MAX_FOLLOWED_BYTES,
		.references = 1,
		.born = program->last_launch,
		.freed = UINT64_MAX,
		.is_handle = event.is_handle,
	};
	LIST_INSERT_HEAD(&program->live, allocation, in_list);
	return !xp_index_add(event.is_handle ? &program->handles : &program->addresses,
			     &allocation->key);
}

static bool on_freed(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_event_freed event;

	xp_record_get(record, &event, sizeof(event));
	forget(program, event.name, event.is_handle);
	return true;
}

static bool on_written(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_allocation *allocation;
	struct xp_event_written event;

	xp_record_get(record, &event, sizeof(event));
	if (event.handle) {
		allocation = find_buffer(program, event.handle);
		if (allocation)
			xp_allocation_write(allocation, event.offset, event.bytes);
		return true;
	}
	/* An offset that wraps lies past the end. */
	LIST_FOREACH(allocation, &program->live, in_list)
	{
		if (!allocation->is_handle)
			xp_allocation_write(allocation,
					    (event.offset & XP_TRACE_ADDRESS_MASK) -
						    allocation->key.value,
					    event.bytes);
	}
	return true;
}

static bool on_argument(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_arguments *arguments;
	struct xp_event_argument event;
	struct xp_argument *argument;

	xp_record_get(record, &event, sizeof(event));
	arguments = find_arguments(program, KERNEL, event.kernel)
			    ?: copy_arguments(program, KERNEL, event.kernel, NULL);
	if (!arguments || event.index >= MAX_ARGUMENTS ||
	    (event.index >= arguments->all.count &&
	     !xp_array_extend(&arguments->all, event.index + 1 - arguments->all.count)))
		return false;
	argument = &arguments->all.items[event.index];
	release(argument->buffer);
	*argument =
		(struct xp_argument){ hold(find_buffer(program, event.handle)), event.local_bytes };
	return true;
}

static bool on_cloned(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_event_cloned event;

	xp_record_get(record, &event, sizeof(event));
	return copy_arguments(program, KERNEL, event.clone,
			      find_arguments(program, KERNEL, event.kernel));
}

static bool tells_anything(const struct xp_arguments *arguments)
{
	for (size_t i = 0; arguments && i < arguments->all.count; i++)
		if (arguments->all.items[i].buffer || arguments->all.items[i].local_bytes)
			return true;
	return false;
}

static bool on_arguments_taken(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_event_arguments_taken event;
	struct xp_arguments *arguments;

	xp_record_get(record, &event, sizeof(event));
	arguments = find_arguments(program, KERNEL, event.kernel);
	if (!tells_anything(arguments))
		return true;
	arguments = copy_arguments(program, TAKEN, event.number, arguments);
	if (arguments)
		arguments->is_for_one_launch = event.is_for_one_launch;
	return arguments;
}

static bool on_launched(struct xp_program_memory *program, struct xp_reader *record)
{
	struct xp_event_launched event;
	struct xp_arguments *taken;

	xp_record_get(record, &event, sizeof(event));
	program->last_launch = event.number;
	taken = find_arguments(program, TAKEN, event.arguments);
	if (!event.is_watched)
		xp_program_memory_assume_written(program);
	else if (taken && !copy_arguments(program, LAUNCH, event.number, taken))
		return false;
	if (taken && taken->is_for_one_launch)
		drop_arguments(program, taken);
	return true;
}

bool xp_program_memory_take(struct xp_program_memory *program, uint32_t type,
			    struct xp_reader *record)
{
	static bool (*const handlers[])(struct xp_program_memory * program,
					struct xp_reader * record) = {
		on_allocated, on_freed,		  on_written,  on_argument,
		on_cloned,    on_arguments_taken, on_launched,
	};

	type -= XP_EVENT_ALLOCATED;
	return type < XP_COUNT_OF(handlers) && handlers[type](program, record) && !record->failed;
}

/* Each that a launch can still need. */
#define for_each_allocation(allocation, program)                                         \
	for (int xp_list = 0; xp_list < 2; xp_list++)                                    \
		for (struct xp_allocation * (allocation) =                               \
			     LIST_FIRST(xp_list ? &(program)->freed : &(program)->live); \
		     (allocation); (allocation) = LIST_NEXT(allocation, in_list))

void xp_program_memory_assume_written(struct xp_program_memory *program)
{
	for_each_allocation(allocation, program) write_all(allocation->parent ?: allocation);
}

/* Lets go of what was freed before the launch `number`. */
static void purge(struct xp_program_memory *program, uint64_t number)
{
	struct xp_allocation *allocation = LIST_FIRST(&program->freed);

	for (struct xp_allocation *next; allocation; allocation = next) {
		next = LIST_NEXT(allocation, in_list);
		if (allocation->freed >= number)
			continue;
		LIST_REMOVE(allocation, in_list);
		release(allocation);
	}
}

/* The regions of an open launch point at allocations, so those last until the next purge. */
void xp_program_memory_forget(struct xp_program_memory *program)
{
	program->last_launch = 0;
	xp_program_memory_assume_written(program);
	for_each_allocation(allocation, program) allocation->freed = 0;
	for (struct xp_arguments *each = program->arguments, *next; each; each = next) {
		next = each->hh.next;
		drop_arguments(program, each);
	}
	for (const struct xp_allocation *each = LIST_FIRST(&program->live), *next; each;
	     each = next) {
		next = LIST_NEXT(each, in_list);
		forget(program, each->key.value, each->is_handle);
	}
}

void xp_program_memory_free(struct xp_program_memory *program)
{
	xp_program_memory_forget(program);
	purge(program, UINT64_MAX);
}

struct xp_launch_memory xp_launch_memory_open(struct xp_program_memory *program, uint64_t number)
{
	purge(program, number);
	return (struct xp_launch_memory){ program, number };
}

void xp_launch_memory_close(struct xp_launch_memory *memory)
{
	drop_arguments(memory->program, find_arguments(memory->program, LAUNCH, memory->number));
}

struct xp_argument xp_launch_argument(const struct xp_launch_memory *memory, uint32_t index)
{
	const struct xp_arguments *arguments =
		find_arguments(memory->program, LAUNCH, memory->number);

	return arguments && index < arguments->all.count ? arguments->all.items[index]
							 : (struct xp_argument){ 0 };
}

void xp_launch_neighbours(const struct xp_launch_memory *memory, uint64_t address,
			  struct xp_allocation **below, struct xp_allocation **above)
{
	*below = *above = NULL;
	for_each_allocation(each, memory->program)
	{
		uint64_t start = each->key.value;

		if (each->is_handle || each->born >= memory->number || each->freed < memory->number)
			continue;
		if (start <= address && (!*below || start > (*below)->key.value))
			*below = each;
		if (start > address && (!*above || start < (*above)->key.value))
			*above = each;
	}
}
