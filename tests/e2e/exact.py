# SPDX-License-Identifier: MIT
"""Checks a profile against what the virtual GPU says the same program executed without one."""
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support import XEPROBE, json_lines, run, view

PLACEMENTS = ("tuned", "naive")
COUNTS = ("threads", "instructions", "lane_instructions")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    truth: list
    kernels: list = field(default_factory=list)
    launches: list = field(default_factory=list)


def simulate(command, directory, placement=None, device="dg2", runtime=(), env=None, timeout=600):
    """Runs a command on the virtual GPU, under `count` if there is a placement."""
    truth, recording = (Path(directory) / f"{placement}.{kind}" for kind in ("truth", "db"))
    record = [XEPROBE, "record", "-o", recording, "--per-launch", "--placement", placement, "--"]
    # The runtime's own cache saves compiling the same source for each placement.
    cache = Path(directory) / "cache"
    cache.mkdir(exist_ok=True)
    done = run(*runtime, XEPROBE, "sim", "--device", device, "--truth", truth, "--",
               *(record if placement else []), *command, status=None, cwd=directory, timeout=timeout,
               env={"cl_cache_dir": str(cache), "NEO_CACHE_DIR": str(cache), **(env or {})})
    result = Run(done.returncode, done.stdout, done.stderr, json_lines(truth))
    if placement:
        result.kernels = view(recording, "kernels")
        result.launches = [row for row in view(recording, "launches") if row["kind"] == "kernel"]
    return result


def totals(rows, names=COUNTS):
    return {name: sum(row[name] or 0 for row in rows) for name in names}


def patched_away(one, other):
    """The launches of `one` whose code never ran in `other`. The runtime's copy kernels ran in both."""
    shared = {line["code"] for line in other.truth}
    return [line for line in one.truth if line["code"] not in shared]


def launch_faults(launches, truth):
    """One launch is several lines of truth when its last work-group is smaller than the others."""
    lines = iter(truth)
    for number, launch in enumerate(launches):
        taken = []
        while totals(taken)["threads"] < (launch["threads"] or 1) and (line := next(lines, None)):
            taken.append(line)
        counted = {name: launch[name] for name in COUNTS}
        if counted != totals(taken):
            return [f"launch {number} of {launch['kernel']}: counted {counted}, ran {totals(taken)}"]
    return []


def faults(plain, profiled, compare_counts=True):
    """How a profiled run differs from the plain one, as sentences."""
    if (profiled.status, profiled.stdout) != (plain.status, plain.stdout):
        return [f"the output or the exit status changed: {profiled.stderr[-600:]}"]
    found = [f"{row['kernel']} was not counted: {row['reason']}"
             for row in profiled.kernels if row["instructions"] is None]
    truth = patched_away(plain, profiled)
    if found or not compare_counts:
        return found
    if totals(profiled.kernels) != totals(truth):
        found.append(f"counted {totals(profiled.kernels)}, ran {totals(truth)}")
    return found + launch_faults(profiled.launches, truth)


def check(command, placements=PLACEMENTS, compare_counts=True, **options):
    """Returns the plain run, the profiled ones by placement, and what is wrong with those."""
    with tempfile.TemporaryDirectory(prefix="xeprobe-exact-") as directory:
        plain = simulate(command, directory, **options)
        profiled = {each: simulate(command, directory, each, **options) for each in placements}
    return plain, profiled, [f"{placement}: {fault}" for placement, each in profiled.items()
                             for fault in faults(plain, each, compare_counts)]
