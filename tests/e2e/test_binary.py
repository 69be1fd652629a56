# SPDX-License-Identifier: MIT
"""xeprobe binary, against readelf, iga64 and Graphviz."""
import csv
import io
import json
import re

from support import ROOT, TestCase, compile_kernels, run, xeprobe

MANDELBROT = ROOT / "examples" / "mandelbrot.cl"

TWO_KERNELS = """
kernel void reverse(global int *a)
{
    local int row[64];

    row[get_local_id(0)] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    a[get_global_id(0)] = row[63 - get_local_id(0)];
}

__attribute__((intel_reqd_sub_group_size(8))) kernel void _ZTSN4demo4zeroIfEE(global int *a)
{
    a[get_global_id(0)] = 0;
}
"""


def rows(verb, zebin, *arguments):
    return json.loads(xeprobe("binary", verb, zebin, "-j", *arguments).stdout)["rows"]


def symbols(zebin):
    """(value, size) of each function, by name."""
    table = re.findall(r"^ +\d+: (\w+) +(\d+) FUNC .* (\S+)$", run("readelf", "-sW", zebin).stdout, re.M)
    return {name: (int(value, 16), int(size)) for value, size, name in table}


class Binary(TestCase):
    def mandelbrot(self, **options):
        return compile_kernels(MANDELBROT, self.dir / "mandelbrot", "-g", **options)

    def two_kernels(self):
        source = self.dir / "two.cl"
        source.write_text(TWO_KERNELS)
        return compile_kernels(source, self.dir / "two")

    def disassemble(self, zebin, platform):
        """Each instruction's text by its offset, and the offsets that gotos and jumps lead to."""
        offset = re.search(r"\.text\.mandelbrot +PROGBITS +\w+ (\w+)", run("readelf", "-SW", zebin).stdout)
        code = self.dir / "code"
        code.write_bytes(zebin.read_bytes()[int(offset[1], 16):][:symbols(zebin)["mandelbrot"][1]])
        command = ("iga64", "-d", f"-p={platform}", "-Xprint-pc", "-Xno-print-bfnexprs",
                   "-Xprint-hex-floats", code)
        lines = re.findall(r"^/\* \[(\w+)\] +\*/(.*)", run(*command, "-n").stdout, re.M)
        labels = re.findall(r"(?:goto|jmpi|while) .*L(\d+)", run(*command).stdout)
        return {int(pc, 16): text for pc, text in lines}, {int(label) for label in labels}

    def test_list(self):
        zebin = self.two_kernels()
        reverse, zero = rows("list", zebin)
        self.assertEqual((reverse["kernel"], reverse["platform"], reverse["slm_bytes"]),
                         ("reverse", "dg2", 64 * 4))
        self.assertEqual((zero["kernel"], zero["simd"], zero["slm_bytes"]), ("demo::zero<float>", 8, 0))
        for kernel in reverse, zero:
            self.assertEqual(kernel["entry_pc"] + kernel["code_bytes"], symbols(zebin)[kernel["symbol"]][1])
            self.assertIs(kernel["has_lines"], False)
            self.assertIn("-g", kernel["no_lines_reason"])
        self.assertNotEqual(reverse["code"], zero["code"])
        self.assertEqual(rows("list", zebin, "-k", "demo::*"), [zero])
        table = csv.DictReader(io.StringIO(xeprobe("binary", "list", zebin, "--csv").stdout))
        self.assertEqual([row["code"] for row in table], [reverse["code"], zero["code"]])

    def test_dump_equals_iga64(self):
        def words(text):
            return text.split("//")[0].split()

        for device, platform in ("acm-g10", "12p71"), ("tgllp", "12p1"), ("pvc", "12p72"):
            zebin = self.mandelbrot(device=device)
            expected, labels = self.disassemble(zebin, platform)
            dump = rows("dump", zebin)
            self.assertEqual({row["pc"]: words(row["assembly"]) for row in dump},
                             {pc: words(text) for pc, text in expected.items()})
            entry = symbols(zebin).get("_entry", (0,))[0]
            self.assertEqual([row["block"] is None for row in dump], [pc < entry for pc in expected])
            starts = {row["pc"] for before, row in zip(dump, dump[1:]) if row["block"] != before["block"]}
            self.assertTrue(set() < labels <= starts, (labels, starts))
            self.assertEqual(rows("list", zebin)[0]["instructions"], sum(pc >= entry for pc in expected))

    def test_lines_equal_readelf(self):
        zebin = self.mandelbrot()
        table = re.findall(r"^mandelbrot\.cl +(\d+) +(0\w*)", run("readelf", "-wL", zebin).stdout, re.M)
        expected = {int(pc, 16): int(line) or None for line, pc in table}
        dump = rows("dump", zebin)
        self.assertGreater(len(expected), 20)
        self.assertEqual({row["pc"]: row["line"] for row in dump if row["pc"] in expected}, expected)
        self.assertEqual({row["file"] for row in dump if row["line"]}, {str(MANDELBROT)})

    def test_dump_as_text_shows_the_source_however_it_was_saved(self):
        source = self.dir / "mes donn\u00e9es" / "mandelbrot.cl"
        source.parent.mkdir()
        source.write_bytes(b"\xef\xbb\xbf" + MANDELBROT.read_bytes().replace(b"\n", b"\r\n"))
        zebin = compile_kernels(source, self.dir / "saved", "-g")
        text = xeprobe("binary", "dump", zebin).stdout
        self.assertEqual(text, xeprobe("binary", "dump", self.mandelbrot()).stdout)
        number = MANDELBROT.read_text().splitlines().index("\t\tstep++;") + 1
        self.assertRegex(text, rf"\(loop depth 1\).*\n(  .*\n)*  // mandelbrot.cl:{number}: step\+\+;\n")
        source.unlink()
        self.assertIn(f"// mandelbrot.cl:{number}\n", xeprobe("binary", "dump", zebin).stdout)

    def test_graphviz_reads_the_same_graph(self):
        zebin = self.mandelbrot()
        graph = json.loads(run("dot", "-Tjson0", input=xeprobe("binary", "cfg", zebin).stdout).stdout)
        blocks = {node["_gvid"]: int(re.match(r"block (\d+)", node["label"])[1])
                  for node in graph["objects"] if "nodes" not in node}
        styles = {(True, True): "solid", (True, False): "dashed", (False, True): "dotted"}
        edges = rows("cfg", zebin)
        self.assertEqual(len(blocks), rows("list", zebin)[0]["blocks"])
        self.assertCountEqual([(blocks[e["tail"]], blocks[e["head"]], e["style"]) for e in graph["edges"]],
                              [(e["from"], e["to"], styles[e["thread"], e["lane"]]) for e in edges])
        self.assertEqual({edge["style"] for edge in graph["edges"]}, set(styles.values()))

    def test_a_lane_that_takes_a_goto_goes_to_its_second_target(self):
        zebin = self.mandelbrot()
        gotos = {(pc, pc + int(match[1])) for pc, text in self.disassemble(zebin, "12p71")[0].items()
                 if (match := re.search(r"goto \S+ +-?\d+ +(-?\d+)", text))}
        self.assertGreater(len(gotos), 1)
        self.assertLessEqual(gotos, {(e["from_pc"], e["to_pc"]) for e in rows("cfg", zebin) if e["lane"]})

    def test_one_graph_holds_every_kernel(self):
        drawing = run("dot", "-Tsvg", input=xeprobe("binary", "cfg", self.two_kernels()).stdout)
        self.assertEqual(drawing.stderr, "")
        self.assertIn(">reverse<", drawing.stdout)
        self.assertIn(">demo::zero&lt;float&gt;<", drawing.stdout)

    def test_bad_files_get_one_message(self):
        whole = self.mandelbrot().read_bytes()
        older = self.mandelbrot(binary_format="patchtokens").read_bytes()
        path = self.dir / "bad"
        for content, message in ((older, "older patch-token format"), (b"", "not a zebin"),
                                 (MANDELBROT.read_bytes(), "not a zebin"), (whole[:200], "damaged zebin"),
                                 (whole[:-100], "damaged zebin")):
            path.write_bytes(content)
            for verb in "list", "dump", "cfg":
                done = xeprobe("binary", verb, path, status=1)
                self.assertEqual(done.stdout, "")
                self.assertRegex(done.stderr, f"^xeprobe: {path}: .*{message}.*\n$")
        path.write_bytes(whole)
        self.assertIn("no kernel matches 'x'", xeprobe("binary", "list", path, "-k", "x", status=1).stderr)

    def test_usage(self):
        for arguments, message in (([], "a verb and a file"), (["lsit", "x"], "no verb 'lsit'"),
                                   (["list"], "takes one file")):
            self.assertIn(message, xeprobe("binary", *arguments, status=2).stderr)
