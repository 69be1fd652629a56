# SPDX-License-Identifier: MIT
"""Plugins, built outside the tree against the public header and library alone."""
import re
import shutil

from probing import ITEMS, ProbingCase
from recording import query
from support import BUILD, ROOT, run, view

EXAMPLE = ROOT / "examples/plugin/loops.c"

# Its argument says what it does wrong, if anything.
EVERYWHERE = r"""
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <xeprobe/xeprobe.h>

static struct xp_plugin *self;
static const char *mode;
#define IS(word) !strcmp(mode, word)
#define PLACE(kind, at, n) xp_place(self, XP_OPTIONS(xp_place_options, .probe = IS("name") ? "other" : "add", \
	.where = kind, .pc = (at) + IS("pc"), .value = n))

static int see(const struct xp_instruction_info *instruction, void *context)
{
	puts(instruction->assembly);
	if (strcmp(instruction->opcode, "add"))
		return 0;
	return PLACE(XP_WHERE_BEFORE, instruction->pc, 2) ?: PLACE(XP_WHERE_AFTER, instruction->pc, 3);
}

static int instrument(struct xp_plugin *plugin, const struct xp_kernel_info *kernel, void *context)
{
	if (IS("crash"))
		raise(SIGKILL);
	return xp_walk_instructions(plugin, NULL, see, NULL) ?: PLACE(XP_WHERE_ENTRY, 0, 0) ?: PLACE(XP_WHERE_EXIT, 0, 1);
}

static int print(const struct xp_entry_info *entry, void *context)
{
	return printf("%lu=%lu\n", entry->key, entry->value) < 0;
}

static int report(struct xp_plugin *plugin, void *context)
{
	return IS("stage") ? PLACE(XP_WHERE_ENTRY, 0, 0) : xp_walk_map(plugin, IS("map") ? "none" : "seen", print, NULL);
}

int xp_plugin_open(struct xp_plugin *plugin, const char *argument)
{
	struct { struct xp_plugin_options known; long later; } options = { {
		sizeof(options), "#include <xeprobe/probe.h>\nXP_ARRAY(uint, seen, 4);\n"
		"XP_THREAD_PROBE(\"none\") void add(void) { atomic_inc(&seen[xp_value()]); }",
		NULL, instrument, report } };

	self = plugin;
	mode = argument;
	options.later = IS("newer");
	if (IS("older"))
		options.known.size = offsetof(struct xp_plugin_options, report);
	return xp_plugin_register(plugin, &options.known);
}
"""


class Plugins(ProbingCase):
    def build(self, text):
        (self.dir / "xeprobe").mkdir()
        shutil.copy(ROOT / "include/xeprobe/xeprobe.h", self.dir / "xeprobe")
        run("cc", "-Wall", "-Werror", "-shared", "-fPIC", "-fvisibility=hidden", "-Wl,-z,defs", "-I.",
            self.write(text, "plugin.c"), "-L", BUILD, "-lxeprobe", "-o", "my plugin.so", cwd=self.dir)

    def use(self, argument, **more):
        return self.record(*self.collatz_once(), cwd=self.dir, **more,
                           options=("--plugin", "my plugin.so", *(("--plugin-arg", argument) if argument else ())))

    def executed(self, opcode):
        return query(self.recording, f"""SELECT block, sum(threads) AS threads, min(lanes) AS lanes FROM instructions
                     JOIN block_counts USING (kernel_id, block) WHERE opcode = '{opcode}' GROUP BY block""")

    def test_the_library_exports_only_its_versioned_interface(self):
        declared = re.findall(r"XP_API int (\w+)\(", (ROOT / "include/xeprobe/xeprobe.h").read_text())
        exported = run("nm", "-D", "--defined-only", "--format=just-symbols", BUILD / "libxeprobe.so").stdout.split()
        self.assertEqual(set(exported) - {"XEPROBE_1"},
                         {f"{name}@@XEPROBE_1" for name in declared if name != "xp_plugin_open"})

    def test_the_example_counts_in_loops_on_every_device(self):
        self.build(EXAMPLE.read_text())
        for device in self.each_target():
            with self.subTest(device):
                done = self.use("add")
                starts = {row["block"]: row["pc"] for row in view(self.recording, "blocks")}
                # Lanes take far more than one step, so the loop's blocks run with more lanes than there are.
                expected = {starts[row["block"]]: row["threads"] for row in self.executed("add") if row["lanes"] > ITEMS}
                self.assertTrue(expected)
                self.assertEqual({row["pc"]: row["value"] for row in self.rows("in_loops")}, expected)
                self.assertEqual({int(pc, 16): int(n) for pc, n in re.findall(r"collatz\+(\w+): (\d+) x add", done.stderr)},
                                 expected)
        self.prefix = self.device = ()
        self.assertIn("name an opcode", self.use("", status=125).stderr)

    def test_the_file_that_an_argument_names_is_in_the_caches_key(self):
        self.build(EVERYWHERE)
        entries = []
        for text in "1", "1", "2":
            (self.dir / "n=1").write_text(text)
            self.record("true", options=("--plugin", "my plugin.so", "--plugin-arg", "n=1"), cwd=self.dir,
                        env={"XEPROBE_CACHE": str(self.dir / "cache")})
            entries.append(len(list(self.dir.glob("cache/rewrites/*"))))
        self.assertEqual(entries, [1, 1, 2])

    def test_every_kind_of_place_and_of_failure(self):
        self.build(EVERYWHERE)
        done = self.use("")
        threads, adds = self.kernels()["collatz"]["threads"], sum(row["threads"] for row in self.executed("add"))
        own = "start: correct\nonce: correct\n"
        self.assertEqual(done.stdout, own + f"0={threads}\n1={threads}\n2={adds}\n3={adds}\n")
        self.assertEqual((self.use("older").stdout, self.entries("seen")[0]), (own, threads))
        for mode, words in ("name", "'other'"), ("pc", "no instruction"), ("crash", "the worker died"):
            self.use(mode)
            self.assertIn(words, self.kernels()["collatz"]["reason"])
        for mode, status, words in ("newer", 125, "lacks"), ("map", 1, "no map 'none'"), ("stage", 1, "only for `instrument`"):
            self.assertIn(words, self.use(mode, status=status).stderr)
        self.assertTrue(view(self.recording, "health")[0]["complete"])
        for path, words in ("plugin.c", "cannot load"), (BUILD / "libxeprobe.so", "xp_plugin_open"), ("no.so", "No such file"):
            self.assertIn(words, self.record("true", options=("--plugin", path), status=125, cwd=self.dir).stderr)
