// SPDX-License-Identifier: MIT
// The library's own reduction, whose kernel the program never names.
#include "check.hpp"

int main()
{
	constexpr int count = 1024;
	sycl::queue queue{ sycl::gpu_selector_v };
	int *sum = sycl::malloc_shared<int>(1, queue);

	*sum = 0;
	queue.parallel_for(sycl::nd_range<1>{ count, 128 }, sycl::reduction(sum, sycl::plus<>()),
			   [=](sycl::nd_item<1> item, auto &total) {
				   total += int(item.get_global_id(0) * item.get_global_id(0));
			   });
	queue.wait();
	expect(*sum, (count - 1LL) * count * (2 * count - 1) / 6);
	return correct(queue);
}
