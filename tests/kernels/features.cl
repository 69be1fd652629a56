/* SPDX-License-Identifier: MIT */
/*
 * Kernels for run_kernels that use the less common parts of the instruction set. Where an extension
 * is Intel's own, other drivers get the same result from plain code.
 */
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

#define ARGUMENTS global uint *out, global const uint *in, uint n
#define ID ((uint)get_global_id(0))
#define IN(index) in[(index) % 1024]
#define MIX(sum, value) sum = (sum ^ (uint)(value)) * 16777619 + (sum >> 15)
#define MIX_64(sum, value) MIX(sum, (value) >> 32), MIX(sum, value)
#define WIDE(index) upsample(IN(index), IN(index + 500))

/* Mostly small exponents, but also denormals, infinities and the largest values. */
float any_float(uint bits)
{
	float value = as_float(bits % 4 ? bits & 0x87ffffff | 0x3c000000 : bits);

	return isnan(value) ? INFINITY : value;
}

uint float_bits(float value)
{
	return isnan(value) ? 0 : as_uint(value);
}

kernel void long_integers(ARGUMENTS)
{
	ulong a = WIDE(ID), b = WIDE(ID + 1) >> IN(ID) % 64 | 1;
	uint sum = 0;

	MIX_64(sum, a / b), MIX_64(sum, (long)a % (long)b), MIX_64(sum, mul_hi(a, b));
	MIX_64(sum, mul_hi((long)a, (long)b)), MIX_64(sum, rotate(a, b)), MIX_64(sum, (long)a >> b);
	MIX_64(sum, add_sat(a, b)), MIX_64(sum, sub_sat(b, a)), MIX_64(sum, sub_sat((long)a, -(long)b));
	MIX_64(sum, hadd(a, b)), MIX_64(sum, max((long)a, (long)b)), MIX(sum, clz(b) + popcount(a));
	MIX(sum, convert_int_sat((long)b)), MIX(sum, as_uint(convert_float_rtz(a)));
	MIX_64(sum, convert_long_sat(any_float(a) * 1e15f));
	out[ID] = sum;
}

kernel void narrow_integers(ARGUMENTS)
{
	char4 a = as_char4(IN(ID)), b = as_char4(IN(ID + 1)) | (char)1;
	ushort2 c = as_ushort2(IN(ID + 2)), d = as_ushort2(IN(ID + 3));
	uint sum = 0;

	MIX(sum, as_uint(add_sat(a, b))), MIX(sum, as_uint(a % (b & (char)63)));
	MIX(sum, as_uint(a >> b)), MIX(sum, as_uint(abs_diff(a, b))), MIX(sum, as_uint(rhadd(a, b)));
	MIX(sum, as_uint(mad_sat(c, d, c))), MIX(sum, as_uint(rotate(c, d))), MIX(sum, as_uint(clz(c)));
	MIX(sum, as_uint(shuffle(a, as_uchar4(b)))), MIX(sum, a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w);
	out[ID] = sum;
}

kernel void float_rounding(ARGUMENTS)
{
	float a = any_float(IN(ID)), b = any_float(IN(ID + 1)), c = any_float(IN(ID + 2));
	uint sum = 0;

	MIX(sum, float_bits(a / b)), MIX(sum, float_bits(sqrt(a))), MIX(sum, float_bits(fma(a, b, c)));
	MIX(sum, float_bits(rint(a))), MIX(sum, float_bits(fmin(a, b))), MIX(sum, convert_int_sat_rtp(a));
	MIX(sum, as_uint(convert_float_rtn((int)IN(ID)))), MIX(sum, as_uint(convert_float_rtp(IN(ID))));
	out[ID] = sum;
}

/* Conversions to half that need no cl_khr_fp16. */
#define ROUND(name, store)                        \
	ushort name(float value)                  \
	{                                         \
		ushort bits;                      \
		store(value, 0, (half *)&bits);   \
		return isnan(value) ? 0 : bits;   \
	}
ROUND(nearest_half, vstore_half_rte)
ROUND(half_above, vstore_half_rtp)
ROUND(half_towards_zero, vstore_half_rtz)

