// SPDX-License-Identifier: MIT
// One kernel, built just in time for two values of a specialisation constant.
#include "check.hpp"

class power;

constexpr sycl::specialization_id<int> exponent{ 1 };

int main()
{
	constexpr int count = 32;
	sycl::queue queue{ sycl::gpu_selector_v };
	int *powers = sycl::malloc_shared<int>(count, queue);

	for (int wanted : { 2, 5 }) {
		queue.submit([&](sycl::handler &handler) {
			handler.set_specialization_constant<exponent>(wanted);
			handler.parallel_for<power>(count, [=](sycl::id<1> i, sycl::kernel_handler own) {
				int result = 1;

				for (int left = own.get_specialization_constant<exponent>(); left; left--)
					result *= int(i);
				powers[i] = result;
			});
		});
		queue.wait();
		for (int i = 0; i < count; i++)
			expect(powers[i], wanted == 2 ? i * i : i * i * i * i * i);
	}
	return correct(queue);
}
