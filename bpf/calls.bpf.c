// SPDX-License-Identifier: MIT OR GPL-2.0-only
/*
 * The probes on chosen functions. The one at an entry walks the stack by rules that the collector
 * has put into a map, and a call on a known path sends no event. Where a rule is missing, it sends
 * a copy of the rest of the stack, from which the collector finishes the walk and adds the rules.
 *
 * The MIT licence is in LICENSE, the GPL at <https://www.gnu.org/licenses/old-licenses/gpl-2.0>.
 */

/* A hook lists its function's parameters up to the last one that it needs. */
#pragma clang diagnostic ignored "-Wunused-parameter"

#include "bpf/calls.h"
#include "bpf/kernel.h"
#include "common/callpath_mark.h"

#define MAX_OPEN_CALLS 256
#define RED_ZONE_OF_RING (XP_CALLS_RING_BYTES / 8)
#define CHUNK_BYTES 512 /* divides a page, so a hole in the stack costs only itself */
#define WORD_BYTES 8
#define NO_CHUNK 1
#define RECENT_RULES 128

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* NOLINTBEGIN(bugprone-reserved-identifier): libbpf ignores what follows three underscores. */
struct pt_regs___calls {
	unsigned long ip, sp, bp, di, si, dx;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct___calls {
	struct mm_struct *mm;
	__u64 self_exec_id;
	struct thread_struct thread;
};
/* NOLINTEND(bugprone-reserved-identifier) */

#pragma clang attribute pop

struct meters {
	__u64 wall_ns, cpu_ns, ioctls, counter;
};

struct call {
	__u64 slot; /* where its return address is */
	__u64 return_address;
	__u64 id;
	union xp_calls_cookie cookie;
	struct meters start;
};

struct recent_rule {
	struct xp_calls_rule_key key;
	struct xp_unwind_rule rule;
};

/* The state of each loop is here too, where the verifier does not follow its values. */
struct thread {
	/* Added to the CPU's clock and counter, they give the thread's own. */
	__u64 cpu_offset_ns, counter_offset;
	__u64 ioctls;
	__u64 depth;
	struct call calls[MAX_OPEN_CALLS];

	__u64 lacks_rule;
	struct xp_calls_path path;
	__u64 callers[XP_CALLS_MAX_FRAMES];
	__u64 chunk_address; /* of the stack's part that this walk read last */
	__u64 chunk[CHUNK_BYTES / WORD_BYTES];
	struct recent_rule recent_rules[RECENT_RULES];
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, XP_CALLS_MAX_RULES);
	__type(key, struct xp_calls_rule_key);
	__type(value, struct xp_unwind_rule);
} rules SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, XP_CALLS_MAX_PATHS);
	__type(key, __u64);
	__type(value, struct xp_calls_sums);
} paths SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
} counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, XP_CALLS_RING_BYTES);
} events SEC(".maps");

/* The collector sets these two. */
__u32 has_counter;
__u32 replaced_mappings;

__u64 single_calls;
__u64 uncopied_stacks;
__u64 lost_events;

static __always_inline __u64 read_word(const void *context, __u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u64 read_counter(void)
{
	return has_counter ? bpf_perf_event_read(&counters, BPF_F_CURRENT_CPU) : 0;
}

static __always_inline void read_meters(const struct thread *thread, struct meters *out)
{
	out->counter = read_counter() + thread->counter_offset;
	out->ioctls = thread->ioctls;
	out->wall_ns = bpf_ktime_get_ns();
	out->cpu_ns = out->wall_ns + thread->cpu_offset_ns;
}

static __always_inline struct thread *known_thread(void)
{
	return bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL, 0);
}

static __always_inline struct call *call_at(struct thread *thread, __u64 index)
{
	if (index >= MAX_OPEN_CALLS)
		return NULL;
	barrier_var(index); /* or the compiler would work out the address before the test */
	return &thread->calls[index % MAX_OPEN_CALLS];
}

static __always_inline bool send(void *event, __u64 bytes, __u64 flags)
{
	if (!bpf_ringbuf_output(&events, event, bytes, flags))
		return true;
	__sync_fetch_and_add(&lost_events, 1);
	return false;
}

