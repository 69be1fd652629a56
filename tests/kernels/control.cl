/* SPDX-License-Identifier: MIT */
/* Kernels for run_kernels that are hard to count or hard to patch. Integers only, so exact. */

#define ARGUMENTS global uint *out, global const uint *in, uint n
#define ID ((uint)get_global_id(0))

kernel void straight(ARGUMENTS)
{
	out[ID] = in[ID] * 3 + n;
}

kernel void guarded(ARGUMENTS)
{
	if (ID < n)
		out[ID] += in[ID];
}

kernel void uniform_loop(ARGUMENTS)
{
	uint sum = 0;

	if (ID >= n)
		return;
	for (uint i = 0; i < n; i++)
		sum = sum * 31 + in[(ID + i) % 1024];
	out[ID] = sum;
}

kernel void collatz(ARGUMENTS)
{
	uint x = in[ID] % 200 + 1, steps = 0;

	for (; x != 1; steps++)
		if (x & 1)
			x = 3 * x + 1 + (in[x % 1024] == n);
		else
			x /= 2;
	out[ID] = steps;
}

kernel void breaks(ARGUMENTS)
{
	uint sum = 0;

	for (uint i = 0; i < in[ID] % 7; i++)
		for (uint j = 0;; j++) {
			uint word = in[(ID * 7 + i * 5 + j) % 1024];

			if (word % 5 == 0)
				break;
			if (word % 3 == 0)
				continue;
			if (word % 61 == 1)
				return;
			out[ID] = sum += word;
		}
	out[ID] ^= sum;
}

kernel void irreducible(ARGUMENTS)
{
	uint x = in[ID], left = x % 9;

	if (x & 256)
		goto second;
first:
	x = x * 5 + in[x % 1024];
	if (!left--)
		goto done;
second:
	out[ID] += x >> 3;
	if (left--)
		goto first;
done:
	out[ID] ^= x;
}

kernel void cases(ARGUMENTS)
{
	switch (in[ID] % 6) {
	case 0:
		out[ID] = in[ID + 1];
		break;
	case 1:
		out[ID] += n;
	case 2:
		out[ID] *= in[ID + 2];
		break;
	case 4:
		return;
	default:
		out[ID] = in[in[ID] % 1024] / (n + 1);
	}
	out[ID]++;
}

__attribute__((noinline)) static uint digits(uint x, uint base)
{
	uint sum = 0;

	for (; x; x /= base)
		sum += x % base;
	return sum;
}

__attribute__((noinline)) static uint root(uint x)
{
	while (x > 9)
		x = digits(x, 10);
	return x;
}

kernel void calls(ARGUMENTS)
{
	uint x = in[ID];

	out[ID] = x & 4 ? root(x) : digits(x, n + 2);
	if (ID % 3)
		out[ID] += root(x >> 8);
}

/* The array lives in registers and is indexed through the address register. */
kernel void indirect(ARGUMENTS)
{
	uint table[6];

	for (uint i = 0; i < 6; i++)
		table[i] = in[ID + i];
	for (uint i = 0; i < in[ID] % 5; i++)
		table[(n + i) % 6] += table[(n * i + 1) % 6];
	out[ID] = table[n % 6] ^ table[1];
}

/* More live values than there are registers. */
__attribute__((intel_reqd_sub_group_size(16))) kernel void crowded(ARGUMENTS)
{
	uint16 a = vload16(ID % 50, in), b = vload16(ID % 40, in), c = vload16(ID % 30, in);
	uint16 d = vload16(ID % 20, in), e = a ^ d;

	for (uint i = 0; i < in[ID] % 4; i++) {
		a += b.s123456789abcdef0;
		b ^= c >> 3;
		if (a.s3 & 1)
			c += d * e;
		d -= a;
		e += b;
	}
	a += b + c + d + e;
	a.lo += a.hi;
	a.s0123 ^= a.s4567;
	out[ID] = a.s0 + a.s1 + a.s2 + a.s3;
}

kernel void reduction(ARGUMENTS)
{
	local uint sums[64];
	uint me = get_local_id(0);

	sums[me] = in[ID];
	for (uint step = 1; step < get_local_size(0); step *= 2) {
		barrier(CLK_LOCAL_MEM_FENCE);
		if (me % (2 * step) == 0 && me + step < get_local_size(0))
			sums[me] += sums[me + step];
	}
	if (!me)
		atomic_add(&out[0], sums[0]);
}

constant uint primes[8] = { 2, 3, 5, 7, 11, 13, 17, 19 };

/* The table's address is a relocation, which moves with its instruction. */
kernel void relocated(ARGUMENTS)
{
	for (uint i = 0; i < in[ID] % 8; i++)
		if (in[ID] % primes[i] == 1)
			out[ID] += primes[(i + n) % 8];
}
