/* SPDX-License-Identifier: MIT */
/* An address space is a sorted array of bindings that do not overlap. Each holds its object. */
#include "vgpu/memory/vm.h"

#include <string.h>

#include "common/array.h"

struct xp_vm {
	atomic_uint references;
	pthread_mutex_t lock;
	XP_ARRAY(struct xp_binding) bindings;
};

struct xp_vm *xp_vm_create(void)
{
	struct xp_vm *vm = malloc(sizeof(*vm));

	if (vm)
		*vm = (struct xp_vm){ .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER };
	return vm;
}

struct xp_vm *xp_vm_get(struct xp_vm *vm)
{
	vm->references++;
	return vm;
}

void xp_vm_put(struct xp_vm *vm)
{
	if (!vm || --vm->references)
		return;
	xp_array_for_each(binding, &vm->bindings)
		xp_object_put(binding->object);
	free(vm->bindings.items);
	free(vm);
}

static uint64_t end_of(const struct xp_binding *binding)
{
	return binding->address + binding->size;
}

/* The index of the first binding that ends after `address`. */
static size_t search(const struct xp_vm *vm, uint64_t address)
{
	size_t low = 0, high = vm->bindings.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (end_of(&vm->bindings.items[middle]) > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct xp_binding part_of(const struct xp_binding *whole, uint64_t start, uint64_t end)
{
	return (struct xp_binding){ start, end - start, xp_object_get(whole->object),
				    whole->offset + (start - whole->address), whole->read_only };
}

static int replace_range(struct xp_vm *vm, const struct xp_binding *new)
{
	size_t first = search(vm, new->address), last = first, total = vm->bindings.count;
	struct xp_binding pieces[3], *items;
	size_t count = 0;

	/* At worst the new binding cuts an old one in two. */
	if (!xp_array_extend(&vm->bindings, 2))
		return -ENOMEM;
	items = vm->bindings.items;
	while (last < total && items[last].address < end_of(new))
		last++;
	if (last > first && items[first].address < new->address)
		pieces[count++] = part_of(&items[first], items[first].address, new->address);
	if (new->object)
		pieces[count++] = part_of(new, new->address, end_of(new));
	if (last > first && end_of(&items[last - 1]) > end_of(new))
		pieces[count++] = part_of(&items[last - 1], end_of(new), end_of(&items[last - 1]));
	for (size_t i = first; i < last; i++)
		xp_object_put(items[i].object);
	memmove(&items[first + count], &items[last], (total - last) * sizeof(*items));
	memcpy(&items[first], pieces, count * sizeof(*items));
	vm->bindings.count = total - (last - first) + count;
	return 0;
}

int xp_vm_bind(struct xp_vm *vm, struct xp_binding binding)
{
	const struct xp_object *object = binding.object;
	int err;

	binding.address &= XP_VM_MASK;
	if (!binding.size || binding.size > XP_VM_BYTES - binding.address ||
	    (binding.address | binding.size | binding.offset) % XP_PAGE_BYTES)
		return -EINVAL;
	if (object && (binding.size > object->size || binding.offset > object->size - binding.size))
		return -EINVAL;
	pthread_mutex_lock(&vm->lock);
	err = replace_range(vm, &binding);
	pthread_mutex_unlock(&vm->lock);
	return err;
}

void xp_vm_unbind_object(struct xp_vm *vm, const struct xp_object *object)
{
	size_t kept = 0;

	pthread_mutex_lock(&vm->lock);
	xp_array_for_each(binding, &vm->bindings) {
		if (binding->object == object)
			xp_object_put(binding->object);
		else
			vm->bindings.items[kept++] = *binding;
	}
	vm->bindings.count = kept;
	pthread_mutex_unlock(&vm->lock);
}

bool xp_vm_holds(struct xp_vm *vm, const struct xp_object *object)
{
	bool found = false;

	pthread_mutex_lock(&vm->lock);
	xp_array_for_each(binding, &vm->bindings)
		found |= binding->object == object;
	pthread_mutex_unlock(&vm->lock);
	return found;
}

bool xp_vm_find(struct xp_vm *vm, uint64_t address, struct xp_binding *out)
{
	size_t index;
	bool found;

	address &= XP_VM_MASK;
	pthread_mutex_lock(&vm->lock);
	index = search(vm, address);
	found = index < vm->bindings.count && vm->bindings.items[index].address <= address;
	if (found) {
		*out = vm->bindings.items[index];
		xp_object_get(out->object);
	}
	pthread_mutex_unlock(&vm->lock);
	return found;
}

static int transfer(struct xp_vm *vm, uint64_t address, uint8_t *bytes, size_t size, bool write)
{
	int err = 0;

	for (size_t done = 0, piece; !err && done < size; done += piece) {
		uint64_t at = (address + done) & XP_VM_MASK, offset;
		struct xp_binding binding;

		if (!xp_vm_find(vm, at, &binding))
			return -EFAULT;
		piece = MIN(size - done, end_of(&binding) - at);
		offset = binding.offset + (at - binding.address);
		if (!write)
			err = xp_object_read(binding.object, offset, bytes + done, piece);
		else if (!binding.read_only)
			err = xp_object_write(binding.object, offset, bytes + done, piece);
		else
			err = -EFAULT;
		xp_object_put(binding.object);
	}
	return err;
}

int xp_vm_read(struct xp_vm *vm, uint64_t address, void *bytes, size_t size)
{
	return transfer(vm, address, bytes, size, false);
}

int xp_vm_write(struct xp_vm *vm, uint64_t address, const void *bytes, size_t size)
{
	return transfer(vm, address, (uint8_t *)bytes, size, true);
}
