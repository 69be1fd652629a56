# SPDX-License-Identifier: MIT
"""The virtual GPU's speed beside Oclgrind's and PoCL's, on the same kernels and the same cores."""
import math
import os
from collections.abc import Mapping
from pathlib import Path
from statistics import geometric_mean

from harness import SUITE, XEPROBE, print_table, run

RUNS = 5


def measure(wrapper: list[str | Path], runs: int,
            env: Mapping[str, str] | None = None) -> dict[str, tuple[float, float]]:
    """For each kernel, the seconds of its fastest launch and the sum of its output."""
    found: dict[str, tuple[float, float]] = {}
    for _ in range(runs):
        for line in run([*wrapper, *SUITE], env).splitlines():
            name, total, seconds = line.split()
            found[name] = min(found.get(name, (math.inf, 0.0)), (float(seconds), float(total)))
    return found


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    ours = measure([XEPROBE, "sim", "--"], RUNS)
    pocl = measure([], RUNS, {"OCL_ICD_VENDORS": "pocl.icd", "POCL_MAX_PTHREAD_COUNT": str(cores)})
    oclgrind = measure(["oclgrind", "--num-threads", str(cores)], 1)

    rows = [["Kernel", "dg2 (ms)", "Oclgrind (ms)", "PoCL (ms)", "Oclgrind / dg2", "dg2 / PoCL"]]
    figures = {}
    for name, (seconds, total) in ours.items():
        if not math.isclose(total, pocl[name][1], rel_tol=1e-4):
            raise SystemExit(f"{name} gives {total} on the virtual GPU and {pocl[name][1]} on PoCL")
        slow, fast = oclgrind[name][0], pocl[name][0]
        figures[name] = [1e3 * seconds, 1e3 * slow, 1e3 * fast, slow / seconds, seconds / fast]
    figures["geometric mean"] = [geometric_mean(column) for column in zip(*figures.values())]
    for name, row in figures.items():
        rows.append([name, *(f"{figure:.{digits}f}" for figure, digits in zip(row, (2, 0, 2, 0, 1)))])
    print_table(f"One launch, from enqueue to finish, on {cores} cores", rows)
