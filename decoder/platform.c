/* SPDX-License-Identifier: MIT */
#include "decoder/platform.h"

#include <string.h>

#include "common/util.h"

#define XE_LP                                                                  \
	(XP_CAP_EMPTY_BLOCKS | XP_CAP_BARRIER_HIDES_R0 | XP_CAP_SHARED_READS | \
	 XP_CAP_FRAGILE_PREEMPTION)
#define XE_HPG (XP_CAP_LSC | XP_CAP_PIPES | XP_CAP_FENCE_NONE_6 | XP_CAP_BARRIER_HIDES_R0)
#define XE_LPG (XE_HPG | XP_CAP_DOUBLE | XP_CAP_DOUBLE_TOKEN | XP_CAP_NO_SEND_OVERLAP)
#define XE_HPC (XP_CAP_LSC | XP_CAP_PIPES | XP_CAP_MATH_PIPE | XP_CAP_INT64 | XP_CAP_DOUBLE)
#define XE2 (XE_HPC | XP_CAP_LSC_OFFSET)

/* Sources: IGA's iga.h, and igfxfmid.h, HWCaps.inc and the output of Intel's compiler. */
/* clang-format off */
static const struct xp_platform platforms[] = {
	/* name  IGA's id   GRF flags thread id capabilities, free GRFs */
	{ "tgl", 0x1000000, 32, 2,    0x1ff7,   XE_LP, 0 },
	{ "dg2", 0x1000002, 32, 2,    0x3fb7,   XE_HPG | XP_CAP_FENCE_BEFORE_EOT, 0 },
	{ "mtl", 0x1000002, 32, 2,    0x3fb7,   XE_LPG, 0 },
	{ "pvc", 0x1000004, 64, 4,    0x7f37,   XE_HPC | XP_CAP_EARLY_SRC_WAIT |
						XP_CAP_NO_SEND_OVERLAP, 0 },
	{ "bmg", 0x2000000, 64, 4,    0x1ff77,  XE2, 0 },
	{ "lnl", 0x2000000, 64, 4,    0x1ff77,  XE2, 0 },
	{ "ptl", 0x3000000, 64, 4,    0x1ff77,  XE2 | XP_CAP_EOT_ANY_GRF |
						XP_CAP_KEEPS_R1, 96 },
};

/* The product families of a zebin's compatibility note, and whose instruction set each has. */
static const struct {
	uint32_t family;
	const char *platform;
} products[] = {
	{ 29,   "tgl" },
	{ 30,   "tgl" }, /* Rocket Lake */
	{ 31,   "tgl" }, /* Alder Lake S and Raptor Lake S */
	{ 32,   "tgl" }, /* Alder Lake P and Raptor Lake P */
	{ 33,   "tgl" }, /* Alder Lake N */
	{ 1210, "tgl" }, /* DG1 */
	{ 1270, "dg2" },
	{ 1271, "pvc" },
	{ 1272, "mtl" },
	{ 1273, "mtl" }, /* Arrow Lake */
	{ 1274, "bmg" },
	{ 1275, "lnl" },
	{ 1300, "ptl" }, /* and Wildcat Lake */
	{ 1340, "ptl" }, /* Nova Lake S, H and U */
};
/* clang-format on */

const struct xp_platform *xp_platform_by_name(const char *name)
{
	for (size_t i = 0; i < XP_COUNT_OF(platforms); i++)
		if (!strcmp(platforms[i].name, name))
			return &platforms[i];
	return NULL;
}

const struct xp_platform *xp_platform_by_product(uint32_t product_family)
{
	for (size_t i = 0; i < XP_COUNT_OF(products); i++)
		if (products[i].family == product_family)
			return xp_platform_by_name(products[i].platform);
	return NULL;
}
