// SPDX-License-Identifier: MIT
// Buffers and accessors in two dimensions, with a named kernel.
#include "check.hpp"

class multiply;

int main()
{
	constexpr int n = 16;
	sycl::queue queue{ sycl::gpu_selector_v };
	std::vector<int> a(n * n), product(n * n);

	for (int i = 0; i < n * n; i++)
		a[i] = i % 7 - 3;
	{
		sycl::buffer<int, 2> input{ a.data(), { n, n } }, output{ product.data(), { n, n } };

		queue.submit([&](sycl::handler &handler) {
			sycl::accessor in{ input, handler, sycl::read_only };
			sycl::accessor out{ output, handler, sycl::write_only };

			handler.parallel_for<multiply>(sycl::range{ n, n }, [=](sycl::id<2> at) {
				int sum = 0;

				for (int k = 0; k < n; k++)
					sum += in[at[0]][k] * in[k][at[1]];
				out[at] = sum;
			});
		});
	}
	for (int i = 0; i < n * n; i++) {
		int sum = 0;

		for (int k = 0; k < n; k++)
			sum += a[i / n * n + k] * a[k * n + i % n];
		expect(product[i], sum);
	}
	return correct(queue);
}
