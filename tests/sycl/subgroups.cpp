// SPDX-License-Identifier: MIT
// Shuffles, scans and reductions over subgroups, in a function object.
#include "check.hpp"

constexpr int width = 16;

namespace lanes
{
struct mix {
	int *out;

	[[sycl::reqd_sub_group_size(width)]] void operator()(sycl::nd_item<1> item) const
	{
		auto subgroup = item.get_sub_group();
		int own = item.get_global_id(0);
		int neighbour = sycl::permute_group_by_xor(subgroup, own, 1);
		int before = sycl::exclusive_scan_over_group(subgroup, 2, sycl::plus<>());
		int highest = sycl::reduce_over_group(subgroup, own, sycl::maximum<>());

		out[own] = neighbour + 1000 * before + 100000 * highest;
	}
};
} // namespace lanes

int main()
{
	constexpr int count = 128;
	sycl::queue queue{ sycl::gpu_selector_v };
	int *out = sycl::malloc_host<int>(count, queue);

	queue.parallel_for(sycl::nd_range<1>{ count, 64 }, lanes::mix{ out }).wait();
	for (int i = 0; i < count; i++)
		expect(out[i], (i ^ 1) + 2000 * (i % width) + 100000 * (i | (width - 1)));
	return correct(queue);
}
