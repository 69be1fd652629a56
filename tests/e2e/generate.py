# SPDX-License-Identifier: MIT
"""Random OpenCL kernels for run_kernels: loops, divergence, calls and register pressure."""
import random

OPERATORS = ("+", "-", "*", "^", "|", "&")


class Function:
    def __init__(self, rng, variables, callees, leave):
        self.rng, self.callees, self.leave = rng, callees, leave
        self.names = [f"v{i}" for i in range(variables)]
        self.loops = 0

    def value(self, depth=2):
        pick = self.rng.random()
        if not depth or pick < 0.25:
            return self.rng.choice(self.names)
        if pick < 0.4:
            return f"in[{self.value(depth - 1)} % 1024]"
        if pick < 0.5:
            return f"({self.value(depth - 1)} >> {self.rng.randrange(1, 20)})"
        return f"({self.value(depth - 1)} {self.rng.choice(OPERATORS)} {self.value(depth - 1)})"

    def number(self, below):
        """Small, and now and then the same for all lanes."""
        source = f"in[n + {self.rng.randrange(99)}]" if self.rng.random() < 0.3 else self.value(1)
        return f"({source} >> 5) % {below}"

    def statement(self, depth, in_loop):
        pick, target = self.rng.random(), self.rng.choice(self.names)
        if depth and pick < 0.25:
            other = f" else {self.block(depth - 1, in_loop)}" if self.rng.random() < 0.5 else ""
            return f"if ({self.number(self.rng.randrange(2, 5))}) {self.block(depth - 1, in_loop)}{other}"
        if depth and pick < 0.45:
            self.loops += 1
            i = f"i{self.loops}"
            return f"for (uint {i} = {self.number(5)}; {i}; {i}--) {self.block(depth - 1, True)}"
        if pick < 0.55:
            ways = [self.leave] + ["break;", "continue;"] * 2 * in_loop
            return f"if (!({self.number(7)})) {self.rng.choice(ways)}"
        if self.callees and pick < 0.63:
            return f"{target} += {self.rng.choice(self.callees)}(in, n, {self.value()});"
        return f"{target} += {self.value()};"

    def block(self, depth, in_loop=False):
        statements = (self.statement(depth, in_loop) for _ in range(self.rng.randrange(2, 5)))
        return "{\n" + "\n".join(statements) + "\n}"

    def body(self, seed, depth):
        start = ", ".join(f"{name} = in[({seed} + {7 * i}) % 1024]" for i, name in enumerate(self.names))
        return f"uint {start};\n{self.block(depth)}\n", " ^ ".join(self.names)


def kernels(seed, count):
    rng, text, callees = random.Random(seed), "", []
    for name in ("leaf", "branch"):
        body, result = Function(rng, 3, list(callees), "return v0;").body("x", 2)
        text += (f"__attribute__((noinline)) uint {name}(global const uint *in, uint n, uint x)\n"
                 f"{{\n{body}return {result};\n}}\n")
        callees.append(name)
    for number in range(count):
        function = Function(rng, rng.choice((3, 8, 30, 60)), callees * rng.randrange(2), "goto end;")
        body, result = function.body("get_global_id(0)", 3)
        text += (f"kernel void k{number}(global uint *out, global const uint *in, uint n)\n"
                 f"{{\n{body}end: out[get_global_id(0)] = {result};\n}}\n")
    return text