kernel void halves(ARGUMENTS)
{
	ushort2 bits = as_ushort2(IN(ID) & 0xfbfffbff);
	float a = vload_half(0, (half *)&bits), b = vload_half(1, (half *)&bits), c = any_float(IN(ID + 1));
	uint sum = 0;

#ifdef cl_intel_subgroups
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
	half x = as_half(bits.x), y = as_half(bits.y);

	MIX(sum, as_ushort(x + y)), MIX(sum, as_ushort(x * y)), MIX(sum, x < y ? (int)x : 3);
#else
	MIX(sum, nearest_half(a + b)), MIX(sum, nearest_half(a * b)), MIX(sum, a < b ? (int)a : 3);
#endif
	MIX(sum, nearest_half(c)), MIX(sum, half_above(c)), MIX(sum, half_towards_zero(c));
	out[ID] = sum;
}

#ifdef cl_khr_fp64
/* Also the mantissas of all ones, which are the hardest to divide by. */
double any_double(ulong bits)
{
	double value;

	bits |= bits % 5 ? 0 : 0xfffffffffffff;
	value = as_double(bits % 4 != 1 ? bits & 0x81ffffffffffffff | 0x3e00000000000000 : bits);
	return isnan(value) ? INFINITY : value;
}

ulong double_bits(double value)
{
	return isnan(value) ? 0 : as_ulong(value);
}

kernel void doubles(ARGUMENTS)
{
	uint sum = 0;

	for (uint i = 0; i < n; i++) {
		double a = any_double(WIDE(ID + i)), b = any_double(WIDE(ID * 3 + i * 7));

		MIX_64(sum, double_bits(a / b)), MIX_64(sum, double_bits(sqrt(a)));
		MIX_64(sum, double_bits(1 / b)), MIX_64(sum, double_bits(fma(a, b, a)));
		MIX_64(sum, double_bits(floor(a * 1e9))), MIX(sum, float_bits((float)a));
		MIX_64(sum, convert_long_sat(a * 1e15)), MIX_64(sum, as_ulong((double)WIDE(ID)));
	}
	out[ID] = sum;
}
#endif

#define LANES 16
#define LANE (get_local_id(0) % LANES)

#ifdef cl_intel_subgroups
__attribute__((intel_reqd_sub_group_size(LANES)))
#endif
kernel void subgroups(ARGUMENTS)
{
	uint first = ID - LANE, size = min((size_t)LANES, get_local_size(0) - get_local_id(0) + LANE);
	uint mine = in[ID], sum = 0;

#ifdef cl_intel_subgroups
	MIX(sum, sub_group_reduce_add(mine)), MIX(sum, sub_group_scan_exclusive_max(mine));
	MIX(sum, intel_sub_group_shuffle(mine, mine % size)), MIX(sum, sub_group_broadcast(mine, n % size));
	MIX(sum, !!sub_group_any(mine % 16 == 0));
	if (size == LANES)
		MIX(sum, intel_sub_group_block_read2(in + get_group_id(0) * 64).y);
#else
	uint total = 0, largest = 0, any = 0;

	for (uint i = 0; i < size; i++) {
		total += in[first + i];
		largest = max(largest, i < LANE ? in[first + i] : 0);
		any |= in[first + i] % 16 == 0;
	}
	MIX(sum, total), MIX(sum, largest), MIX(sum, in[first + mine % size]);
	MIX(sum, in[first + n % size]), MIX(sum, any);
	if (size == LANES)
		MIX(sum, in[get_group_id(0) * 64 + LANES + LANE]);
#endif
	out[ID] = sum;
}

/* COLUMNS is the width of the device's matrix unit. Both products are of 2 rows. */
#ifdef COLUMNS
#define COLUMN (get_local_id(0) % COLUMNS)
#define B(k) in[COLUMN * 8 + (k)]
#define B_COLUMN (int8)(B(0), B(1), B(2), B(3), B(4), B(5), B(6), B(7))
/* Two bfloats between 2 and 4 in size, whose products add up exactly. */
#define BFLOATS(bits) ((bits) & 0x807f807f | 0x40004000)

