// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * Follows a tree of processes, counts their DRM ioctls in a map, and sends an event for each that
 * concerns a context. A real node is met in drm_ioctl and a virtual one in fuse_file_ioctl, so
 * other files' ioctls cost nothing.
 *
 * The MIT licence is in LICENSE, the GPL at <https://www.gnu.org/licenses/old-licenses/gpl-2.0>.
 */
#include <linux/errno.h>

#include "bpf/decode.h"
#include "bpf/events.h"
#include "bpf/kernel.h"

/* A hook lists its function's parameters up to the last one that it needs. */
#pragma clang diagnostic ignored "-Wunused-parameter"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct thread {
	__u64 call_start_ns;
	__u32 tid;
};

struct client {
	struct xp_bpf_driver driver;
	__u32 number;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and types. */
#define HASH_MAP(name, key_type, value_type, size) \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_HASH);   \
		__uint(max_entries, size);         \
		__type(key, key_type);             \
		__type(value, value_type);         \
	} name SEC(".maps")
/* NOLINTEND(bugprone-macro-parentheses) */

/* The collector fills these two. */
HASH_MAP(virtual_nodes, struct xp_bpf_node, struct xp_bpf_driver, 64);
HASH_MAP(rules, struct xp_bpf_rule_key, struct xp_bpf_rule, 64);

HASH_MAP(followed, __u32, struct xp_bpf_process, XP_BPF_MAX_PROCESSES); /* by the kernel's tgid */
HASH_MAP(clients, __u64, struct client, XP_BPF_MAX_CLIENTS);		/* by struct file */
HASH_MAP(counts, struct xp_bpf_count_key, struct xp_bpf_count, XP_BPF_MAX_COUNTS);

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, XP_BPF_RING_BYTES);
} events SEC(".maps");

/* The collector's pid namespace, and the process in it whose next exec starts the following. */
__u64 namespace_file_system;
__u64 namespace_inode;
__u32 awaited_pid;

__u32 namespace_level;
__u32 client_count;
__u64 lost_events;

static __always_inline void lose(void)
{
	__sync_fetch_and_add(&lost_events, 1);
}

static __always_inline struct xp_bpf_event *reserve(enum xp_bpf_event_type type)
{
	struct xp_bpf_event *event = bpf_ringbuf_reserve(&events, sizeof(*event), 0);

	if (event)
		event->type = type;
	else
		lose();
	return event;
}

/* The collector drains on a timer; waking it would triple the cost of an event. */
static __always_inline void submit(struct xp_bpf_event *event)
{
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
}

static __always_inline __u32 current_tgid(void)
{
	return bpf_get_current_pid_tgid() >> 32;
}

static __always_inline struct xp_bpf_process *current_process(void)
{
	__u32 tgid = current_tgid();

	return bpf_map_lookup_elem(&followed, &tgid);
}

/* The task's id in the pid namespace that is `level` deep. */
static __always_inline __u32 id_at_level(struct task_struct *task, __u32 level)
{
	/* Read by the helper, because the verifier allows no variable offset from a typed pointer.
	 */
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	const char *numbers = (const char *)pid->numbers;

	return BPF_CORE_READ((struct upid *)(numbers + level * bpf_core_type_size(struct upid)),
			     nr);
}

