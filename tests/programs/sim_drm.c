/* SPDX-License-Identifier: MIT */
/* sim_drm: what a runtime never asks of the virtual i915, through ioctls of its own. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xf86drm.h>

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "line %d: not %s", __LINE__, #condition))
#define FAILS(code, call) EXPECT((call) == -1 && errno == (code))

#define PAGE 4096
#define BATCH_ADDRESS 0x100000
#define DATA_ADDRESS 0x200000
#define MI_BATCH_BUFFER_START 0x18800101
#define MI_ATOMIC_INCREMENT 0x17800501
#define MI_BATCH_BUFFER_END 0x05000000
#define MI_STORE_DATA_IMM 0x10000002
#define MI_SEMAPHORE_WAIT_EQUAL 0x0e00c002

static int node;
static _Alignas(PAGE) atomic_uint data[PAGE / sizeof(atomic_uint)];

static int open_node(void)
{
	int fd = open("/dev/dri/renderD128", O_RDWR);

	EXPECT(fd >= 0);
	return fd;
}

static uint32_t create_unmapped(uint64_t size)
{
	struct drm_i915_gem_create object = { .size = size };

	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_CREATE, &object));
	return object.handle;
}

/* The object's first page. */
static uint32_t *map_object(uint32_t handle)
{
	struct drm_i915_gem_mmap_offset map = { handle, .flags = I915_MMAP_OFFSET_FIXED };
	void *bytes;

	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_MMAP_OFFSET, &map));
	bytes = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, node, (off_t)map.offset);
	EXPECT(bytes != MAP_FAILED);
	return bytes;
}

static uint32_t *create(uint32_t *handle)
{
	*handle = create_unmapped(PAGE);
	return map_object(*handle);
}

/* Runs commands in a new context, with an object at DATA_ADDRESS. Yields the batch. */
static uint32_t run_with(uint32_t handle, const uint32_t *commands, size_t size)
{
	struct drm_i915_gem_exec_object2 list[] = {
		{ .handle = handle, .offset = DATA_ADDRESS, .flags = EXEC_OBJECT_PINNED },
		{ .offset = BATCH_ADDRESS, .flags = EXEC_OBJECT_PINNED },
	};
	struct drm_i915_gem_execbuffer2 job = { .buffers_ptr = (uintptr_t)list, .buffer_count = 2 };
	struct drm_i915_gem_context_create context = { 0 };

	memcpy(create(&list[1].handle), commands, size);
	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_CONTEXT_CREATE, &context));
	job.rsvd1 = context.ctx_id;
	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_EXECBUFFER2, &job));
	return list[1].handle;
}

/* Waits until data[0] is 1, then stores 42 in data[1]. Yields the batch. */
static uint32_t submit(void)
{
	static const uint32_t commands[] = {
		MI_SEMAPHORE_WAIT_EQUAL,
		1,
		DATA_ADDRESS,
		0,
		MI_STORE_DATA_IMM,
		DATA_ADDRESS + 4,
		0,
		42,
		MI_BATCH_BUFFER_END,
	};
	struct drm_i915_gem_userptr userptr = { .user_ptr = (uintptr_t)data, .user_size = PAGE };
	uint32_t batch;

	data[0] = data[1] = 0;
	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_USERPTR, &userptr));
	batch = run_with(userptr.handle, commands, sizeof(commands));
	/* The job holds what it needs. */
	EXPECT(!drmCloseBufferHandle(node, userptr.handle));
	return batch;
}

static int wait_for(uint32_t handle, int64_t timeout_ns)
{
	return ioctl(node, DRM_IOCTL_I915_GEM_WAIT,
		     &(struct drm_i915_gem_wait){ .bo_handle = handle, .timeout_ns = timeout_ns });
}

static void release(uint32_t batch)
{
	data[0] = 1;
	EXPECT(!wait_for(batch, -1) && data[1] == 42);
}

