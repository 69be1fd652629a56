// SPDX-License-Identifier: MIT
// The Mandelbrot set. Neighbouring pixels escape after different numbers of steps, so the lanes of
// one hardware thread leave the loop one by one while the thread goes on for the rest.

// Fixed point, so that every device and the host agree on every pixel.
#define ONE 4096

kernel void mandelbrot(global uint *steps, uint limit)
{
	int column = get_global_id(0), row = get_global_id(1);
	int size = get_global_size(0);
	int cx = column * 3 * ONE / size - 2 * ONE;
	int cy = row * 3 * ONE / size - 3 * ONE / 2;
	int x = 0, y = 0;
	uint step = 0;

	while (step < limit && x * x + y * y <= 4 * ONE * ONE) {
		int next_x = (x * x - y * y) / ONE + cx;

		y = 2 * x * y / ONE + cy;
		x = next_x;
		step++;
	}
	steps[row * size + column] = step;
}