/* The task is new or has just called exec, so it leads its thread group. */
static __always_inline void follow(struct task_struct *task, __u32 execs)
{
	struct xp_bpf_process process = {
		.start_ns = task->start_boottime,
		.pid = id_at_level(task, namespace_level),
		.execs = execs,
	};
	__u32 tgid = task->tgid;

	bpf_get_current_comm(process.comm, sizeof(process.comm));
	if (bpf_map_update_elem(&followed, &tgid, &process, BPF_ANY))
		lose();
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(process_exec, struct task_struct *task)
{
	struct thread *thread = bpf_task_storage_get(&threads, task, NULL, 0);
	struct xp_bpf_process *process = current_process();
	struct bpf_pidns_info ids;

	if (thread)
		thread->tid = 0; /* it may have taken over its leader's */
	if (process) {
		follow(task, process->execs + 1);
	} else if (awaited_pid &&
		   !bpf_get_ns_current_pid_tgid(namespace_file_system, namespace_inode, &ids,
						sizeof(ids)) &&
		   ids.tgid == awaited_pid) {
		awaited_pid = 0;
		namespace_level = task->thread_pid->level;
		follow(task, 0);
	}
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(process_fork, struct task_struct *parent, struct task_struct *child)
{
	if (child->pid == child->tgid && current_process())
		follow(child, 0);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(process_exit, struct task_struct *task)
{
	struct xp_bpf_process *found = current_process(), process;
	struct xp_bpf_event *event;
	__u32 tgid = current_tgid();

	if (!found || task->signal->live.counter)
		return 0;
	process = *found;
	/* Two threads may both see that none is left. */
	if (bpf_map_delete_elem(&followed, &tgid))
		return 0;
	event = reserve(XP_BPF_EXIT);
	if (event) {
		event->process = process;
		submit(event);
	}
	return 0;
}

/* False for a FUSE file that is not a virtual GPU. */
static __always_inline bool find_driver(struct file *file, bool is_fuse, struct xp_bpf_driver *out)
{
	struct xp_bpf_driver *driver;
	struct xp_bpf_node node;

	if (!is_fuse) {
		struct drm_file *drm_file = BPF_CORE_READ(file, private_data);

		bpf_probe_read_kernel_str(out->name, sizeof(out->name),
					  BPF_CORE_READ(drm_file, minor, dev, driver, name));
		return true;
	}
	node.file_system = file->f_inode->i_sb->s_dev;
	node.inode = file->f_inode->i_ino;
	driver = bpf_map_lookup_elem(&virtual_nodes, &node);
	if (driver)
		*out = *driver;
	return driver;
}

/* Another thread may add the same key at the same time; then its value stands. */
static __always_inline void *add(void *map, const void *key, const void *value)
{
	void *entry;

	bpf_map_update_elem(map, key, value, BPF_NOEXIST);
	entry = bpf_map_lookup_elem(map, key);
	if (!entry)
		lose();
	return entry;
}

static __always_inline struct client *find_client(struct file *file, bool is_fuse)
{
	__u64 key = (__u64)file;
	struct client *client = bpf_map_lookup_elem(&clients, &key), new = { 0 };

	if (client || !find_driver(file, is_fuse, &new.driver))
		return client;
	new.number = __sync_fetch_and_add(&client_count, 1) + 1;
	return add(&clients, &key, &new);
}

static __always_inline struct xp_bpf_count *find_count(const struct xp_bpf_count_key *key)
{
	struct xp_bpf_count *count = bpf_map_lookup_elem(&counts, key), new;
	struct xp_bpf_rule_key rule_key;
	struct xp_bpf_rule *rule;

	if (count)
		return count;
	__builtin_memset(&new, 0, sizeof(new));
	rule_key = (struct xp_bpf_rule_key){ key->driver, _IOC_NR(key->command) };
	rule = bpf_map_lookup_elem(&rules, &rule_key);
	if (rule)
		new.rule = *rule;
	return add(&counts, key, &new);
}

static __always_inline int enter_ioctl(__u32 command)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread;

	if (_IOC_TYPE(command) != DRM_IOCTL_BASE || !current_process())
		return 0;
	thread = bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!thread)
		return 0; /* leave_ioctl() counts the loss */
	if (!thread->tid)
		thread->tid = id_at_level(task, task->thread_pid->level);
	thread->call_start_ns = bpf_ktime_get_ns();
	return 0;
}

struct call {
	struct xp_bpf_count_key key;
	struct thread thread;
	__u64 end_ns;
	__u64 argument;
	__u32 client;
	__u32 error;
};

static __always_inline void send_call(const struct call *call, const struct xp_bpf_rule *rule)
{
	struct xp_bpf_event *event;

	/* A refused submission is of interest; any other call that failed changed nothing. */
	if (!rule->type || (call->error && rule->type != XP_BPF_SUBMIT))
		return;
	event = reserve(rule->type);
	if (!event)
		return;
	event->process = call->key.process;
	event->driver = call->key.driver;
	event->start_ns = call->thread.call_start_ns;
	event->end_ns = call->end_ns;
	event->tid = call->thread.tid;
	event->client = call->client;
	event->error = call->error == ERESTARTSYS ? EINTR : call->error;
	if (!decode(event, rule, call->argument) && !call->error)
		lose();
	submit(event);
}

/* Takes the start of the thread's call, so that it cannot pass for the next one's. */
static __always_inline bool take_thread(struct thread *out)
{
	struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);

	if (!thread || !thread->call_start_ns)
		return false;
	*out = *thread;
	thread->call_start_ns = 0;
	return true;
}