static __always_inline void end_call(const struct call *call, const struct meters *now)
{
	struct xp_calls_end end = {
		{ XP_CALLS_END, call->cookie.process, call->id },
		{ 0, 1, now->wall_ns - call->start.wall_ns, now->cpu_ns - call->start.cpu_ns,
		  now->ioctls - call->start.ioctls, now->counter - call->start.counter },
	};
	struct xp_calls_sums *sums = bpf_map_lookup_elem(&paths, &end.event.id);

	if (!sums) {
		send(&end, sizeof(end), BPF_RB_NO_WAKEUP);
		return;
	}
	__sync_fetch_and_add(&sums->timed_calls, 1);
	__sync_fetch_and_add(&sums->wall_ns, end.sums.wall_ns);
	__sync_fetch_and_add(&sums->cpu_ns, end.sums.cpu_ns);
	__sync_fetch_and_add(&sums->ioctls, end.sums.ioctls);
	__sync_fetch_and_add(&sums->counter, end.sums.counter);
}

/* Where a thread is. */
struct moment {
	struct thread *thread;
	__u64 ip, sp;
	__u64 return_address; /* at `sp`, if it is at an entry or a return */
	union xp_calls_cookie cookie;
	struct meters now;
	struct xp_calls_submit submit;
};

/* An exception, a longjmp or a tail call may have ended it unseen. */
static __always_inline bool is_running(const struct call *call, __u64 sp)
{
	return call->slot >= sp && read_word(NULL, call->slot) == call->return_address;
}

/* A call with the same slot is over, unless it has jumped here. */
static long drop_ended(__u32 step, struct moment *at)
{
	const struct call *call = call_at(at->thread, at->thread->depth - 1);

	if (!call || call->slot > at->sp)
		return 1;
	if (call->slot == at->sp && call->return_address == at->return_address &&
	    (call->cookie.function == at->cookie.function ? call->cookie.loops_to_entry
							  : call->cookie.jumps_out))
		return 1;
	at->thread->depth--;
	return 0;
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* A read costs far more than its bytes do, and the next frames often lie in the same chunk. */
static __always_inline __u64 read_stack(const void *context, __u64 address)
{
	struct thread *thread = (struct thread *)context;
	__u64 start = address & ~(__u64)(CHUNK_BYTES - 1);

	if (address % WORD_BYTES)
		return read_word(NULL, address);
	if (start != thread->chunk_address)
		bpf_probe_read_user(thread->chunk, CHUNK_BYTES, (const void *)start);
	thread->chunk_address = start;
	return thread->chunk[address % CHUNK_BYTES / WORD_BYTES];
}

/* A lookup in the shared map costs as much as the rest of a frame. */
static __always_inline const struct xp_unwind_rule *find_rule(struct thread *thread)
{
	const struct xp_calls_path *path = &thread->path;
	struct xp_calls_rule_key key = { path->next.address, path->event.process, path->era };
	struct recent_rule *recent = &thread->recent_rules[mix(0, key.address) % RECENT_RULES];
	const struct xp_unwind_rule *rule;

	if (recent->key.address == key.address && recent->key.process == key.process &&
	    recent->key.era == key.era)
		return &recent->rule;
	rule = bpf_map_lookup_elem(&rules, &key);
	if (rule)
		*recent = (struct recent_rule){ key, *rule };
	return rule;
}

static long climb(__u32 step, struct moment *at)
{
	struct thread *thread = at->thread;
	struct xp_calls_path *path = &thread->path;
	const struct xp_unwind_rule *rule = find_rule(thread);
	enum xp_unwind_result result;
	__u64 depth = path->depth;

	thread->lacks_rule = !rule;
	barrier_var(depth);
	if (!rule || depth >= XP_CALLS_MAX_FRAMES)
		return 1;
	thread->callers[depth] = path->next.address;
	path->depth = depth + 1;
	path->event.id = mix(path->event.id, path->next.address);
	result = xp_unwind_step(&path->next, rule, read_stack, thread);
	path->is_cut = result != XP_UNWIND_WHOLE;
	return result != XP_UNWIND_GO_ON;
}

static __always_inline void walk(struct moment *at, __u64 bp)
{
	struct task_struct___calls *task = (void *)bpf_get_current_task_btf();
	__u32 era = task->self_exec_id + (replaced_mappings << 16);

	at->thread->path = (struct xp_calls_path){
		.event = { XP_CALLS_PATH, at->cookie.process, mix(mix(0, at->cookie.bits), era) },
		.era = era,
		.function = at->cookie.function,
		.is_cut = true,
		.next = { at->return_address - 1, at->sp + WORD_BYTES, bp },
	};
	at->thread->chunk_address = NO_CHUNK;
	bpf_loop(XP_CALLS_MAX_FRAMES, climb, at, 0);
}

static __always_inline __u64 single_id(void)
{
	return 2 * (__sync_fetch_and_add(&single_calls, 1) + 1);
}

/* The ring takes only sizes that are constants. */
static __always_inline bool send_copy(struct thread *thread, __u32 room, __u32 bytes)
{
	__u32 head_bytes = sizeof(thread->path) + room * WORD_BYTES;
	char *event = bpf_ringbuf_reserve(&events, head_bytes + bytes, 0);

	if (!event)
		return false;
	thread->path.event.id = single_id();
	thread->path.room = room;
	bpf_probe_read_kernel(event, head_bytes, &thread->path);
	for (__u32 done = 0; done < bytes; done += CHUNK_BYTES)
		bpf_probe_read_user(event + head_bytes + done, CHUNK_BYTES,
				    (const char *)thread->path.copy_address + done);
	bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
	return true;
}

/* The first thread's stack ends at its arguments, and another's at its control block. */
static __always_inline bool send_stack(struct thread *thread)
{
	struct task_struct___calls *task = (void *)bpf_get_current_task_btf();
	__u64 start = thread->path.next.sp & ~(__u64)(CHUNK_BYTES - 1);
	__u64 to_arguments = task->mm->start_stack - start, to_block = task->thread.fsbase - start;
	__u64 bytes = to_arguments < to_block ? to_arguments : to_block;

	if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > XP_CALLS_RING_BYTES - RED_ZONE_OF_RING)
		return false;
	thread->path.copy_address = start;
	if (bytes <= 1536 && thread->path.depth <= 16)
		return send_copy(thread, 16, 1536);
	if (bytes <= 6144 && thread->path.depth <= 64)
		return send_copy(thread, 64, 6144);
	if (bytes <= 16384)
		return send_copy(thread, XP_CALLS_MAX_FRAMES, 16384);
	return send_copy(thread, XP_CALLS_MAX_FRAMES, 65536);
}

