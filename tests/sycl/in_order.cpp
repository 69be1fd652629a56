// SPDX-License-Identifier: MIT
// Many launches and no wait between them, on in-order queues with and without profiling.
#include "check.hpp"

template <bool profiles> class add_round;

template <bool profiles> static sycl::queue run(const sycl::property_list &properties)
{
	constexpr int count = 64, rounds = 20;
	sycl::queue queue{ sycl::gpu_selector_v, properties };
	int *sums = sycl::malloc_host<int>(count, queue);
	sycl::event last;

	queue.fill(sums, 0, count);
	for (int round = 1; round <= rounds; round++)
		last = queue.parallel_for<add_round<profiles>>(
			count, [=](sycl::id<1> i) { sums[i] += round * int(i); });
	last.wait();
	for (int i = 0; i < count; i++)
		expect(sums[i], i * rounds * (rounds + 1) / 2);
	if (profiles)
		expect(last.get_profiling_info<sycl::info::event_profiling::command_end>() >
			       last.get_profiling_info<sycl::info::event_profiling::command_start>(),
		       true);
	return queue;
}

int main()
{
	using namespace sycl::property::queue;

	run<false>({ in_order() });
	return correct(run<true>({ in_order(), enable_profiling() }));
}
