/* SPDX-License-Identifier: MIT */
/* The life of buffer objects, and the command streamer's access to them. */
#include "vgpu/memory/object.h"

#include <string.h>

#include "vgpu/memory/shadow.h"

static int allocate(uint64_t size, struct xp_object **out)
{
	if (!size || size % XP_PAGE_BYTES)
		return -EINVAL;
	if (size > XP_STORE_BYTES)
		return -E2BIG;
	*out = malloc(sizeof(**out));
	if (!*out)
		return -ENOMEM;
	**out = (struct xp_object){ .references = 1,
				    .size = size,
				    .lock = PTHREAD_MUTEX_INITIALIZER };
	return 0;
}

int xp_object_create(uint64_t size, struct xp_object **out)
{
	int err = allocate(size, out);

	if (err)
		return err;
	err = xp_store_allocate(size, &(*out)->gem);
	if (err)
		free(*out);
	return err;
}

int xp_object_wrap(struct xp_process *process, uint64_t address, uint64_t size,
		   struct xp_object **out)
{
	int err = address % XP_PAGE_BYTES ? -EINVAL : allocate(size, out);

	if (err)
		return err;
	(*out)->process = xp_process_get(process);
	(*out)->process_address = address;
	return 0;
}

struct xp_object *xp_object_get(struct xp_object *object)
{
	object->references++;
	return object;
}

void xp_object_put(struct xp_object *object)
{
	if (!object || --object->references)
		return;
	xp_store_free(&object->gem);
	xp_shadow_free(object);
	xp_process_put(object->process);
	free(object);
}

int xp_object_check(struct xp_object *object)
{
	char byte;

	if (!object->process || object->checked)
		return 0;
	object->checked = !xp_object_read(object, 0, &byte, 1) &&
			  !xp_object_read(object, object->size - 1, &byte, 1);
	return object->checked ? 0 : -EFAULT;
}

int xp_object_share(struct xp_object *object, uint64_t *offset)
{
	if (object->process)
		return -ENODEV;
	*offset = object->gem.offset;
	return xp_store_share(&object->gem);
}

/* memcpy may move a word in pieces, or twice, and the client polls and resets such words. */
static void copy(void *to, const void *from, size_t size)
{
	bool aligned = !(((uintptr_t)to | (uintptr_t)from) & (size - 1));

	atomic_thread_fence(memory_order_seq_cst);
	if (size == sizeof(uint32_t) && aligned)
		*(_Atomic uint32_t *)to = *(const _Atomic uint32_t *)from;
	else if (size == sizeof(uint64_t) && aligned)
		*(_Atomic uint64_t *)to = *(const _Atomic uint64_t *)from;
	else
		memcpy(to, from, size);
}

int xp_object_read(struct xp_object *object, uint64_t offset, void *bytes, size_t size)
{
	if (object->process)
		return xp_process_read(object->process, object->process_address + offset, bytes,
				       size);
	copy(bytes, object->gem.bytes + offset, size);
	return 0;
}

int xp_object_write(struct xp_object *object, uint64_t offset, const void *bytes, size_t size)
{
	if (object->process)
		return xp_process_write(object->process, object->process_address + offset, bytes,
					size);
	object->gem.written = true;
	copy(object->gem.bytes + offset, bytes, size);
	return 0;
}
