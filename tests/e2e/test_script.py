# SPDX-License-Identifier: MIT
"""xeprobe trace: the manual's one-liners, the meaning of the language on both sides, and mistakes."""
import json
import os
import random
import re
import shlex
import subprocess
from collections import Counter

from probing import ITEMS, STEPS, ProbingCase
from support import BUILD, INTEL_ONLY, KERNELS, PROGRAMS, ROOT, XEPROBE, compile_kernels, json_lines, view, xeprobe

MANUAL = (ROOT / "docs/script.md").read_text()


def wrapped(n):
    return (n + 2**63) % 2**64 - 2**63


def quotient(a, b):
    return b and abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


OPERATORS = {
    "+": int.__add__, "-": int.__sub__, "*": int.__mul__, "&": int.__and__, "|": int.__or__, "^": int.__xor__,
    "<": int.__lt__, ">": int.__gt__, "<=": int.__le__, ">=": int.__ge__, "==": int.__eq__, "!=": int.__ne__,
    "/": quotient, "%": lambda a, b: b and a - b * quotient(a, b),
    "<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63),
    "&&": lambda a, b: bool(a and b), "||": lambda a, b: bool(a or b),
}


def maps_of(text):
    found = {}
    for row in json.loads(text)["rows"]:
        key = (row["group"], row["key"], row["last_key"]) if row["kind"] == "hist" else row["key"]
        found.setdefault(row["map"], {})[key] = row["value"]
    return found


