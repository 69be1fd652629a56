/* SPDX-License-Identifier: MIT */
/* The kernels of tests/programs/sim_ze.c. Each takes one buffer. */

kernel void square(global uint *data)
{
	data[get_global_id(0)] *= data[get_global_id(0)];
}

/* Writes every other dword, and leaves those between to the host. */
kernel void even(global uint *data)
{
	data[2 * get_global_id(0)] += 1;
}

/* Tells the host that it runs, and waits for its answer. */
kernel void handshake(volatile global uint *data)
{
	atomic_xchg(&data[0], 1);
	while (!atomic_add(&data[1], 0))
		;
	data[2] = data[1] + 1;
}

/* Needs local memory, a barrier, and more private memory than there are registers. */
kernel void spacious(global uint *data)
{
	local uint shared[4096];
	uint id = get_local_id(0), own[600];

	for (uint i = 0; i < 600; i++)
		own[i] = i * id;
	shared[id * 128] = own[data[get_global_id(0)] % 600];
	barrier(CLK_LOCAL_MEM_FENCE);
	data[get_global_id(0)] = shared[(31 - id) * 128];
}

kernel void stray(global uint *data)
{
	*(global uint *)(0x7654320000 + data[0]) = 1;
}
