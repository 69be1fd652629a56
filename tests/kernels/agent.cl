/* SPDX-License-Identifier: MIT */
/* Kernels for the agent's tests. `total` shows whether twins and originals share their variables. */
global uint total = 1000;

kernel void collatz(global uint *steps, uint first)
{
	uint count = 0;

	for (uint n = first + get_global_id(0); n != 1; count++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	steps[get_global_id(0)] = count;
}

kernel void add_total(global const volatile uint *restrict unused, uint amount)
{
	atomic_add(&total, amount);
}

kernel void get_total(global uint *out, uint extra)
{
	out[get_global_id(0)] = total + extra;
}