class Scripts(ProbingCase):
    def trace(self, *words, **options):
        """The maps, and what was printed."""
        done = xeprobe("trace", "-j", "-o", self.dir / "out", *words, **options)
        return maps_of((self.dir / "out").read_text()), done.stderr

    def test_the_one_liners_of_the_manual(self):
        lines = re.findall(r"^xeprobe trace (-e .*) \./app$", MANUAL, re.M)
        truth = self.dir / "truth"
        xeprobe("sim", "--truth", truth, "--", *self.collatz_once())
        results = [self.trace("--sim", *shlex.split(line), *self.collatz_once()) for line in lines[:-1]]
        stored, launches, items, mix, values, extremes, large, touched, periods = results
        # This scenario launches twice, and waits in calls of their own.
        both = self.trace("--sim", *shlex.split(lines[-1]), *self.collatz_once()[:-1], "profiling")
        self.assertEqual(stored, ({"stored": {None: 4 * ITEMS}}, ""))
        self.assertEqual(launches[0], {"launches": {"collatz": 1}})
        self.assertEqual(items[0], {"items": {"agent_cl, collatz": ITEMS}})
        self.assertEqual(sum(mix[0]["mix"].values()), sum(row["lane_instructions"] for row in json_lines(truth)))
        self.assertIn("add", mix[0]["mix"])
        self.assertEqual(values[0]["values"], Counter(
            ("collatz", 1 << n.bit_length() >> 1, (1 << n.bit_length()) - 1) for n in STEPS))
        self.assertEqual(extremes[0], {"least": {None: min(STEPS)}, "most": {None: max(STEPS)},
                                       "mean": {None: sum(STEPS) // ITEMS}})
        self.assertCountEqual(large[1].splitlines(), [f"item {i} stores {n}" for i, n in enumerate(STEPS) if n > 100])
        self.assertEqual(touched[0]["lines"], {min(touched[0]["lines"]) + 64 * i: 16 for i in range(ITEMS // 16)})
        times, counts = zip(*(map(int, line.split(" ms: ")) for line in periods[1].splitlines()))
        self.assertEqual(list(times[:-1]), list(range(100, times[-1] + 1, 100)))
        self.assertEqual(sum(counts), 1)
        self.assertEqual(list(both[0]["bytes"].values()), [2 * 4 * ITEMS])
        self.assertEqual(both[0]["waited_ns"].keys(), both[0]["bytes"].keys())
        self.assertGreater(sum(both[0]["waited_ns"].values()), 0)

    def test_operators_mean_the_same_on_the_gpu(self):
        body = "".join(f"$r = $r * 31 + (($a * 0x123456789) {op} $b);" for op in OPERATORS)
        maps, _ = self.trace("--sim", "-e", f"""store:global {{
            $a = data - 20; $b = global_id % 7 - 3; $r = 0; {body} @r[global_id] += $r;
            if ($a < 0) {{ @signs["below", $b, -data] = count(); }} else {{ @least = min(-$a); @most = max(-1 - $a); }}
        }} END {{ @copy = @least; }}""", "--", *self.collatz_once())
        expected = dict.fromkeys(range(ITEMS), 0)
        for item, n in enumerate(STEPS):
            for apply in OPERATORS.values():
                expected[item] = wrapped(expected[item] * 31 + apply((n - 20) * 0x123456789, item % 7 - 3))
        self.assertEqual(maps, {
            "r": expected, "signs": Counter(f"below, {i % 7 - 3}, {-n}" for i, n in enumerate(STEPS) if n < 20),
            "least": {None: 20 - max(STEPS)}, "copy": {None: 20 - max(STEPS)},
            "most": {None: 19 - min(n for n in STEPS if n >= 20)}})

    def test_processes_and_both_sides_share_maps(self):
        twice = "{0}; {0}; exit 7".format(shlex.join(map(str, self.collatz_once())))
        maps, _ = self.trace("--sim", "-e", """store:global { @most = max(data); @n[kernel]++; @by[pid, lane < 0]++; }
            launch@coll* { @n[kernel] += 1000; } launch@other { @n["other"]++; }""", "--", "sh", "-c", twice, status=7)
        self.assertEqual(list(maps.pop("by").values()), [ITEMS, ITEMS])
        self.assertEqual(maps, {"most": {None: max(STEPS)}, "n": {"collatz": 2 * (ITEMS + 1000)}})

    def test_both_sides_know_a_kernel_by_its_symbol_and_by_its_name(self):
        source = self.write("kernel void _Z5saxpyi(global uint *out, global uint *in, uint n) { *out = n; }", "mangled.cl")
        clauses = (f'launch@{glob} {{ @["launch", kernel, {i}] = max(1) }} entry@{glob} {{ @["entry", kernel, {i}] = max(1) }}'
                   for i, glob in enumerate(["other*", "_Z5*", "saxpy(int)", "sax??(*"]))
        maps, _ = self.trace("--sim", "-e", "".join(clauses), "--", PROGRAMS / "run_kernels", source)
        self.assertEqual(maps["@"], {f"{site}, saxpy(int), {i}": 1 for site in ("launch", "entry") for i in (1, 2, 3)})

    def test_host_events_are_those_of_a_recording(self):
        command = BUILD / "examples/mandelbrot-ze", 32
        maps, _ = self.trace("--sim", "-e", """launch { @launches[name]++; } copy:*Copy, copy:*Fill { @bytes = sum(size); }
            launch, copy, wait { @back = sum(elapsed < @last); @last = elapsed; }""", "--", *command)
        xeprobe("record", "--sim", "-t", "time", "-o", self.dir / "r.db", "--", *command)
        rows = view(self.dir / "r.db", "launches")
        self.assertEqual(maps["launches"], Counter(row["kernel"] for row in rows if row["kind"] == "kernel"))
        self.assertEqual(maps["bytes"], {None: sum(row["bytes"] or 0 for row in rows)})
        self.assertEqual(maps["back"], {None: 0})

    def converse(self, script):
        """Starts a program that launches 64 work-items as often as each line of its input says."""
        module = compile_kernels(KERNELS / "selection.cl", self.dir / "module")
        process = subprocess.Popen(["timeout", "120", XEPROBE, "trace", "--sim", "-e", script, "--",
                                    PROGRAMS / "paced_cl", module], env={**os.environ, **INTEL_ONLY},
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)
        return self.enterContext(process), (line.strip() for line in process.stdout if line not in ("ready\n", "correct\n"))

    def test_clauses_run_while_the_command_does(self):
        process, lines = self.converse("""BEGIN { printf("begin\\n") } entry { @items++; @keys[lane < 0, kernel] = count() }
            launch /duration > 0/ { @n++; printf("launch %d\\n", @n) }
            entry /global_id == 3/ { printf("item\\n") }
            interval:ms:50 /@items/ { printf("items %d\\n", @items); clear(@items) }""")
        self.assertEqual(next(lines), "begin")
        # Maps are read once a second, inside the program's launches.
        seen, launches = [], 0
        while sum(line.startswith("items ") for line in seen) < 2:
            launches += 1
            process.stdin.write("1\n")
            while f"launch {launches}" not in seen or seen.count("item") < launches:
                seen.append(next(lines))
        process.stdin.close()
        seen += lines
        self.assertEqual(process.wait(), 0)
        self.assertEqual(sum(int(line.split()[1]) for line in seen if line.startswith(("items ", "@items"))), launches * ITEMS)
        self.assertLessEqual({f"@keys[0, sizes]: {launches * ITEMS}", f"@n: {launches}"}, set(seen))

    def test_exit_ends_the_script_and_spares_the_command(self):
        process, lines = self.converse("""launch { @n++; if (@n == 3) { exit(); @n = 99 } } END { printf("end\\n") }""")
        process.stdin.write("5\n")
        self.assertEqual([next(lines), next(lines)], ["end", "@n: 3"])
        process.stdin.write("5\n")
        process.stdin.close()
        self.assertEqual((list(lines), process.wait()), ([], 0))

    def test_a_closed_output_spares_the_command(self):
        done = xeprobe("trace", "--sim", "-o", "/dev/full", "-e", 'interval:ms:1 { printf("x") }', "--",
                       "sh", "-c", "sleep 0.5; echo whole", status=125)
        self.assertEqual(done.stdout, "whole\n")
        self.assertIn("cannot write the script's output", done.stderr)

    def test_each_key_that_finds_no_room_is_reported(self):
        maps, said = self.trace("--sim", "-e", "store:global@mandelbrot { @[address, size]++; }", "--",
                                BUILD / "examples/mandelbrot-ze", 192)
        dropped = int(re.search(r"no room (\d+) times", said)[1])
        self.assertEqual(sum(maps["@"].values()) + dropped, 4 * 192 * 192)

    def test_operators_on_the_host(self):
        choose = random.Random(1).choice
        numbers = 0, 1, -1, 7, -13, 64, 2**63 - 1, -2**63
        cases = [(choose(numbers), op, choose(numbers)) for op in OPERATORS for _ in range(20)] + [(-2**63, "/", -1)]
        body = "".join(f"@[{i}] = {a % 2**64:#x} {op} {b % 2**64:#x};" for i, (a, op, b) in enumerate(cases))
        self.assertEqual(self.trace("-e", f"BEGIN {{ {body} }}")[0]["@"],
                         {i: wrapped(OPERATORS[op](a, b)) for i, (a, op, b) in enumerate(cases)})

    def test_a_file_however_it_is_saved(self):
        text = r"""#!/usr/bin/env -S xeprobe trace
            BEGIN /8 / 2 == 4/ { // é
                $s = "é"; @a[$s, 2] = 1 + 2 * 3 << 1; @a["x", 1] = 5; delete(@a["x", 1]); /* gone */
                @h = hist(-4); @h = hist(5); @h = hist(6)
            }
            END { printf("%-3d|%04x|%3s|%lu%%\n", !0, 255, @a["é", 2] > 3 && "a" != "b" ? "y" : "n", -1) }
        """
        for saved in text, "\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.replace(" {", "\u00a0{"):
            self.assertEqual(xeprobe("trace", self.write(saved, "my é.xp")).stdout,
                             f"1  |00ff|  y|{2**64 - 1}%\n@a[é, 2]: 14\n@h 4..7: 2\n@h below 0: 1\n")
        self.assertEqual(maps_of(xeprobe("trace", self.dir / "my é.xp", "-j").stdout)["a"], {"é, 2": 14})

    def test_a_mistake_is_shown_where_it_is(self):
        for marked, words in {
            "^stor { }": "no site 'stor'", "launch { @ = hist(^size); }": "no 'size'", "END { @ = 1 ^@ = 2 }": "';'",
            "END { @ = 1;^": "script ends", "END { @ = ^$x }": "not been set", "END { @ = ^1.5 }": "whole",
            "END { @ = ^9223372036854775808 }": "64 bits", "END { @a = sum(1); ^@a = max(1) }": "holds a sum",
            "END { @a[1]++; ^@a[\"x\"]++ }": "keys", "entry { ^@a = 1 }": "only add", "END { print(^@a) }": "nothing",
            "entry { @a++ } launch { print(^@a) }": "only END", "entry /^kernel == \"a\"/ { }": "load@KERNEL",
            "entry, ^launch { }": "separate", "END { printf(\"%s\", ^1) }": "number", "END { printf(^\"%n\") }": "knows",
            "^interval:s:0 { }": "from 1", "END { @ = ^stats(1) }": "avg or hist", "END { ^stop() }": "printf",
            "entry { ^exit() }": "host", "entry { @a = max(1) } interval:s:1 { clear(^@a) }": "only END can reset",
            "END { @ = " + "(" * 48 + "^" + "(" * 5000: "nested", "END { ^/* }": "no end", "^": "a site",
        }.items():
            with self.subTest(marked[:40]):
                done = xeprobe("trace", "-e", marked.replace("^", ""), "--", "echo", "ran", status=2)
                message, line, caret = done.stderr.splitlines()
                self.assertRegex(message, f"^xeprobe: -e:1:{marked.index('^') + 1}: .*{re.escape(words)}")
                self.assertEqual((done.stdout, line, caret), ("", marked.replace("^", ""), " " * marked.index("^") + "^"))
        self.assertIn(xeprobe("trace", "-e", "launch { @ = hist(size); }", status=2).stderr, MANUAL)
        self.assertIn("-e:3:2: ", xeprobe("trace", "-e", "END {\r\n\r\n x }", status=2).stderr)
        self.assertIn("terms", xeprobe("trace", "-e", "END { @ = 1" + "+1" * 9000 + " }", status=2).stderr)
        self.assertIn("needs a command", xeprobe("trace", "-e", "launch { }", status=2).stderr)
        self.assertIn("--duration needs", xeprobe("trace", "--duration", 1, "-e", "END { }", status=2).stderr)

    def test_a_mistake_is_json_if_that_is_asked_for(self):
        for words, message in [(("-e", "END {\n x }"), "-e:2:2: expected"), ((self.dir / "none",), "No such file"),
                               ((self.write("END\0", "zero.xp"),), "zero bytes"), (("--no",), "no option --no"),
                               (("-e", "launch { }"), "needs a command"), (("--sim", "-e", "x"), "no site 'x'")]:
            for option in "-j", "--pretty":
                with self.subTest(words=words, option=option):
                    answer = json.loads(xeprobe("trace", *words, option, status=2).stdout)
                    self.assertIn(message, answer.pop("error"))
                    self.assertEqual(answer, {"schema": 1, "status": 2})
        self.assertEqual(xeprobe("trace", "-e", "x", "make", "-j2", status=2).stdout, "")

    def test_what_is_listed_is_accepted(self):
        fill = {":GLOB": ":add", ":{s|ms}": ":s", ":N": ":1"}
        for row in json.loads(xeprobe("trace", "-l", "-j").stdout)["rows"]:
            if row["kind"] == "value":
                self.assertIn(f"`{row['name']}`", MANUAL)
                continue
            site = re.sub(r":GLOB|:\{s\|ms\}|:N", lambda found: fill[found[0]], re.sub(r"\[.*\]", "", row["name"]))
            self.assertIn("needs a command", xeprobe("trace", "-e", f"{site} {{ }} launch {{ }}", status=2).stderr)
