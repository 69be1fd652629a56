// SPDX-License-Identifier: MIT
// Counts the pixels that never escaped.

kernel void count_inside(global const uint *steps, uint limit, global uint *inside)
{
	if (steps[get_global_id(0)] == limit)
		atomic_inc(inside);
}