#ifdef cl_intel_subgroups
__attribute__((intel_reqd_sub_group_size(COLUMNS)))
#endif
kernel void matrices(ARGUMENTS)
{
	global const uint *a = in + 512;
	int2 bytes = (int2)(in[ID], n);
	float2 reals = (float2)(ID, n);

	if (get_local_size(0) % COLUMNS)
		return;
#ifndef cl_intel_subgroups
	for (uint k = 0; k < 16; k++) {
		int4 products = convert_int4(as_char4(a[k])) * convert_int4(as_uchar4(B(k % 8)));
		uint x = BFLOATS(a[k]), y = BFLOATS(B(k % 8));

		bytes[k / 8] += products.x + products.y + products.z + products.w;
		reals[k / 8] += as_float(x << 16) * as_float(y << 16) + as_float(x >> 16 << 16) * as_float(y >> 16 << 16);
	}
#else
#if COLUMNS == 8
	int2 rows = (int2)(a[COLUMN], a[8 + COLUMN]), real_rows = as_int2(BFLOATS(as_uint2(rows)));
#else
	short2 rows = (short2)(((global const short *)a)[COLUMN], ((global const short *)a)[16 + COLUMN]);
	short2 real_rows = as_short2(BFLOATS(as_uint(rows)));
#endif
	bytes = intel_sub_group_i8_u8_matrix_mad_k32(rows, as_uint8(B_COLUMN), bytes);
	reals = intel_sub_group_bf16_bf16_matrix_mad_k16(real_rows, as_int8(BFLOATS(as_uint8(B_COLUMN))), reals);
#endif
	out[ID] = bytes.x + 3 * bytes.y + 5 * as_uint(reals.x) + 7 * as_uint(reals.y);
}
#endif

kernel void bfloats(ARGUMENTS)
{
	float value = any_float(IN(ID));

#ifdef cl_intel_bfloat16_conversions
	out[ID] = as_uint(intel_convert_as_bfloat16_float(intel_convert_bfloat16_as_ushort(value)));
#else
	out[ID] = as_uint(value) + 0x7fff + (as_uint(value) >> 16 & 1) & 0xffff0000;
#endif
}

/* Intel's compiler gives a recursive function a stack. OpenCL does not promise recursion. */
#ifdef cl_intel_subgroups
uint tree(uint depth, uint seed)
{
	return depth < 2 ? seed + depth : tree(depth - 1, seed) * 3 + tree(depth - 2, seed);
}
#else
uint tree(uint depth, uint seed)
{
	uint2 pair = (uint2)(seed, seed + 1);

	while (depth--)
		pair = (uint2)(pair.y, pair.y * 3 + pair.x);
	return pair.x;
}
#endif

kernel void recursion(ARGUMENTS)
{
	out[ID] = tree(in[ID] % 8, in[ID + 1]);
}

/* More live values than there are registers, some of them written by only some lanes. */
#ifdef cl_intel_subgroups
__attribute__((intel_reqd_sub_group_size(32)))
#endif
kernel void spills(ARGUMENTS)
{
	uint16 a = vload16(ID % 60, in), b = ~a, c = a * a, d = a + n, e = a * n, sum;

	for (uint i = 0; i < in[ID] % 5; i++) {
		a += b * e, b ^= c + d, c += d >> 3;
		if (a.s0 & 4)
			d += e ^ a, e = e * 5 + b;
	}
	sum = a + b * c + d * e;
	sum.lo ^= sum.hi, sum.lo.lo += sum.lo.hi;
	out[ID] = sum.s0 + sum.s1 * sum.s2 ^ sum.s3;
}

kernel void private_array(ARGUMENTS)
{
	uint table[300];

	for (uint i = 0; i < 300; i++)
		table[i] = IN(ID + i) + i;
	table[in[ID] % 300] = n;
	out[ID] = table[table[n] % 300] + table[in[ID + 1] % 300];
}

kernel void atomics(ARGUMENTS)
{
	local int shared[4];

	if (get_local_id(0) < 4)
		shared[get_local_id(0)] = 0;
	barrier(CLK_LOCAL_MEM_FENCE);
	atomic_min(&shared[0], in[ID]), atomic_xor(&shared[1], in[ID]), atomic_dec(&shared[2]);
	atomic_max((local uint *)&shared[3], in[ID]);
	atomic_add(&out[1000 + in[ID] % 8], in[ID]), atomic_and(&out[1010], ~(1 << ID % 13));
	atom_add((global ulong *)out + 510, WIDE(ID));
	barrier(CLK_LOCAL_MEM_FENCE);
	out[ID] = shared[ID % 4] + atomic_cmpxchg(&out[500 + ID], out[500 + ID], n);
}

kernel void prints(ARGUMENTS)
{
	if (ID % 40 == 3)
		printf("work-item %u has %08x, %.2f and %s\n", ID, in[ID], n / 4.0f, "a string");
}
