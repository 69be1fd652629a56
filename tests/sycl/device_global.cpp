// SPDX-License-Identifier: MIT
// Atomics on a program-scope variable that two kernels and the host share.
#include "check.hpp"

class count_odd;
class double_it;

sycl::ext::oneapi::experimental::device_global<
	int, decltype(sycl::ext::oneapi::experimental::properties(
		     sycl::ext::oneapi::experimental::device_image_scope))>
	total;

int main()
{
	sycl::queue queue{ sycl::gpu_selector_v, sycl::property::queue::in_order() };
	int value = 1000;

	queue.copy(&value, total).wait();
	queue.parallel_for<count_odd>(128, [](sycl::id<1> i) {
		if (i % 2)
			sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(
				total.get())++;
	});
	queue.single_task<double_it>([] { total.get() *= 2; });
	queue.copy(total, &value).wait();
	expect(value, 2 * (1000 + 64));
	return correct(queue);
}
