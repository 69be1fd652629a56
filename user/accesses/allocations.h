/* SPDX-License-Identifier: MIT */
/*
 * A program's allocations, which of their bytes have been written, and its kernels' arguments. A
 * launch is analysed some time after it was made, so it is shown the memory of that moment.
 */
#pragma once

#include <sys/queue.h>

#include "common/allocations.h"
#include "common/index.h"
#include "common/record.h"
#include "user/accesses/bitmap.h"

struct xp_allocation {
	struct xp_key key; /* its address, or its handle */
	uint64_t bytes;
	struct xp_allocation *parent; /* which keeps the bits of a sub-buffer */
	uint64_t offset;
	bool is_initialised; /* all of it */
	struct xp_bitmap written;
	unsigned int references;
	uint64_t born,
		freed; /* the number of the last launch before each; UINT64_MAX if it lives */
	bool is_handle;
	LIST_ENTRY(xp_allocation) in_list;
};

struct xp_argument {
	struct xp_allocation *buffer; /* of a cl_mem */
	uint64_t local_bytes;
};

/* Zeroed, it is that of a program which has just started. */
struct xp_program_memory {
	struct xp_index handles, addresses;
	LIST_HEAD(xp_allocation_list, xp_allocation) live, freed;
	struct xp_arguments *arguments;
	uint64_t last_launch;
};

struct xp_launch_memory {
	struct xp_program_memory *program;
	uint64_t number;
};

/* Takes one of common/allocations.h. False if it is damaged, or memory runs out. */
bool xp_program_memory_take(struct xp_program_memory *program, uint32_t type,
			    struct xp_reader *record);
/* A kernel may have written anywhere, unseen. */
void xp_program_memory_assume_written(struct xp_program_memory *program);
/* Events were lost, so nothing known so far holds. A launch may be open. */
void xp_program_memory_forget(struct xp_program_memory *program);
void xp_program_memory_free(struct xp_program_memory *program);

/* Launches must be opened in their order. */
struct xp_launch_memory xp_launch_memory_open(struct xp_program_memory *program, uint64_t number);
void xp_launch_memory_close(struct xp_launch_memory *memory);

/* Zeros if it is unknown. */
struct xp_argument xp_launch_argument(const struct xp_launch_memory *memory, uint32_t index);

/* Those with an address: the last that starts at or below `address`, and the next. Or NULL. */
void xp_launch_neighbours(const struct xp_launch_memory *memory, uint64_t address,
			  struct xp_allocation **below, struct xp_allocation **above);

/* Offsets count from the allocation's start, and may lie past its end. */
void xp_allocation_write(struct xp_allocation *allocation, uint64_t offset, uint64_t bytes);
bool xp_allocation_is_unwritten(const struct xp_allocation *allocation, uint64_t offset,
				uint64_t bytes);
