/* SPDX-License-Identifier: MIT */
#include "common/groups.h"

#include "common/ranges.h"

static bool read_box(const char **text, struct xp_group_box *box)
{
	*box = (struct xp_group_box){ .last = { UINT32_MAX, UINT32_MAX, UINT32_MAX } };
	for (unsigned int i = 0; i < XP_GROUP_DIMENSIONS; i++, ++*text) {
		uint64_t first, last;

		if (!xp_take_range(text, UINT32_MAX, &first, &last))
			return false;
		box->first[i] = first;
		box->last[i] = last;
		if (**text != 'x')
			return !**text || **text == ',';
	}
	return false;
}

int xp_groups_parse(const char *list, struct xp_groups *out, struct xp_error *error)
{
	const char *text = list;

	out->count = 0;
	do {
		if (out->count == XP_GROUPS_MAX_BOXES)
			return xp_fail(error, E2BIG, "--groups takes at most %d ranges",
				       XP_GROUPS_MAX_BOXES);
		if (!read_box(&text, &out->boxes[out->count++]))
			return xp_fail(
				error, EINVAL,
				"'%s' is not a list of work-groups: they count from 0, as in "
				"0,4-7,100- or, in two dimensions, 0-3x2",
				list);
	} while (*text++);
	return 0;
}
