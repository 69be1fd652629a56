// SPDX-License-Identifier: MIT
// Compiled for both devices beforehand, with a queue that lives until the program exits.
#include "check.hpp"

class collatz;

int main()
{
	constexpr unsigned count = 128;
	static sycl::queue queue{ sycl::gpu_selector_v };
	unsigned *steps = sycl::malloc_shared<unsigned>(count, queue);

	for (unsigned first : { 1, 500, 9000 }) {
		queue.parallel_for<collatz>(count, [=](sycl::id<1> i) {
			steps[i] = collatz_steps(first + i);
		});
		queue.wait();
		for (unsigned i = 0; i < count; i++)
			expect(steps[i], collatz_steps(first + i));
	}
	return correct(queue);
}
