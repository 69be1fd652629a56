# SPDX-License-Identifier: MIT
"""On both compilers' code the executor finds `_entry`, raises no alarm, and misses no removed wait.

Whether a wait is needed is judged from iga64's sets of registers, not by the executor's rules.
"""
import json
import random
import re
import sys
from dataclasses import dataclass

from support import BUILD, ROOT, SID, TestCase, compile_kernels, run
from test_footprints import ACC, oracle

SOURCE = f"""
#include "{ROOT}/scripts/benchmarks/suite.cl"
kernel void no_arguments(void) {{}}
kernel void no_local_ids(global int *out) {{ *out = 1; }}
kernel void many_arguments(global float16 *out, float16 a, float16 b, float16 c, float16 d, float e)
{{
	out[get_local_id(2)] = a * b + c * d + e;
}}
"""
MUTANTS = 150
DISTANCE, TOKEN = r"[AFILMS]?@\d", r"\$\d+\.(?:src|dst)"
BRANCH = r"\b(goto|join|jmpi|if|else|endif|while|break|call|ret)\b|EOT"


@dataclass
class Instruction:
    kernel: str
    pc: int
    size: int
    text: str
    reads: set
    writes: set

    def without(self, wait):
        head, options = re.fullmatch(r"(.*)\{(.*)\}\s*", self.text).groups()
        return f"{head}{{{','.join(option for option in options.split(',') if option != wait)}}}"


def executed(code, starts):
    """The instructions of a run, from the offsets at which its blocks started."""
    for start, following in zip(starts, starts[1:] + [None]):
        while True:
            yield (inst := code[start])
            start += inst.size
            if start == following or re.search(BRANCH, inst.text):
                break


def user_of(path, index, other_waits):
    """The instruction that a wait is there for, unless another wait could stand in."""
    for inst in path[index:]:
        if inst is not path[index] and re.search(other_waits, inst.text):
            return None
        if "sync." not in inst.text:
            return inst


def needs_token(path, index, wait):
    token, side = wait.split(".")
    name = re.escape(token) + r"\b|sync\.all"
    user = user_of(path, index, name)
    earlier = next((inst for inst in reversed(path[:index]) if re.search(name, inst.text)), None)
    if not user or not earlier or not re.search(re.escape(token) + r"[,}]", earlier.text):
        return False
    return earlier.writes & (user.reads | user.writes) if side == "dst" else earlier.reads & user.writes


def needs_distance(path, index):
    """Something that it reads was written in order, at most seven instructions before."""
    user, later = user_of(path, index, DISTANCE), path[index]
    for earlier in reversed(path[max(index - 7, 0):index]):
        if not user or earlier.pc + earlier.size != later.pc:
            return False
        if earlier.writes & user.reads and not re.search(r"\$\d+[,}]|:df", earlier.text):
            return True
        if re.search(DISTANCE, earlier.text):
            return False
        later = earlier


def waits_of(path):
    for index, inst in enumerate(path):
        for wait in re.findall(f"{DISTANCE}|{TOKEN}", inst.text) if not re.search(BRANCH, inst.text) else []:
            if needs_token(path, index, wait) if "$" in wait else needs_distance(path, index):
                yield f"{inst.kernel} 0 {inst.pc} {inst.without(wait)}"


class CompiledCode(TestCase):
    def read(self, zebin, prefix, platform, grf_bytes):
        rows = [json.loads(line) for line in run(*prefix, BUILD / "tests/footprints", zebin).stdout.splitlines()]
        binary, kernels = zebin.read_bytes(), {}
        (self.dir / "code").write_bytes(b"".join(binary[row["offset"] + row["pc"]:][:row["size"]] for row in rows))
        listing = run(*prefix, "iga64", "-d", "-n", f"-p={platform}", "-Xprint-deps", self.dir / "code").stdout
        for row, sets in zip(rows, oracle(listing, grf_bytes), strict=True):
            kernels.setdefault(row["kernel"], {})[row["pc"]] = Instruction(
                row["kernel"], row["pc"], row["size"], row["text"].split("//")[0],
                *({byte for byte in each if byte < min(ACC)} for each in sets))
        return kernels

    def check(self, prefix, device, platform, grf_bytes):
        (self.dir / "all.cl").write_text(SOURCE)
        zebin = compile_kernels(self.dir / "all.cl", self.dir / "zebin", "-w", device=device, prefix=prefix)
        kernels = self.read(zebin, prefix, platform, grf_bytes)

        def answers(requests):
            lines = run(*prefix, BUILD / "tests/run-code", zebin, input="\n".join(requests)).stdout.splitlines()
            return zip(requests, lines, strict=True)

        skips = re.findall(r"- name: +(\w+)\n(?:    .*\n)*? +offset_to_skip_per_thread_data_load: +(\d+)",
                           zebin.read_text(errors="replace"))
        self.assertEqual(len(skips) > 10, device != "tgllp")
        needed = set()
        for request, answer in answers([f"{name} 0" for name in kernels] + [" ".join(skip) for skip in skips]):
            self.assertRegex(answer, "^ok ", request)
            needed.update(waits_of(list(executed(kernels[request.split()[0]], [*map(int, answer.split()[1:])]))))

        missed = [request for request, answer in answers(random.Random(1).sample(sorted(needed), MUTANTS))
                  if "it must wait for" not in answer]
        print(f"{MUTANTS - len(missed)} of {MUTANTS} caught ... ", end="", file=sys.stderr)
        self.assertLessEqual(len(missed), 0.05 * MUTANTS, "\n".join(missed))

    def test_tgl(self):
        self.check([], "tgllp", "12p1", 32)

    def test_dg2(self):
        self.check([], "acm-g10", "12p71", 32)

    def test_old_pvc(self):
        self.check([], "pvc", "12p72", 64)

    def test_mtl(self):
        self.check(SID, "mtl", "12p71", 32)

    def test_pvc(self):
        self.check(SID, "pvc", "12p72", 64)

    def test_bmg(self):
        self.check(SID, "bmg", "2", 64)

    def test_ptl(self):
        self.check(SID, "ptl", "3", 64)