static __always_inline int leave_ioctl(struct file *file, bool is_fuse, __u32 command,
				       __u64 argument, long result)
{
	struct xp_bpf_process *process = current_process();
	struct xp_bpf_count *count;
	struct client *client;
	struct call call;

	if (_IOC_TYPE(command) != DRM_IOCTL_BASE || !process)
		return 0;
	call.end_ns = bpf_ktime_get_ns();
	client = find_client(file, is_fuse);
	if (!client)
		return 0;
	if (!take_thread(&call.thread)) {
		lose();
		return 0;
	}
	call.key = (struct xp_bpf_count_key){ *process, client->driver, command };
	call.argument = argument;
	call.client = client->number;
	call.error = result < 0 ? -result : 0;
	count = find_count(&call.key);
	if (!count)
		return 0;
	__sync_fetch_and_add(&count->total_ns, call.end_ns - call.thread.call_start_ns);
	__sync_fetch_and_add(&count->calls, 1);
	if (call.error)
		__sync_fetch_and_add(&count->errors, 1);
	send_call(&call, &count->rule);
	return 0;
}

/* Whoever drops the last reference closes the file, followed or not. */
static __always_inline int release(struct file *file)
{
	__u64 key = (__u64)file;
	struct client *client = bpf_map_lookup_elem(&clients, &key);
	struct xp_bpf_event *event;

	if (!client)
		return 0;
	event = reserve(XP_BPF_CLOSE);
	if (event) {
		event->client = client->number;
		event->end_ns = bpf_ktime_get_ns();
		submit(event);
	}
	bpf_map_delete_elem(&clients, &key);
	return 0;
}

SEC("fentry/drm_ioctl")
int BPF_PROG(drm_enter, struct file *file, __u32 command)
{
	return enter_ioctl(command);
}

SEC("fexit/drm_ioctl")
int BPF_PROG(drm_leave, struct file *file, __u32 command, __u64 argument, long result)
{
	return leave_ioctl(file, false, command, argument, result);
}

SEC("fentry/drm_release")
int BPF_PROG(drm_close, struct inode *inode, struct file *file)
{
	return release(file);
}

/* i915 and xe close their files through this one. */
SEC("fentry/drm_release_noglobal")
int BPF_PROG(drm_close_noglobal, struct inode *inode, struct file *file)
{
	return release(file);
}

SEC("fentry/fuse_file_ioctl")
int BPF_PROG(fuse_enter, struct file *file, __u32 command)
{
	return enter_ioctl(command);
}

SEC("fexit/fuse_file_ioctl")
int BPF_PROG(fuse_leave, struct file *file, __u32 command, __u64 argument, long result)
{
	return leave_ioctl(file, true, command, argument, result);
}

SEC("fentry/fuse_release")
int BPF_PROG(fuse_close, struct inode *inode, struct file *file)
{
	return release(file);
}
