/* SPDX-License-Identifier: MIT */
/*
 * Tables that the linker fills, so that a new command, view or tool is one new file. The order of
 * the entries is unspecified, and their files must be linked as objects, not from an archive.
 */
#pragma once

/* Adds `entry`, a static struct, to the table called `table`. */
#define XP_REGISTER(table, entry)                     \
	static const void *const entry##_registration \
		__attribute__((used, section("xp_" #table))) = &(entry)

/* Declares the table in the file that reads it. */
#define XP_REGISTRY(table, type) \
	extern const type *const __start_xp_##table[], *const __stop_xp_##table[]

/* `slot` points at each entry's pointer in turn. */
#define xp_registry_for_each(slot, table) \
	for (__auto_type(slot) = __start_xp_##table; (slot) < __stop_xp_##table; (slot)++)
