# SPDX-License-Identifier: MIT
"""The decoder's register footprints against those that iga64 -Xprint-deps works out."""
import json
import re

from support import BUILD, DEBIAN_12, KERNELS, ROOT, SID, TestCase, compile_kernels, run

# Where each file starts in the decoder's range of bytes, and its size if that is not a GRF's.
FILES = {"r": (0, None), "acc": (16384, None), "mme": (16384, None), "f": (17408, 4),
         "a": (17472, 32), "s": (17536, 64)}
ACC, FLAGS, ADDRESS = (set(range(*ends)) for ends in ((16384, 17408), (17408, 17472), (17472, 17536)))
DEVICES = {  # ocloc's name: iga64's name, bytes in a register, the command that has its compiler
    "acm-g10": ("12p71", 32, DEBIAN_12), "tgllp": ("12p1", 32, DEBIAN_12), "pvc": ("12p72", 64, DEBIAN_12),
    "mtl": ("12p71", 32, SID), "bmg": ("2", 64, SID),
    "ptl": ("3", 64, SID),
}
PIGLIT = ("builtin/atomic/atomic_cmpxchg-local.cl", "calls.cl", "gegl-rgb-gamma-u8-to-ragabaf.cl",
          "vector-load-int4.cl", "image-read-2d.cl", "pyrit-wpa-psk.cl", "scalar-arithmetic-float.cl",
          "scalar-arithmetic-ulong.cl", "vector-conversion.cl")


def oracle_bytes(text, grf_bytes):
    """'r4[0-3,8],r10..r12,f1[2]' as a set."""
    found = set()
    for file, first, last, ranges in re.findall(r"([a-z]+)(\d+)(?::(\d+))?(?:\[([^]]*)\])?", text):
        start, size = FILES[file]
        size = size or grf_bytes
        start += (int(first) + 8 * (file == "mme")) * size
        for piece in ranges.split(",") if ranges else [f"0-{size * int(last or 1) - 1}"]:
            low, _, high = piece.partition("-")
            found.update(range(start + int(low), start + int(high or low) + 1))
    return found


def oracle(listing, grf_bytes):
    """The bytes read and written by each instruction, whose line follows its comments."""
    reads, writes = set(), set()
    for line in listing.splitlines():
        if not line.startswith("//"):
            yield reads, writes
            reads, writes = set(), set()
        for kind, registers in re.findall(r"\b([sd])[-\w]*:\{([^}]*)\}", line):
            (reads if kind == "s" else writes).update(oracle_bytes(registers, grf_bytes))


def decoded_bytes(spans):
    return {start + i * stride + byte
            for start, size, stride, count in spans for i in range(count) for byte in range(size)}


def agree(inst, side, ours, theirs, grf_bytes):
    """Equal to the byte, but for the places where iga64 is known to say something else."""
    text = inst["text"]
    if re.search(r"\b(call|ret)\b", text):  # it takes a whole register for the two dwords
        return ours <= theirs and len(ours - FLAGS) == min(len(theirs - FLAGS), 8)
    more, less = ours - theirs, theirs - ours
    if "send" in text:  # it counts only the bytes that the message uses
        more = {byte for byte in more if byte in FLAGS | ADDRESS}
        named = re.search(r"wr:(\d+)h?\+(\d+), rd:(\d+)", text)
        registers = int(named[1]) + int(named[2]) if side == "reads" else int(named[3])
        if len(ours - FLAGS - ADDRESS) > registers * grf_bytes:
            return False
    if re.search(r"send.* a0\.2 ", text):  # Debian 12's counts that subregister in words
        more, less = more - ADDRESS, less - ADDRESS
    if "r[a0" in text and side == "reads":  # it forgets the address of a destination
        more -= ADDRESS
    if re.search(r"\.(any|all)\d+h", text):  # it forgets that a group is wider than the instruction
        more -= FLAGS
    if "subb" in text and side == "reads":  # the borrow is an output
        less -= ACC
    if "csel" in text and side == "writes":  # the condition selects, and sets no flag
        less -= FLAGS
    return not more and not less


class Footprints(TestCase):
    def differences(self, zebin, device):
        platform, grf_bytes, prefix = DEVICES[device]
        kernels = {}
        for line in run(*prefix, BUILD / "tests/footprints", zebin).stdout.splitlines():
            inst = json.loads(line)
            kernels.setdefault(inst["offset"], []).append(inst)
        code = b"".join(zebin.read_bytes()[offset:offset + insts[-1]["pc"] + insts[-1]["size"]]
                        for offset, insts in kernels.items())
        (self.dir / "code").write_bytes(code)
        listing = run(*prefix, "iga64", "-d", "-n", f"-p={platform}", "-Xprint-deps",
                      self.dir / "code").stdout
        insts = [inst for each in kernels.values() for inst in each]
        for inst, expected in zip(insts, oracle(listing, grf_bytes), strict=True):
            self.compared += 1
            for side, theirs in zip(("reads", "writes"), expected):
                ours = decoded_bytes(inst[side])
                if not agree(inst, side, ours, theirs, grf_bytes):
                    yield f"{inst['text']}: {side} {sorted(ours - theirs)} more, {sorted(theirs - ours)} less"

    def test_every_generation(self):
        piglit = run(ROOT / "scripts/piglit").stdout.strip() + "/tests/cl/program/execute/"
        for device, (_, _, prefix) in DEVICES.items():
            with self.subTest(device):
                self.compared, wrong = 0, []
                for source in [KERNELS / "control.cl"] + [piglit + name for name in PIGLIT]:
                    zebin = compile_kernels(source, self.dir / "zebin", device=device, prefix=prefix)
                    wrong += self.differences(zebin, device)
                self.assertEqual(wrong[:3], [], f"{len(wrong)} of {self.compared} differ")
                self.assertGreater(self.compared, 5000)