static __always_inline bool send_path(struct thread *thread)
{
	__u64 depth = thread->path.depth;

	barrier_var(depth);
	if (depth > XP_CALLS_MAX_FRAMES)
		return false;
	thread->path.room = depth;
	return send(&thread->path, sizeof(thread->path) + depth * WORD_BYTES, BPF_RB_FORCE_WAKEUP);
}

/* The event comes before the entry, so that no other thread can name a path that is unknown. */
static __always_inline bool count_call(struct thread *thread)
{
	static const struct xp_calls_sums zeros;
	__u64 *id = &thread->path.event.id;
	struct xp_calls_sums *sums;

	if (thread->lacks_rule && send_stack(thread))
		return true;
	if (thread->lacks_rule)
		__sync_fetch_and_add(&uncopied_stacks, 1);
	*id = mix(*id, thread->path.is_cut) | 1;
	sums = bpf_map_lookup_elem(&paths, id);
	if (!sums) {
		if (!send_path(thread))
			return false;
		bpf_map_update_elem(&paths, id, &zeros, BPF_NOEXIST);
		sums = bpf_map_lookup_elem(&paths, id);
	}
	if (sums) {
		__sync_fetch_and_add(&sums->calls, 1);
		return true;
	}
	*id = single_id();
	return send_path(thread);
}