static void bad_requests_are_refused(void)
{
	struct drm_i915_gem_exec_object2 object = { .handle = 999, .flags = EXEC_OBJECT_PINNED };
	struct drm_i915_gem_execbuffer2 job = { .buffers_ptr = 8, .buffer_count = 1 };
	struct drm_i915_gem_userptr unmapped = { .user_ptr = PAGE, .user_size = PAGE };

	FAILS(ENOTTY, ioctl(node, TIOCEXCL));
	FAILS(EINVAL, ioctl(node, DRM_IO(DRM_COMMAND_END - 1)));
	FAILS(EINVAL, ioctl(node, DRM_IOCTL_I915_GEM_CREATE, &(struct drm_i915_gem_create){ 0 }));
	FAILS(E2BIG, ioctl(node, DRM_IOCTL_I915_GEM_CREATE,
			   &(struct drm_i915_gem_create){ .size = 1ull << 62 }));
	FAILS(EFAULT, ioctl(node, DRM_IOCTL_I915_GETPARAM,
			    &(struct drm_i915_getparam){ .param = I915_PARAM_CHIPSET_ID }));
	FAILS(EFAULT, ioctl(node, DRM_IOCTL_I915_GEM_EXECBUFFER2, &job));
	job.buffers_ptr = (uintptr_t)&object;
	FAILS(ENOENT, ioctl(node, DRM_IOCTL_I915_GEM_EXECBUFFER2, &job));
	EXPECT(!ioctl(node, DRM_IOCTL_I915_GEM_USERPTR, &unmapped));
	object.handle = unmapped.handle;
	FAILS(EFAULT, ioctl(node, DRM_IOCTL_I915_GEM_EXECBUFFER2, &job));
	FAILS(EINVAL, write(node, "x", 1));
}

static void handles_belong_to_their_file(void)
{
	int other = open_node();
	uint32_t handle;

	create(&handle);
	FAILS(EINVAL, drmCloseBufferHandle(other, handle));
	EXPECT(!close(other) && !drmCloseBufferHandle(node, handle));
}

static void new_objects_are_zero(void)
{
	for (int i = 0; i < 3; i++) {
		uint32_t handle, *words = create(&handle);

		EXPECT(!words[5]);
		words[5] = 1;
		EXPECT(!munmap(words, PAGE) && !drmCloseBufferHandle(node, handle));
	}
}

static void on_alarm(int number)
{
	(void)number;
}

static void waits_end_at_timeouts_and_signals(void)
{
	uint32_t batch = submit();

	FAILS(ETIME, wait_for(batch, 0));
	FAILS(ETIME, wait_for(batch, 1000000));
	EXPECT(!sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
	ualarm(10000, 10000);
	FAILS(EINTR, wait_for(batch, -1));
	ualarm(0, 0);
	release(batch);
}

static void a_child_uses_its_own_memory_and_can_be_killed(void)
{
	uint32_t batch = submit();
	pid_t child = fork();
	int status;

	if (!child) {
		release(submit());
		signal(SIGALRM, SIG_DFL);
		ualarm(10000, 0);
		_exit(wait_for(batch, -1));
	}
	EXPECT(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGALRM && !data[1]);
	release(batch);
}

static void protected_pages_stay_reachable(void)
{
	uint32_t batch = submit();

	data[0] = 1;
	EXPECT(!mprotect(data, PAGE, PROT_NONE) && !wait_for(batch, -1));
	EXPECT(!mprotect(data, PAGE, PROT_READ | PROT_WRITE) && data[1] == 42);
}

/* The batch counts in two words for ever, so they differ by more than 1 if a write is lost. */
static void an_object_in_use_can_be_mapped(void)
{
	static const uint32_t commands[] = {
		MI_ATOMIC_INCREMENT,   DATA_ADDRESS,  0, MI_ATOMIC_INCREMENT, DATA_ADDRESS + 4, 0,
		MI_BATCH_BUFFER_START, BATCH_ADDRESS, 0,
	};
	uint32_t handle = create_unmapped(1024 * PAGE);
	const _Atomic uint64_t *both;
	uint64_t counts;

	run_with(handle, commands, sizeof(commands));
	usleep(10000);
	both = (_Atomic uint64_t *)map_object(handle);
	for (uint64_t first = *both; (counts = *both) >> 32 < (first >> 32) + 10;)
		usleep(1000);
	EXPECT((uint32_t)(counts - (counts >> 32)) <= 1);
}

int main(void)
{
	drmVersion *version;

	node = open_node();
	version = drmGetVersion(node);
	EXPECT(version && !strcmp(version->name, "i915"));
	drmFreeVersion(version);
	bad_requests_are_refused();
	handles_belong_to_their_file();
	new_objects_are_zero();
	waits_end_at_timeouts_and_signals();
	a_child_uses_its_own_memory_and_can_be_killed();
	protected_pages_stay_reachable();
	an_object_in_use_can_be_mapped();
	submit(); /* the end of the process must cancel these two */
	return 0;
}
