# SPDX-License-Identifier: MIT
"""Input past the limits of docs/limits.md is refused by name, under caps on memory and CPU time."""
import os
import re
import struct
import unittest

from recording import query
from support import BUILD, KERNELS, PROGRAMS, ROOT, SANITIZED, XEPROBE, TestCase, compile_kernels, run, view

MANUAL = (ROOT / "docs/limits.md").read_text()
MIB = 1 << 20
NOP = b"\x60" + bytes(15)
SIM = (XEPROBE, "sim", "--")


def capped(*command, megabytes=256, seconds=2, outside=(), **options):
    """The sanitizers need terabytes of addresses, and are slower."""
    caps = [f"--cpu={10 * seconds}"] if SANITIZED else [f"--cpu={seconds}", f"--as={megabytes * MIB}"]
    return run(*outside, "prlimit", *caps, *command, **options)


def with_sections(module, prefix, contents):
    """The ELF file, in which all sections whose names start so have other contents."""
    module = bytearray(module)
    (table,), (count, names) = struct.unpack_from("Q", module, 40), struct.unpack_from("HH", module, 60)
    (strings,) = struct.unpack_from("Q", module, table + 64 * names + 24)
    for header in range(table, table + 64 * count, 64):
        if module.startswith(prefix, strings + struct.unpack_from("I", module, header)[0]):
            struct.pack_into("QQ", module, header + 24, len(module), len(contents))
    return bytes(module) + contents


class LimitCase(TestCase):
    def assert_names(self, said, words):
        """The words hold the limit, and the manual has the same figure."""
        self.assertIn(words, said)
        figure = int(re.search(r"\d+", words)[0])
        self.assertRegex(MANUAL, rf"\b({figure:,}|{figure / MIB:g} MiB)\b")


class Modules(LimitCase):
    def compile(self, kernels):
        (self.dir / "k.cl").write_text("".join(f"kernel void k{i}() {{}}" for i in range(kernels)))
        return compile_kernels(self.dir / "k.cl", self.dir / "module").read_bytes()

    def assert_refused(self, module, words, size=None):
        """By `xeprobe binary`, and by the worker, whose answer holds the reason for `report kernels`."""
        path = self.dir / "module"
        with path.open("wb") as file:
            file.write(module)
            file.truncate(size)
        self.assert_names(capped(XEPROBE, "binary", "list", path, status=1).stderr, words)
        with path.open("rb") as file:
            self.assertIn(words, capped(BUILD / "xeprobe-worker", "--count", stdin=file).stdout)

    def test_bytes(self):
        self.assert_refused(b"\x7fELF", f"limit of {512 * MIB} bytes", size=512 * MIB + 1)

    def test_instructions(self):
        module, compacted = self.compile(5), b"\x61\0\0\x20\0\0\0\0"
        self.assert_refused(with_sections(module, b".text.k3", compacted * (2**21 + 1)),
                            f"has more than the limit of {2**21} instructions")
        self.assert_refused(with_sections(module, b".text.k", compacted * 2**21),
                            f"the module has more than the limit of {2**23} instructions")

    def test_nesting_in_metadata(self):
        module = self.compile(1)
        for opening in b"[", b"{a: ", b"- ":
            self.assert_refused(with_sections(module, b".ze_info", opening * MIB), "nested over 32 deep")


class Sources(LimitCase):
    def test_one_that_is_too_long_is_counted_and_not_kept(self):
        (self.dir / "k.cl").write_text("kernel void collatz" + (KERNELS / "agent.cl").read_text()
                                       .split("kernel void collatz")[1].split("\nkernel")[0] + "\n" * 16 * MIB)
        capped(XEPROBE, "record", "-o", self.dir / "db", "--", PROGRAMS / "agent_cl", self.dir / "k.cl", "start", "once",
               outside=SIM, megabytes=1 << 30, seconds=20)
        self.assertEqual(query(self.dir / "db", "SELECT text FROM sources"), [{"text": None}])
        self.assertEqual(sum(row["instructions"] for row in view(self.dir / "db", "lines")),
                         view(self.dir / "db", "kernels")[0]["instructions"])


class ProbedKernels(LimitCase):
    """The worker's answer holds the reason for `report kernels`."""

    def assert_refused(self, probes, instructions, words, kernels=1):
        (self.dir / "k.cl").write_text("".join(f"kernel void k{i}() {{}}" for i in range(kernels)))
        module = compile_kernels(self.dir / "k.cl", self.dir / "module")
        run("objcopy", "-I", "elf64-little", "--dump-section", f".text.k0={self.dir / 'code'}", module, os.devnull)
        module.write_bytes(with_sections(module.read_bytes(), b".text.k",
                                         NOP * instructions + (self.dir / "code").read_bytes()))
        (self.dir / "probe.cl").write_text("#include <xeprobe/probe.h>\n" + probes)
        with module.open("rb") as file:
            done = capped(BUILD / "xeprobe-worker", "--probe", self.dir / "probe.cl", stdin=file, megabytes=2048,
                          seconds=30)
        self.assert_names(done.stdout, words)

    def test_site_arrays(self):
        probe = 'XP_SITE_ARRAY(ulong, a, 4096); XP_THREAD_PROBE("instruction") void p(void) { atom_inc(xp_at_site(a)); }'
        self.assert_refused(probe, 2049, "would take more than 64 MiB")
        self.assert_refused(probe, 1900, "counters have reached the limit of 256 MiB", kernels=6)

    def test_sites(self):
        probes = "".join(f'XP_THREAD_PROBE("instruction") void p{i}(void) {{}}' for i in range(16))
        self.assert_refused(probes, 2**16, f"more than {2**20} sites")

    @unittest.skipIf(SANITIZED, "it takes minutes")
    def test_added_instructions(self):
        probe = 'XP_ARRAY(ulong, a, 1); XP_THREAD_PROBE("instruction") void p(void) { ulong x = xp_clock();' \
                + "x = x * x + 1;" * 100 + "atom_add(a, x); }"
        self.assert_refused(probe, 20000, f"more than {2**22} instructions")