SEC("uprobe")
int function_enter(struct pt_regs___calls *registers)
{
	struct thread *thread = bpf_task_storage_get(&threads, bpf_get_current_task_btf(), NULL,
						     BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct moment at = { .thread = thread, .sp = registers->sp };
	struct call *call;

	if (!thread) {
		__sync_fetch_and_add(&lost_events, 1);
		return 0;
	}
	at.cookie.bits = bpf_get_attach_cookie(registers);
	at.return_address = read_word(NULL, at.sp);
	bpf_loop(MAX_OPEN_CALLS, drop_ended, &at, 0);
	call = call_at(thread, thread->depth - 1);
	if (call && call->slot == at.sp && call->cookie.function == at.cookie.function)
		return 0; /* a loop that starts at the first instruction */
	walk(&at, registers->bp);
	call = count_call(thread) ? call_at(thread, thread->depth) : NULL;
	if (!call)
		return 0;
	thread->depth++;
	call->slot = at.sp;
	call->return_address = at.return_address;
	call->id = thread->path.event.id;
	call->cookie = at.cookie;
	read_meters(thread, &call->start);
	return 0;
}

/* One instruction may both follow a call and return. */
static long end_returned(__u32 step, struct moment *at)
{
	const struct call *call = call_at(at->thread, at->thread->depth - 1);

	if (!call || call->slot >= at->sp + at->cookie.is_return)
		return 1;
	if (call->slot == at->sp
		    ? call->return_address == at->return_address
		    : call->return_address == at->ip && is_running(call, at->sp - WORD_BYTES))
		end_call(call, &at->now);
	at->thread->depth--;
	return 0;
}

SEC("uprobe")
int function_leave(struct pt_regs___calls *registers)
{
	struct thread *thread = known_thread();
	struct moment at = { .thread = thread, .ip = registers->ip, .sp = registers->sp };

	if (!thread || !thread->depth)
		return 0;
	read_meters(thread, &at.now);
	at.cookie.bits = bpf_get_attach_cookie(registers);
	at.return_address = read_word(NULL, at.sp);
	bpf_loop(MAX_OPEN_CALLS, end_returned, &at, 0);
	return 0;
}

static long end_running(__u32 index, struct moment *at)
{
	const struct call *call = call_at(at->thread, index);

	if (call && is_running(call, at->sp))
		end_call(call, &at->now);
	return 0;
}

/* The calls that a thread is in end with it. It still has its memory here. */
SEC("fentry/do_exit")
int BPF_PROG(thread_exit)
{
	struct pt_regs___calls *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct thread *thread = known_thread();
	struct moment at = { .thread = thread };

	if (!thread)
		return 0;
	at.sp = registers->sp;
	read_meters(thread, &at.now);
	bpf_loop(thread->depth, end_running, &at, 0);
	thread->depth = 0;
	return 0;
}

static long send_submit(__u32 index, struct moment *at)
{
	const struct call *call = call_at(at->thread, index);

	if (!call || !is_running(call, at->sp))
		return 0;
	at->submit.event =
		(struct xp_calls_event){ XP_CALLS_SUBMIT, call->cookie.process, call->id };
	send(&at->submit, sizeof(at->submit), BPF_RB_NO_WAKEUP);
	return 0;
}

SEC("fentry/__x64_sys_ioctl")
int BPF_PROG(thread_ioctl, const struct pt_regs___calls *registers)
{
	struct thread *thread = known_thread();
	struct moment at = { .thread = thread };

	if (!thread)
		return 0;
	if ((__u32)registers->si != XP_CALLPATH_MARK) {
		thread->ioctls++;
		return 0;
	}
	at.sp = registers->sp;
	at.submit.tid = (__u32)-registers->di;
	at.submit.call_start_ns = registers->dx;
	bpf_loop(thread->depth, send_submit, &at, 0);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(thread_switch, bool is_preempted, struct task_struct *previous,
	     struct task_struct *next)
{
	struct thread *leaving = bpf_task_storage_get(&threads, previous, NULL, 0);
	struct thread *coming = bpf_task_storage_get(&threads, next, NULL, 0);

	if (leaving && leaving->depth) {
		leaving->cpu_offset_ns += bpf_ktime_get_ns();
		leaving->counter_offset += read_counter();
	}
	if (coming && coming->depth) {
		coming->cpu_offset_ns -= bpf_ktime_get_ns();
		coming->counter_offset -= read_counter();
	}
	return 0;
}

char LICENSE[] SEC("license") = "Dual MIT/GPL";
