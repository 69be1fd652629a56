// SPDX-License-Identifier: MIT
// Device memory, copies and an unnamed lambda, on a queue that orders work by events.
#include "check.hpp"

int main()
{
	constexpr unsigned count = 256;
	sycl::queue queue{ sycl::gpu_selector_v };
	unsigned *values = sycl::malloc_device<unsigned>(count, queue);
	std::vector<unsigned> host(count);

	for (unsigned i = 0; i < count; i++)
		host[i] = i + 1;
	auto written = queue.copy(host.data(), values, count);
	auto computed = queue.parallel_for(count, written, [=](sycl::id<1> i) {
		values[i] = collatz_steps(values[i]);
	});
	queue.copy(values, host.data(), count, computed).wait();
	for (unsigned i = 0; i < count; i++)
		expect(host[i], collatz_steps(i + 1));
	sycl::free(values, queue);
	return correct(queue);
}