class Scripts(LimitCase):
    def test_the_text(self):
        def each(pattern, count):
            return " ".join(pattern.replace("N", str(n)) for n in range(count))

        for text, words in (
            ("#" * (MIB + 1), f"limit of {MIB} bytes"),
            ("END { @ = " + "(" * 100000, "nested over 48 deep"),
            ("END { @ = " + "-~!" * 100000, "nested over 48 deep"),
            ("END { @ = " + "1 ? 1 : " * 100000, "nested over 48 deep"),
            ("END { " + "if (1) { " * 100000, "nested over 48 deep"),
            ("END { " + "if (1) {} else " * 50000, "nested over 48 deep"),
            ("END { @ = 1" + "+1" * 100000, "over 3072 terms"),
            ("END {} " * 100000, "up to 64 sites"),
            ("END { " + each("@mN++;", 65), "up to 64 maps"),
            ("END { " + each("$vN = 0;", 33), "up to 32 variables"),
            ("END { @[1, 2, 3, 4]++ }", "up to 3 keys"),
            ("entry { " + each("@mN++;", 33), "up to 32 statements"),
            ("entry { @ += lane" + " / lane" * 101, "up to 100 operators"),
            ('entry { printf("%d%d%d%d%d%d"' + ", lane" * 6 + ") }", "up to 5 values"),
        ):
            with self.subTest(text[:30]):
                (self.dir / "script").write_text(text)
                self.assert_names(capped(XEPROBE, "trace", self.dir / "script", status=2).stderr[:200], words)

    def test_the_deepest_script_for_the_gpu_compiles(self):
        text = "entry { " + "if (lane) { " * 46 + "@ += 1" + " / 1" * 100 + " }" * 47
        self.assertNotIn("error", run(*SIM, XEPROBE, "trace", "-e", text, "--", "true").stderr)

    def test_keys(self):
        done = capped(XEPROBE, "trace", "-e", "store@mandelbrot { @[address]++ } END { clear(@) }", "--",
                      BUILD / "examples/mandelbrot-ze", 288, outside=SIM, megabytes=1 << 30, seconds=20)
        self.assert_names(done.stderr, "the limit is 65536 keys")

    def test_printf(self):
        script = 'instruction@mandelbrot { printf("%d%d%d%d%d\\n", lane, lane, lane, lane, lane) }'
        done = capped(XEPROBE, "trace", "-e", script, "--", BUILD / "examples/mandelbrot-ze", 32, outside=SIM,
                      megabytes=1 << 30, seconds=20)
        self.assert_names(done.stderr, "the limit is 16 MiB")


class Batches(LimitCase):
    def test_the_file_and_a_value(self):
        for text, status, words in (("#" * (MIB + 1), 1, f"limit of {MIB} bytes"),
                                    ("proc show " + "1" * 65536, 2, "limit of 65535 bytes")):
            self.assert_names(capped(XEPROBE, "batch", "file", "-", input=text, status=status).stderr, words)


class Probes(LimitCase):
    def assert_refused(self, text, words, *options):
        """Before the command runs. Intel's compiler is what needs the memory."""
        (self.dir / "probe.cl").write_text('#include <xeprobe/probe.h>\nXP_PROBE("entry") void p(void) {}\n' + text)
        done = capped(XEPROBE, "record", "-o", self.dir / "db", "--probe", self.dir / "probe.cl", *options,
                      "--", "echo", "ran", outside=SIM, megabytes=1024, seconds=5, status=None)
        self.assertEqual((done.stdout, done.returncode != 0), ("", True))
        self.assert_names(done.stderr, words)

    def test_the_file(self):
        self.assert_refused(" " * MIB, f"limit of {MIB} bytes")

    def test_declarations(self):
        for text, words in (
            ("XP_ARRAY(ulong, a, 1u << 31);", "limit of 256 MiB"),
            ("XP_HASH(a, 1 << 24);", "limit of 256 MiB"),
            ("".join(f"XP_ARRAY(uint, a{i}, 1);" for i in range(128)), "more than 128 probes and maps"),
            ("".join(f'XP_RING(a{i}, "x");' for i in range(17)), "may be 16 rings"),
            ("".join(f"XP_THREAD_VARIABLE(a{i});" for i in range(9)), "8 thread variables"),
            ("XP_SITE_ARRAY(uint, a, 4097);", "4096"),
        ):
            with self.subTest(text[:30]):
                self.assert_refused(text, words)
