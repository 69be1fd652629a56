# SPDX-License-Identifier: MIT
"""xeprobe ir on files as users save them, on damaged ones, and at its limits."""
import random
from array import array

from ir_support import WEIGHTED, clang, intel_spirv, ir
from support import KERNELS, XEPROBE, TestCase, run, xeprobe


def figures(file, *options, **choices):
    return [(row["level"], row["line"], row["instructions"], row["bytes"])
            for row in ir("show", *options, file, **choices)]


def chain(length, calls):
    """Each function calls the next one `calls` times."""
    return "".join(f"define void @f{i}() {{\n" + f"call void @f{i + 1}()\n" * calls * (i < length)
                   + "ret void\n}\n" for i in range(length + 1))


class Input(TestCase):
    def write(self, content, name="input"):
        (self.dir / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.dir / name

    def assert_refused(self, file, cause, verb="show"):
        done = xeprobe("ir", verb, file, status=1, timeout=30)
        self.assertIn(cause, done.stderr)
        self.assertIn(str(file), done.stderr)

    def test_a_mark_crlf_and_odd_names_change_nothing(self):
        for clean in WEIGHTED, KERNELS / "ir/counted.ll":
            text = "\ufeff" + clean.read_text().replace("\n", "\r\n") + "\r\n"
            self.assertEqual(figures(self.write(text, "é 'a\" b.txt")), figures(clean))

    def test_spirv_of_the_other_byte_order(self):
        spirv, _ = intel_spirv(WEIGHTED, self.dir)
        words = array("I", spirv.read_bytes())
        words.byteswap()
        self.assertEqual(figures(self.write(words.tobytes())), figures(spirv))

    def test_build_options(self):
        file = self.write("kernel void k(global TYPE *a) { *a = 1; }")
        self.assertEqual(ir("show", file, "--options", "-DTYPE=long")[0]["bytes"], 8)
        self.assert_refused(file, "unknown type name 'TYPE'")

    def test_a_caller_may_ignore_sigchld(self):
        self.assertIn("kernel nest", run("env", "--ignore-signal=CHLD", XEPROBE, "ir", "show", WEIGHTED).stdout)

    def test_intels_sub_group_functions(self):
        for call in "intel_sub_group_block_read(a)", "intel_sub_group_shuffle(*a, 1)":
            file = self.write(f"kernel void k(global uint *a) {{ *a = {call}; }}")
            self.assertEqual(ir("show", file)[0]["global"], 2)

    def test_names_stay_text(self):
        file = self.write('define void @"a\\1B[2J,\\22"() {\nret void\n}\n')
        self.assertEqual(ir("show", file)[1]["name"], 'a\x1b[2J,"')
        for verb in "show", "similar":
            self.assertNotIn("\x1b", xeprobe("ir", verb, file).stdout)

    def test_causes_are_named(self):
        self.assert_refused(self.dir / "absent", "No such file")
        self.assert_refused(self.dir, "not a regular file")
        for content, cause in (("", "empty"), ("hello", "it is not LLVM IR"),
                               (WEIGHTED.read_text().encode("utf-16"), "UTF-16"),
                               ("OpMemoryModel Physical64 OpenCL", "spirv-as"),
                               ("define void @f() {\nwhat\n}", "2:1"),
                               (b"BC\xc0\xde1234", "LLVM cannot read it")):
            self.assert_refused(self.write(content), cause)
        run("objcopy", "-I", "elf64-little", "-R", ".spv", intel_spirv(WEIGHTED, self.dir)[1],
            self.dir / "bare")
        self.assertEqual(xeprobe("ir", "show", self.dir / "bare", status=1).stdout, "")
        self.assertIn("no kernel matches", xeprobe("ir", "show", WEIGHTED, "-k", "x", status=1).stderr)

    def test_mistakes_in_the_command(self):
        for words in ([], ["show"], ["list", "f"], ["show", "f", "--level", "x"], ["show", "f", "--pairs"],
                      ["similar", "f", "--threshold", "nan"], ["similar", "f", "--exclusive"]):
            self.assertIn("xeprobe", xeprobe("ir", *words, status=2).stderr)

    def test_damage_gives_an_error_or_a_result(self):
        rng = random.Random(1)
        for file in intel_spirv(WEIGHTED, self.dir, "-g")[0], clang(WEIGHTED, self.dir / "w.bc"):
            whole = file.read_bytes()
            self.assert_refused(self.write(whole[:len(whole) // 8 * 4]), "")
            for _ in range(15):
                damaged = bytearray(whole)
                damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
                done = xeprobe("ir", "show", self.write(bytes(damaged)), status=None, timeout=30)
                self.assertIn(done.returncode, (0, 1))
                self.assertTrue(done.stderr if done.returncode else done.stdout)

    def test_recursion_is_not_followed(self):
        file = self.write("define void @f() {\ncall void @f()\nret void\n}\n")
        self.assertEqual([row["instructions"] for row in ir("show", file)], [2, 2, 2])

    def test_limits(self):
        self.assert_refused(self.write(chain(201, 1)), "limit of 200")
        file = self.write(chain(40, 2))
        self.assert_refused(file, "limit of 1000000 rows")
        self.assert_refused(file, "limit of 500000 instructions", "similar")
        self.assertEqual(ir("show", file, "--level", "kernel")[1]["instructions"], 2**42 - 3)
        with file.open("wb") as large:
            large.truncate(65 << 20)
        self.assert_refused(file, "limit")
