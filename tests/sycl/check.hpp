// SPDX-License-Identifier: MIT
// What the SYCL programs share. Each checks its results against the host's and prints "correct".
#pragma once

#include <cstdio>
#include <cstdlib>
#include <sycl/sycl.hpp>

inline void expect(long long got, long long wanted)
{
	if (got == wanted)
		return;
	std::fprintf(stderr, "got %lld, not %lld\n", got, wanted);
	std::exit(1);
}

// The platform's name tells which Level Zero adapter is in use.
inline int correct(const sycl::queue &queue)
{
	auto platform = queue.get_device().get_platform();

	std::printf("correct on %s\n", platform.get_info<sycl::info::platform::name>().c_str());
	return 0;
}

inline unsigned collatz_steps(unsigned n)
{
	unsigned steps = 0;

	for (; n != 1; steps++)
		n = n % 2 ? 3 * n + 1 : n / 2;
	return steps;
}
