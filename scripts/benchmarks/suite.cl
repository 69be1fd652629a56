/* SPDX-License-Identifier: MIT */
/*
 * The kernels of scripts/bench. `a` and `b` hold random numbers from 0 to 1, `keys` random integers,
 * and `n` is 256. suite.c has the size of each launch.
 */
#define ARGUMENTS global float *out, global const float *a, global const float *b, \
		  global const uint *keys, int n
#define X ((int)get_global_id(0))
#define Y ((int)get_global_id(1))

/* Short, and free of loops. */

kernel void saxpy(ARGUMENTS)
{
	if (X < n * n)
		out[X] = 2.5f * a[X] + b[X];
}

kernel void nearest(ARGUMENTS)
{
	if (X < n * n) {
		float dx = a[2 * X] - b[0], dy = a[2 * X + 1] - b[1];

		out[X] = sqrt(dx * dx + dy * dy);
	}
}

kernel void floyd_warshall(ARGUMENTS)
{
	float around = a[Y * n + 7] + a[7 * n + X];

	if (around < a[Y * n + X])
		out[Y * n + X] = around;
}

kernel void stencil(ARGUMENTS)
{
	int i = Y * n + X;

	if (X > 0 && Y > 0 && X < n - 1 && Y < n - 1)
		out[i] = 0.25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]) - a[i];
}

kernel void wavelet(ARGUMENTS)
{
	float even = a[2 * X], odd = a[2 * X + 1];

	out[X] = (even + odd) * M_SQRT1_2_F;
	out[n * n + X] = (even - odd) * M_SQRT1_2_F;
}

kernel void pooling(ARGUMENTS)
{
	int i = 2 * Y * 2 * n + 2 * X;

	out[Y * n + X] = max(max(a[i], a[i + 1]), max(a[i + 2 * n], a[i + 2 * n + 1]));
}

/* With loops. */

kernel void reduction(ARGUMENTS)
{
	local float sums[256];
	int me = get_local_id(0);

	sums[me] = a[X] + a[X + n * n];
	for (int step = get_local_size(0) / 2; step; step /= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (me < step)
			sums[me] += sums[me + step];
	}
	if (!me)
		out[get_group_id(0)] = sums[0];
}

kernel void convolution(ARGUMENTS)
{
	int radius = n / 64;
	float sum = 0;

	for (int y = -radius; y <= radius; y++)
		for (int x = -radius; x <= radius; x++)
			sum += b[(y + radius) * 16 + x + radius] *
			       a[clamp(Y + y, 0, n - 1) * n + clamp(X + x, 0, n - 1)];
	out[Y * n + X] = sum;
}

kernel void tree_search(ARGUMENTS)
{
	float wanted = b[X];
	int node = 1;

	while (node < n * n && a[node] != wanted)
		node = 2 * node + (wanted > a[node]);
	out[X] = node;
}

kernel void histogram(ARGUMENTS)
{
	local uint bins[256];

	bins[get_local_id(0)] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	for (int i = X; i < 4 * n * n; i += get_global_size(0))
		atomic_inc(&bins[keys[i] % 256]);
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_add((global uint *)out + get_local_id(0), bins[get_local_id(0)]);
}

kernel void matmul(ARGUMENTS)
{
	local float left[16][16], right[16][16];
	int x = get_local_id(0), y = get_local_id(1);
	float sum = 0;

	for (int tile = 0; tile < n; tile += 16) {
		left[y][x] = a[Y * n + tile + x];
		right[y][x] = b[(tile + y) * n + X];
		barrier(CLK_LOCAL_MEM_FENCE);
		for (int k = 0; k < 16; k++)
			sum += left[y][k] * right[k][x];
		barrier(CLK_LOCAL_MEM_FENCE);
	}
	out[Y * n + X] = sum;
}

kernel void spmv(ARGUMENTS)
{
	float sum = 0;

	for (uint i = 16 * X, end = i + keys[X] % 16; i < end; i++)
		sum += a[i] * b[keys[i] % (n * n)];
	out[X] = sum;
}

kernel void nbody(ARGUMENTS)
{
	float4 me = vload4(X, a);
	float3 pull = 0;

	for (int i = 0; i < n; i++) {
		float4 other = vload4(i, b);
		float3 d = other.xyz - me.xyz;
		float r = rsqrt(dot(d, d) + 0.01f);

		pull += d * (other.w * r * r * r);
	}
	vstore3(pull, X, out);
}

kernel void mandelbrot(ARGUMENTS)
{
	float cx = 3.0f * X / n - 2.0f, cy = 2.0f * Y / n - 1.0f, x = 0, y = 0;
	int rounds = 0;

	for (; rounds < n && x * x + y * y < 4; rounds++) {
		float next = x * x - y * y + cx;

		y = 2 * x * y + cy;
		x = next;
	}
	out[Y * n + X] = rounds;
}

kernel void kmeans(ARGUMENTS)
{
	float least = INFINITY;
	int nearest = 0;

	for (int centre = 0; centre < n / 16; centre++) {
		float distance = 0;

		for (int k = 0; k < n / 32; k++) {
			float d = a[k * get_global_size(0) + X] - b[centre * 8 + k];

			distance += d * d;
		}
		if (distance < least) {
			least = distance;
			nearest = centre;
		}
	}
	out[X] = nearest;
}
