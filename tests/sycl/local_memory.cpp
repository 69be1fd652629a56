// SPDX-License-Identifier: MIT
// An nd_range with local memory and barriers: a prefix sum in each work-group.
#include "check.hpp"

class prefix_sum;

int main()
{
	constexpr size_t count = 256, group = 64;
	sycl::queue queue{ sycl::gpu_selector_v };
	int *sums = sycl::malloc_shared<int>(count, queue);

	queue.submit([&](sycl::handler &handler) {
		sycl::local_accessor<int> tile{ group, handler };

		handler.parallel_for<prefix_sum>(sycl::nd_range<1>{ count, group }, [=](auto item) {
			size_t own = item.get_local_id(0);

			tile[own] = own + 1;
			for (size_t step = 1; step < group; step *= 2) {
				sycl::group_barrier(item.get_group());
				int left = own >= step ? tile[own - step] : 0;
				sycl::group_barrier(item.get_group());
				tile[own] += left;
			}
			sums[item.get_global_id(0)] = tile[own];
		});
	});
	queue.wait();
	for (size_t i = 0; i < count; i++)
		expect(sums[i], (i % group + 1) * (i % group + 2) / 2);
	return correct(queue);
}
